//! What each message refers to, so that it can be copied with all that it needs.

use crate::MapSlot;
use crate::v1::{self, environment_settings::Source, op::Kind};

/// The id of something else in the same world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Reference<'a> {
    /// An entity.
    Entity(&'a str),
    /// A mesh.
    Mesh(&'a str),
    /// A material.
    Material(&'a str),
    /// A texture.
    Texture(&'a str),
}

fn named<'a>(
    ids: impl IntoIterator<Item = &'a String>,
    kind: fn(&'a str) -> Reference<'a>,
) -> impl Iterator<Item = Reference<'a>> {
    ids.into_iter().filter(|id| !id.is_empty()).map(move |id| kind(id))
}

impl v1::Op {
    /// The entities and assets named by what this op creates or sets.
    pub fn references(&self) -> Vec<Reference<'_>> {
        match &self.kind {
            Some(
                Kind::Spawn(entity) | Kind::Put(entity) | Kind::Update(v1::EntityUpdate { set: Some(entity), .. }),
            ) => {
                let linked_room = entity.portal.iter().map(|portal| &portal.linked_room);
                named(entity.parent.iter().chain(linked_room), Reference::Entity)
                    .chain(named(entity.instance.iter().map(|instance| &instance.mesh), Reference::Mesh))
                    .chain(named(entity.instance.iter().flat_map(|instance| &instance.materials), Reference::Material))
                    .collect()
            }
            Some(Kind::PutMesh(mesh)) => {
                let primitives = mesh.levels.iter().flat_map(|level| &level.primitives);
                named(primitives.map(|primitive| &primitive.material), Reference::Material).collect()
            }
            Some(Kind::PutMaterial(material)) => {
                let maps = MapSlot::ALL.into_iter().filter_map(|slot| material.map(slot));
                named(maps.map(|map| &map.texture), Reference::Texture).collect()
            }
            Some(Kind::SetSettings(settings)) => {
                let texture = settings.environment.iter().filter_map(|environment| match &environment.source {
                    Some(Source::Texture(id)) => Some(id),
                    _ => None,
                });
                named(settings.extraction.iter().map(|extraction| &extraction.fallback_material), Reference::Material)
                    .chain(named(texture, Reference::Texture))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Every buffer of the asset that this op puts.
    pub fn buffers_mut(&mut self) -> Vec<&mut v1::Buffer> {
        match &mut self.kind {
            Some(Kind::PutMesh(mesh)) => {
                let primitives = mesh.levels.iter_mut().flat_map(|level| &mut level.primitives);
                primitives
                    .flat_map(|v1::Primitive { positions, normals, uvs, indices, tangents, colors, uvs1, .. }| {
                        [positions, normals, uvs, indices, tangents, colors, uvs1]
                    })
                    .flatten()
                    .collect()
            }
            Some(Kind::PutTexture(texture)) => texture.image.iter_mut().collect(),
            _ => Vec::new(),
        }
    }
}
