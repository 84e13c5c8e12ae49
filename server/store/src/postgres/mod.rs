//! The shared store: a PostgreSQL database, which orders the writes of any number of servers.

mod blobs;
mod connections;
mod monitor;
mod schema;
mod url;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use oriel_proto::{BlobId, v1};
use parking_lot::Mutex;
use prost::Message;
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio_postgres::Row;

use self::blobs::{blob_id, names, unsigned};
use self::connections::{Connections, Traffic, describe, no_answer};
use self::monitor::Monitor;
pub use self::url::DatabaseUrl;
use self::write::{LockedWorld, head_in};
use crate::backend::{Backend, Head, LEASE, LOG_READ_BYTES, SavedWorld, StoredBlob, Transaction};
use crate::error::Error;
use crate::records::{Checkpoint, VersionRow};

pub(crate) struct Postgres {
    connections: Arc<Connections>,
    monitor: Arc<Monitor>,
    /// The name of each world in memory that uses stored blobs, and those blobs. Their leases are renewed.
    pins: Mutex<BTreeMap<u64, (String, BTreeSet<BlobId>)>>,
    _driver: Driver,
}

/// The thread that drives the connections. It is apart from the server's, whose load must not cost a node its locks.
struct Driver(Option<Runtime>);

impl Drop for Driver {
    fn drop(&mut self) {
        // Unlike a plain drop, this may be done on a thread of another runtime.
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Postgres {
    pub fn connect(url: &DatabaseUrl) -> Result<Self, Error> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).thread_name("postgres").enable_all().build();
        let runtime = runtime.map_err(|error| Error::Failed(error.to_string()))?;
        let (handle, driver, tls) = (runtime.handle().clone(), Driver(Some(runtime)), url.tls()?);
        handle.block_on(async {
            let connected = tokio::time::timeout(url.connect_timeout(), url.config.connect(tls.clone())).await;
            let unreachable = |error| Error::Unavailable(format!("{url}: {}", describe(&error)));
            let (mut client, connection) = connected.map_err(|_| no_answer())?.map_err(unreachable)?;
            tokio::spawn(connection);
            schema::migrate(&mut client).await
        })?;
        let (connections, monitor) =
            (Arc::new(Connections::new(url, &tls, handle.clone())?), Arc::<Monitor>::default());
        handle.spawn(connections.clone().maintain());
        handle.spawn(monitor.clone().run(url.clone(), tls, connections.clone()));
        Ok(Self { connections, monitor, pins: Mutex::default(), _driver: driver })
    }
}

impl Backend for Postgres {
    fn is_shared(&self) -> bool {
        true
    }

    fn check(&self) -> Result<(), Error> {
        self.connections.check()
    }

    fn create_world(&self, name: &str, uid: &str) -> Result<SavedWorld, Error> {
        let statement = "INSERT INTO oriel.worlds (name, uid) VALUES ($1, $2)
            ON CONFLICT (name) DO NOTHING RETURNING key, stamp";
        let rows = self.connections.query(Traffic::Small, statement, &[&name, &uid])?;
        let row = rows.first().ok_or_else(|| Error::WorldExists(name.into()))?;
        let head = Head { stamp: unsigned(row, 1)?, ..Head::default() };
        Ok(SavedWorld { name: name.into(), key: unsigned(row, 0)?, uid: uid.into(), head, ..SavedWorld::default() })
    }

    /// One statement reads it all, and so sees one state.
    fn read_world(&self, name: &str) -> Result<Option<SavedWorld>, Error> {
        let statement = "SELECT version, next_row, stamp, edition, key, uid, checkpoint,
                ARRAY(SELECT blob FROM oriel.refs WHERE world = key),
                ARRAY(SELECT data FROM oriel.versions WHERE world = key)
            FROM oriel.format, oriel.worlds WHERE name = $1";
        let rows = self.connections.read(Traffic::Small, statement, &[&name])?;
        let Some(row) = rows.first() else { return Ok(None) };
        let list = |column| row.try_get::<_, Vec<&[u8]>>(column).map(Vec::into_iter);
        let version = |encoded| VersionRow::decode(encoded).map(|row| (row.version.name.clone(), row));
        Ok(Some(SavedWorld {
            name: name.into(),
            head: head_in(Some(row))?,
            key: unsigned(row, 4)?,
            uid: row.try_get(5)?,
            checkpoint: row.try_get::<_, Option<&[u8]>>(6)?.map(Checkpoint::decode).transpose()?,
            blobs: list(7)?.map(blob_id).collect::<Result<_, _>>()?,
            versions: list(8)?.map(version).collect::<Result<_, _>>()?,
        }))
    }

    fn list_worlds(&self, prefix: &str, after: &str, most: usize) -> Result<Vec<v1::World>, Error> {
        // Names are ASCII below DEL. Text holds no NUL, and cutting `after` at one changes no comparison with a name.
        let (end, after) = (format!("{prefix}\x7f"), after.split('\0').next().unwrap_or_default());
        let statement = "SELECT name, uid, summary FROM oriel.worlds
            WHERE name > $1 AND name >= $2 AND name < $3 ORDER BY name LIMIT $4";
        let most = i64::try_from(most).unwrap_or(i64::MAX);
        let describe = |row: &Row| {
            Ok(v1::World { id: row.try_get(0)?, uid: row.try_get(1)?, ..Message::decode(row.try_get::<_, &[u8]>(2)?)? })
        };
        self.connections
            .read(Traffic::Small, statement, &[&after, &prefix, &end, &most])?
            .iter()
            .map(describe)
            .collect()
    }

    fn read_log(&self, world: u64, numbers: Range<u64>) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        let statement = "SELECT number, data FROM (
                SELECT number, data, sum(octet_length(data)) OVER (ORDER BY number) - octet_length(data) AS before
                FROM oriel.log WHERE world = $1 AND number >= $2 AND number < $3 ORDER BY number LIMIT 2048
            ) AS rows WHERE before < $4 ORDER BY number";
        let [world, start, end, bytes] =
            [world, numbers.start, numbers.end, LOG_READ_BYTES as u64].map(u64::cast_signed);
        let rows = self.connections.read(Traffic::Small, statement, &[&world, &start, &end, &bytes])?;
        rows.iter().map(|row| Ok((unsigned(row, 0)?, row.try_get(1)?))).collect()
    }

    fn read_chunk(&self, run: u64, index: u64) -> Result<Bytes, Error> {
        self.connections.read_chunk(run, index)
    }

    fn begin(&self, world: u64) -> Result<Box<dyn Transaction>, Error> {
        Ok(Box::new(LockedWorld::lock(&self.connections, &self.monitor, world.cast_signed())?))
    }

    fn head(&self, world: u64) -> Result<Option<Head>, Error> {
        let statement = "SELECT version, next_row, stamp, edition FROM oriel.format, oriel.worlds WHERE key = $1";
        head_in(self.connections.read(Traffic::Small, statement, &[&world.cast_signed()])?.first()).map(Some)
    }

    fn subscribe(&self, world: u64) -> Option<watch::Receiver<()>> {
        Some(self.monitor.subscribe(world.cast_signed()))
    }

    fn put_blob(&self, holder: &str, id: BlobId, data: &Bytes) -> Result<(), Error> {
        self.connections.put_blobs(holder, &[(id, data)], LEASE)
    }

    fn find_blob(&self, scope: &str, id: BlobId) -> Result<Option<StoredBlob>, Error> {
        self.connections.find_blob(scope, id)
    }

    fn lease_blobs(&self, holder: &str, scope: &str, ids: &[BlobId]) -> Result<BTreeSet<BlobId>, Error> {
        self.connections.lease(holder, scope, ids, LEASE)
    }

    fn total_size(&self, ids: &[BlobId]) -> Result<u64, Error> {
        let statement = "SELECT size FROM oriel.blobs WHERE id = ANY ($1)";
        self.connections.read(Traffic::Small, statement, &[&names(ids)])?.iter().map(|row| unsigned(row, 0)).sum()
    }

    fn pin_blobs(&self, world: u64, name: &str, ids: &[BlobId]) -> Result<(), Error> {
        let found = self.connections.lease(name, "", ids, LEASE)?;
        if let Some(&blob) = ids.iter().find(|id| !found.contains(id)) {
            return Err(Error::MissingBlob { blob });
        }
        self.pins.lock().entry(world).or_insert_with(|| (name.into(), BTreeSet::new())).1.extend(found);
        Ok(())
    }

    fn unpin_blobs(&self, world: u64, ids: &[BlobId]) {
        let mut pins = self.pins.lock();
        let Some((_, pinned)) = pins.get_mut(&world) else { return };
        ids.iter().for_each(|id| _ = pinned.remove(id));
        if pinned.is_empty() {
            pins.remove(&world);
        }
    }

    fn collect(&self, ahead: Duration) -> Result<(), Error> {
        let pins = self.pins.lock().clone();
        for (name, ids) in pins.into_values() {
            self.connections.lease(&name, "", &Vec::from_iter(ids), LEASE + ahead)?;
        }
        let (statement, ahead) = ("SELECT oriel.collect(now() + make_interval(secs => $1))", ahead.as_secs_f64());
        while self.connections.query(Traffic::Bulk, statement, &[&ahead])?[0].try_get(0)? {}
        Ok(())
    }
}
