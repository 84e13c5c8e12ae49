//! Keeps a journal in step with a store that other servers write too.
//!
//! A writer takes the world's lock, catches up, applies its edits and appends them, which frees the lock. A reader
//! takes no lock: it compares heads, and catches up if they differ.

use std::sync::Arc;

use prost::Message;
use tokio::sync::watch;

use crate::backend::{Backend, Head, Transaction};
use crate::backlog::Backlog;
use crate::error::Error;
use crate::journal::Journal;
use crate::records::LogRow;
use crate::replay::Replayed;

/// A world in a shared store. It is apart from the journal, so that nobody need hold that while waiting for others.
#[derive(Clone)]
pub struct Upstream {
    backend: Arc<dyn Backend>,
    key: u64,
}

/// Keeps other servers from writing a world. The store takes it away from a server that has stopped running.
pub struct WriteLock(Box<dyn Transaction>);

impl Upstream {
    /// How far the world has come, with every write that was acknowledged before the call.
    pub fn head(&self) -> Result<Head, Error> {
        Ok(self.backend.head(self.key)?.unwrap_or_default())
    }

    /// Waits for the lock, first come first served.
    pub fn lock(&self) -> Result<WriteLock, Error> {
        self.backend.begin(self.key).map(WriteLock)
    }
}

impl WriteLock {
    /// The world's head, which cannot move while this lives.
    pub fn head(&self) -> Head {
        self.0.head().unwrap_or_default()
    }
}

impl Journal {
    /// If other servers write the world too, returns its handle, and a signal for when one may have. It does not block.
    pub fn upstream(&self) -> Option<(Upstream, watch::Receiver<()>)> {
        let backend = self.backend.clone()?;
        let changes = backend.subscribe(self.key)?;
        Some((Upstream { backend, key: self.key }, changes))
    }

    /// How far this journal has come.
    pub fn head(&self) -> Head {
        self.head
    }

    /// Has the next write use this lock, or with `None` gives up the one that no write has used. It does not block.
    pub fn set_lock(&mut self, lock: Option<WriteLock>) {
        self.transaction = lock.map(|lock| lock.0);
    }

    /// Gives `apply` the edits that others have made up to `head`, a group at a time, and takes in their other writes.
    ///
    /// After a failure the journal stands after the last group that `apply` took, and can go on from there.
    pub fn catch_up<E: From<Error>>(
        &mut self,
        mut head: Head,
        mut apply: impl FnMut(Vec<Replayed>) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(backend) = self.backend.clone() else { return Ok(()) };
        let is_behind = |head: Head| head.next_row < self.head.next_row || head.edition < self.head.edition;
        // This journal may have moved on since the head was read. If not, the database has lost writes.
        if is_behind(head) {
            head = backend.head(self.key)?.filter(|&head| !is_behind(head)).ok_or(Error::OutOfStep)?;
        }
        if head.edition != self.head.edition {
            self.reread(&*backend)?;
        }
        while self.head.next_row < head.next_row {
            let rows = backend.read_log(self.key, self.head.next_row..head.next_row)?;
            rows.first().ok_or(Error::OutOfStep)?;
            for (number, encoded) in rows {
                let row = LogRow::decode(&encoded[..]).map_err(Error::from)?;
                if (number, row.previous_stamp) != (self.head.next_row, self.head.stamp) {
                    return Err(Error::OutOfStep.into());
                }
                apply(row.edits.iter().map(|edit| self.read_edit(edit)).collect::<Result<_, _>>()?)?;
                self.recall_answers(&row);
                (self.head.next_row, self.head.stamp) = (number + 1, row.stamp);
                if self.checkpoint.is_some_and(|checkpoint| number < checkpoint.next_row) {
                    self.backlog = Backlog::default();
                }
            }
        }
        if head.stamp == self.head.stamp { Ok(()) } else { Err(Error::OutOfStep.into()) }
    }

    /// Reads the world's checkpoint, references and versions again.
    fn reread(&mut self, backend: &dyn Backend) -> Result<(), Error> {
        let world = backend.read_world(&self.name)?.filter(|world| world.key == self.key).ok_or(Error::WorldDeleted)?;
        if world.checkpoint != self.checkpoint {
            // The server that made it sees to any that it calls for.
            self.backlog = Backlog::default();
            self.kept_blob_bytes = self.blobs.total_size(world.blobs.iter().copied());
        }
        (self.checkpoint, self.referred, self.versions) = (world.checkpoint, world.blobs, world.versions);
        self.head.edition = world.head.edition;
        Ok(())
    }
}
