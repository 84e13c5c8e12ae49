//! The record of what an edit replaced, from which it is rolled back or undone.

use std::sync::Arc;

use oriel_proto::BlobId;

use crate::asset::{AssetKind, Stored};
use crate::{Entity, Settings, World};

/// What was there before one change.
pub(super) enum UndoRecord {
    /// This entity was spawned where there was none.
    NoEntity(Arc<Entity>),
    Entity(Arc<Entity>),
    Asset(Box<AssetSlot>),
    Settings(Box<Settings>),
}

pub(super) struct AssetSlot {
    pub kind: AssetKind,
    pub id: Arc<str>,
    pub asset: Option<Stored>,
}

#[derive(Default)]
pub(super) struct Journal(pub Vec<UndoRecord>);

impl Journal {
    pub fn roll_back(self, world: &mut World) {
        for before in self.0.into_iter().rev() {
            match before {
                UndoRecord::NoEntity(spawned) => _ = world.tree.key(&spawned.id).map(|key| world.tree.remove(key)),
                UndoRecord::Entity(entity) => _ = world.tree.put(entity),
                UndoRecord::Asset(slot) => _ = world.assets.set(slot.kind, &slot.id, slot.asset),
                UndoRecord::Settings(settings) => (world.settings, world.settings_changed) = (*settings, true),
            }
        }
    }

    /// The blobs of the assets that were replaced or removed.
    pub fn released_blobs(&self) -> Vec<BlobId> {
        let assets = self.0.iter().filter_map(|before| match before {
            UndoRecord::Asset(slot) => slot.asset.as_ref(),
            _ => None,
        });
        assets.flat_map(|asset| &asset.blobs).copied().collect()
    }
}
