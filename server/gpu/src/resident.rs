//! A device with everything that is kept on it between frames. When the device is lost, all of this is built anew.

use std::sync::Arc;
use std::time::{Duration, Instant};

use oriel_render::shadow::ShadowCache;
use oriel_render::{ASSET_IDLE, Pool, RenderError, SCRATCH_IDLE};
use parking_lot::Mutex;

use crate::assets::Assets;
use crate::gpu::Gpu;
use crate::pipelines::Pipelines;
use crate::shadow_pages::PagePool;
use crate::{OpenError, Options};

/// How often drawing itself releases what is no longer needed.
const TRIM_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct Resident {
    pub gpu: Arc<Gpu>,
    pub assets: Assets,
    pub pipelines: Pipelines,
    pub shadows: ShadowCache,
    pub shadow_pages: Pool<(), PagePool>,
    trimmed: Mutex<Instant>,
}

impl Resident {
    pub(crate) fn open(options: &Options) -> Result<Self, OpenError> {
        let gpu = Arc::new(Gpu::open(options)?);
        Ok(Self {
            assets: Assets::new(gpu.clone()),
            pipelines: Pipelines::new(gpu.clone()),
            shadows: ShadowCache::default(),
            shadow_pages: Pool::default(),
            trimmed: Mutex::new(Instant::now()),
            gpu,
        })
    }

    pub(crate) fn trim(&self) {
        self.release(ASSET_IDLE, SCRATCH_IDLE);
    }

    pub(crate) fn trim_if_due(&self) {
        if self.trimmed.lock().elapsed() > TRIM_INTERVAL {
            self.trim();
        }
    }

    /// Runs `work`. If the device is full, frees all that no frame is using at this moment and tries once more.
    pub(crate) fn making_room<T>(&self, mut work: impl FnMut() -> Result<T, RenderError>) -> Result<T, RenderError> {
        match work() {
            Err(RenderError::OutOfMemory) => {
                self.release(Duration::ZERO, Duration::ZERO);
                self.gpu.wait_until_idle()?;
                work()
            }
            outcome => outcome,
        }
    }

    fn release(&self, asset_idle: Duration, scratch_idle: Duration) {
        *self.trimmed.lock() = Instant::now();
        self.assets.trim(asset_idle);
        self.pipelines.trim(asset_idle);
        self.shadows.trim();
        self.shadow_pages.trim(scratch_idle);
        self.gpu.scratch.trim(scratch_idle);
        // wgpu frees memory only on submit or poll. A failure here shows in the next frame.
        let _ = self.gpu.poll(wgpu::PollType::Poll);
    }
}
