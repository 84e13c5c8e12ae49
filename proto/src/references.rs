//! What each message refers to, so that it can be copied with all that it needs.

use crate::MapSlot;
use crate::v1::{self, environment_settings::Source, op::Kind};

/// The id of something else in the same world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    /// A clip.
    Clip(&'a str),
}

impl<'a> Reference<'a> {
    /// The id, whatever it is of.
    pub fn id(self) -> &'a str {
        let (Self::Entity(id) | Self::Mesh(id) | Self::Material(id) | Self::Texture(id) | Self::Clip(id)) = self;
        id
    }
}

fn named<'a>(
    ids: impl IntoIterator<Item = &'a String>,
    kind: fn(&'a str) -> Reference<'a>,
) -> impl Iterator<Item = Reference<'a>> {
    ids.into_iter().filter(|id| !id.is_empty()).map(move |id| kind(id))
}

impl v1::AssetRef {
    /// The asset that it names, if it names one.
    pub fn reference(&self) -> Option<Reference<'_>> {
        Some(match self.kind.as_ref()? {
            v1::asset_ref::Kind::Mesh(id) => Reference::Mesh(id),
            v1::asset_ref::Kind::Material(id) => Reference::Material(id),
            v1::asset_ref::Kind::Texture(id) => Reference::Texture(id),
            v1::asset_ref::Kind::Clip(id) => Reference::Clip(id),
        })
    }
}

impl v1::Op {
    /// The entity or asset that this op creates or replaces whole.
    pub fn subject(&self) -> Option<Reference<'_>> {
        match self.kind.as_ref()? {
            Kind::Spawn(entity) | Kind::Put(entity) => Some(Reference::Entity(&entity.id)),
            Kind::PutMesh(mesh) => Some(Reference::Mesh(&mesh.id)),
            Kind::PutMaterial(material) => Some(Reference::Material(&material.id)),
            Kind::PutTexture(texture) => Some(Reference::Texture(&texture.id)),
            Kind::PutClip(clip) => Some(Reference::Clip(&clip.id)),
            _ => None,
        }
    }

    /// Replaces its subject and its references wherever `new_id` gives an id, and says whether it did anywhere.
    pub fn replace_ids(&mut self, new_id: impl Fn(Reference<'_>) -> Option<String>) -> bool {
        let mut is_changed = false;
        let mut visit = |id: &mut String, kind: fn(&str) -> Reference<'_>| {
            if let Some(new) = new_id(kind(id)).filter(|new| new != id) {
                (*id, is_changed) = (new, true);
            }
        };
        let [entity_id, mesh_id, material_id, texture_id, clip_id]: [fn(&str) -> Reference<'_>; 5] = [
            |id| Reference::Entity(id),
            |id| Reference::Mesh(id),
            |id| Reference::Material(id),
            |id| Reference::Texture(id),
            |id| Reference::Clip(id),
        ];
        match &mut self.kind {
            Some(Kind::Spawn(entity) | Kind::Put(entity)) => {
                let linked_room = entity.portal.iter_mut().map(|portal| &mut portal.linked_room);
                entity.parent.iter_mut().chain(linked_room).chain([&mut entity.id]).for_each(|id| visit(id, entity_id));
                if let Some(instance) = &mut entity.instance {
                    visit(&mut instance.mesh, mesh_id);
                    instance.materials.iter_mut().for_each(|id| visit(id, material_id));
                }
                if let Some(animation) = &mut entity.animation {
                    animation.clips.iter_mut().chain([&mut animation.clip]).for_each(|id| visit(id, clip_id));
                }
            }
            Some(Kind::PutMesh(mesh)) => {
                visit(&mut mesh.id, mesh_id);
                for primitive in mesh.levels.iter_mut().flat_map(|level| &mut level.primitives) {
                    primitive
                        .variants
                        .values_mut()
                        .chain([&mut primitive.material])
                        .for_each(|id| visit(id, material_id));
                }
            }
            Some(Kind::PutClip(clip)) => {
                visit(&mut clip.id, clip_id);
                clip.channels.iter_mut().for_each(|channel| visit(&mut channel.material, material_id));
            }
            Some(Kind::PutMaterial(material)) => {
                visit(&mut material.id, material_id);
                for slot in MapSlot::ALL {
                    if material.map(slot).is_some() {
                        material.map_mut(slot).iter_mut().for_each(|map| visit(&mut map.texture, texture_id));
                    }
                }
            }
            Some(Kind::PutTexture(texture)) => visit(&mut texture.id, texture_id),
            Some(Kind::SetSettings(settings)) => {
                if let Some(extraction) = &mut settings.extraction {
                    visit(&mut extraction.fallback_material, material_id);
                }
                if let Some(v1::EnvironmentSettings { source: Some(Source::Texture(id)), .. }) =
                    &mut settings.environment
                {
                    visit(id, texture_id);
                }
            }
            _ => {}
        }
        is_changed
    }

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
                    .chain(named(
                        entity.animation.iter().flat_map(|own| own.clips.iter().chain([&own.clip])),
                        Reference::Clip,
                    ))
                    .collect()
            }
            Some(Kind::PutMesh(mesh)) => {
                let primitives = mesh.levels.iter().flat_map(|level| &level.primitives);
                let materials = primitives.flat_map(|own| [&own.material].into_iter().chain(own.variants.values()));
                named(materials, Reference::Material).collect()
            }
            Some(Kind::PutClip(clip)) => {
                named(clip.channels.iter().map(|channel| &channel.material), Reference::Material).collect()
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

    /// Every buffer of the asset or the import records that this op puts.
    pub fn buffers_mut(&mut self) -> Vec<&mut v1::Buffer> {
        match &mut self.kind {
            Some(Kind::PutMesh(mesh)) => {
                let primitives = mesh.levels.iter_mut().flat_map(|level| &mut level.primitives);
                primitives.flat_map(v1::Primitive::buffers_mut).flatten().collect()
            }
            Some(Kind::PutClip(clip)) => clip
                .channels
                .iter_mut()
                .flat_map(|channel| [&mut channel.times, &mut channel.values])
                .flatten()
                .collect(),
            Some(Kind::PutTexture(texture)) => texture.image.iter_mut().collect(),
            Some(Kind::SetSettings(settings)) => {
                settings.imports.iter_mut().flat_map(|record| &mut record.base).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl v1::Primitive {
    fn buffers_mut(&mut self) -> impl Iterator<Item = &mut Option<v1::Buffer>> {
        let Self { positions, normals, uvs, indices, tangents, colors, uvs1, joints, joint_weights, targets, .. } =
            self;
        let of_targets =
            targets.iter_mut().flat_map(|v1::MorphTarget { positions, normals, tangents, colors, uvs, uvs1 }| {
                [positions, normals, tangents, colors, uvs, uvs1]
            });
        [positions, normals, uvs, indices, tangents, colors, uvs1, joints, joint_weights].into_iter().chain(of_targets)
    }
}
