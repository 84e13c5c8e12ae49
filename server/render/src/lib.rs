//! Draws frame packets with wgpu. Internal to `oriel-server`: its API can change in any release.
//!
//! One [`Renderer`] serves every world from any number of threads. [`Renderer::draw`] returns once a frame is
//! submitted and [`Pending::wait`] reads it back, so consecutive frames overlap. Both block.

mod adapter;
mod assets;
mod cache;
mod error;
mod field;
mod frame;
mod gpu;
mod layouts;
mod pipelines;
mod pool;
mod projection;
mod readback;
mod scratch;
mod shader;
mod srgb;
#[cfg(test)]
mod tests;
mod upload;
mod variant;
mod warm;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use oriel_field::FieldJob;
use oriel_packet::FramePacket;
use oriel_proto::v1;
use parking_lot::Mutex;

pub use crate::adapter::Options;
pub use crate::error::{OpenError, RenderError};
pub use crate::field::FieldVolume;
use crate::gpu::Gpu;
pub use crate::readback::{Frame, Pending};

/// An adapter, and all that is kept on it between frames.
pub struct Renderer {
    options: Options,
    adapter: v1::Adapter,
    gpu: Mutex<Arc<Gpu>>,
    rebuilds: AtomicU64,
}

impl Renderer {
    pub fn open(options: &Options) -> Result<Self, OpenError> {
        let gpu = Gpu::open(options)?;
        let info = gpu.device.adapter_info();
        let driver = format!("{} {}", info.driver, info.driver_info).trim().to_owned();
        let adapter = v1::Adapter { name: info.name, driver, software: gpu.software };
        Ok(Self { options: options.clone(), adapter, gpu: Mutex::new(Arc::new(gpu)), rebuilds: AtomicU64::new(0) })
    }

    pub fn adapter(&self) -> &v1::Adapter {
        &self.adapter
    }

    /// Compiles the commonest pipeline ahead of the first frame.
    pub fn warm(&self) {
        if let Err(error) = self.draw(&warm::packet(), None).and_then(Pending::wait) {
            tracing::warn!(%error, "a trial frame failed");
        }
    }

    /// Brings a stream's distance field up to date, before a frame that reads it is drawn.
    pub fn update_field(&self, volume: &mut FieldVolume, job: &FieldJob) -> Result<v1::FieldStats, RenderError> {
        let gpu = self.gpu()?;
        let updated = gpu.guarded(|| gpu.field_passes()?.update(&gpu.device, &gpu.queue, volume, job));
        updated.inspect_err(|_| *volume = FieldVolume::default())
    }

    /// Uploads what the device lacks, and submits the frame. Without `field` there is no ambient occlusion or shadow.
    pub fn draw(&self, packet: &FramePacket, field: Option<&FieldVolume>) -> Result<Pending, RenderError> {
        let gpu = self.gpu()?;
        gpu.trim_if_due();
        let attempt = || gpu.guarded(|| frame::draw(&gpu, packet, field));
        attempt().or_else(|error| {
            if error != RenderError::OutOfMemory {
                return Err(error);
            }
            gpu.release_all();
            attempt()
        })
    }

    /// Frees what no world holds any more, and what has long been idle. Cheap enough to call every few seconds.
    pub fn trim(&self) {
        let gpu = self.gpu.lock().clone();
        gpu.trim();
    }

    /// Loses the device, as a driver fault would.
    pub fn destroy_device(&self) {
        self.gpu.lock().destroy();
    }

    /// How often the device was lost and built again.
    pub fn devices_lost(&self) -> u64 {
        self.rebuilds.load(Ordering::Relaxed)
    }

    /// The device, built anew if it was lost. Packets hold their assets, so nothing else has to be restored.
    fn gpu(&self) -> Result<Arc<Gpu>, RenderError> {
        let mut gpu = self.gpu.lock();
        if gpu.is_lost() {
            tracing::warn!("the graphics device was lost; opening it again");
            // Another adapter would draw other bytes under the first one's name.
            let options = Options { refuse_software: !self.adapter.software, ..self.options.clone() };
            let reopened = Gpu::open(&options).inspect_err(|error| tracing::error!(%error, "the adapter is gone"));
            *gpu = Arc::new(reopened.map_err(|_| RenderError::DeviceLost)?);
            self.rebuilds.fetch_add(1, Ordering::Relaxed);
        }
        Ok(gpu.clone())
    }
}
