//! The recent edits of a world, which watchers read at their own pace.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use oriel_proto::{BlobId, v1};
use oriel_scene::Applied;
use oriel_store::Blobs;

use crate::error::Error;
use crate::message::PackedOps;

/// About what an entry takes beside its ops, its request id and its author.
const ENTRY_BYTES: usize = 160;
/// The most, and the longest, that blobs which the world no longer uses are kept for its watchers.
const RELEASED_BYTES: u64 = 256 << 20;
const RELEASED_AGE: Duration = Duration::from_secs(300);

/// One applied edit.
#[derive(Debug)]
pub(crate) struct HistoryEntry {
    revision: u64,
    request_id: String,
    author: String,
    packs: Vec<PackedOps>,
    /// The blobs that it took out of the world, which a watcher who is further back may still ask for.
    released: Vec<BlobId>,
    released_bytes: u64,
    made: Instant,
}

impl HistoryEntry {
    pub fn new(request_id: String, author: String, edit: &Applied, blobs: &Blobs) -> Self {
        let released = edit.released_blobs.clone();
        let released_bytes = blobs.total_size(released.iter().copied());
        Self {
            revision: edit.revision,
            request_id,
            author,
            packs: PackedOps::pack(&edit.ops),
            released,
            released_bytes,
            made: Instant::now(),
        }
    }

    pub fn messages(&self) -> impl Iterator<Item = Result<v1::WatchResponse, Error>> {
        self.packs.iter().enumerate().map(|(index, pack)| {
            let more = index + 1 < self.packs.len();
            Ok(v1::WatchResponse {
                revision: self.revision,
                request_id: self.request_id.clone(),
                author: self.author.clone(),
                ops: pack.unpack()?,
                more,
            })
        })
    }

    fn bytes(&self) -> u64 {
        let ops: usize = self.packs.iter().map(PackedOps::bytes).sum();
        let blobs = size_of_val(self.released.as_slice());
        (ENTRY_BYTES + self.request_id.len() + self.author.len() + ops + blobs) as u64
    }
}

/// Consecutive edits, up to the world's revision.
#[derive(Debug)]
pub(crate) struct Log {
    /// The revision before the first entry.
    start: u64,
    entries: VecDeque<Arc<HistoryEntry>>,
    bytes: u64,
    kept_bytes: u64,
    released_bytes: u64,
}

impl Log {
    pub fn new(kept_bytes: u64) -> Self {
        Self { start: 0, entries: VecDeque::new(), bytes: 0, kept_bytes, released_bytes: 0 }
    }

    /// Forgets everything up to `revision`.
    pub fn restart(&mut self, revision: u64) {
        *self = Self { start: revision, ..Self::new(self.kept_bytes) };
    }

    /// An entry goes only once the later ones fill the budget, so that watchers get even an edit larger than that.
    pub fn push(&mut self, entry: HistoryEntry) {
        debug_assert_eq!(entry.revision, self.end() + 1);
        self.bytes += entry.bytes();
        self.released_bytes += entry.released_bytes;
        self.entries.push_back(Arc::new(entry));
        while let Some(oldest) = self.entries.front()
            && (self.bytes - oldest.bytes() >= self.kept_bytes
                || (self.released_bytes > RELEASED_BYTES && self.entries.len() > 1))
        {
            self.forget_oldest();
        }
    }

    fn forget_oldest(&mut self) {
        if let Some(oldest) = self.entries.pop_front() {
            self.bytes -= oldest.bytes();
            self.released_bytes -= oldest.released_bytes;
            self.start = oldest.revision;
        }
    }

    /// The edit that follows `revision`, if it has been made.
    pub fn after(&self, revision: u64) -> Result<Option<Arc<HistoryEntry>>, Error> {
        if !(self.start..=self.end()).contains(&revision) {
            return Err(Error::OutOfHistory { wanted: revision, oldest: self.start, newest: self.end() });
        }
        Ok(self.entries.get((revision - self.start) as usize).cloned())
    }

    /// The blobs that only the log needs. It first forgets the edits that have held on to theirs for long enough.
    pub fn blobs_at(&mut self, now: Instant) -> impl Iterator<Item = BlobId> {
        let is_overdue = |entry: &Arc<HistoryEntry>| !entry.released.is_empty() && now > entry.made + RELEASED_AGE;
        let overdue = self.entries.iter().rposition(is_overdue).map_or(0, |index| index + 1);
        (0..overdue).for_each(|_| self.forget_oldest());
        self.entries.iter().flat_map(|entry| entry.released.iter().copied())
    }

    fn end(&self) -> u64 {
        self.start + self.entries.len() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(revision: u64, ops: usize) -> HistoryEntry {
        let op = v1::Op::from(v1::op::Kind::Despawn("x".repeat(1000)));
        HistoryEntry {
            revision,
            request_id: format!("request {revision}"),
            author: String::new(),
            packs: PackedOps::pack(&vec![op; ops]),
            released: Vec::new(),
            released_bytes: 0,
            made: Instant::now(),
        }
    }

    #[test]
    fn a_reader_that_is_too_far_behind_or_ahead_is_told_so() {
        let mut log = Log::new(10_000);
        (1..=100).for_each(|revision| log.push(entry(revision, 1)));
        assert!(log.after(100).unwrap().is_none());
        assert_eq!(log.after(91).unwrap().unwrap().revision, 92);
        assert!(matches!(log.after(90), Err(Error::OutOfHistory { wanted: 90, oldest: 91, newest: 100 })));
        assert!(log.after(101).is_err());
    }

    #[test]
    fn an_edit_larger_than_the_budget_outlives_the_next_and_comes_in_parts() {
        let mut log = Log::new(10_000);
        log.push(entry(1, 600));
        log.push(entry(2, 1));
        let parts: Vec<_> = log.after(0).unwrap().unwrap().messages().map(Result::unwrap).collect();
        assert_eq!(
            parts.iter().map(|part| (part.revision, part.more)).collect::<Vec<_>>(),
            [(1, true), (1, true), (1, false)]
        );
        assert_eq!(parts.iter().map(|part| part.ops.len()).sum::<usize>(), 600);
    }

    #[test]
    fn blobs_that_left_the_world_are_kept_only_so_long_and_so_many() {
        let blob = |revision: u64| BlobId([revision as u8; 32]);
        let mut log = Log::new(u64::MAX);
        for revision in 1..=5 {
            log.push(HistoryEntry {
                released: vec![blob(revision)],
                released_bytes: RELEASED_BYTES / 2,
                ..entry(revision, 1)
            });
        }
        log.push(entry(6, 1));
        assert!(log.blobs_at(Instant::now()).eq([blob(4), blob(5)]));
        assert!(log.after(2).is_err() && log.after(3).is_ok());
        assert_eq!(log.blobs_at(Instant::now() + 2 * RELEASED_AGE).count(), 0);
        assert!(log.after(4).is_err() && log.after(5).is_ok());
    }
}
