//! One world's record: its log, its recent answers and the blobs that it keeps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use bytes::Bytes;
use oriel_proto::{BlobId, v1};
use prost::Message;

use crate::backend::{Backend, Head, Mutation, Referred, SavedWorld, Transaction, Write};
use crate::backlog::Backlog;
use crate::blobs::Blobs;
use crate::error::Error;
use crate::idempotency::{self, IdempotencyCache};
use crate::records::{self, Checkpoint, LogRow, LoggedEdit, VersionRow};

/// The longer ops of an edit go in a blob, which is written over many transactions and so holds up no other world.
const ROW_OPS_BYTES: usize = 4 << 20;

/// An edit that has been applied and is to be acknowledged.
#[derive(Clone, Copy)]
pub struct Commit<'a> {
    /// The edit's request id, which is empty if it has none.
    pub request_id: &'a str,
    /// The edit's author, which is empty if it names none.
    pub author: &'a str,
    /// The answer, with the world's new revision.
    pub response: &'a v1::EditResponse,
    /// Ops that repeat the edit exactly.
    pub ops: &'a [v1::Op],
    /// Blobs that the edit made, with their content.
    pub made_blobs: &'a [(BlobId, Bytes)],
    /// Other blobs that `ops` name.
    pub named_blobs: &'a [BlobId],
    /// Blobs that the answer's undo names, which are kept for an hour.
    pub undo_blobs: &'a [BlobId],
}

impl<'a> Commit<'a> {
    /// An edit with no id, author or blobs.
    pub fn new(response: &'a v1::EditResponse, ops: &'a [v1::Op]) -> Self {
        Self { request_id: "", author: "", response, ops, made_blobs: &[], named_blobs: &[], undo_blobs: &[] }
    }
}

/// The record of one world. Dropping that of a world in memory lets its blobs go.
pub struct Journal {
    pub(crate) blobs: Blobs,
    /// A world in memory has no backend.
    pub(crate) backend: Option<Arc<dyn Backend>>,
    /// The lock that the next write uses, if it was taken beforehand.
    pub(crate) transaction: Option<Box<dyn Transaction>>,
    pub(crate) name: Arc<str>,
    pub(crate) key: u64,
    uid: String,
    pub(crate) head: Head,
    pub(crate) checkpoint: Option<Checkpoint>,
    pub(crate) answers: IdempotencyCache,
    pub(crate) backlog: Backlog,
    /// Blobs that the world is known to refer to. Other servers may have added more.
    pub(crate) referred: BTreeSet<BlobId>,
    pub(crate) kept_blob_bytes: u64,
    pub(crate) versions: BTreeMap<String, VersionRow>,
}

impl Journal {
    pub(crate) fn new(blobs: &Blobs, backend: Option<Arc<dyn Backend>>, world: SavedWorld) -> Self {
        Self {
            kept_blob_bytes: blobs.total_size(world.blobs.iter().copied()),
            blobs: blobs.clone(),
            backend,
            transaction: None,
            name: world.name.into(),
            key: world.key,
            uid: world.uid,
            head: world.head,
            checkpoint: world.checkpoint,
            answers: IdempotencyCache::default(),
            backlog: Backlog::default(),
            referred: world.blobs,
            versions: world.versions,
        }
    }

    /// The world's name, without a node.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What tells the world from an earlier one of the same name.
    pub fn uid(&self) -> &str {
        &self.uid
    }

    /// Whether the world outlives the process.
    pub fn is_durable(&self) -> bool {
        self.backend.is_some()
    }

    /// The answer that an edit with this id got in the last ten minutes.
    pub fn answer(&self, request_id: &str) -> Option<v1::EditResponse> {
        self.answers.get(request_id, idempotency::now())
    }

    /// Records all of `commits` or none, with one sync. After a failure the journal is as it was.
    ///
    /// `summary` describes the world after them, for the servers that list it without loading it.
    pub fn append(&mut self, commits: &[Commit], summary: &v1::World) -> Result<(), Error> {
        if commits.is_empty() {
            return Ok(());
        }
        let named = commits.iter().flat_map(|commit| commit.named_blobs).map(|id| (*id, None));
        let made = commits.iter().flat_map(|commit| commit.made_blobs).cloned();
        let mut edits: Vec<LoggedEdit> = commits.iter().filter(|_| self.is_durable()).map(logged).collect();
        let long_ops: Vec<(BlobId, Bytes)> = edits.iter_mut().filter_map(take_long_ops).collect();
        let long_bytes: usize = long_ops.iter().map(|(_, ops)| ops.len()).sum();
        let (mut blobs, now) = (Referred::new(), idempotency::now());
        blobs.extend(named.chain(made.chain(long_ops).map(|(id, data)| (id, Some(data)))));
        let row = LogRow { written_at: now, edits, stamp: self.next_stamp(), previous_stamp: self.head.stamp };
        let to = Head { next_row: self.head.next_row + 1, stamp: row.stamp, ..self.head };
        let row = if self.is_durable() { row.encode_to_vec() } else { Vec::new() };
        let bytes = (row.len() + long_bytes) as u64;
        self.write_up_to(to, blobs, Mutation::Append { row, summary })?;
        self.backlog.log_bytes += bytes;
        for commit in commits {
            self.answers.insert(commit.request_id, commit.response, now);
            self.backlog.note(commit.ops, Instant::now());
        }
        self.lease_undo_blobs(commits.iter().flat_map(|commit| commit.undo_blobs).copied().collect());
        Ok(())
    }

    fn next_stamp(&self) -> u64 {
        let is_shared = self.backend.as_ref().is_some_and(|backend| backend.is_shared());
        SystemTime::UNIX_EPOCH.elapsed().ok().filter(|_| is_shared).map_or(0, |elapsed| elapsed.as_nanos() as u64)
    }

    /// The edits stand even if this fails. The world then keeps the blobs until a checkpoint some minutes on.
    fn lease_undo_blobs(&self, ids: Vec<BlobId>) {
        let stored = if self.is_durable() { ids } else { self.blobs.lease_in_memory(&self.name, "", &ids) };
        if let Err(error) = self.blobs.lease_stored(&self.name, "", stored) {
            tracing::warn!(%error, world = &*self.name, "the blobs of an undo may not last an hour");
        }
    }

    /// Stores blobs that the next checkpoint will name, and that no edit made.
    pub fn add_blobs(&mut self, blobs: &[(BlobId, Bytes)]) -> Result<(), Error> {
        self.write(blobs.iter().map(|(id, data)| (*id, Some(data.clone()))).collect(), Mutation::Refer)
    }

    /// Makes a change beside the log.
    pub(crate) fn write(&mut self, blobs: Referred, mutation: Mutation) -> Result<(), Error> {
        self.write_up_to(Head { edition: self.head.edition + 1, ..self.head }, blobs, mutation)
    }

    /// Makes a change and keeps the blobs that it needs, or does neither.
    fn write_up_to(&mut self, to: Head, mut blobs: Referred, mutation: Mutation) -> Result<(), Error> {
        blobs.retain(|id, _| !self.referred.contains(id));
        let ids: Vec<BlobId> = blobs.keys().copied().collect();
        match self.begin()? {
            Some(transaction) => {
                self.blobs.fill_in(&mut blobs);
                let write =
                    Write { name: self.name.clone(), uid: self.uid.clone(), from: self.head, to, blobs, mutation };
                self.checkpoint = transaction.commit(write)?.or(self.checkpoint);
            }
            None => self.blobs.pin(self.key, &self.name, blobs)?,
        }
        self.head = to;
        self.backlog.blob_bytes += self.blobs.total_size(ids.iter().copied());
        self.referred.extend(ids);
        Ok(())
    }

    fn begin(&mut self) -> Result<Option<Box<dyn Transaction>>, Error> {
        match self.transaction.take() {
            Some(transaction) => Ok(Some(transaction)),
            None => self.backend.as_ref().map(|backend| backend.begin(self.key)).transpose(),
        }
    }

    /// Whether it is time for [`checkpoint`](Self::checkpoint). Ask after edits, and now and then without.
    pub fn wants_checkpoint(&self) -> bool {
        let checkpoint_bytes = self.checkpoint.map_or(0, |checkpoint| checkpoint.bytes);
        self.backlog.is_due(checkpoint_bytes, self.kept_blob_bytes, Instant::now())
    }

    /// Whether a checkpoint might free blobs. Ask before letting go of a world that stays in the store.
    pub fn may_hold_unused_blobs(&self) -> bool {
        self.backlog.may_hold_unused_blobs()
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
        let of_versions = self.versions.values().flat_map(|row| [&row.parts, &row.blobs]);
        let kept = &blobs.into_iter().chain(of_versions.flat_map(|names| records::ids_in(names))).collect();
        self.write(Referred::new(), Mutation::Checkpoint { revision, chunks: &mut records::pack(ops), kept })?;
        let unused: Vec<BlobId> = self.referred.extract_if(.., |id| !kept.contains(id)).collect();
        if !self.is_durable() {
            self.blobs.unpin(self.key, &unused);
        }
        self.kept_blob_bytes = self.blobs.total_size(self.referred.iter().copied());
        Ok(())
    }

    /// Removes the world from the store. What is left is a world in memory, which keeps no blob.
    pub fn delete(&mut self) -> Result<(), Error> {
        if let Some(transaction) = self.begin()? {
            transaction.delete_world(&self.name)?;
            self.backend = None;
            self.referred.clear();
        }
        Ok(())
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if !self.is_durable() {
            self.blobs.unpin(self.key, &Vec::from_iter(self.referred.iter().copied()));
        }
    }
}

fn logged(commit: &Commit) -> LoggedEdit {
    let mut ops = Vec::new();
    commit.ops.iter().for_each(|op| records::encode_op(op, &mut ops));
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
