//! Keeps a world in step with a store that other nodes write too.
//!
//! The order of locks is the store's, the journal's, the pipeline's. Whoever waits for another node thus holds nothing
//! that this node's readers need.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use oriel_store::{Head, Journal, Replayed, Upstream};
use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, mpsc, oneshot, watch};

use super::log::HistoryEntry;
use super::prepare::prepare_stored;
use super::spare_volume::frees_meshes;
use super::{HostedWorld, Turn};
use crate::error::Error;
use crate::work::{blocking, guarded};

const WAITING_READERS: usize = 1024;

type Reader = oneshot::Sender<Result<(), Error>>;

pub(super) struct Replica {
    upstream: Upstream,
    /// The head up to which the pipeline, the log and the open versions have been brought.
    head: Mutex<Head>,
    readers: mpsc::Sender<Reader>,
    /// Only one of this node's writers waits for the store's lock at a time, since that takes a connection.
    writers: Arc<tokio::sync::Mutex<()>>,
}

/// What wakes the task that follows the store.
pub(super) struct Wakeups {
    changes: watch::Receiver<()>,
    readers: mpsc::Receiver<Reader>,
}

impl Replica {
    /// `None` unless the journal is of a shared store.
    pub fn of(journal: &Journal) -> Option<(Self, Wakeups)> {
        let ((upstream, changes), (sender, readers)) = (journal.upstream()?, mpsc::channel(WAITING_READERS));
        let replica = Self { upstream, head: Mutex::new(journal.head()), readers: sender, writers: Arc::default() };
        Some((replica, Wakeups { changes, readers }))
    }
}

/// A journal that is up to date, and that no other node can write for now.
pub(super) struct JournalWriter {
    journal: Turn<Journal>,
    world: Arc<HostedWorld>,
    _place: Option<OwnedMutexGuard<()>>,
}

impl JournalWriter {
    /// Fails if another node has written after all, because this one stalled and lost the lock. A write finds that
    /// out by itself.
    pub fn confirm(&self) -> Result<(), Error> {
        match &self.world.replica {
            Some(replica) if replica.upstream.head()? != self.journal.head() => {
                Err(oriel_store::Error::Unavailable("this node lost the world's lock".into()).into())
            }
            _ => Ok(()),
        }
    }
}

impl Deref for JournalWriter {
    type Target = Journal;

    fn deref(&self) -> &Journal {
        &self.journal
    }
}

impl DerefMut for JournalWriter {
    fn deref_mut(&mut self) -> &mut Journal {
        &mut self.journal
    }
}

impl Drop for JournalWriter {
    fn drop(&mut self) {
        self.journal.set_lock(None);
        self.world.replica.iter().for_each(|replica| *replica.head.lock() = self.journal.head());
    }
}

impl HostedWorld {
    /// Waits until the world has every write that any node acknowledged before the call.
    pub async fn sync(&self) -> Result<(), Error> {
        let Some(replica) = &self.replica else { return Ok(()) };
        let (reader, outcome) = oneshot::channel();
        replica.readers.send(reader).await.map_err(|_| self.why_ended())?;
        outcome.await.unwrap_or_else(|_| Err(self.why_ended()))
    }

    /// Follows the store until the world ends. The readers that wait together share one query.
    pub(super) async fn follow(self: Arc<Self>, Wakeups { mut changes, mut readers }: Wakeups) {
        loop {
            let mut waiting = Vec::new();
            tokio::select! {
                biased;
                () = self.ended.cancelled() => return,
                _ = readers.recv_many(&mut waiting, WAITING_READERS) => changes.mark_unchanged(),
                Ok(()) = changes.changed() => {}
            }
            let world = self.clone();
            let outcome = blocking(move || world.catch_up_with_store()).await.map_err(|error| self.end_if_fatal(error));
            waiting.into_iter().for_each(|reader| _ = reader.send(outcome.clone()));
        }
    }

    fn catch_up_with_store(self: &Arc<Self>) -> Result<(), Error> {
        let Some(replica) = &self.replica else { return Ok(()) };
        let head = replica.upstream.head()?;
        if head == *replica.head.lock() {
            return Ok(());
        }
        self.catch_up(replica, &mut *self.take_blocking(&self.journal)?, head)
    }

    /// Waits for the right to write the world.
    pub(super) async fn writer(self: &Arc<Self>) -> Result<JournalWriter, Error> {
        let world = self.clone();
        let Some(replica) = &self.replica else {
            return Ok(JournalWriter { journal: self.take(&self.journal).await?, world, _place: None });
        };
        let (upstream, place) = (replica.upstream.clone(), replica.writers.clone().lock_owned().await);
        let lock_and_catch_up = move || {
            let lock = upstream.lock()?;
            let mut journal = world.take_blocking(&world.journal)?;
            world.replica.iter().try_for_each(|replica| world.catch_up(replica, &mut journal, lock.head()))?;
            journal.set_lock(Some(lock));
            Ok(JournalWriter { journal, world, _place: Some(place) })
        };
        blocking(lock_and_catch_up).await.map_err(|error| self.end_if_fatal(error))
    }

    /// A failure that leaves the world unfit to go on ends it before the journal is free again.
    fn catch_up(self: &Arc<Self>, replica: &Replica, journal: &mut Journal, head: Head) -> Result<(), Error> {
        self.why_ended.get().cloned().map_or(Ok(()), Err)?;
        let outcome = guarded(|| journal.catch_up(head, |group| self.apply_foreign(group)));
        outcome.map_err(|error| self.end_if_fatal(error))?;
        self.close_deleted_versions(journal);
        *replica.head.lock() = journal.head();
        Ok(())
    }

    /// All of a group is prepared first, so a store that goes away meanwhile leaves none of it applied.
    fn apply_foreign(self: &Arc<Self>, mut group: Vec<Replayed>) -> Result<(), Error> {
        let blobs = self.shared.store.blobs();
        let prepared = group.iter_mut().map(|edit| prepare_stored(std::mem::take(&mut edit.ops), blobs));
        let prepared = prepared.collect::<Result<Vec<_>, _>>()?;
        let mut pipeline = self.take_blocking(&self.pipeline)?;
        for (edit, prepared) in group.into_iter().zip(prepared) {
            let applied = pipeline.world_mut().apply(prepared, false)?;
            if frees_meshes(&applied) {
                self.discard_fields(&mut pipeline);
            }
            let entry = HistoryEntry::new(edit.request_id, edit.author, &applied, blobs);
            self.log.lock().push(entry);
        }
        self.revision.send_replace(pipeline.world().revision());
        pipeline.settle();
        self.prepare_in_background(pipeline.take_jobs());
        Ok(())
    }

    /// A world waits for a store that is away. After any other failure to follow it, the next call loads it anew.
    fn end_if_fatal(&self, error: Error) -> Error {
        match error {
            Error::Store(oriel_store::Error::Unavailable(_)) => return error,
            Error::Store(oriel_store::Error::WorldDeleted) => self.end_calls(Error::Deleted(self.id.clone())),
            _ if self.has_ended() => {}
            _ => {
                tracing::warn!(%error, world = self.id, "a world is unloaded, since it cannot follow the store");
                self.end_calls(Error::Unloaded(self.id.clone()));
            }
        }
        self.why_ended()
    }
}
