use std::sync::Arc;

use oriel_proto::v1::{self, op::Kind};

use super::World;
use crate::Entity;

/// One revision of a world, held by reference so that it is quick to take and is written out elsewhere.
pub struct Snapshot {
    pub revision: u64,
    settings: v1::WorldSettings,
    assets: Vec<Arc<v1::Op>>,
    /// The entities, grouped by their depth in the hierarchy.
    generations: Vec<Vec<Arc<Entity>>>,
}

impl World {
    pub fn snapshot(&self) -> Snapshot {
        let mut generations = Vec::new();
        let mut keys: Vec<_> = self.keys().filter(|&key| self.parent(key).is_none()).collect();
        while !keys.is_empty() {
            generations.push(keys.iter().map(|&key| self.tree.entity(key).clone()).collect());
            keys = keys.iter().flat_map(|&key| self.children(key)).collect();
        }
        let assets = self.assets.all().map(|asset| asset.op.clone()).collect();
        Snapshot { revision: self.revision, settings: self.settings.source.clone(), assets, generations }
    }
}

impl Snapshot {
    /// The ops that rebuild the world, in an order made of its content alone: settings, assets, then parents before
    /// children. They can be split into edits anywhere.
    pub fn into_ops(self) -> impl Iterator<Item = v1::Op> + Send {
        let settings = (self.settings != v1::WorldSettings::default()).then(|| Kind::SetSettings(self.settings).into());
        let entities = self.generations.into_iter().flat_map(|mut generation| {
            generation.sort_unstable_by(|a, b| a.id.cmp(&b.id));
            generation.into_iter().map(|entity| Kind::Spawn(entity.to_proto()).into())
        });
        settings.into_iter().chain(self.assets.into_iter().map(Arc::unwrap_or_clone)).chain(entities)
    }
}
