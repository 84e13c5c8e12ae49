use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    ops::Bound,
    sync::Arc,
};

use oriel_proto::{BlobId, v1};

/// An asset with the op that makes it again.
pub(crate) struct Stored<T> {
    pub id: Arc<str>,
    pub value: Arc<T>,
    pub op: Arc<v1::Op>,
    pub blobs: Vec<BlobId>,
    pub payload_bytes: u64,
}

/// The assets of one kind.
pub(crate) struct Assets<T> {
    by_id: BTreeMap<Arc<str>, Stored<T>>,
    changed: BTreeSet<Arc<str>>,
    payload_bytes: u64,
}

impl<T> Default for Assets<T> {
    fn default() -> Self {
        Self { by_id: BTreeMap::new(), changed: BTreeSet::new(), payload_bytes: 0 }
    }
}

impl<T> Assets<T> {
    pub fn get(&self, id: &str) -> Option<&Arc<T>> {
        self.by_id.get(id).map(|stored| &stored.value)
    }

    /// Puts or removes an asset, and returns the one that was there.
    pub fn set(&mut self, id: &Arc<str>, asset: Option<Stored<T>>) -> Option<Stored<T>> {
        self.changed.insert(id.clone());
        self.payload_bytes += asset.as_ref().map_or(0, |asset| asset.payload_bytes);
        let old = match asset {
            Some(asset) => self.by_id.insert(id.clone(), asset),
            None => self.by_id.remove(id),
        };
        self.payload_bytes -= old.as_ref().map_or(0, |old| old.payload_bytes);
        old
    }

    /// The ids of the form "ROOT/INDEX".
    pub fn imported_under(&self, root: &str) -> Vec<Arc<str>> {
        let prefix = format!("{root}/");
        let after = self.by_id.range::<str, _>((Bound::Excluded(prefix.as_str()), Bound::Unbounded));
        after
            .map_while(|(id, _)| Some((id, id.strip_prefix(&prefix)?)))
            .filter(|(_, index)| index.bytes().all(|digit| digit.is_ascii_digit()))
            .map(|(id, _)| id.clone())
            .collect()
    }

    pub fn take_changed(&mut self) -> Vec<Arc<str>> {
        mem::take(&mut self.changed).into_iter().collect()
    }

    pub fn ops(&self) -> impl Iterator<Item = Arc<v1::Op>> + '_ {
        self.by_id.values().map(|stored| stored.op.clone())
    }

    pub fn blobs(&self) -> impl Iterator<Item = BlobId> + '_ {
        self.by_id.values().flat_map(|stored| stored.blobs.iter().copied())
    }

    pub fn payload_bytes(&self) -> u64 {
        self.payload_bytes
    }
}
