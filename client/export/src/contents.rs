//! The part of a snapshot that goes into the file.

use std::collections::{BTreeMap, HashSet};

use oriel_proto::v1::{self, op::Kind};

use crate::error::Error;
use crate::rigs::Rigs;

/// Entities, parents first, with the assets that they need.
#[derive(Default)]
pub(crate) struct Contents {
    pub entities: Vec<v1::Entity>,
    pub meshes: BTreeMap<String, v1::Mesh>,
    pub materials: BTreeMap<String, v1::Material>,
    pub textures: BTreeMap<String, v1::Texture>,
    pub clips: BTreeMap<String, v1::Clip>,
    pub settings: v1::WorldSettings,
}

impl Contents {
    pub fn new(ops: Vec<v1::Op>) -> Self {
        let mut contents = Self::default();
        for kind in ops.into_iter().filter_map(|op| op.kind) {
            match kind {
                Kind::Spawn(entity) | Kind::Put(entity) => contents.entities.push(entity),
                Kind::PutMesh(mesh) => _ = contents.meshes.insert(mesh.id.clone(), mesh),
                Kind::PutMaterial(material) => _ = contents.materials.insert(material.id.clone(), material),
                Kind::PutTexture(texture) => _ = contents.textures.insert(texture.id.clone(), texture),
                Kind::PutClip(clip) => _ = contents.clips.insert(clip.id.clone(), clip),
                Kind::SetSettings(settings) => contents.settings.apply(&settings),
                _ => {}
            }
        }
        contents
    }
}

fn entity_of(op: &v1::Op) -> Option<&v1::Entity> {
    match &op.kind {
        Some(Kind::Spawn(entity) | Kind::Put(entity)) => Some(entity),
        _ => None,
    }
}

/// Keeps the ops of one entity and its descendants, and of all that those refer to.
///
/// An ancestor, a joint or a linked room only frames what was asked for, so it keeps its place and its hull, and shows nothing.
pub(crate) fn narrow_to_entity(mut ops: Vec<v1::Op>, id: &str) -> Result<Vec<v1::Op>, Error> {
    let mut subtree = HashSet::new();
    for entity in ops.iter().filter_map(entity_of) {
        if entity.id == id || entity.parent.as_ref().is_some_and(|parent| subtree.contains(parent)) {
            subtree.insert(entity.id.clone());
        }
    }
    if subtree.is_empty() {
        return Err(Error::NoSuchEntity(id.into()));
    }
    let joints = joints_of(&ops, &subtree);
    for op in &mut ops {
        match &mut op.kind {
            Some(Kind::Spawn(entity) | Kind::Put(entity)) if !subtree.contains(&entity.id) => {
                let v1::Entity {
                    id,
                    parent,
                    transform,
                    hidden,
                    room,
                    room_group,
                    name,
                    file,
                    animation,
                    animation_target,
                    variant,
                    ..
                } = std::mem::take(entity);
                *entity = v1::Entity {
                    id,
                    parent,
                    transform,
                    hidden,
                    room,
                    room_group,
                    name,
                    file,
                    animation,
                    animation_target,
                    variant,
                    ..Default::default()
                };
            }
            Some(Kind::SetSettings(settings)) => {
                *settings = v1::WorldSettings { extraction: settings.extraction.take(), ..Default::default() };
            }
            _ => {}
        }
    }
    Ok(keep_reachable(ops, |op| {
        entity_of(op).is_some_and(|entity| subtree.contains(&entity.id) || joints.contains(&entity.id))
    }))
}

/// The ids of the entities that may be joints of these entities' meshes: those of the right name in the same rig.
fn joints_of(ops: &[v1::Op], ids: &HashSet<String>) -> HashSet<String> {
    let meshes = ops.iter().filter_map(|op| match &op.kind {
        Some(Kind::PutMesh(mesh)) => Some((mesh.id.as_str(), mesh)),
        _ => None,
    });
    let (meshes, entities): (BTreeMap<_, _>, Vec<_>) = (meshes.collect(), ops.iter().filter_map(entity_of).collect());
    let rigs = Rigs::new(&entities);
    let mut joints = HashSet::new();
    for (node, entity) in entities.iter().enumerate().filter(|(_, entity)| ids.contains(&entity.id)) {
        let mesh = entity.instance.as_ref().and_then(|instance| meshes.get(instance.mesh.as_str()));
        let nodes = mesh.iter().flat_map(|mesh| &mesh.joints).filter_map(|joint| rigs.joint(node, &joint.target));
        joints.extend(nodes.map(|joint| entities[joint].id.clone()));
    }
    joints
}

/// Keeps every entity, and the assets that they and the settings refer to.
pub(crate) fn drop_unused_assets(ops: Vec<v1::Op>) -> Vec<v1::Op> {
    keep_reachable(ops, |op| entity_of(op).is_some())
}

fn keep_reachable(mut ops: Vec<v1::Op>, is_wanted: impl Fn(&v1::Op) -> bool) -> Vec<v1::Op> {
    // The records of imports are no part of what a world shows.
    ops.retain(|op| !matches!(&op.kind, Some(Kind::SetSettings(settings)) if !settings.imports.is_empty()));
    let places: BTreeMap<_, _> =
        ops.iter().enumerate().filter_map(|(place, op)| Some((op.subject()?, place))).collect();
    let mut pending: Vec<_> =
        (0..ops.len()).filter(|&place| is_wanted(&ops[place]) || ops[place].subject().is_none()).collect();
    let mut kept = vec![false; ops.len()];
    while let Some(place) = pending.pop() {
        if !std::mem::replace(&mut kept[place], true) {
            pending.extend(ops[place].references().iter().filter_map(|reference| places.get(reference)));
        }
    }
    ops.into_iter().zip(kept).filter_map(|(op, kept)| kept.then_some(op)).collect()
}
