//! Which blobs exist, where they are, and who keeps them from collection.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use oriel_proto::BlobId;

use crate::Error;

/// How long an upload is kept for the edit that will name it.
pub(crate) const LEASE: Duration = Duration::from_secs(3600);
/// How long a blob is kept after it was last read or referred to, for the calls in progress that know its name.
pub(crate) const GRACE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub(crate) enum Place {
    Memory(Bytes),
    Disk { run: u64, size: u64 },
}

impl Place {
    pub fn size(&self) -> u64 {
        match self {
            Self::Memory(data) => data.len() as u64,
            Self::Disk { size, .. } => *size,
        }
    }
}

/// A holder is a world's name or a token's prefix. A scope sees the blobs of the holders that start with it.
struct Entry {
    place: Place,
    leases: BTreeMap<Arc<str>, Instant>,
    /// The names of the worlds that refer to it, by key: a name may be taken again before its old world has gone.
    worlds: BTreeMap<u64, Arc<str>>,
}

impl Entry {
    fn lease(&mut self, holder: &str, until: Instant) {
        let end = self.leases.entry(holder.into()).or_insert(until);
        *end = until.max(*end);
    }
}

pub(crate) struct Ledger {
    entries: BTreeMap<BlobId, Entry>,
    memory_bytes: u64,
    memory_limit: u64,
}

impl Ledger {
    pub fn new(memory_limit: u64) -> Self {
        Self { entries: BTreeMap::new(), memory_bytes: 0, memory_limit }
    }

    /// Leases a blob, if `scope` sees it.
    pub fn find(&mut self, scope: &str, id: BlobId, until: Instant) -> Option<Place> {
        let entry = self.entries.get(&id)?;
        let seen = entry.leases.keys().chain(entry.worlds.values()).any(|holder| holder.starts_with(scope));
        if seen { self.lease(scope, id, until) } else { None }
    }

    /// Leases a blob to a holder who has a right to it.
    pub fn lease(&mut self, holder: &str, id: BlobId, until: Instant) -> Option<Place> {
        let entry = self.entries.get_mut(&id)?;
        entry.lease(holder, until);
        Some(entry.place.clone())
    }

    /// Adds a blob that the ledger does not have. The caller goes on to lease it or refer to it.
    pub fn add_in_memory(&mut self, id: BlobId, data: Bytes, now: Instant) -> Result<(), Error> {
        let size = data.len() as u64;
        if self.memory_bytes + size > self.memory_limit {
            self.evict(now + GRACE, |place| matches!(place, Place::Memory(_)));
        }
        if self.memory_bytes + size > self.memory_limit {
            return Err(Error::MemoryFull { wanted: self.memory_bytes + size, allowed: self.memory_limit });
        }
        self.memory_bytes += size;
        self.entries.insert(id, Entry { place: Place::Memory(data), leases: BTreeMap::new(), worlds: BTreeMap::new() });
        Ok(())
    }

    /// Adds a blob, or moves it out of memory. Returns `run` if the disk had the blob already.
    pub fn add_on_disk(&mut self, id: BlobId, run: u64, size: u64) -> Option<u64> {
        let place = Place::Disk { run, size };
        match self.entries.get_mut(&id) {
            Some(Entry { place: Place::Disk { .. }, .. }) => return Some(run),
            Some(entry) => self.memory_bytes -= std::mem::replace(&mut entry.place, place).size(),
            None => _ = self.entries.insert(id, Entry { place, leases: BTreeMap::new(), worlds: BTreeMap::new() }),
        }
        None
    }

    /// Keeps a blob for a world, and returns where it is.
    pub fn refer(&mut self, world: u64, name: &Arc<str>, id: BlobId) -> Option<Place> {
        let entry = self.entries.get_mut(&id)?;
        entry.worlds.insert(world, name.clone());
        Some(entry.place.clone())
    }

    pub fn release(&mut self, world: u64, id: BlobId, now: Instant) {
        if let Some(entry) = self.entries.get_mut(&id)
            && let Some(name) = entry.worlds.remove(&world)
        {
            entry.lease(&name, now + GRACE);
        }
    }

    pub fn size(&self, id: BlobId) -> u64 {
        self.entries.get(&id).map_or(0, |entry| entry.place.size())
    }

    /// Forgets ended leases and the blobs that nothing keeps, and returns the runs of those.
    pub fn collect(&mut self, now: Instant) -> Vec<u64> {
        self.entries.values_mut().for_each(|entry| entry.leases.retain(|_, end| *end > now));
        self.evict(now, |_| true)
    }

    fn evict(&mut self, now: Instant, chosen: impl Fn(&Place) -> bool) -> Vec<u64> {
        let unkept = |_: &BlobId, entry: &mut Entry| {
            chosen(&entry.place) && entry.worlds.is_empty() && entry.leases.values().all(|end| *end <= now)
        };
        let mut runs = Vec::new();
        for (_, entry) in self.entries.extract_if(.., unkept) {
            match entry.place {
                Place::Memory(data) => self.memory_bytes -= data.len() as u64,
                Place::Disk { run, .. } => runs.push(run),
            }
        }
        runs
    }
}
