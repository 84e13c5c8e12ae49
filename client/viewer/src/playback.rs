//! What the timeline and the menu of material variants offer.

use std::collections::{BTreeMap, BTreeSet};

use oriel_client::{Content, Result, World, json, v1};
use serde_json::{Value, json};

use crate::tree;

/// Lists the roots of the rigs. It looks at every entity once.
pub(crate) fn rigs(content: &Content) -> Vec<Value> {
    let rig = |entity: &v1::Entity| {
        let animation = json::to_value(entity.animation.as_deref()?);
        Some(json!({ "id": entity.id, "label": tree::label(content, entity), "animation": animation }))
    };
    content.entities().values().filter_map(rig).collect()
}

/// The seconds that each clip lasts, by its id.
pub(crate) async fn durations(world: &World) -> Result<BTreeMap<String, f32>> {
    let duration = |info: v1::AssetInfo| match info.asset?.kind? {
        v1::asset_ref::Kind::Clip(id) => Some((id, info.duration)),
        _ => None,
    };
    Ok(world.assets().await?.into_iter().filter_map(duration).collect())
}

/// The names of the variants, and the top-level entities that have a mesh with variants below them. It takes time in
/// proportion to the entities, plus the depths of those that have such a mesh.
pub(crate) fn variants(content: &Content) -> Value {
    let names_of = |mesh: &v1::Mesh| {
        let primitives = mesh.levels.iter().flat_map(|level| &level.primitives);
        primitives.flat_map(|primitive| primitive.variants.keys().cloned()).collect::<Vec<_>>()
    };
    let by_mesh = content.meshes().iter().map(|(id, mesh)| (id, names_of(mesh)));
    let by_mesh: BTreeMap<_, _> = by_mesh.filter(|(_, names)| !names.is_empty()).collect();
    let varies = |entity: &&v1::Entity| entity.instance.as_ref().is_some_and(|own| by_mesh.contains_key(&own.mesh));
    let varying = content.entities().values().filter(varies);
    let roots: BTreeSet<_> =
        varying.map(|entity| tree::ancestors(content, &entity.id).last().unwrap_or(&entity.id)).collect();
    let root = |id: &str| json!({ "id": id, "variant": content.entities()[id].variant() });
    json!({
        "names": by_mesh.values().flatten().collect::<BTreeSet<_>>(),
        "roots": roots.into_iter().map(root).collect::<Vec<_>>(),
    })
}
