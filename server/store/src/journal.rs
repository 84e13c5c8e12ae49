//! One world's record: its log, its recent answers and the blobs that it keeps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use oriel_proto::{BlobId, v1};
use prost::Message;
use redb::{ReadableTable, WriteTransaction};

use crate::answers::{self, Answers};
use crate::backlog::Backlog;
use crate::disk::Disk;
use crate::ledger::Place;
use crate::replay::{Replay, Replayed};
use crate::schema::{
    self, CHUNK_BYTES, CHUNKS, Checkpoint, LOG, LogRow, LoggedEdit, REFERENCES, SavedWorld, VERSIONS, VersionRow,
    WORLDS, WorldRow,
};
use crate::{Error, Store};

/// The longer ops of an edit go in a blob, which is written over many transactions and so holds up no other world.
const ROW_OPS_BYTES: usize = 4 << 20;

/// An edit that has been applied and is to be acknowledged.
pub struct Commit<'a> {
    /// Empty if the edit has none.
    pub request_id: &'a str,
    /// Empty if the edit names none.
    pub author: &'a str,
    /// The answer, with the world's new revision.
    pub response: &'a v1::EditResponse,
    /// Ops that repeat the edit exactly.
    pub ops: &'a [v1::Op],
    /// Blobs that the edit made, with their content.
    pub made_blobs: &'a [(BlobId, Bytes)],
    /// Other blobs that `ops` name.
    pub named_blobs: &'a [BlobId],
}

/// The record of one world. Dropping that of a world in memory lets its blobs go.
pub struct Journal {
    pub(crate) store: Store,
    pub(crate) disk: Option<Arc<Disk>>,
    name: Arc<str>,
    pub(crate) row: WorldRow,
    pub(crate) next_row: u64,
    pub(crate) answers: Answers,
    pub(crate) backlog: Backlog,
    blobs: BTreeSet<BlobId>,
    kept_blob_bytes: u64,
    pub(crate) versions: BTreeMap<String, VersionRow>,
}

impl Journal {
    pub(crate) fn create(store: &Store, name: &str, uid: &str, disk: Option<Arc<Disk>>) -> Result<Self, Error> {
        let row = WorldRow { key: store.keys.next(), uid: uid.into(), checkpoint: None };
        if let Some(disk) = &disk {
            let (name, row) = (name.to_owned(), row.clone());
            disk.write(move |transaction| put_world(transaction, &name, &row))?;
        }
        let world =
            SavedWorld { name: name.into(), row, next_row: 0, blobs: BTreeSet::new(), versions: BTreeMap::new() };
        let mut journal = Self::saved(store, world);
        journal.disk = disk;
        Ok(journal)
    }

    pub(crate) fn saved(store: &Store, world: SavedWorld) -> Self {
        let name: Arc<str> = world.name.into();
        let mut ledger = store.blobs.ledger();
        let places = world.blobs.iter().filter_map(|&id| ledger.refer(world.row.key, &name, id));
        Self {
            kept_blob_bytes: places.map(|place| place.size()).sum(),
            store: store.clone(),
            disk: store.disk.clone(),
            name,
            row: world.row,
            next_row: world.next_row,
            answers: Answers::default(),
            backlog: Backlog::default(),
            blobs: world.blobs,
            versions: world.versions,
        }
    }

    /// The world's name, without a node.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What tells the world from an earlier one of the same name.
    pub fn uid(&self) -> &str {
        &self.row.uid
    }

    /// Whether the world outlives the process.
    pub fn is_durable(&self) -> bool {
        self.disk.is_some()
    }

    /// The ops that rebuild the world. Run it once and to its end after opening: it also recalls the answers.
    pub fn replay(&mut self) -> impl Iterator<Item = Result<Replayed, Error>> {
        Replay::new(self)
    }

    /// The answer that an edit with this id got in the last ten minutes.
    pub fn answer(&self, request_id: &str) -> Option<v1::EditResponse> {
        self.answers.get(request_id, answers::now())
    }

    /// Records all of `commits` or none, with one sync. After a failure the journal is as it was.
    pub fn append(&mut self, commits: &[Commit]) -> Result<(), Error> {
        if commits.is_empty() {
            return Ok(());
        }
        let named = commits.iter().flat_map(|commit| commit.named_blobs).map(|id| (*id, None));
        let made = commits.iter().flat_map(|commit| commit.made_blobs).map(|(id, data)| (*id, Some(data)));
        let mut edits: Vec<LoggedEdit> = commits.iter().filter(|_| self.is_durable()).map(logged).collect();
        let long_ops: Vec<(BlobId, Bytes)> = edits.iter_mut().filter_map(take_long_ops).collect();
        let (mut blobs, now) = (BTreeMap::new(), answers::now());
        blobs.extend(named.chain(made).chain(long_ops.iter().map(|(id, ops)| (*id, Some(ops)))));
        let row = self.is_durable().then(|| LogRow { written_at: now, edits }.encode_to_vec());
        let (key, row) = ((self.row.key, self.next_row), row.unwrap_or_default());
        let bytes = (row.len() + long_ops.iter().map(|(_, ops)| ops.len()).sum::<usize>()) as u64;
        self.write_with_blobs(blobs, move |transaction| {
            Ok(transaction.open_table(LOG)?.insert(key, &row[..]).map(drop)?)
        })?;
        self.next_row += 1;
        self.backlog.log_bytes += bytes;
        for commit in commits {
            self.answers.insert(commit.request_id, commit.response, now);
            self.backlog.note(commit.ops, Instant::now());
        }
        Ok(())
    }

    /// Stores blobs that the next checkpoint will name, and that no edit made.
    pub fn add_blobs(&mut self, blobs: &[(BlobId, Bytes)]) -> Result<(), Error> {
        self.write_with_blobs(blobs.iter().map(|(id, data)| (*id, Some(data))).collect(), |_| Ok(()))
    }

    /// Makes a change and keeps the blobs that it needs, or does neither. A blob that may be new comes with its bytes.
    pub(crate) fn write_with_blobs(
        &mut self,
        mut blobs: BTreeMap<BlobId, Option<&Bytes>>,
        change: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error> + Send + 'static,
    ) -> Result<(), Error> {
        blobs.retain(|id, _| !self.blobs.contains(id));
        let ids: Vec<BlobId> = blobs.keys().copied().collect();
        let (world, referred) = (self.row.key, ids.clone());
        let write = move |transaction: &WriteTransaction| {
            for id in referred {
                transaction.open_table(REFERENCES)?.insert((world, id.0), ())?;
            }
            change(transaction)
        };
        if let Err(error) =
            self.keep_blobs(blobs).and_then(|()| self.disk.as_ref().map_or(Ok(()), |disk| disk.write(write)))
        {
            self.release(ids);
            return Err(error);
        }
        for id in ids {
            self.backlog.blob_bytes += self.store.blobs.ledger().size(id);
            self.blobs.insert(id);
        }
        Ok(())
    }

    /// Refers to each blob, having put it where this world needs it.
    fn keep_blobs(&self, blobs: BTreeMap<BlobId, Option<&Bytes>>) -> Result<(), Error> {
        let mut unsaved = Vec::new();
        for (id, made) in blobs {
            let mut ledger = self.store.blobs.ledger();
            match (ledger.refer(self.row.key, &self.name, id), made, self.is_durable()) {
                (Some(Place::Memory(data)), _, true) => unsaved.push((id, data)),
                (Some(_), _, _) => {}
                (None, Some(data), true) => unsaved.push((id, data.clone())),
                (None, Some(data), false) => {
                    ledger.add_in_memory(id, data.clone(), Instant::now())?;
                    ledger.refer(self.row.key, &self.name, id);
                }
                (None, None, _) => return Err(Error::MissingBlob { blob: id }),
            }
        }
        let Some(disk) = &self.disk else { return Ok(()) };
        self.store.blobs.save_all(disk, unsaved, |ledger, id| _ = ledger.refer(self.row.key, &self.name, id))
    }

    /// Whether it is time for [`checkpoint`](Self::checkpoint). Ask after edits, and now and then without.
    pub fn wants_checkpoint(&self) -> bool {
        let checkpoint_bytes = self.row.checkpoint.map_or(0, |checkpoint| checkpoint.bytes);
        self.backlog.is_due(checkpoint_bytes, self.kept_blob_bytes, Instant::now())
    }

    /// Replaces the log with `ops`, which rebuild the world at `revision`, and lets go of all blobs but `blobs` and
    /// those of its versions.
    ///
    /// A world in memory leaves `ops` unread. A failure loses nothing, and puts off the next attempt.
    pub fn checkpoint(
        &mut self,
        revision: u64,
        ops: impl Iterator<Item = v1::Op>,
        blobs: impl IntoIterator<Item = BlobId>,
    ) -> Result<(), Error> {
        self.backlog.restart(Instant::now());
        let kept: BTreeSet<BlobId> = blobs.into_iter().chain(self.blobs_of_versions()).collect();
        let unused: Vec<BlobId> = self.blobs.difference(&kept).copied().collect();
        if let Some(disk) = &self.disk {
            let (run, mut row) = (self.store.keys.next(), self.row.clone());
            disk.write_run(run, pack(ops), |chunks, bytes| {
                let old = row.checkpoint.replace(Checkpoint { revision, run, chunks, bytes, next_row: self.next_row });
                let (name, row, unused) = (self.name.clone(), row.clone(), unused.clone());
                Box::new(move |transaction| {
                    put_world(transaction, &name, &row)?;
                    drop_superseded(transaction, row.key, old, &unused)
                })
            })?;
            self.row = row;
        }
        self.blobs.retain(|id| kept.contains(id));
        self.release(unused);
        let ledger = self.store.blobs.ledger();
        self.kept_blob_bytes = self.blobs.iter().map(|&id| ledger.size(id)).sum();
        Ok(())
    }

    /// Removes the world from the disk. What is left is a world in memory.
    pub fn delete(&mut self) -> Result<(), Error> {
        let Some(disk) = &self.disk else { return Ok(()) };
        let (name, WorldRow { key, checkpoint, .. }) = (self.name.clone(), self.row.clone());
        disk.remove(move |transaction| {
            transaction.open_table(WORLDS)?.remove(&*name)?;
            transaction.open_table(LOG)?.retain_in(schema::all_of(key), |_, _| false)?;
            transaction.open_table(REFERENCES)?.retain_in(schema::references_of(key), |_, ()| false)?;
            transaction.open_table(VERSIONS)?.retain_in(schema::versions_of(key), |_, _| false)?;
            checkpoint.map_or(Ok(()), |checkpoint| schema::remove_run(transaction, checkpoint.run))
        })?;
        self.disk = None;
        Ok(())
    }

    fn release(&self, blobs: impl IntoIterator<Item = BlobId>) {
        let (mut ledger, now) = (self.store.blobs.ledger(), Instant::now());
        blobs.into_iter().for_each(|id| ledger.release(self.row.key, id, now));
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if !self.is_durable() {
            self.release(self.blobs.iter().copied());
        }
    }
}

fn logged(commit: &Commit) -> LoggedEdit {
    let mut ops = Vec::new();
    commit.ops.iter().for_each(|op| schema::encode_op(op, &mut ops));
    let response = match commit.request_id {
        "" => v1::EditResponse { revision: commit.response.revision, ..Default::default() },
        _ => commit.response.clone(),
    };
    LoggedEdit {
        request_id: commit.request_id.into(),
        response,
        ops: ops.into(),
        author: commit.author.into(),
        records_imports: true,
        ops_blob: None,
    }
}

/// The blob is kept like any that an edit makes: until a checkpoint, after which the row is read only for its answer.
fn take_long_ops(edit: &mut LoggedEdit) -> Option<(BlobId, Bytes)> {
    let id = (edit.ops.len() > ROW_OPS_BYTES).then(|| BlobId::of(&edit.ops))?;
    edit.ops_blob = Some(Bytes::copy_from_slice(&id.0));
    Some((id, std::mem::take(&mut edit.ops)))
}

/// Encodes whole ops into chunks.
pub(crate) fn pack(ops: impl Iterator<Item = v1::Op>) -> impl Iterator<Item = Bytes> {
    let mut ops = ops.fuse();
    std::iter::from_fn(move || {
        let mut chunk = Vec::new();
        while chunk.len() < CHUNK_BYTES
            && let Some(op) = ops.next()
        {
            schema::encode_op(&op, &mut chunk);
        }
        (!chunk.is_empty()).then(|| chunk.into())
    })
}

fn put_world(transaction: &WriteTransaction, name: &str, row: &WorldRow) -> Result<(), redb::Error> {
    transaction.open_table(WORLDS)?.insert(name, &row.encode_to_vec()[..])?;
    Ok(())
}

/// Removes what a new checkpoint replaces: the old one, unused blobs, and the log up to the first answer still owed.
fn drop_superseded(
    transaction: &WriteTransaction,
    world: u64,
    old: Option<Checkpoint>,
    unused: &[BlobId],
) -> Result<(), redb::Error> {
    if let Some(old) = old {
        transaction.open_table(CHUNKS)?.retain_in(schema::all_of(old.run), |_, _| false)?;
    }
    let mut references = transaction.open_table(REFERENCES)?;
    for id in unused {
        references.remove((world, id.0))?;
    }
    let (mut log, now, mut first_owed) = (transaction.open_table(LOG)?, answers::now(), u64::MAX);
    for entry in log.range(schema::all_of(world))? {
        let (key, row) = entry?;
        let row: LogRow = schema::decode(row.value())?;
        if row.written_at + answers::WINDOW >= now && row.edits.iter().any(|edit| !edit.request_id.is_empty()) {
            first_owed = key.value().1;
            break;
        }
    }
    Ok(log.retain_in((world, 0)..(world, first_owed), |_, _| false)?)
}
