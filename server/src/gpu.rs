//! The adapter: opened beside the first calls, and shared fairly between worlds.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use oriel_proto::v1;
use oriel_render::{RenderError, Renderer};
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SetOnce};

use crate::config::Config;
use crate::error::Error;
use crate::telemetry::Metrics;
use crate::work::blocking;

/// The frames that one world may have under way: one being drawn, and one being made ready.
const FRAMES_PER_WORLD: usize = 2;
/// The frames that all worlds may have under way. More than one world's share, so that no world holds up the rest.
const FRAMES: usize = 3 * FRAMES_PER_WORLD;
/// How often one frame is tried on a new device before it fails.
const ATTEMPTS: usize = 3;

pub(crate) struct Gpu {
    renderer: SetOnce<Result<Arc<Renderer>, Error>>,
    frames: Arc<Semaphore>,
    losses: Counter,
}

impl Gpu {
    /// Returns at once, while the adapter is opened and warmed in the background.
    pub fn open(config: &Config, metrics: &Metrics) -> Arc<Self> {
        let gpu = Arc::new(Self {
            renderer: SetOnce::new(),
            frames: Arc::new(Semaphore::new(FRAMES)),
            losses: metrics.device_losses.clone(),
        });
        let options =
            oriel_render::Options { adapter: config.adapter.clone(), refuse_software: config.require_hardware };
        tokio::spawn(gpu.clone().open_and_warm(options));
        gpu
    }

    async fn open_and_warm(self: Arc<Self>, options: oriel_render::Options) {
        let open = move || Renderer::open(&options).map(Arc::new).map_err(|error| Error::NoAdapter(error.to_string()));
        let opened = blocking(open).await;
        let _ = self.renderer.set(opened.clone());
        match opened {
            Ok(renderer) => {
                let v1::Adapter { name, driver, software } = renderer.adapter();
                tracing::info!(adapter = name, driver, software, "drawing");
                tokio::task::spawn_blocking(move || renderer.warm());
            }
            Err(error) => tracing::warn!(%error, "serving edits and statistics only"),
        }
    }

    /// Waits until the adapter is open, or known to be missing.
    pub async fn renderer(&self) -> Result<Arc<Renderer>, Error> {
        self.renderer.wait().await.clone()
    }

    pub async fn adapter(&self) -> Option<v1::Adapter> {
        self.renderer.wait().await.as_ref().ok().map(|renderer| renderer.adapter().clone())
    }

    /// Waits, first come first served, for a world's turn to draw a frame.
    pub async fn slot(&self, lane: &Lane) -> Result<Slot, Error> {
        let renderer = self.renderer().await?;
        let in_world = enter(&lane.frames).await?;
        Ok(Slot { renderer, losses: self.losses.clone(), _places: [in_world, enter(&self.frames).await?] })
    }

    /// Frees the GPU memory of worlds and streams that have gone.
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
    pub renderer: Arc<Renderer>,
    losses: Counter,
    _places: [OwnedSemaphorePermit; 2],
}

impl Slot {
    /// Tries again when the device was lost. The renderer makes a new one, and the frame holds all that it needs.
    pub fn despite_device_loss<T>(
        &self,
        mut attempt: impl FnMut() -> Result<T, RenderError>,
    ) -> Result<T, RenderError> {
        let mut outcome = attempt();
        for _ in 1..ATTEMPTS {
            if matches!(outcome, Err(RenderError::DeviceLost)) {
                outcome = attempt();
            }
        }
        self.losses.inner().fetch_max(self.renderer.devices_lost(), Ordering::Relaxed);
        outcome
    }
}
