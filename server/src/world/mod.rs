//! One world, at which calls take turns.
//!
//! Turns are given first come, first served. Edits queue for one task, which applies those that have gathered, makes
//! them durable with one write and only then ends its turn, so nobody ever sees a revision that could be lost.

mod checks;
mod commit;
mod commit_delay;
mod edit;
mod group;
mod lease;
mod log;
mod prepare;
mod queue;
mod replay;
mod replica;
mod spare_volume;
mod summary;
mod versions;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use oriel_pipeline::{Caches, Job, Pipeline};
use oriel_proto::v1;
use oriel_store::{Journal, Store};
use parking_lot::Mutex;
use tokio::sync::{OwnedMappedMutexGuard, OwnedMutexGuard, mpsc, watch};
use tokio_util::sync::CancellationToken;
use tonic::Code;

pub(crate) use self::checks::{check_name, check_revision, check_uid};
pub(crate) use self::edit::Receipt;
pub(crate) use self::lease::Lease;
use self::lease::Usage;
use self::log::{HistoryEntry, Log};
pub(crate) use self::queue::EditSequence;
use self::queue::{QUEUED_EDITS, Queued};
use self::replica::Replica;
use self::spare_volume::SpareVolume;
use self::summary::Summary;
use crate::adapter::Lane;
use crate::config::{Config, Limit, Limits};
use crate::error::Error;
use crate::resources::quota::Quota;
use crate::telemetry::Metrics;
use crate::work::{Bulkhead, Caller, blocking, cancellable, guarded};

/// The imports and queries, and apart from them the mesh preparations, that one world runs at a time. Each spreads over
/// the cores itself.
const SLOW_JOBS: usize = 3;
/// Enough to fill the cores, and few enough for a cancelled call to stop soon.
const JOBS_BETWEEN_CHECKS: usize = 64;

/// What the worlds of a server have in common.
#[derive(Clone)]
pub(crate) struct Shared {
    pub config: Arc<Config>,
    pub metrics: Metrics,
    pub store: Store,
    caches: Caches,
}

impl Shared {
    pub fn new(config: Arc<Config>, metrics: Metrics, store: Store) -> Self {
        Self { config, metrics, store, caches: Caches::default() }
    }

    fn empty_pipeline(&self) -> Pipeline {
        Pipeline::new(oriel_scene::World::default(), self.caches.clone(), self.config.limits.geometry_bytes)
    }
}

/// The limits that bear on edits and views.
pub(crate) fn scene_limits(limits: &Limits) -> oriel_scene::Limits {
    oriel_scene::Limits {
        ops_per_edit: limits.ops_per_edit,
        entities: limits.entities,
        hierarchy_depth: limits.hierarchy_depth,
        image_bytes: limits.image_bytes,
        import_bytes: limits.import_bytes,
        frame_side: limits.frame_side,
        frame_pixels: limits.frame_pixels,
        memory_bytes: limits.memory_bytes,
        memory_in_use: 0,
    }
}

/// Something that is used by one caller at a time, and is taken away when the world ends.
type Owned<T> = Arc<tokio::sync::Mutex<Option<T>>>;
type Turn<T> = OwnedMappedMutexGuard<Option<T>, T>;

pub(crate) struct HostedWorld {
    pub name: String,
    pub id: String,
    pub uid: String,
    /// Whether it goes once it is idle.
    temporary: bool,
    pub lane: Lane,
    pub encoders: Bulkhead,
    pub spare_volume: SpareVolume,
    shared: Shared,
    /// Taken before `pipeline` by those who need both.
    journal: Owned<Journal>,
    pipeline: Owned<Pipeline>,
    /// `None` unless other nodes have the world too.
    replica: Option<Replica>,
    summary: Mutex<Summary>,
    edits: mpsc::Sender<Queued>,
    queued_edit_bytes: Quota,
    /// When an edit last found that there was memory for it.
    had_memory: Mutex<Option<Instant>>,
    log: Mutex<Log>,
    revision: watch::Sender<u64>,
    slow_jobs: Bulkhead,
    preparations: Bulkhead,
    usage: Mutex<Usage>,
    /// The versions that calls have read lately, by name.
    open_versions: Mutex<BTreeMap<String, (v1::Version, Arc<HostedWorld>)>>,
    ended: CancellationToken,
    why_ended: OnceLock<Error>,
}

impl HostedWorld {
    /// Rebuilds the world that `journal` records, which is empty if it is new. It blocks.
    ///
    /// A world that cannot be rebuilt starts out ended. Its journal stays as it is until the world is deleted.
    pub fn open(id: String, mut journal: Journal, temporary: bool, shared: &Shared) -> Arc<Self> {
        let content = guarded(|| replay::replay(&mut journal, shared)).map_err(|error| {
            tracing::error!(%error, world = id, "a world is out of service");
            Error::Reopen { world: id.clone(), cause: error.to_string() }
        });
        let (world, queue) = Self::start(id, journal, temporary, content, shared);
        tokio::spawn(world.clone().commit_queued(queue));
        world
    }

    /// Rebuilds a world of a shared store, whose id is its name. One that cannot be rebuilt is not kept.
    pub fn load(mut journal: Journal, shared: &Shared) -> Result<Arc<Self>, Error> {
        let id = journal.name().to_owned();
        let content = guarded(|| replay::replay(&mut journal, shared)).map_err(|error| match error.code() {
            Code::Unavailable | Code::ResourceExhausted => error,
            _ => Error::Reopen { world: id.clone(), cause: error.to_string() },
        })?;
        let (world, queue) = Self::start(id, journal, false, Ok(content), shared);
        tokio::spawn(world.clone().commit_queued(queue));
        Ok(world)
    }

    /// Returns the world with its queue of edits. It has ended already if it has no content.
    fn start(
        id: String,
        journal: Journal,
        temporary: bool,
        content: Result<(Pipeline, Log), Error>,
        shared: &Shared,
    ) -> (Arc<Self>, mpsc::Receiver<Queued>) {
        let (mut pipeline, log, fault) = match content {
            Ok((pipeline, log)) => (Some(pipeline), log, None),
            Err(error) => (None, Log::new(0), Some(error)),
        };
        let mut summary = Summary::default();
        pipeline.iter_mut().for_each(|pipeline| summary.update(pipeline));
        let ((edits, queue), (replica, wakeups)) = (mpsc::channel(QUEUED_EDITS), Replica::of(&journal).unzip());
        let world = Arc::new(Self {
            name: journal.name().to_owned(),
            uid: journal.uid().to_owned(),
            id,
            temporary,
            lane: Lane::default(),
            spare_volume: SpareVolume::default(),
            revision: watch::Sender::new(summary.world.revision),
            summary: Mutex::new(summary),
            replica,
            journal: Arc::new(Some(journal).into()),
            pipeline: Arc::new(pipeline.into()),
            shared: shared.clone(),
            edits,
            queued_edit_bytes: Quota::new(Limit::QueuedEditBytes),
            log: Mutex::new(log),
            slow_jobs: Bulkhead::new(SLOW_JOBS),
            preparations: Bulkhead::new(SLOW_JOBS),
            encoders: Bulkhead::new(std::thread::available_parallelism().map_or(1, usize::from)),
            had_memory: Mutex::default(),
            usage: Mutex::default(),
            ended: CancellationToken::new(),
            why_ended: OnceLock::new(),
            open_versions: Mutex::default(),
        });
        if let Some(wakeups) = wakeups {
            tokio::spawn(world.clone().follow(wakeups));
        }
        fault.into_iter().for_each(|error| world.end_calls(error));
        (world, queue)
    }

    async fn take<T>(&self, owned: &Owned<T>) -> Result<Turn<T>, Error> {
        OwnedMutexGuard::try_map(owned.clone().lock_owned().await, Option::as_mut).map_err(|_| self.why_ended())
    }

    fn take_blocking<T>(&self, owned: &Owned<T>) -> Result<Turn<T>, Error> {
        OwnedMutexGuard::try_map(owned.clone().blocking_lock_owned(), Option::as_mut).map_err(|_| self.why_ended())
    }

    /// Waits for a turn at the world, and spends it on another thread.
    ///
    /// The world first catches up with other nodes. While their store is away it stays at its last revision, which is
    /// what an open stream goes on showing.
    pub async fn turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Pipeline) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        match self.sync().await {
            Ok(()) | Err(Error::Store(_)) => self.local_turn(work).await,
            Err(ended) => Err(ended),
        }
    }

    async fn local_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Pipeline) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let mut pipeline = self.take(&self.pipeline).await?;
        cancellable(move |_| work(&mut pipeline)).await
    }

    /// Runs slow work that does not need the world.
    pub async fn slow_job<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Caller) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.slow_jobs.run(work).await
    }

    /// Builds what a frame is waiting for.
    pub async fn prepare(&self, jobs: Vec<Job>) -> Result<(), Error> {
        let build = move |caller: &Caller| {
            jobs.chunks(JOBS_BETWEEN_CHECKS).try_for_each(|group| caller.check().map(|()| Job::run_all(group)))
        };
        self.preparations.run(build).await
    }

    /// A description with nothing of the content.
    pub fn identity(&self) -> v1::World {
        self.identify(v1::World::default())
    }

    pub fn describe(&self, pipeline: &mut Pipeline) -> v1::World {
        self.identify(pipeline.info())
    }

    /// Describes the world if it is free, and else gives the summary of its last edit. It blocks, but waits for no turn.
    pub fn describe_at_once(&self) -> v1::World {
        let fresh = self.pipeline.try_lock().ok().and_then(|mut pipeline| pipeline.as_mut().map(Pipeline::info));
        self.identify(fresh.unwrap_or_else(|| self.summary.lock().world.clone()))
    }

    fn identify(&self, content: v1::World) -> v1::World {
        v1::World { id: self.id.clone(), uid: self.uid.clone(), temporary: self.temporary, ..content }
    }

    /// Tells of each durable revision, or of the newest of several.
    pub fn revisions(&self) -> watch::Receiver<u64> {
        self.revision.subscribe()
    }

    /// The edit that follows `revision`, if it has been made.
    pub fn edit_after(&self, revision: u64) -> Result<Option<Arc<HistoryEntry>>, Error> {
        self.why_ended.get().map_or_else(|| self.log.lock().after(revision), |why| Err(why.clone()))
    }

    /// Frees the world and ends its calls with `why`, unless `finalize` fails. Once begun, it cannot be cancelled.
    pub async fn end(
        self: &Arc<Self>,
        why: Error,
        finalize: impl FnOnce(&mut Journal) -> Result<(), Error> + Send + 'static,
    ) -> Result<(), Error> {
        let (world, mut journal) = (self.clone(), self.journal.clone().lock_owned().await);
        blocking(move || {
            finalize(journal.as_mut().ok_or_else(|| world.why_ended())?)?;
            world.end_calls(why);
            *journal = None;
            drop(world.pipeline.blocking_lock().take());
            Ok(())
        })
        .await
    }

    fn end_calls(&self, why: Error) {
        let why = self.why_ended.get_or_init(|| why);
        std::mem::take(&mut *self.open_versions.lock())
            .into_values()
            .for_each(|(_, version)| version.end_calls(why.clone()));
        self.ended.cancel();
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// Drops `work` if the world ends first.
    pub async fn while_alive<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        self.ended.run_until_cancelled(work).await.unwrap_or_else(|| Err(self.why_ended()))
    }

    fn why_ended(&self) -> Error {
        self.why_ended.get().cloned().unwrap_or(Error::ShuttingDown)
    }
}
