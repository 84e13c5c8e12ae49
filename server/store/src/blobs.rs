//! Bulk bytes, stored once under the hash of their content.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use oriel_proto::BlobId;
use parking_lot::Mutex;

use crate::backend::{Backend, GRACE, LEASE, Referred, StoredBlob};
use crate::error::Error;
use crate::ledger::BlobLedger;
use crate::records::{CHUNK_BYTES, chunks};

/// The blobs of a store: those in its backend, and those that only worlds in memory hold.
///
/// A `scope` is the prefix that a token is confined to. It sees what was uploaded in it, and what the worlds whose
/// names start with it refer to. The empty scope sees everything.
#[derive(Clone)]
pub struct Blobs {
    pub(crate) backend: Option<Arc<dyn Backend>>,
    memory: Arc<Mutex<InMemory>>,
}

struct InMemory {
    ledger: BlobLedger<Bytes>,
    bytes: u64,
    limit: u64,
}

impl InMemory {
    fn add(&mut self, id: BlobId, data: Bytes) -> Result<(), Error> {
        if self.ledger.get(id).is_some() {
            return Ok(());
        }
        let size = data.len() as u64;
        if self.bytes + size > self.limit {
            self.bytes -= total_bytes(&self.ledger.evict(Instant::now() + GRACE));
        }
        if self.bytes + size > self.limit {
            return Err(Error::MemoryFull { wanted: self.bytes + size, allowed: self.limit });
        }
        self.bytes += size;
        self.ledger.add(id, data);
        Ok(())
    }
}

fn total_bytes(blobs: &[Bytes]) -> u64 {
    blobs.iter().map(|data| data.len() as u64).sum()
}

impl Blobs {
    pub(crate) fn new(backend: Option<Arc<dyn Backend>>, memory_limit: u64) -> Self {
        let memory = InMemory { ledger: BlobLedger::new(), bytes: 0, limit: memory_limit };
        Self { backend, memory: Arc::new(Mutex::new(memory)) }
    }

    /// Stores a blob and keeps it for an hour.
    pub fn put(&self, scope: &str, data: Bytes) -> Result<BlobId, Error> {
        let id = BlobId::of(&data);
        if let Some(backend) = &self.backend {
            return backend.put_blob(scope, id, &data).map(|()| id);
        }
        let mut memory = self.memory.lock();
        memory.add(id, data)?;
        memory.ledger.lease(scope, "", id, Instant::now() + LEASE);
        Ok(id)
    }

    /// Reads a blob, and keeps it long enough for an edit to refer to it.
    pub fn get(&self, scope: &str, id: BlobId) -> Result<Option<Bytes>, Error> {
        self.get_if(scope, id, |_| Ok(()))
    }

    /// Reads and keeps a blob, if `admit` accepts the bytes of memory that reading it takes.
    pub fn get_if<E: From<Error>>(
        &self,
        scope: &str,
        id: BlobId,
        admit: impl FnOnce(u64) -> Result<(), E>,
    ) -> Result<Option<Bytes>, E> {
        if let Some(data) = self.find_in_memory(scope, id) {
            return Ok(Some(data));
        }
        let Some((backend, StoredBlob { run, size })) = self.find_stored(scope, id)? else { return Ok(None) };
        admit(size)?;
        let mut data = Vec::with_capacity(size as usize);
        for index in 0..size.div_ceil(CHUNK_BYTES as u64) {
            data.extend_from_slice(&backend.read_chunk(run, index)?);
        }
        Ok(Some(data.into()))
    }

    /// Reads one chunk of a blob, of about a mebibyte, and keeps the blob as [`Self::get`] does. Past its end it is empty.
    pub fn chunk(&self, scope: &str, id: BlobId, index: u64) -> Result<Option<Bytes>, Error> {
        if let Some(data) = self.find_in_memory(scope, id) {
            let rest = data.slice(data.len().min(index as usize * CHUNK_BYTES)..);
            return Ok(Some(chunks(&rest).next().unwrap_or_default()));
        }
        match self.find_stored(scope, id)? {
            Some((_, blob)) if index * CHUNK_BYTES as u64 >= blob.size => Ok(Some(Bytes::new())),
            Some((backend, blob)) => backend.read_chunk(blob.run, index).map(Some),
            None => Ok(None),
        }
    }

    fn find_in_memory(&self, scope: &str, id: BlobId) -> Option<Bytes> {
        self.memory.lock().ledger.lease(scope, scope, id, Instant::now() + GRACE)
    }

    fn find_stored(&self, scope: &str, id: BlobId) -> Result<Option<(&dyn Backend, StoredBlob)>, Error> {
        let Some(backend) = self.backend.as_deref() else { return Ok(None) };
        Ok(backend.find_blob(scope, id)?.map(|blob| (backend, blob)))
    }

    /// Returns the blobs that `scope` does not see, and keeps the others for an hour.
    ///
    /// With a shared backend, a blob in memory is missing: the edit that names it may reach another server.
    pub fn find_missing(&self, scope: &str, ids: &[BlobId]) -> Result<Vec<BlobId>, Error> {
        let is_shared = self.backend.as_ref().is_some_and(|backend| backend.is_shared());
        self.lease_stored(scope, scope, if is_shared { ids.to_vec() } else { self.lease_in_memory(scope, scope, ids) })
    }

    /// Leases the blobs that are in memory, and returns those that it did not find.
    pub(crate) fn lease_in_memory(&self, holder: &str, scope: &str, ids: &[BlobId]) -> Vec<BlobId> {
        let (mut memory, until) = (self.memory.lock(), Instant::now() + LEASE);
        ids.iter().copied().filter(|&id| memory.ledger.lease(holder, scope, id, until).is_none()).collect()
    }

    /// Leases the blobs that the backend has, and returns those that it did not find.
    pub(crate) fn lease_stored(&self, holder: &str, scope: &str, mut ids: Vec<BlobId>) -> Result<Vec<BlobId>, Error> {
        if let Some(backend) = self.backend.as_ref().filter(|_| !ids.is_empty()) {
            let found = backend.lease_blobs(holder, scope, &ids)?;
            ids.retain(|id| !found.contains(id));
        }
        Ok(ids)
    }

    /// The bytes of one blob, as [`Self::total_size`] counts them.
    pub fn size(&self, id: BlobId) -> u64 {
        self.total_size([id])
    }

    /// The bytes of these blobs. One that cannot be found counts as empty, so it serves only for estimates.
    pub fn total_size(&self, ids: impl IntoIterator<Item = BlobId>) -> u64 {
        let (memory, mut bytes, mut stored) = (self.memory.lock(), 0, Vec::new());
        for id in ids {
            match memory.ledger.get(id) {
                Some(data) => bytes += data.len() as u64,
                None => stored.push(id),
            }
        }
        drop(memory);
        let backend = self.backend.as_ref().filter(|_| !stored.is_empty());
        bytes + backend.and_then(|backend| backend.total_size(&stored).ok()).unwrap_or(0)
    }

    /// Adds the bytes of the blobs that are in memory, which a durable world must store.
    pub(crate) fn fill_in(&self, blobs: &mut Referred) {
        let memory = self.memory.lock();
        blobs.iter_mut().for_each(|(&id, data)| *data = data.take().or_else(|| memory.ledger.get(id).cloned()));
    }

    /// Keeps all of the blobs for a world in memory, or none.
    pub(crate) fn pin(&self, world: u64, name: &Arc<str>, blobs: Referred) -> Result<(), Error> {
        let ids: Vec<BlobId> = blobs.keys().copied().collect();
        let pin = || {
            let (mut memory, mut stored) = (self.memory.lock(), Vec::new());
            for (id, data) in blobs {
                data.map_or(Ok(()), |data| memory.add(id, data))?;
                if !memory.ledger.refer(world, name, id) {
                    stored.push(id);
                }
            }
            drop(memory);
            match (stored.first(), &self.backend) {
                (None, _) => Ok(()),
                (Some(&blob), None) => Err(Error::MissingBlob { blob }),
                (Some(_), Some(backend)) => backend.pin_blobs(world, name, &stored),
            }
        };
        pin().inspect_err(|_| self.unpin(world, &ids))
    }

    /// It does not block.
    pub(crate) fn unpin(&self, world: u64, ids: &[BlobId]) {
        let (mut memory, now) = (self.memory.lock(), Instant::now());
        ids.iter().for_each(|&id| memory.ledger.release(world, id, now));
        drop(memory);
        self.backend.iter().for_each(|backend| backend.unpin_blobs(world, ids));
    }

    /// Removes the blobs that no world refers to and no lease will protect in `ahead`. Call it every minute or so.
    pub fn collect(&self, ahead: Duration) -> Result<(), Error> {
        let mut memory = self.memory.lock();
        memory.bytes -= total_bytes(&memory.ledger.collect(Instant::now() + ahead));
        drop(memory);
        self.backend.as_ref().map_or(Ok(()), |backend| backend.collect(ahead))
    }
}
