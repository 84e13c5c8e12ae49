//! The adapter: opened beside the first calls, and shared fairly between worlds.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use oriel_proto::v1;
use oriel_render::{RenderError, Supervisor, Unsupervised};
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SetOnce};

use crate::config::{Config, Exceeded, Limits};
use crate::error::Error;
use crate::renderer::AnyRenderer;
use crate::resources::reservation::Reservation;
use crate::telemetry::Metrics;
use crate::work::{Caller, blocking};

/// The frames that one world may have under way: one being drawn, and one being made ready.
const FRAMES_PER_WORLD: usize = 2;
/// The frames that all worlds may have under way. More than one world's share, so that no world holds up the rest.
const FRAMES: usize = 3 * FRAMES_PER_WORLD;

pub(crate) struct Adapter {
    renderer: SetOnce<Result<Arc<AnyRenderer>, Error>>,
    frames: Arc<Semaphore>,
    limits: Arc<Limits>,
    losses: Counter,
    /// Whether a frame has failed since the last trial frame that was drawn.
    is_suspect: Arc<AtomicBool>,
}

impl Adapter {
    /// Returns at once, while the adapter is opened and warmed in the background.
    pub fn open(config: &Config, metrics: &Metrics) -> Arc<Self> {
        let adapter = Arc::new(Self {
            renderer: SetOnce::new(),
            frames: Arc::new(Semaphore::new(FRAMES)),
            limits: Arc::new(config.limits.clone()),
            losses: metrics.device_losses.clone(),
            is_suspect: Arc::default(),
        });
        tokio::spawn(adapter.clone().open_and_warm(config.adapter.clone(), config.require_hardware));
        adapter
    }

    async fn open_and_warm(self: Arc<Self>, name: Option<String>, require_hardware: bool) {
        let open = move || {
            AnyRenderer::open(name.as_deref(), require_hardware).map_err(|error| Error::NoAdapter(error.to_string()))
        };
        let opened = blocking(open).await.map(Arc::new);
        let _ = self.renderer.set(opened.clone());
        if let Ok(renderer) = opened {
            let v1::Adapter { name, driver, software } = renderer.adapter();
            tracing::info!(adapter = name, driver, software, "drawing");
            tokio::task::spawn_blocking(move || renderer.gpu().map(oriel_gpu::Renderer::warm));
        }
    }

    /// Waits until the adapter is open. Only one that was asked for by name or by kind can fail to open.
    pub async fn renderer(&self) -> Result<Arc<AnyRenderer>, Error> {
        self.renderer.wait().await.clone()
    }

    pub async fn describe(&self) -> Option<v1::Adapter> {
        self.renderer.wait().await.as_ref().ok().map(|renderer| renderer.adapter())
    }

    /// Waits, first come first served, for a world's turn to draw a frame.
    pub async fn slot(&self, lane: &Lane) -> Result<Slot, Error> {
        let renderer = self.renderer().await?;
        let in_world = enter(&lane.frames).await?;
        Ok(Slot {
            renderer,
            limits: self.limits.clone(),
            losses: self.losses.clone(),
            is_suspect: self.is_suspect.clone(),
            _places: [in_world, enter(&self.frames).await?],
        })
    }

    /// Fails if the adapter cannot draw. A failed frame may be at fault itself, so a trial frame decides.
    pub async fn check(&self) -> Result<(), Error> {
        if !self.is_suspect.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        let renderer = self.renderer().await?;
        let trial = move || Ok(renderer.draw(&oriel_render::trial_packet(), None, &Unsupervised)?.wait().map(drop)?);
        blocking(trial).await.inspect_err(|_| self.is_suspect.store(true, Ordering::Relaxed))
    }

    /// Frees the renderer's memory of worlds and streams that have gone.
    pub fn trim(&self) {
        if let Some(Ok(renderer)) = self.renderer.get() {
            let renderer = renderer.clone();
            tokio::task::spawn_blocking(move || renderer.trim());
        }
    }
}

async fn enter(queue: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Error> {
    queue.clone().acquire_owned().await.map_err(|_| Error::ShuttingDown)
}

/// One world's queue for the adapter.
pub(crate) struct Lane {
    frames: Arc<Semaphore>,
    renders: Arc<Semaphore>,
}

impl Default for Lane {
    fn default() -> Self {
        Self { frames: Arc::new(Semaphore::new(FRAMES_PER_WORLD)), renders: Arc::new(Semaphore::new(FRAMES_PER_WORLD)) }
    }
}

impl Lane {
    /// A stream has one frame in the queue. `Render` calls wait here first, so that a burst cannot crowd streams out.
    pub async fn admit_render(&self) -> Result<OwnedSemaphorePermit, Error> {
        enter(&self.renders).await
    }
}

/// The right to draw one frame.
pub(crate) struct Slot {
    pub renderer: Arc<AnyRenderer>,
    pub limits: Arc<Limits>,
    losses: Counter,
    is_suspect: Arc<AtomicBool>,
    _places: [OwnedSemaphorePermit; 2],
}

impl Slot {
    /// Holds a frame to the server's memory, and to the patience of whoever asked for it.
    pub fn supervisor<'a>(&'a self, caller: &'a Caller, reservation: &'a Reservation) -> impl Supervisor {
        FrameSupervisor { caller, reservation, limits: &self.limits }
    }

    /// Tells health of a failure, and brings the metric of lost devices up to date.
    pub fn note(&self, failure: Option<&RenderError>) {
        if failure.is_some_and(|error| !matches!(error, RenderError::Cancelled | RenderError::MemoryLimit { .. })) {
            self.is_suspect.store(true, Ordering::Relaxed);
        }
        self.losses
            .inner()
            .fetch_max(self.renderer.gpu().map_or(0, oriel_gpu::Renderer::devices_lost), Ordering::Relaxed);
    }
}

struct FrameSupervisor<'a> {
    caller: &'a Caller,
    reservation: &'a Reservation,
    limits: &'a Limits,
}

impl Supervisor for FrameSupervisor<'_> {
    fn proceed(&self) -> Result<(), RenderError> {
        if self.caller.has_gone() { Err(RenderError::Cancelled) } else { Ok(()) }
    }

    fn admit(&self, bytes: u64) -> Result<(), RenderError> {
        let refusal = |Exceeded { wanted, allowed, .. }| RenderError::MemoryLimit { wanted, allowed };
        self.reservation.grow(bytes, self.limits).map_err(refusal)
    }
}
