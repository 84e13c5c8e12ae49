//! Format 2: the tables and their rows. Ops are stored as the protocol encodes them.
//!
//! It adds versions, authors, and fields of ops that a server of format 1 would drop. All that format 1 wrote is
//! valid in it, so a folder is upgraded by making the new table.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use bytes::Bytes;
use oriel_proto::{BlobId, v1};
use prost::Message;
use redb::{ReadTransaction, ReadableTable, TableDefinition, WriteTransaction};

/// The number of transactions so far, by which a failed one is known to have left nothing behind.
pub(crate) const TRANSACTIONS: TableDefinition<(), u64> = TableDefinition::new("transactions");
/// A [`WorldRow`] for each name.
pub(crate) const WORLDS: TableDefinition<&str, &[u8]> = TableDefinition::new("worlds");
/// A [`LogRow`] for each world and row number.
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
/// A [`VersionRow`] for each world and name.
pub(crate) const VERSIONS: TableDefinition<(u64, &str), &[u8]> = TableDefinition::new("versions");

/// redb rounds a value up to a power of two, with its own header.
pub(crate) const CHUNK_BYTES: usize = (1 << 20) - 4096;

#[derive(Clone, Message)]
pub(crate) struct WorldRow {
    #[prost(uint64, tag = "1")]
    pub key: u64,
    #[prost(string, tag = "2")]
    pub uid: String,
    #[prost(message, optional, tag = "3")]
    pub checkpoint: Option<Checkpoint>,
}

#[derive(Clone, Copy, Message)]
pub(crate) struct Checkpoint {
    #[prost(uint64, tag = "1")]
    pub revision: u64,
    #[prost(uint64, tag = "2")]
    pub run: u64,
    #[prost(uint64, tag = "3")]
    pub chunks: u64,
    #[prost(uint64, tag = "4")]
    pub bytes: u64,
    /// The first log row that it does not include. Earlier ones stay for a while, for their answers.
    #[prost(uint64, tag = "5")]
    pub next_row: u64,
}

/// Edits that were committed together.
#[derive(Message)]
pub(crate) struct LogRow {
    /// Seconds since 1970.
    #[prost(uint64, tag = "1")]
    pub written_at: u64,
    #[prost(message, repeated, tag = "2")]
    pub edits: Vec<LoggedEdit>,
}

#[derive(Message)]
pub(crate) struct LoggedEdit {
    #[prost(string, tag = "1")]
    pub request_id: String,
    #[prost(message, required, tag = "2")]
    pub response: v1::EditResponse,
    /// Length-delimited ops, left encoded for readers that want only the answer.
    #[prost(bytes = "bytes", tag = "3")]
    pub ops: Bytes,
    #[prost(string, tag = "4")]
    pub author: String,
    /// Whether an import among the ops left a record of itself, which none did in format 1.
    #[prost(bool, tag = "5")]
    pub records_imports: bool,
    /// The name of the blob that holds the ops instead, if they are too many for one transaction.
    #[prost(bytes = "bytes", optional, tag = "6")]
    pub ops_blob: Option<Bytes>,
}

#[derive(Clone, Message)]
pub(crate) struct VersionRow {
    #[prost(message, required, tag = "1")]
    pub version: v1::Version,
    /// The names of the blobs that hold its length-delimited ops, one after another.
    #[prost(bytes = "bytes", tag = "2")]
    pub parts: Bytes,
    /// Likewise for the blobs that those ops name.
    #[prost(bytes = "bytes", tag = "3")]
    pub blobs: Bytes,
}

pub(crate) fn encode_op(op: &v1::Op, encoded: &mut Vec<u8>) {
    // A Vec grows as needed, and lack of room is the only way to fail.
    let _ = op.encode_length_delimited(encoded);
}

pub(crate) fn decode_ops(mut encoded: &[u8]) -> Result<Vec<v1::Op>, prost::DecodeError> {
    let mut ops = Vec::new();
    while !encoded.is_empty() {
        ops.push(v1::Op::decode_length_delimited(&mut encoded)?);
    }
    Ok(ops)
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
    pub blobs: Vec<SavedBlob>,
    pub uploads: Vec<(String, BlobId)>,
    /// Runs whose writing was cut short.
    pub abandoned: Vec<u64>,
    pub next_key: u64,
}

pub(crate) struct SavedWorld {
    pub name: String,
    pub row: WorldRow,
    pub next_row: u64,
    pub blobs: BTreeSet<BlobId>,
    pub versions: BTreeMap<String, VersionRow>,
}

pub(crate) struct SavedBlob {
    pub id: BlobId,
    pub run: u64,
    pub size: u64,
}

impl Contents {
    pub fn read(transaction: &ReadTransaction) -> Result<Self, redb::Error> {
        let worlds = read_worlds(transaction)?;
        let blobs = read_blobs(transaction)?;
        let checkpoints = worlds.iter().filter_map(|world| Some(world.row.checkpoint?.run));
        let named: BTreeSet<u64> = blobs.iter().map(|blob| blob.run).chain(checkpoints).collect();
        let abandoned: Vec<u64> = read_runs(transaction)?.into_iter().filter(|run| !named.contains(run)).collect();
        let keys = worlds.iter().map(|world| &world.row.key).chain(&named).chain(&abandoned);
        let next_key = keys.max().map_or(0, |key| key + 1);
        Ok(Self { uploads: read_uploads(transaction)?, worlds, blobs, abandoned, next_key })
    }
}

fn read_worlds(transaction: &ReadTransaction) -> Result<Vec<SavedWorld>, redb::Error> {
    let (log, references) = (transaction.open_table(LOG)?, transaction.open_table(REFERENCES)?);
    let mut worlds = Vec::new();
    for entry in transaction.open_table(WORLDS)?.range(..)? {
        let (name, row) = entry?;
        let row: WorldRow = decode(row.value())?;
        let after_log = log.range(all_of(row.key))?.next_back().transpose()?.map(|(key, _)| key.value().1 + 1);
        let next_row = after_log.max(row.checkpoint.map(|checkpoint| checkpoint.next_row)).unwrap_or(0);
        let blobs = references.range(references_of(row.key))?.map(|entry| entry.map(|(key, _)| BlobId(key.value().1)));
        let mut versions = BTreeMap::new();
        for entry in transaction.open_table(VERSIONS)?.range(versions_of(row.key))? {
            let (key, version) = entry?;
            versions.insert(key.value().1.to_owned(), decode(version.value())?);
        }
        worlds.push(SavedWorld {
            versions,
            name: name.value().to_owned(),
            next_row,
            blobs: blobs.collect::<Result<_, _>>()?,
            row,
        });
    }
    Ok(worlds)
}

fn read_blobs(transaction: &ReadTransaction) -> Result<Vec<SavedBlob>, redb::Error> {
    let mut blobs = Vec::new();
    for entry in transaction.open_table(BLOBS)?.range(..)? {
        let (run, row) = entry?;
        let (id, size) = row.value();
        blobs.push(SavedBlob { id: BlobId(id), run: run.value(), size });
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
