//! Durable worlds and blobs. Internal to `oriel-server`: this API may change in any release.
//!
//! A world is a checkpoint and a log of the edits since, both plain ops, so reopening it is applying them. Every call
//! blocks, and what it wrote is durable when it returns. A store without a folder has the same API and keeps no ops.

mod acknowledged;
mod answers;
mod backlog;
mod blobs;
mod disk;
mod error;
mod folder;
mod journal;
mod ledger;
mod pause;
mod replay;
mod reserve;
mod schema;
mod versions;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

pub use blobs::Blobs;
pub use error::Error;
pub use journal::{Commit, Journal};
pub use replay::Replayed;
pub use versions::SavedVersion;

use disk::Disk;

/// The worlds and blobs of one server. The folder is released when the last clone and journal have gone.
#[derive(Clone)]
pub struct Store {
    disk: Option<Arc<Disk>>,
    blobs: Blobs,
    keys: Keys,
}

impl Store {
    /// Opens or makes the store in `folder`, and returns it with its worlds in order of name.
    ///
    /// `blob_memory_bytes` bounds the blobs that only worlds in memory hold.
    pub fn open(folder: &Path, blob_memory_bytes: u64) -> Result<(Self, Vec<Journal>), Error> {
        Self::on_disk(Disk::open(folder)?, blob_memory_bytes)
    }

    fn on_disk(disk: Disk, blob_memory_bytes: u64) -> Result<(Self, Vec<Journal>), Error> {
        let contents = disk.read(schema::Contents::read)?;
        let store = Self::new(Some(Arc::new(disk)), contents.next_key, blob_memory_bytes);
        store.blobs.restore(&contents);
        let journals = contents.worlds.into_iter().map(|world| Journal::saved(&store, world)).collect();
        Ok((store, journals))
    }

    /// A store that forgets everything when it is dropped.
    pub fn in_memory(blob_memory_bytes: u64) -> Self {
        Self::new(None, 0, blob_memory_bytes)
    }

    fn new(disk: Option<Arc<Disk>>, next_key: u64, blob_memory_bytes: u64) -> Self {
        let keys = Keys(Arc::new(AtomicU64::new(next_key)));
        Self { blobs: Blobs::new(disk.clone(), keys.clone(), blob_memory_bytes), disk, keys }
    }

    /// Starts an empty world. The caller sees to it that no other has this name.
    pub fn create_world(&self, name: &str, uid: &str, durable: bool) -> Result<Journal, Error> {
        Journal::create(self, name, uid, self.disk.clone().filter(|_| durable))
    }

    /// The blobs of all worlds.
    pub fn blobs(&self) -> &Blobs {
        &self.blobs
    }

    /// Fails while the disk does, unless it is merely full. It touches the disk only after a failure, to try it again.
    pub fn check(&self) -> Result<(), Error> {
        self.disk.as_ref().map_or(Ok(()), |disk| disk.check())
    }

    /// Removes the blobs that no world refers to and no lease protects.
    pub fn collect(&self) -> Result<(), Error> {
        self.blobs.collect(Instant::now())
    }
}

/// Hands out the numbers under which worlds and runs of chunks are stored.
#[derive(Clone)]
struct Keys(Arc<AtomicU64>);

impl Keys {
    fn next(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests;
