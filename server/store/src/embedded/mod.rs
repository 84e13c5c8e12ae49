//! The embedded store: a redb database in a folder that one server has to itself.

mod acknowledged;
mod blobs;
pub(crate) mod disk;
mod folder;
mod pause;
mod reserve;
pub(crate) mod schema;
mod write;

use std::collections::BTreeSet;
use std::ops::{Bound, Range};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use oriel_proto::{BlobId, v1};
use redb::ReadableTable;
use tokio::sync::watch;

use self::blobs::DiskBlobs;
use self::disk::Disk;
use self::schema::{Contents, LOG, WORLDS, WorldRow};
use self::write::WorldWriter;
use crate::backend::{Backend, GRACE, Head, LEASE, LOG_READ_BYTES, SavedWorld, StoredBlob, Transaction};
use crate::error::Error;

pub(crate) struct Embedded {
    pub disk: Arc<Disk>,
    blobs: Arc<DiskBlobs>,
}

impl Embedded {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        Self::on(Disk::open(folder)?)
    }

    pub fn on(disk: Disk) -> Result<Self, Error> {
        let (contents, disk) = (disk.read(Contents::read)?, Arc::new(disk));
        Ok(Self { blobs: Arc::new(DiskBlobs::restore(disk.clone(), contents)), disk })
    }
}

impl Backend for Embedded {
    fn is_shared(&self) -> bool {
        false
    }

    fn check(&self) -> Result<(), Error> {
        self.disk.check()
    }

    fn create_world(&self, name: &str, uid: &str) -> Result<SavedWorld, Error> {
        let (key, owned_name) = (self.blobs.next_key(), name.to_owned());
        let row = WorldRow { key, uid: uid.into(), checkpoint: None };
        self.disk.write(move |transaction| write::put_world(transaction, &owned_name, &row).map(drop))?;
        Ok(SavedWorld { name: name.into(), key, uid: uid.into(), ..SavedWorld::default() })
    }

    fn read_world(&self, name: &str) -> Result<Option<SavedWorld>, Error> {
        self.disk.read(|transaction| schema::read_world(transaction, name))
    }

    fn list_worlds(&self, prefix: &str, after: &str, most: usize) -> Result<Vec<v1::World>, Error> {
        self.disk.read(|transaction| {
            let mut worlds = Vec::new();
            for entry in transaction.open_table(WORLDS)?.range((Bound::Excluded(after), Bound::Unbounded))? {
                let (name, row) = entry?;
                if worlds.len() < most && name.value().starts_with(prefix) {
                    let uid = schema::decode::<WorldRow>(row.value())?.uid;
                    worlds.push(v1::World { id: name.value().into(), uid, ..Default::default() });
                }
            }
            Ok(worlds)
        })
    }

    fn read_log(&self, world: u64, numbers: Range<u64>) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        self.disk.read(|transaction| {
            let (mut rows, mut bytes) = (Vec::new(), 0);
            for entry in transaction.open_table(LOG)?.range((world, numbers.start)..(world, numbers.end))? {
                let (key, row) = entry?;
                rows.push((key.value().1, row.value().to_vec()));
                bytes += row.value().len();
                if bytes >= LOG_READ_BYTES {
                    break;
                }
            }
            Ok(rows)
        })
    }

    fn read_chunk(&self, run: u64, index: u64) -> Result<Bytes, Error> {
        self.disk.read_chunk(run, index)
    }

    fn begin(&self, world: u64) -> Result<Box<dyn Transaction>, Error> {
        Ok(Box::new(WorldWriter { disk: self.disk.clone(), blobs: self.blobs.clone(), world }))
    }

    fn head(&self, _: u64) -> Result<Option<Head>, Error> {
        Ok(None)
    }

    fn subscribe(&self, _: u64) -> Option<watch::Receiver<()>> {
        None
    }

    fn put_blob(&self, holder: &str, id: BlobId, data: &Bytes) -> Result<(), Error> {
        self.blobs.put(holder, id, data)
    }

    fn find_blob(&self, scope: &str, id: BlobId) -> Result<Option<StoredBlob>, Error> {
        Ok(self.blobs.ledger.lock().lease(scope, scope, id, Instant::now() + GRACE))
    }

    fn lease_blobs(&self, holder: &str, scope: &str, ids: &[BlobId]) -> Result<BTreeSet<BlobId>, Error> {
        let (mut ledger, until) = (self.blobs.ledger.lock(), Instant::now() + LEASE);
        Ok(ids.iter().copied().filter(|&id| ledger.lease(holder, scope, id, until).is_some()).collect())
    }

    fn total_size(&self, ids: &[BlobId]) -> Result<u64, Error> {
        let ledger = self.blobs.ledger.lock();
        Ok(ids.iter().filter_map(|&id| ledger.get(id)).map(|blob| blob.size).sum())
    }

    fn pin_blobs(&self, world: u64, name: &str, ids: &[BlobId]) -> Result<(), Error> {
        self.blobs.refer(world, name, ids.iter().map(|&id| (id, None)).collect())
    }

    fn unpin_blobs(&self, world: u64, ids: &[BlobId]) {
        self.blobs.release(world, ids);
    }

    fn collect(&self, ahead: Duration) -> Result<(), Error> {
        let unkept = self.blobs.ledger.lock().collect(Instant::now() + ahead);
        self.disk.discard(unkept.into_iter().map(|blob| blob.run));
        self.disk.sweep()
    }
}
