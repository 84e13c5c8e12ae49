//! Group commit: the edits that have gathered are applied, written once, and then all acknowledged.

use std::sync::Arc;
use std::time::Instant;

use oriel_pipeline::{Job, Pipeline};
use oriel_proto::v1;
use oriel_scene::PreparedEdit;
use oriel_store::Journal;
use tokio::sync::{mpsc, oneshot};

use super::company::Company;
use super::group::{Tentative, append, apply, take_back};
use super::log::Entry;
use super::spare_volume::frees_meshes;
use super::{Abandoned, Turn, World};
use crate::error::Error;
use crate::quota::Share;
use crate::reservation::Reservation;
use crate::work::{blocking, guarded};

/// Submitters wait when this many edits do.
pub(super) const QUEUED_EDITS: usize = 1024;
/// A group closes at either size, so that frames get their turn under a flood of edits.
const GROUP_EDITS: usize = 256;
const GROUP_BYTES: usize = 1 << 20;

/// An edit in the queue.
pub(super) struct Queued {
    pub ready: Result<Ready, Error>,
    pub expected_revision: Option<u64>,
    pub request_id: String,
    pub author: String,
    pub want_undo: bool,
    pub abandoned: Abandoned,
    pub reply: Reply,
}

pub(super) struct Ready {
    pub edit: PreparedEdit,
    pub bytes: usize,
    pub is_tiny: bool,
    pub _share: Share,
    pub _reservation: Reservation,
}

pub(super) type Reply = oneshot::Sender<Result<v1::EditResponse, Error>>;

impl World {
    /// Commits what comes through `queue` until the world ends.
    pub(super) async fn commit_queued(self: Arc<Self>, mut queue: mpsc::Receiver<Queued>) {
        let mut expected = Company::default();
        while let Some(Some(first)) = self.ended.run_until_cancelled(queue.recv()).await {
            let early = expected.join(first, &mut queue).await;
            let Ok(journal) = self.take(&self.journal).await else { break };
            let Ok(pipeline) = self.take(&self.pipeline).await else { break };
            // Gathered only now, so that the group has all that came in during the wait.
            match self.commit_group(gather(early, &mut queue), journal, pipeline).await {
                Ok(Aftermath { jobs, wants_checkpoint, company }) => {
                    expected = company;
                    self.prepare_in_background(jobs);
                    if wants_checkpoint {
                        self.checkpoint_if_due().await;
                    }
                }
                Err(error) => tracing::error!(%error, world = self.id, "a group of edits was not seen through"),
            }
        }
    }

    async fn commit_group(
        self: &Arc<Self>,
        group: Vec<Queued>,
        mut journal: Turn<Journal>,
        mut pipeline: Turn<Pipeline>,
    ) -> Result<Aftermath, Error> {
        let are_tiny = group.iter().flat_map(|queued| &queued.ready).all(|ready| ready.is_tiny);
        let world = self.clone();
        let commit = move || {
            let _span = tracing::debug_span!("commit", world = world.id, edits = group.len()).entered();
            let started = Instant::now();
            let tentative = apply(group, &mut pipeline, &journal);
            let (writing, appended) = (Instant::now(), guarded(|| append(&tentative, &mut journal)));
            // Counted before anyone is answered, so that nobody is counted twice.
            let editors = tentative.len() + world.edits.max_capacity() - world.edits.capacity();
            let company = if are_tiny && journal.is_durable() {
                Company::after_write(editors.min(GROUP_EDITS), writing.elapsed())
            } else {
                Company::default()
            };
            if appended.is_ok() && tentative.iter().any(|edit| frees_meshes(&edit.applied)) {
                world.spare_volume.discard_before(pipeline.world().revision());
                pipeline.discard_sampler();
            }
            match appended {
                Ok(()) => world.acknowledge(tentative, started),
                Err(error) => take_back(tentative, pipeline.world_mut(), &error),
            }
            pipeline.settle();
            Ok(Aftermath { jobs: pipeline.take_jobs(), wants_checkpoint: journal.wants_checkpoint(), company })
        };
        blocking(commit).await
    }

    /// Watchers and streams learn of an edit before its author does, so what the author asks next reflects it.
    fn acknowledge(&self, group: Vec<Tentative>, started: Instant) {
        let Some(last) = group.last() else { return };
        self.shared.metrics.commit(group.len(), started.elapsed());
        let blobs = self.shared.store.blobs();
        for edit in &group {
            if !edit.response.undo.is_empty() {
                // Leases them for an hour, as if the undo had just been uploaded.
                blobs.find_missing(&self.name, &edit.applied.released_blobs);
            }
            let entry = Entry::new(edit.request_id.clone(), edit.author.clone(), &edit.applied, blobs);
            self.log.lock().push(entry);
        }
        self.revision.send_replace(last.applied.revision);
        for edit in group {
            let responses = std::iter::repeat_n(edit.response, edit.replies.len());
            edit.replies.into_iter().zip(responses).for_each(|(reply, response)| _ = reply.send(Ok(response)));
        }
    }

    fn prepare_in_background(self: &Arc<Self>, jobs: Vec<Job>) {
        // They are only a head start, so they never queue: a frame that needs them asks again.
        if !jobs.is_empty() && self.preparations.is_idle() {
            let world = self.clone();
            tokio::spawn(async move { world.while_alive(world.prepare(jobs)).await });
        }
    }

    /// Shortens the journal if it asks for that. Edits wait meanwhile, and frames do not.
    pub async fn checkpoint_if_due(self: &Arc<Self>) {
        let Some(mut journal) = self.take(&self.journal).await.ok().filter(|journal| journal.wants_checkpoint()) else {
            return;
        };
        let checkpoint = async {
            let read = |pipeline: &mut Pipeline| Ok((pipeline.world().snapshot(), pipeline.world().referenced_blobs()));
            let (snapshot, mut blobs) = self.turn(read).await?;
            blobs.extend(self.log.lock().blobs_at(Instant::now()));
            blocking(move || Ok(journal.checkpoint(snapshot.revision, snapshot.into_ops(), blobs)?)).await
        };
        if let Err(error) = checkpoint.await {
            tracing::warn!(%error, world = self.id, "a checkpoint failed, so the log grows on");
        }
    }
}

/// What a commit leaves to do once the world is free again.
struct Aftermath {
    jobs: Vec<Job>,
    wants_checkpoint: bool,
    company: Company,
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
