//! Reads a world back: its checkpoint, then its log.

use std::collections::VecDeque;
use std::time::Instant;

use oriel_proto::{BlobId, v1};
use prost::Message;

use crate::backend::Backend;
use crate::error::Error;
use crate::journal::Journal;
use crate::records::{LogRow, LoggedEdit, decode_ops};

/// Ops to apply as one edit.
#[derive(Debug, Default, PartialEq)]
pub struct Replayed {
    /// The revision of the world after these ops, or after the whole checkpoint that they are part of.
    pub revision: u64,
    /// The ops.
    pub ops: Vec<v1::Op>,
    /// The id of the edit, if it had one.
    pub request_id: String,
    /// The edit's author, if it named one.
    pub author: String,
    /// Whether it was written in format 1, in which an import left no record of itself.
    pub lacks_import_records: bool,
    /// Whether this is part of a checkpoint, and so not an edit that a client made.
    pub from_checkpoint: bool,
}

impl Journal {
    /// The ops that rebuild the world. Run it once and to its end after opening: it also recalls the answers.
    pub fn replay(&mut self) -> impl Iterator<Item = Result<Replayed, Error>> {
        let backend = self.backend.clone();
        let mut replay = Replay { journal: self, next_chunk: 0, next_row: 0, edits: VecDeque::new() };
        std::iter::from_fn(move || replay.advance(backend.as_deref()?).transpose())
    }

    /// Decodes an edit of the log, and counts it towards the next checkpoint.
    pub(crate) fn read_edit(&mut self, edit: &LoggedEdit) -> Result<Replayed, Error> {
        let encoded = match &edit.ops_blob {
            None => edit.ops.clone(),
            Some(name) => {
                let missing = || Error::Failed("the ops of an edit are missing".into());
                let id = BlobId(name[..].try_into().map_err(|_| missing())?);
                self.blobs.get("", id)?.ok_or_else(missing)?
            }
        };
        let ops = decode_ops(&encoded)?;
        self.backlog.log_bytes += (edit.encoded_len() - edit.ops.len() + encoded.len()) as u64;
        self.backlog.note(&ops, Instant::now());
        Ok(Replayed {
            revision: edit.response.revision,
            ops,
            request_id: edit.request_id.clone(),
            author: edit.author.clone(),
            lacks_import_records: !edit.records_imports,
            from_checkpoint: false,
        })
    }

    pub(crate) fn recall_answers(&mut self, row: &LogRow) {
        row.edits.iter().for_each(|edit| self.answers.insert(&edit.request_id, &edit.response, row.written_at));
    }
}

struct Replay<'a> {
    journal: &'a mut Journal,
    next_chunk: u64,
    next_row: u64,
    edits: VecDeque<LoggedEdit>,
}

impl Replay<'_> {
    fn advance(&mut self, backend: &dyn Backend) -> Result<Option<Replayed>, Error> {
        // The checkpoint of an empty world has no chunk, but its revision must still be told.
        if let Some(checkpoint) = self.journal.checkpoint.filter(|saved| self.next_chunk < saved.chunks.max(1)) {
            let ops = match checkpoint.chunks {
                0 => Vec::new(),
                _ => decode_ops(&backend.read_chunk(checkpoint.run, self.next_chunk)?)?,
            };
            self.next_chunk += 1;
            let revision = checkpoint.revision;
            return Ok(Some(Replayed { revision, ops, from_checkpoint: true, ..Replayed::default() }));
        }
        while self.edits.is_empty() && self.next_row < self.journal.head.next_row {
            self.read_rows(backend)?;
        }
        self.edits.pop_front().map(|edit| self.journal.read_edit(&edit)).transpose()
    }

    /// The rows that the checkpoint includes may be gone, and no later one may.
    fn read_rows(&mut self, backend: &dyn Backend) -> Result<(), Error> {
        let (first_unsaved, end) =
            (self.journal.checkpoint.map_or(0, |checkpoint| checkpoint.next_row), self.journal.head.next_row);
        let rows = backend.read_log(self.journal.key, self.next_row..end)?;
        if rows.is_empty() {
            self.skip_to(end, first_unsaved)?;
        }
        for (number, encoded) in rows {
            self.skip_to(number, first_unsaved)?;
            let row = LogRow::decode(&encoded[..])?;
            self.journal.recall_answers(&row);
            if number >= first_unsaved {
                self.edits.extend(row.edits);
            }
            self.next_row += 1;
        }
        Ok(())
    }

    fn skip_to(&mut self, number: u64, first_unsaved: u64) -> Result<(), Error> {
        let needed = std::mem::replace(&mut self.next_row, number).max(first_unsaved);
        if number > needed { Err(Error::Failed(format!("row {needed} of the log is missing"))) } else { Ok(()) }
    }
}
