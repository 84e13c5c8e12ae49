//! The record of what an edit replaced, from which it is rolled back or undone.

use std::sync::Arc;

use oriel_proto::{
    BlobId,
    v1::{self, op::Kind},
};

use crate::{Entity, Material, Mesh, Settings, Texture, World, world::Stored};

/// What was there before one change.
pub(super) enum Before {
    NoEntity(Arc<Entity>),
    Entity(Arc<Entity>),
    Mesh(Box<Slot<Mesh>>),
    Material(Box<Slot<Material>>),
    Texture(Box<Slot<Texture>>),
    Settings(Box<Settings>),
}

pub(super) struct Slot<T> {
    pub id: Arc<str>,
    pub asset: Option<Stored<T>>,
}

impl<T> Slot<T> {
    fn undo(&self, remove: fn(String) -> Kind) -> v1::Op {
        self.asset.as_ref().map_or_else(|| remove(self.id.to_string()).into(), |asset| v1::Op::clone(&asset.op))
    }

    fn blobs(&self) -> &[BlobId] {
        self.asset.as_ref().map_or(&[], |asset| &asset.blobs)
    }
}

#[derive(Default)]
pub(super) struct Journal(Vec<Before>);

impl Journal {
    pub fn push(&mut self, before: Before) {
        self.0.push(before);
    }

    pub fn roll_back(self, world: &mut World) {
        for before in self.0.into_iter().rev() {
            match before {
                Before::NoEntity(spawned) => _ = world.tree.key(&spawned.id).map(|key| world.tree.remove(key)),
                Before::Entity(entity) => _ = world.tree.put(entity),
                Before::Mesh(slot) => _ = world.meshes.set(&slot.id, slot.asset),
                Before::Material(slot) => _ = world.materials.set(&slot.id, slot.asset),
                Before::Texture(slot) => _ = world.textures.set(&slot.id, slot.asset),
                Before::Settings(settings) => (world.settings, world.settings_changed) = (*settings, true),
            }
        }
    }

    /// The ops that restore what was there, given the world right after the edit.
    ///
    /// Old entities are put back before new ones are despawned, since a despawn would take along an old entity that
    /// the edit moved under a new one.
    pub fn undo<'a>(&'a self, world: &'a World) -> impl Iterator<Item = v1::Op> + 'a {
        let mut seen = foldhash::HashSet::default();
        let mut spawned = foldhash::HashSet::default();
        let firsts: Vec<&Before> = (self.0.iter())
            .filter(|before| match before {
                Before::NoEntity(entity) => seen.insert(&entity.id) && spawned.insert(&entity.id),
                Before::Entity(entity) => seen.insert(&entity.id),
                _ => true,
            })
            .collect();
        let restores = firsts.clone().into_iter().rev().filter_map(|before| match before {
            Before::NoEntity(_) => None,
            Before::Entity(entity) => Some(Kind::Put(entity.to_proto()).into()),
            Before::Mesh(slot) => Some(slot.undo(Kind::RemoveMesh)),
            Before::Material(slot) => Some(slot.undo(Kind::RemoveMaterial)),
            Before::Texture(slot) => Some(slot.undo(Kind::RemoveTexture)),
            Before::Settings(settings) => Some(Kind::SetSettings(every_section(&settings.source)).into()),
        });
        let despawns = firsts.into_iter().filter_map(move |before| {
            let Before::NoEntity(entity) = before else { return None };
            let now = world.entity(world.key(&entity.id)?);
            let goes_with_parent = now.parent().is_some_and(|parent| spawned.contains(parent));
            (!goes_with_parent).then(|| Kind::Despawn(entity.id.to_string()).into())
        });
        restores.chain(despawns)
    }

    /// The blobs of the assets that were replaced or removed.
    pub fn released_blobs(&self) -> Vec<BlobId> {
        let blobs = self.0.iter().flat_map(|before| match before {
            Before::Mesh(slot) => slot.blobs(),
            Before::Texture(slot) => slot.blobs(),
            _ => &[],
        });
        blobs.copied().collect()
    }
}

/// An absent section changes nothing, so going back to a default takes an empty one.
fn every_section(settings: &v1::WorldSettings) -> v1::WorldSettings {
    let v1::WorldSettings { extraction, lod, field, environment } = settings.clone();
    v1::WorldSettings {
        extraction: Some(extraction.unwrap_or_default()),
        lod: Some(lod.unwrap_or_default()),
        field: Some(field.unwrap_or_default()),
        environment: Some(environment.unwrap_or_default()),
    }
}
