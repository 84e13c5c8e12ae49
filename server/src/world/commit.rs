//! Group commit: the edits that have gathered are applied, written once, and then all acknowledged.

use std::sync::Arc;
use std::time::Instant;

use oriel_pipeline::{Job, Pipeline};
use oriel_store::Journal;
use tokio::sync::mpsc;

use super::commit_delay::CommitDelay;
use super::group::{Uncommitted, append, apply, roll_back};
use super::log::HistoryEntry;
use super::queue::Queued;
use super::replica::JournalWriter;
use super::spare_volume::frees_meshes;
use super::{HostedWorld, Turn};
use crate::error::Error;
use crate::work::{blocking, guarded};

/// A group closes at either size, so that frames get their turn under a flood of edits.
const GROUP_EDITS: usize = 256;
const GROUP_BYTES: usize = 1 << 20;

impl HostedWorld {
    /// Commits what comes through `queue` until the world ends.
    pub(super) async fn commit_queued(self: Arc<Self>, mut queue: mpsc::Receiver<Queued>) {
        let mut delay = CommitDelay::default();
        while let Some(Some(first)) = self.ended.run_until_cancelled(queue.recv()).await {
            let early = delay.gather(first, &mut queue).await;
            let turns = async { Ok::<_, Error>((self.writer().await?, self.take(&self.pipeline).await?)) }.await;
            // Gathered only now, so that the group has all that came in during the wait.
            let group = gather(early, &mut queue);
            let (journal, pipeline) = match turns {
                Ok(turns) => turns,
                Err(error) => {
                    group.into_iter().for_each(|queued| queued.reply.send(Err(error.clone())));
                    continue;
                }
            };
            let world = self.clone();
            match blocking(move || Ok(world.commit(group, journal, pipeline))).await {
                Ok(CommitOutcome { jobs, wants_checkpoint, next_delay }) => {
                    delay = next_delay;
                    self.prepare_in_background(jobs);
                    if wants_checkpoint {
                        self.checkpoint_if(Journal::wants_checkpoint).await;
                    }
                }
                Err(error) => tracing::error!(%error, world = self.id, "a group of edits was not seen through"),
            }
        }
    }

    fn commit(&self, group: Vec<Queued>, mut journal: JournalWriter, mut pipeline: Turn<Pipeline>) -> CommitOutcome {
        let _span = tracing::debug_span!("commit", world = self.id, edits = group.len()).entered();
        let are_tiny = group.iter().flat_map(|queued| &queued.ready).all(|ready| ready.is_tiny);
        let started = Instant::now();
        let (uncommitted, refused) = apply(group, &mut pipeline, &journal);
        let mut summary = self.summary.lock().clone();
        // The edits stand even if a later stage fails.
        let _ = guarded(|| {
            summary.update(&mut pipeline);
            Ok(())
        });
        let writing = Instant::now();
        let written = match (uncommitted.is_empty(), refused.is_empty()) {
            (true, false) => journal.confirm(),
            _ => guarded(|| append(&uncommitted, &mut journal, &summary.world)),
        };
        // Counted before anyone is answered, so that nobody is counted twice.
        let editors = uncommitted.len() + self.edits.max_capacity() - self.edits.capacity();
        let next_delay = if are_tiny && journal.is_durable() {
            CommitDelay::after_write(editors.min(GROUP_EDITS), writing.elapsed())
        } else {
            CommitDelay::default()
        };
        match &written {
            Ok(()) => {
                if uncommitted.iter().any(|edit| frees_meshes(&edit.applied)) {
                    self.discard_fields(&mut pipeline);
                }
                *self.summary.lock() = summary;
                self.acknowledge(uncommitted, started);
            }
            Err(error) => roll_back(uncommitted, pipeline.world_mut(), error),
        }
        refused.into_iter().for_each(|(reply, refusal)| reply.send(written.clone().and(Err(refusal))));
        pipeline.settle();
        CommitOutcome { jobs: pipeline.take_jobs(), wants_checkpoint: journal.wants_checkpoint(), next_delay }
    }

    /// Lets go of the clipmaps, which hold the meshes that they were made of.
    pub(super) fn discard_fields(&self, pipeline: &mut Pipeline) {
        self.spare_volume.discard_before(pipeline.world().revision());
        pipeline.discard_sampler();
    }

    /// Watchers and streams learn of an edit before its author does, so what the author asks next reflects it.
    fn acknowledge(&self, group: Vec<Uncommitted>, started: Instant) {
        let Some(last) = group.last() else { return };
        self.shared.metrics.commit(group.len(), started.elapsed());
        let blobs = self.shared.store.blobs();
        for edit in &group {
            let entry = HistoryEntry::new(edit.request_id.clone(), edit.author.clone(), &edit.applied, blobs);
            self.log.lock().push(entry);
        }
        self.revision.send_replace(last.applied.revision);
        for edit in group {
            let responses = std::iter::repeat_n(edit.response, edit.replies.len());
            edit.replies.into_iter().zip(responses).for_each(|(reply, response)| reply.send(Ok(response)));
        }
    }

    pub(super) fn prepare_in_background(self: &Arc<Self>, jobs: Vec<Job>) {
        // They are only a head start, so they never queue: a frame that needs them asks again.
        if !jobs.is_empty() && self.preparations.is_idle() {
            let world = self.clone();
            tokio::spawn(async move { world.while_alive(world.prepare(jobs)).await });
        }
    }

    /// Shortens the journal if `is_due` says so. Edits wait meanwhile, and frames do not.
    pub async fn checkpoint_if(self: &Arc<Self>, is_due: fn(&Journal) -> bool) {
        if !self.take(&self.journal).await.is_ok_and(|journal| is_due(&journal)) {
            return;
        }
        let checkpoint = async {
            // Another node may have made one meanwhile.
            let Some(mut journal) = Some(self.writer().await?).filter(|journal| is_due(journal)) else { return Ok(()) };
            let read = |pipeline: &mut Pipeline| Ok((pipeline.world().snapshot(), pipeline.world().referenced_blobs()));
            let (snapshot, mut blobs) = self.local_turn(read).await?;
            blobs.extend(self.log.lock().blobs_at(Instant::now()));
            blocking(move || Ok(journal.checkpoint(snapshot.revision, snapshot.into_ops(), blobs)?)).await
        };
        if let Err(error) = checkpoint.await {
            tracing::warn!(%error, world = self.id, "a checkpoint failed, so the log grows on");
        }
    }
}

/// What a commit leaves to do once the world is free again.
struct CommitOutcome {
    jobs: Vec<Job>,
    wants_checkpoint: bool,
    next_delay: CommitDelay,
}

fn gather(mut group: Vec<Queued>, queue: &mut mpsc::Receiver<Queued>) -> Vec<Queued> {
    let size = |queued: &Queued| queued.ready.as_ref().map_or(0, |ready| ready.bytes);
    let mut bytes: usize = group.iter().map(size).sum();
    while group.len() < GROUP_EDITS
        && bytes < GROUP_BYTES
        && let Ok(queued) = queue.try_recv()
    {
        bytes += size(&queued);
        group.push(queued);
    }
    group
}
