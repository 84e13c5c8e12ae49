//! The blobs on the disk. Who keeps each is tracked in memory, and rebuilt at the start.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use bytes::Bytes;
use oriel_proto::BlobId;
use parking_lot::Mutex;
use redb::WriteTransaction;

use super::disk::Disk;
use super::schema::{BLOBS, CHUNKS, Contents, UPLOADS};
use crate::backend::{LEASE, Referred, StoredBlob};
use crate::error::Error;
use crate::ledger::BlobLedger;
use crate::records::chunks;

/// The most that blobs written in one transaction add up to.
const SHARED_BYTES: usize = 8 << 20;

pub(super) struct DiskBlobs {
    disk: Arc<Disk>,
    pub ledger: Mutex<BlobLedger<StoredBlob>>,
    next_key: AtomicU64,
}

impl DiskBlobs {
    /// When leases end is not stored, so each starts afresh.
    pub fn restore(disk: Arc<Disk>, contents: Contents) -> Self {
        disk.discard(contents.abandoned);
        let blobs = Self { disk, ledger: Mutex::new(BlobLedger::new()), next_key: contents.next_key.into() };
        let until = Instant::now() + LEASE;
        for (id, blob) in contents.blobs {
            blobs.enter(id, blob, |ledger| ledger.lease("", "", id, until));
        }
        let mut ledger = blobs.ledger.lock();
        for (scope, id) in contents.uploads {
            ledger.lease(&scope, "", id, until);
        }
        for world in contents.worlds {
            let name = world.name.into();
            world.blobs.into_iter().for_each(|id| _ = ledger.refer(world.key, &name, id));
        }
        drop(ledger);
        blobs
    }

    /// A number under which to store a world or a run of chunks.
    pub fn next_key(&self) -> u64 {
        self.next_key.fetch_add(1, Ordering::Relaxed)
    }

    /// Adds a blob that has been written, and has `keep` hold it before any collection. A second copy is discarded.
    fn enter<T>(&self, id: BlobId, blob: StoredBlob, keep: impl FnOnce(&mut BlobLedger<StoredBlob>) -> T) -> T {
        let mut ledger = self.ledger.lock();
        self.disk.discard((!ledger.add(id, blob)).then_some(blob.run));
        keep(&mut ledger)
    }

    pub fn put(&self, holder: &str, id: BlobId, data: &Bytes) -> Result<(), Error> {
        let lease = |ledger: &mut BlobLedger<StoredBlob>| ledger.lease(holder, "", id, Instant::now() + LEASE);
        let known = lease(&mut self.ledger.lock());
        let stored = if known.is_some() { known } else { self.enter(id, self.save(id, data)?, lease) };
        // A confined token must still see its upload after a restart.
        let Some(StoredBlob { run, .. }) = stored.filter(|_| !holder.is_empty()) else { return Ok(()) };
        let holder = holder.to_owned();
        self.disk.write(move |transaction| {
            transaction.open_table(UPLOADS)?.insert((run, holder.as_str()), ())?;
            Ok(())
        })
    }

    /// Refers to each blob, having written those that are new. An import makes hundreds of small ones, which share
    /// transactions.
    pub fn refer(&self, world: u64, name: &str, blobs: Referred) -> Result<(), Error> {
        let (name, mut unsaved) = (name.into(), Vec::new());
        for (id, data) in blobs {
            if !self.ledger.lock().refer(world, &name, id) {
                unsaved.push((id, data.ok_or(Error::MissingBlob { blob: id })?));
            }
        }
        let enter = |(id, blob)| _ = self.enter(id, blob, |ledger| ledger.refer(world, &name, id));
        let (large, mut small): (Vec<_>, Vec<_>) = unsaved.into_iter().partition(|(_, data)| data.len() > SHARED_BYTES);
        for (id, data) in large {
            enter((id, self.save(id, &data)?));
        }
        while !small.is_empty() {
            let mut bytes = 0;
            let fitting = small.iter().take_while(|(_, data)| {
                bytes += data.len();
                bytes <= SHARED_BYTES
            });
            let count = fitting.count();
            self.save_together(small.drain(..count).collect())?.into_iter().for_each(enter);
        }
        Ok(())
    }

    pub fn release(&self, world: u64, ids: &[BlobId]) {
        let (mut ledger, now) = (self.ledger.lock(), Instant::now());
        ids.iter().for_each(|&id| ledger.release(world, id, now));
    }

    fn place(&self, data: &Bytes) -> StoredBlob {
        StoredBlob { run: self.next_key(), size: data.len() as u64 }
    }

    fn save(&self, id: BlobId, data: &Bytes) -> Result<StoredBlob, Error> {
        let blob = self.place(data);
        self.disk.write_run(blob.run, chunks(data), |_, _| Box::new(move |writing| name_run(writing, id, blob)))?;
        Ok(blob)
    }

    fn save_together(&self, blobs: Vec<(BlobId, Bytes)>) -> Result<Vec<(BlobId, StoredBlob)>, Error> {
        let saved: Vec<_> = blobs.iter().map(|(id, data)| (*id, self.place(data))).collect();
        let places = saved.clone();
        self.disk.write(move |transaction| {
            for ((id, blob), (_, data)) in places.into_iter().zip(blobs) {
                for (index, chunk) in (0..).zip(chunks(&data)) {
                    transaction.open_table(CHUNKS)?.insert((blob.run, index), &chunk[..])?;
                }
                name_run(transaction, id, blob)?;
            }
            Ok(())
        })?;
        Ok(saved)
    }
}

fn name_run(transaction: &WriteTransaction, id: BlobId, blob: StoredBlob) -> Result<(), redb::Error> {
    transaction.open_table(BLOBS)?.insert(blob.run, (id.0, blob.size))?;
    Ok(())
}
