//! Bulk bytes, stored once under the hash of their content.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use oriel_proto::BlobId;
use parking_lot::{Mutex, MutexGuard};
use redb::WriteTransaction;

use crate::disk::Disk;
use crate::ledger::{GRACE, LEASE, Ledger, Place};
use crate::schema::{BLOBS, CHUNK_BYTES, CHUNKS, Contents, SavedBlob, UPLOADS};
use crate::{Error, Keys};

/// The most that blobs written in one transaction add up to.
const SHARED_BYTES: usize = 8 << 20;

/// The blobs of a store.
///
/// A `scope` is the prefix that a token is confined to. It sees what was uploaded in it, and what the worlds whose
/// names start with it refer to. The empty scope sees everything.
#[derive(Clone)]
pub struct Blobs {
    disk: Option<Arc<Disk>>,
    keys: Keys,
    ledger: Arc<Mutex<Ledger>>,
}

impl Blobs {
    pub(crate) fn new(disk: Option<Arc<Disk>>, keys: Keys, memory_limit: u64) -> Self {
        Self { disk, keys, ledger: Arc::new(Mutex::new(Ledger::new(memory_limit))) }
    }

    /// Stores a blob and keeps it for an hour.
    pub fn put(&self, scope: &str, data: Bytes) -> Result<BlobId, Error> {
        let (id, now) = (BlobId::of(&data), Instant::now());
        let mut ledger = self.ledger();
        match (ledger.lease(scope, id, now + LEASE), &self.disk) {
            (Some(Place::Disk { .. }), _) | (Some(_), None) => {}
            (None, None) => ledger.add_in_memory(id, data, now)?,
            (_, Some(disk)) => {
                let saved = MutexGuard::unlocked(&mut ledger, || self.save(disk, id, &data))?;
                disk.discard(ledger.add_on_disk(id, saved.run, saved.size));
            }
        }
        ledger.lease(scope, id, Instant::now() + LEASE);
        drop(ledger);
        self.save_lease(scope, id)?;
        Ok(id)
    }

    /// Reads a blob, and keeps it long enough for an edit to refer to it.
    pub fn get(&self, scope: &str, id: BlobId) -> Result<Option<Bytes>, Error> {
        let place = self.ledger().find(scope, id, Instant::now() + GRACE);
        match (place, &self.disk) {
            (Some(Place::Memory(data)), _) => Ok(Some(data)),
            (Some(Place::Disk { run, size }), Some(disk)) => load(disk, run, size).map(Some),
            _ => Ok(None),
        }
    }

    /// Reads one chunk of a blob, of about a mebibyte, and keeps the blob as [`Self::get`] does. Past its end it is empty.
    pub fn chunk(&self, scope: &str, id: BlobId, index: u64) -> Result<Option<Bytes>, Error> {
        let (place, start) = (self.ledger().find(scope, id, Instant::now() + GRACE), index * CHUNK_BYTES as u64);
        match (place, &self.disk) {
            (Some(place), _) if start >= place.size() => Ok(Some(Bytes::new())),
            (Some(Place::Memory(data)), _) => Ok(chunks(&data.slice(start as usize..)).next()),
            (Some(Place::Disk { run, .. }), Some(disk)) => {
                disk.read_chunk(run, index, Bytes::copy_from_slice).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Returns the blobs that `scope` does not see, and keeps the others for an hour. It does not block.
    pub fn find_missing(&self, scope: &str, ids: &[BlobId]) -> Vec<BlobId> {
        let (mut ledger, until) = (self.ledger(), Instant::now() + LEASE);
        ids.iter().copied().filter(|&id| ledger.find(scope, id, until).is_none()).collect()
    }

    /// The size of a blob, or 0 if there is none. It does not block.
    pub fn size(&self, id: BlobId) -> u64 {
        self.ledger().size(id)
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock()
    }

    pub(crate) fn collect(&self, now: Instant) -> Result<(), Error> {
        let runs = self.ledger().collect(now);
        let Some(disk) = &self.disk else { return Ok(()) };
        disk.discard(runs);
        disk.sweep()
    }

    /// When leases end is not stored, so each starts afresh.
    pub(crate) fn restore(&self, contents: &Contents) {
        let Some(disk) = &self.disk else { return };
        let (mut ledger, until) = (self.ledger(), Instant::now() + LEASE);
        for blob in &contents.blobs {
            disk.discard(ledger.add_on_disk(blob.id, blob.run, blob.size));
            ledger.lease("", blob.id, until);
        }
        for (scope, id) in &contents.uploads {
            ledger.lease(scope, *id, until);
        }
        disk.discard(contents.abandoned.iter().copied());
    }

    /// Records that a confined token uploaded a blob, so that it still sees it after a restart.
    fn save_lease(&self, scope: &str, id: BlobId) -> Result<(), Error> {
        let place = self.ledger().lease(scope, id, Instant::now());
        let (Some(disk), Some(Place::Disk { run, .. }), false) = (&self.disk, place, scope.is_empty()) else {
            return Ok(());
        };
        let scope = scope.to_owned();
        disk.write(move |transaction| {
            transaction.open_table(UPLOADS)?.insert((run, scope.as_str()), ())?;
            Ok(())
        })
    }

    fn save(&self, disk: &Disk, id: BlobId, data: &Bytes) -> Result<SavedBlob, Error> {
        let (run, size) = (self.keys.next(), data.len() as u64);
        disk.write_run(run, chunks(data), |_, _| Box::new(move |transaction| name_run(transaction, run, id, size)))?;
        Ok(SavedBlob { id, run, size })
    }

    /// Writes blobs that are not yet on the disk, and gives each to `keep` as it enters the ledger.
    ///
    /// An import makes hundreds of small ones, which share transactions.
    pub(crate) fn save_all(
        &self,
        disk: &Disk,
        blobs: Vec<(BlobId, Bytes)>,
        mut keep: impl FnMut(&mut Ledger, BlobId),
    ) -> Result<(), Error> {
        let mut enter = |blob: &SavedBlob| {
            let mut ledger = self.ledger();
            disk.discard(ledger.add_on_disk(blob.id, blob.run, blob.size));
            keep(&mut ledger, blob.id);
        };
        let (large, mut small): (Vec<_>, Vec<_>) = blobs.into_iter().partition(|(_, data)| data.len() > SHARED_BYTES);
        for (id, data) in large {
            enter(&self.save(disk, id, &data)?);
        }
        while !small.is_empty() {
            let mut bytes = 0;
            let fitting = small.iter().take_while(|(_, data)| {
                bytes += data.len();
                bytes <= SHARED_BYTES
            });
            let count = fitting.count();
            self.save_together(disk, small.drain(..count).collect())?.iter().for_each(&mut enter);
        }
        Ok(())
    }

    fn save_together(&self, disk: &Disk, blobs: Vec<(BlobId, Bytes)>) -> Result<Vec<SavedBlob>, Error> {
        let describe =
            |(id, data): &(BlobId, Bytes)| SavedBlob { id: *id, run: self.keys.next(), size: data.len() as u64 };
        let saved: Vec<SavedBlob> = blobs.iter().map(describe).collect();
        let runs: Vec<u64> = saved.iter().map(|blob| blob.run).collect();
        disk.write(move |transaction| {
            for (run, (id, data)) in runs.into_iter().zip(blobs) {
                for (index, chunk) in (0..).zip(chunks(&data)) {
                    transaction.open_table(CHUNKS)?.insert((run, index), &chunk[..])?;
                }
                name_run(transaction, run, id, data.len() as u64)?;
            }
            Ok(())
        })?;
        Ok(saved)
    }
}

fn chunks(data: &Bytes) -> impl Iterator<Item = Bytes> {
    data.chunks(CHUNK_BYTES).map(|chunk| data.slice_ref(chunk))
}

fn name_run(transaction: &WriteTransaction, run: u64, id: BlobId, size: u64) -> Result<(), redb::Error> {
    transaction.open_table(BLOBS)?.insert(run, (id.0, size))?;
    Ok(())
}

fn load(disk: &Disk, run: u64, size: u64) -> Result<Bytes, Error> {
    let mut data = Vec::with_capacity(size as usize);
    for index in 0..size.div_ceil(CHUNK_BYTES as u64) {
        disk.read_chunk(run, index, |chunk| data.extend_from_slice(chunk))?;
    }
    Ok(data.into())
}
