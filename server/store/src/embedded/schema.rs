//! Format 2: the tables of the embedded store.
//!
//! It adds versions, authors, and fields of ops that a server of format 1 would drop. All that format 1 wrote is
//! valid in it, so a folder is upgraded by making the new table.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use oriel_proto::BlobId;
use prost::Message;
use redb::{ReadTransaction, ReadableTable, TableDefinition, WriteTransaction};

use crate::backend::{Head, SavedWorld, StoredBlob};
use crate::records::Checkpoint;

/// The number of transactions so far, by which a failed one is known to have left nothing behind.
pub(crate) const TRANSACTIONS: TableDefinition<(), u64> = TableDefinition::new("transactions");
/// A [`WorldRow`] for each name.
pub(crate) const WORLDS: TableDefinition<&str, &[u8]> = TableDefinition::new("worlds");
/// A `LogRow` for each world and row number.
pub(crate) const LOG: TableDefinition<(u64, u64), &[u8]> = TableDefinition::new("log");
/// The pieces of blobs and checkpoints, by run and index. A run is written over many transactions, so that it holds
/// up no edit, and counts only once a blob or a world names it.
pub(crate) const CHUNKS: TableDefinition<(u64, u64), &[u8]> = TableDefinition::new("chunks");
/// The name and size of the blob in a run.
pub(crate) const BLOBS: TableDefinition<u64, ([u8; 32], u64)> = TableDefinition::new("blobs");
/// The confined scopes that uploaded the blob in a run.
pub(crate) const UPLOADS: TableDefinition<(u64, &str), ()> = TableDefinition::new("uploads");
/// The blobs that a world's checkpoint, log and versions refer to.
pub(crate) const REFERENCES: TableDefinition<(u64, [u8; 32]), ()> = TableDefinition::new("references");
/// A `VersionRow` for each world and name.
pub(crate) const VERSIONS: TableDefinition<(u64, &str), &[u8]> = TableDefinition::new("versions");

#[derive(Clone, Message)]
pub(crate) struct WorldRow {
    #[prost(uint64, tag = "1")]
    pub key: u64,
    #[prost(string, tag = "2")]
    pub uid: String,
    #[prost(message, optional, tag = "3")]
    pub checkpoint: Option<Checkpoint>,
}

pub(crate) fn decode<Row: Message + Default>(encoded: &[u8]) -> Result<Row, redb::Error> {
    Row::decode(encoded).map_err(|error| redb::Error::Corrupted(error.to_string()))
}

/// Every key of one world's log or of one run.
pub(crate) fn all_of(key: u64) -> RangeInclusive<(u64, u64)> {
    (key, 0)..=(key, u64::MAX)
}

pub(crate) fn references_of(world: u64) -> RangeInclusive<(u64, [u8; 32])> {
    (world, [0; 32])..=(world, [u8::MAX; 32])
}

pub(crate) fn versions_of(world: u64) -> Range<(u64, &'static str)> {
    (world, "")..(world + 1, "")
}

pub(crate) fn create_tables(transaction: &WriteTransaction) -> Result<(), redb::Error> {
    transaction.open_table(WORLDS)?;
    transaction.open_table(LOG)?;
    transaction.open_table(CHUNKS)?;
    transaction.open_table(BLOBS)?;
    transaction.open_table(UPLOADS)?;
    transaction.open_table(REFERENCES)?;
    transaction.open_table(VERSIONS)?;
    Ok(())
}

pub(crate) fn remove_run(transaction: &WriteTransaction, run: u64) -> Result<(), redb::Error> {
    transaction.open_table(BLOBS)?.remove(run)?;
    transaction.open_table(UPLOADS)?.retain_in((run, "")..(run + 1, ""), |_, ()| false)?;
    Ok(transaction.open_table(CHUNKS)?.retain_in(all_of(run), |_, _| false)?)
}

/// What a database holds, short of the bulk.
pub(crate) struct Contents {
    pub worlds: Vec<SavedWorld>,
    pub blobs: Vec<(BlobId, StoredBlob)>,
    pub uploads: Vec<(String, BlobId)>,
    /// Runs whose writing was cut short.
    pub abandoned: Vec<u64>,
    pub next_key: u64,
}

impl Contents {
    pub fn read(transaction: &ReadTransaction) -> Result<Self, redb::Error> {
        let mut worlds = Vec::new();
        for entry in transaction.open_table(WORLDS)?.range(..)? {
            worlds.extend(read_world(transaction, entry?.0.value())?);
        }
        let blobs = read_blobs(transaction)?;
        let checkpoints = worlds.iter().filter_map(|world| Some(world.checkpoint?.run));
        let named: BTreeSet<u64> = blobs.iter().map(|(_, blob)| blob.run).chain(checkpoints).collect();
        let abandoned: Vec<u64> = read_runs(transaction)?.into_iter().filter(|run| !named.contains(run)).collect();
        let keys = worlds.iter().map(|world| &world.key).chain(&named).chain(&abandoned);
        let next_key = keys.max().map_or(0, |key| key + 1);
        Ok(Self { uploads: read_uploads(transaction)?, worlds, blobs, abandoned, next_key })
    }
}

pub(crate) fn read_world(transaction: &ReadTransaction, name: &str) -> Result<Option<SavedWorld>, redb::Error> {
    let worlds = transaction.open_table(WORLDS)?;
    let Some(row) = worlds.get(name)? else { return Ok(None) };
    let WorldRow { key, uid, checkpoint } = decode(row.value())?;
    let (log, references) = (transaction.open_table(LOG)?, transaction.open_table(REFERENCES)?);
    let after_log = log.range(all_of(key))?.next_back().transpose()?.map(|(key, _)| key.value().1 + 1);
    let next_row = after_log.max(checkpoint.map(|checkpoint| checkpoint.next_row)).unwrap_or(0);
    let blobs = references.range(references_of(key))?.map(|entry| entry.map(|(key, _)| BlobId(key.value().1)));
    let (blobs, mut versions) = (blobs.collect::<Result<_, _>>()?, BTreeMap::new());
    for entry in transaction.open_table(VERSIONS)?.range(versions_of(key))? {
        let (key, version) = entry?;
        versions.insert(key.value().1.to_owned(), decode(version.value())?);
    }
    let head = Head { next_row, ..Head::default() };
    Ok(Some(SavedWorld { name: name.to_owned(), key, uid, head, checkpoint, blobs, versions }))
}

fn read_blobs(transaction: &ReadTransaction) -> Result<Vec<(BlobId, StoredBlob)>, redb::Error> {
    let mut blobs = Vec::new();
    for entry in transaction.open_table(BLOBS)?.range(..)? {
        let (run, row) = entry?;
        let (id, size) = row.value();
        blobs.push((BlobId(id), StoredBlob { run: run.value(), size }));
    }
    Ok(blobs)
}

fn read_uploads(transaction: &ReadTransaction) -> Result<Vec<(String, BlobId)>, redb::Error> {
    let blobs = transaction.open_table(BLOBS)?;
    let mut uploads = Vec::new();
    for entry in transaction.open_table(UPLOADS)?.range(..)? {
        let key = entry?.0;
        let (run, scope) = key.value();
        uploads.extend(blobs.get(run)?.map(|blob| (scope.to_owned(), BlobId(blob.value().0))));
    }
    Ok(uploads)
}

fn read_runs(transaction: &ReadTransaction) -> Result<Vec<u64>, redb::Error> {
    let chunks = transaction.open_table(CHUNKS)?;
    let mut runs: Vec<u64> = Vec::new();
    while let Some(entry) = chunks.range((runs.last().map_or(0, |run| run + 1), 0)..)?.next() {
        runs.push(entry?.0.value().0);
    }
    Ok(runs)
}
