//! Durable worlds and blobs. Internal to `oriel-server`: this API may change in any release.
//!
//! A world is a checkpoint and a log of the edits since, both plain ops, so reopening it is applying them. Every call
//! blocks, and what it wrote is durable when it returns. The backend is a folder of this server's own, or a PostgreSQL
//! database that many share. A store without one has the same API and keeps no ops.

mod backend;
mod backlog;
mod blobs;
mod embedded;
mod error;
mod idempotency;
mod journal;
mod ledger;
mod postgres;
mod records;
mod replay;
mod replica;
mod versions;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use oriel_proto::v1;

pub use backend::Head;
use backend::{Backend, SavedWorld};
pub use blobs::Blobs;
use embedded::Embedded;
pub use error::Error;
pub use journal::{Commit, Journal};
pub use postgres::DatabaseUrl;
use postgres::Postgres;
pub use replay::Replayed;
pub use replica::{Upstream, WriteLock};
pub use versions::SavedVersion;

/// The key of the next world in memory. They count down, and so never meet those of a backend.
static NEXT_TEMPORARY_KEY: AtomicU64 = AtomicU64::new(u64::MAX);

/// The worlds and blobs of one server. The backend is released when the last clone and journal have gone.
///
/// In each constructor, `blob_memory_bytes` bounds the blobs that only worlds in memory hold.
#[derive(Clone)]
pub struct Store {
    blobs: Blobs,
}

impl Store {
    /// Opens or makes the embedded store in `folder`.
    pub fn open(folder: &Path, blob_memory_bytes: u64) -> Result<Self, Error> {
        Ok(Self::on(Arc::new(Embedded::open(folder)?), blob_memory_bytes))
    }

    /// Connects to a PostgreSQL database, and makes or upgrades the schema `oriel` in it.
    pub fn connect(url: &DatabaseUrl, blob_memory_bytes: u64) -> Result<Self, Error> {
        Ok(Self::on(Arc::new(Postgres::connect(url)?), blob_memory_bytes))
    }

    fn on(backend: Arc<dyn Backend>, blob_memory_bytes: u64) -> Self {
        Self { blobs: Blobs::new(Some(backend), blob_memory_bytes) }
    }

    /// A store that forgets everything when it is dropped.
    pub fn in_memory(blob_memory_bytes: u64) -> Self {
        Self { blobs: Blobs::new(None, blob_memory_bytes) }
    }

    fn backend(&self) -> Option<&Arc<dyn Backend>> {
        self.blobs.backend.as_ref()
    }

    /// Whether other servers write to it too. It does not block.
    pub fn is_shared(&self) -> bool {
        self.backend().is_some_and(|backend| backend.is_shared())
    }

    /// Starts an empty world. Unless the store is shared, the caller sees to it that no other has this name.
    ///
    /// It does not block for a world that is not durable.
    pub fn create_world(&self, name: &str, uid: &str, durable: bool) -> Result<Journal, Error> {
        let backend = self.backend().filter(|_| durable);
        let world = match backend {
            Some(backend) => backend.create_world(name, uid)?,
            None => {
                let key = NEXT_TEMPORARY_KEY.fetch_sub(1, Ordering::Relaxed);
                SavedWorld { name: name.into(), key, uid: uid.into(), ..SavedWorld::default() }
            }
        };
        Ok(Journal::new(&self.blobs, backend.cloned(), world))
    }

    /// The durable world of this name. Unless the store is shared, it must have no other journal.
    pub fn open_world(&self, name: &str) -> Result<Option<Journal>, Error> {
        let Some(backend) = self.backend() else { return Ok(None) };
        Ok(backend.read_world(name)?.map(|world| Journal::new(&self.blobs, Some(backend.clone()), world)))
    }

    /// The first `most` durable worlds after the name `after` whose names start with `prefix`, with their names as ids.
    ///
    /// A shared store adds the summary of each one's last edit.
    pub fn list_worlds(&self, prefix: &str, after: &str, most: usize) -> Result<Vec<v1::World>, Error> {
        self.backend().map_or(Ok(Vec::new()), |backend| backend.list_worlds(prefix, after, most))
    }

    /// The blobs of all worlds.
    pub fn blobs(&self) -> &Blobs {
        &self.blobs
    }

    /// Fails while the backend does, unless it is merely full. A folder is touched only after a failure, to try it again.
    pub fn check(&self) -> Result<(), Error> {
        self.backend().map_or(Ok(()), |backend| backend.check())
    }
}

#[cfg(test)]
mod tests;
