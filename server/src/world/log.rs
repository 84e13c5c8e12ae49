//! The recent edits of a world, which watchers read at their own pace.

use std::collections::VecDeque;
use std::sync::Arc;

use oriel_proto::{BlobId, v1};
use oriel_scene::Applied;

use crate::error::Error;
use crate::message::PackedOps;

/// About what an entry takes beside its ops and its request id.
const ENTRY_BYTES: usize = 160;

/// One applied edit.
#[derive(Debug)]
pub(crate) struct Entry {
    revision: u64,
    request_id: String,
    packs: Vec<PackedOps>,
    /// The blobs that a watcher, or an undo, may still ask for.
    blobs: Vec<BlobId>,
}

impl Entry {
    pub fn new(request_id: String, edit: &Applied) -> Self {
        let blobs = [&edit.named_blobs[..], &edit.released_blobs].concat();
        Self { revision: edit.revision, request_id, packs: PackedOps::pack(&edit.ops), blobs }
    }

    pub fn messages(&self) -> impl Iterator<Item = Result<v1::WatchResponse, Error>> {
        self.packs.iter().enumerate().map(|(index, pack)| {
            let more = index + 1 < self.packs.len();
            Ok(v1::WatchResponse {
                revision: self.revision,
                request_id: self.request_id.clone(),
                ops: pack.unpack()?,
                more,
            })
        })
    }

    fn bytes(&self) -> u64 {
        let ops: usize = self.packs.iter().map(PackedOps::bytes).sum();
        let blobs = size_of_val(self.blobs.as_slice());
        (ENTRY_BYTES + self.request_id.len() + ops + blobs) as u64
    }
}

/// Consecutive edits, up to the world's revision.
#[derive(Debug)]
pub(crate) struct Log {
    /// The revision before the first entry.
    start: u64,
    entries: VecDeque<Arc<Entry>>,
    bytes: u64,
    kept_bytes: u64,
}

impl Log {
    pub fn new(kept_bytes: u64) -> Self {
        Self { start: 0, entries: VecDeque::new(), bytes: 0, kept_bytes }
    }

    /// Forgets everything up to `revision`.
    pub fn restart(&mut self, revision: u64) {
        *self = Self { start: revision, ..Self::new(self.kept_bytes) };
    }

    /// An entry goes only once the later ones fill the budget, so that watchers get even an edit larger than that.
    pub fn push(&mut self, entry: Entry) {
        debug_assert_eq!(entry.revision, self.end() + 1);
        self.bytes += entry.bytes();
        self.entries.push_back(Arc::new(entry));
        while let Some(oldest) = self.entries.pop_front_if(|oldest| self.bytes - oldest.bytes() >= self.kept_bytes) {
            self.bytes -= oldest.bytes();
            self.start = oldest.revision;
        }
    }

    /// The edit that follows `revision`, if it has been made.
    pub fn after(&self, revision: u64) -> Result<Option<Arc<Entry>>, Error> {
        if !(self.start..=self.end()).contains(&revision) {
            return Err(Error::OutOfHistory { wanted: revision, oldest: self.start, newest: self.end() });
        }
        Ok(self.entries.get((revision - self.start) as usize).cloned())
    }

    pub fn blobs(&self) -> impl Iterator<Item = BlobId> {
        self.entries.iter().flat_map(|entry| entry.blobs.iter().copied())
    }

    fn end(&self) -> u64 {
        self.start + self.entries.len() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(revision: u64, ops: usize) -> Entry {
        let op = v1::Op { kind: Some(v1::op::Kind::Despawn("x".repeat(1000))) };
        Entry {
            revision,
            request_id: format!("request {revision}"),
            packs: PackedOps::pack(&vec![op; ops]),
            blobs: Vec::new(),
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
}
