//! Reads a world back: its checkpoint, then its log.

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;
use oriel_proto::{BlobId, v1};
use redb::ReadableTable;

use crate::disk::Disk;
use crate::schema::{self, LOG, LogRow, LoggedEdit};
use crate::{Error, Journal};

/// How much of the log is read at a time. No transaction stays open while the caller applies ops.
const READ_BYTES: usize = 1 << 20;

/// Ops to apply as one edit.
#[derive(Debug, Default, PartialEq)]
pub struct Replayed {
    /// The revision of the world after these ops, or after the whole checkpoint that they are part of.
    pub revision: u64,
    /// The ops.
    pub ops: Vec<v1::Op>,
    /// The id of the edit, if it had one.
    pub request_id: String,
    /// Its author, if it named one.
    pub author: String,
    /// Whether it was written in format 1, in which an import left no record of itself.
    pub lacks_import_records: bool,
    /// Whether this is part of a checkpoint, and so not an edit that a client made.
    pub from_checkpoint: bool,
}

pub(crate) struct Replay<'a> {
    journal: &'a mut Journal,
    next_chunk: u64,
    next_row: u64,
    edits: VecDeque<LoggedEdit>,
}

impl<'a> Replay<'a> {
    pub fn new(journal: &'a mut Journal) -> Self {
        Self { journal, next_chunk: 0, next_row: 0, edits: VecDeque::new() }
    }

    fn advance(&mut self, disk: &Disk) -> Result<Option<Replayed>, Error> {
        // The checkpoint of an empty world has no chunk, but its revision must still be told.
        if let Some(checkpoint) = self.journal.row.checkpoint.filter(|saved| self.next_chunk < saved.chunks.max(1)) {
            let ops = match checkpoint.chunks {
                0 => Vec::new(),
                _ => disk.read_chunk(checkpoint.run, self.next_chunk, schema::decode_ops)??,
            };
            self.next_chunk += 1;
            let revision = checkpoint.revision;
            return Ok(Some(Replayed { revision, ops, from_checkpoint: true, ..Replayed::default() }));
        }
        while self.edits.is_empty() && self.next_row < self.journal.next_row {
            self.read_rows(disk)?;
        }
        let Some(edit) = self.edits.pop_front() else { return Ok(None) };
        let ops = schema::decode_ops(&edit.ops_blob.map_or(Ok(edit.ops), |name| self.read_ops_blob(&name))?)?;
        self.journal.backlog.note(&ops, Instant::now());
        Ok(Some(Replayed {
            revision: edit.response.revision,
            ops,
            request_id: edit.request_id,
            author: edit.author,
            lacks_import_records: !edit.records_imports,
            from_checkpoint: false,
        }))
    }

    fn read_ops_blob(&mut self, name: &[u8]) -> Result<Bytes, Error> {
        let missing = || Error::Failed("the ops of an edit are missing".into());
        let id = BlobId(name.try_into().map_err(|_| missing())?);
        let ops = self.journal.store.blobs().get("", id)?.ok_or_else(missing)?;
        self.journal.backlog.log_bytes += ops.len() as u64;
        Ok(ops)
    }

    fn read_rows(&mut self, disk: &Disk) -> Result<(), Error> {
        let world = self.journal.row.key;
        let rows = disk.read(|transaction| {
            let (mut rows, mut bytes) = (Vec::new(), 0);
            for entry in transaction.open_table(LOG)?.range((world, self.next_row)..=(world, u64::MAX))? {
                let (key, row) = entry?;
                rows.push((key.value().1, row.value().len() as u64, schema::decode::<LogRow>(row.value())?));
                bytes += row.value().len();
                if bytes >= READ_BYTES {
                    break;
                }
            }
            Ok(rows)
        })?;
        self.next_row = rows.last().map_or(u64::MAX, |(number, ..)| number + 1);
        let first_unsaved = self.journal.row.checkpoint.map_or(0, |checkpoint| checkpoint.next_row);
        for (number, bytes, row) in rows {
            for edit in &row.edits {
                self.journal.answers.insert(&edit.request_id, &edit.response, row.written_at);
            }
            if number >= first_unsaved {
                self.journal.backlog.log_bytes += bytes;
                self.edits.extend(row.edits);
            }
        }
        Ok(())
    }
}

impl Iterator for Replay<'_> {
    type Item = Result<Replayed, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let disk = self.journal.disk.clone()?;
        self.advance(&disk).transpose()
    }
}
