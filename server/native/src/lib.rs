//! Draws frame packets on the CPU. Internal to `oriel-server`: its API can change in any release.
//!
//! A frame is drawn tile by tile. The rasterizer keeps only a depth and a triangle's number for each sample, and each
//! triangle that is left in a pixel is then shaded once. The bytes depend on neither the vector instructions nor the
//! number of threads: see `lanes.rs`.

mod assets;
mod lanes;
mod passes;
mod raster;
mod scene;
mod shading;
#[cfg(test)]
mod tests;

use std::time::Duration;

use fearless_simd::Level;
use oriel_field::{FieldJob, FieldSampler, WithGlass};
use oriel_packet::FramePacket;
use oriel_proto::v1;
use oriel_render::shadow::ShadowCache;
use oriel_render::{ASSET_IDLE, Budget, Frame, ImagePool, Lease, Pool, RenderError, SCRATCH_IDLE, Supervisor};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::assets::Assets;

/// The adapter's name.
pub const NAME: &str = "native";

/// Threads are cheap to keep, and slow to start on a machine with many cores.
const THREADS_IDLE: Duration = Duration::from_secs(60);

/// All that is kept between frames. One renderer serves every world from any number of threads.
pub struct Renderer {
    level: Level,
    assets: Assets,
    images: ImagePool,
    shadows: ShadowCache,
    /// Each frame under way has threads of its own. The system then shares the cores between frames, so that a slow
    /// one holds up no other, however long one of its tiles takes.
    threads: Pool<(), ThreadPool>,
    threads_a_frame: usize,
}

impl Default for Renderer {
    fn default() -> Self {
        Self {
            level: Level::new(),
            assets: Assets::default(),
            images: ImagePool::default(),
            shadows: ShadowCache::default(),
            threads: Pool::default(),
            threads_a_frame: rayon::current_num_threads(),
        }
    }
}

impl Renderer {
    /// The driver names the vector instructions in use, which change the speed and no byte.
    pub fn adapter(&self) -> v1::Adapter {
        let instructions = match self.level {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Level::Sse4_2(_) => "SSE4.2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "NEON",
            _ => "baseline",
        };
        let driver = format!("Oriel {} ({instructions})", env!("CARGO_PKG_VERSION"));
        v1::Adapter { name: NAME.to_owned(), driver, software: true }
    }

    /// Brings a distance field up to date, before a frame that reads it is drawn.
    pub fn update_field(
        &self,
        field: &mut FieldSampler,
        job: &FieldJob,
        supervisor: &dyn Supervisor,
    ) -> Result<v1::FieldStats, RenderError> {
        let texels = job.layout.grid.texels().element_product() as usize;
        Budget::new(supervisor).reserve::<f32>(texels.saturating_sub(field.cells().texels().len()))?;
        let is_cancelled = || supervisor.proceed().is_err();
        self.threads()?.install(|| field.update_unless(job, &is_cancelled)).ok_or(RenderError::Cancelled)
    }

    /// Blocks until the frame is drawn. Without `field` there is no ambient occlusion or soft shadow.
    pub fn draw(
        &self,
        packet: &FramePacket,
        field: Option<&WithGlass<FieldSampler>>,
        supervisor: &dyn Supervisor,
    ) -> Result<Frame, RenderError> {
        self.threads()?.install(|| passes::draw(self, packet, field, &Budget::new(supervisor)))
    }

    /// Frees what no world holds any more, and what has long been idle.
    pub fn trim(&self) {
        self.assets.trim(ASSET_IDLE);
        self.images.trim(SCRATCH_IDLE);
        self.shadows.trim();
        self.threads.trim(THREADS_IDLE);
    }

    fn threads(&self) -> Result<Lease<(), ThreadPool>, RenderError> {
        let builder = ThreadPoolBuilder::new().num_threads(self.threads_a_frame).thread_name(|_| "draw".to_owned());
        self.threads.lease((), 0, || builder.build().map_err(|error| RenderError::Threads(error.to_string())))
    }
}
