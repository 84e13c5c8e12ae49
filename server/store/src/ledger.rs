//! Which blobs exist, and who keeps them from collection.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use oriel_proto::BlobId;

use crate::backend::GRACE;

/// A holder is a world's name or a token's prefix. A scope sees the blobs of the holders that start with it.
struct LedgerEntry<Blob> {
    blob: Blob,
    leases: BTreeMap<Arc<str>, Instant>,
    /// The names of the worlds that refer to it, by key: a name may be taken again before its old world has gone.
    worlds: BTreeMap<u64, Arc<str>>,
}

impl<Blob> LedgerEntry<Blob> {
    fn lease(&mut self, holder: &str, until: Instant) {
        let end = self.leases.entry(holder.into()).or_insert(until);
        *end = until.max(*end);
    }
}

/// A `Blob` is the bytes, or where they are.
pub(crate) struct BlobLedger<Blob>(BTreeMap<BlobId, LedgerEntry<Blob>>);

impl<Blob: Clone> BlobLedger<Blob> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn get(&self, id: BlobId) -> Option<&Blob> {
        self.0.get(&id).map(|entry| &entry.blob)
    }

    /// Leases a blob to `holder`, if `scope` sees it.
    pub fn lease(&mut self, holder: &str, scope: &str, id: BlobId, until: Instant) -> Option<Blob> {
        let entry = self.0.get_mut(&id)?;
        let is_seen = entry.leases.keys().chain(entry.worlds.values()).any(|holder| holder.starts_with(scope));
        (is_seen || scope.is_empty()).then(|| {
            entry.lease(holder, until);
            entry.blob.clone()
        })
    }

    /// Says whether the blob is new. The caller goes on to lease it or refer to it.
    pub fn add(&mut self, id: BlobId, blob: Blob) -> bool {
        let is_new = !self.0.contains_key(&id);
        self.0.entry(id).or_insert(LedgerEntry { blob, leases: BTreeMap::new(), worlds: BTreeMap::new() });
        is_new
    }

    /// Keeps a blob for a world, and says whether there is one.
    pub fn refer(&mut self, world: u64, name: &Arc<str>, id: BlobId) -> bool {
        self.0.get_mut(&id).map(|entry| entry.worlds.insert(world, name.clone())).is_some()
    }

    pub fn release(&mut self, world: u64, id: BlobId, now: Instant) {
        if let Some(entry) = self.0.get_mut(&id)
            && let Some(name) = entry.worlds.remove(&world)
        {
            entry.lease(&name, now + GRACE);
        }
    }

    /// Forgets ended leases, and returns the blobs that nothing keeps any more. It looks at every blob.
    pub fn collect(&mut self, now: Instant) -> Vec<Blob> {
        let is_unkept = |_: &BlobId, entry: &mut LedgerEntry<Blob>| {
            entry.leases.retain(|_, end| *end > now);
            entry.worlds.is_empty() && entry.leases.is_empty()
        };
        self.0.extract_if(.., is_unkept).map(|(_, entry)| entry.blob).collect()
    }

    /// Returns the blobs that nothing will keep by `then`, and leaves the leases of the others as they are.
    pub fn evict(&mut self, then: Instant) -> Vec<Blob> {
        let is_unkept = |_: &BlobId, entry: &mut LedgerEntry<Blob>| {
            entry.worlds.is_empty() && entry.leases.values().all(|end| *end <= then)
        };
        self.0.extract_if(.., is_unkept).map(|(_, entry)| entry.blob).collect()
    }
}
