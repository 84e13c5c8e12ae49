use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    ops::Bound,
    sync::Arc,
};

use crate::Mesh;
use crate::asset::{AssetContent, AssetKind, Stored};

/// The assets of a world, by kind.
#[derive(Default)]
pub(crate) struct AssetTable {
    by_id: [BTreeMap<Arc<str>, Stored>; AssetKind::ALL.len()],
    changed: [BTreeSet<Arc<str>>; AssetKind::ALL.len()],
    payload_bytes: u64,
}

impl AssetTable {
    pub fn get(&self, kind: AssetKind, id: &str) -> Option<&Stored> {
        self.by_id[kind as usize].get(id)
    }

    pub fn mesh(&self, id: &str) -> Option<&Arc<Mesh>> {
        let AssetContent::Mesh(mesh) = &self.get(AssetKind::Mesh, id)?.content else { return None };
        Some(mesh)
    }

    /// Puts or removes an asset, and returns the one that was there.
    pub fn set(&mut self, kind: AssetKind, id: &Arc<str>, asset: Option<Stored>) -> Option<Stored> {
        // No later stage follows the records of imports.
        if kind != AssetKind::Import {
            self.changed[kind as usize].insert(id.clone());
        }
        self.payload_bytes += asset.as_ref().map_or(0, Stored::payload_bytes);
        let old = match asset {
            Some(asset) => self.by_id[kind as usize].insert(id.clone(), asset),
            None => self.by_id[kind as usize].remove(id),
        };
        self.payload_bytes -= old.as_ref().map_or(0, Stored::payload_bytes);
        old
    }

    /// The assets of one kind whose ids come after `id`, in order.
    pub fn after<'a>(&'a self, kind: AssetKind, id: &str) -> impl Iterator<Item = &'a Stored> + use<'a> {
        self.by_id[kind as usize].range::<str, _>((Bound::Excluded(id), Bound::Unbounded)).map(|(_, asset)| asset)
    }

    /// All assets, ordered by kind and then by id.
    pub fn all(&self) -> impl Iterator<Item = &Stored> {
        self.by_id.iter().flat_map(BTreeMap::values)
    }

    pub fn mark_all_changed(&mut self) {
        for kind in AssetKind::DRAWN {
            self.changed[kind as usize].extend(self.by_id[kind as usize].keys().cloned());
        }
    }

    pub fn take_changed(&mut self, kind: AssetKind) -> Vec<Arc<str>> {
        mem::take(&mut self.changed[kind as usize]).into_iter().collect()
    }

    pub fn payload_bytes(&self) -> u64 {
        self.payload_bytes
    }
}
