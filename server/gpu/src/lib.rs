//! Draws frame packets with wgpu. Internal to `oriel-server`: its API can change in any release.
//!
//! One [`Renderer`] serves every world from any number of threads. [`Renderer::draw`] returns once a frame is
//! submitted and [`Pending::wait`] reads it back, so consecutive frames overlap. Both block.

mod adapter;
mod assets;
mod cover;
mod error;
mod field;
mod frame;
mod gpu;
mod layouts;
mod pipelines;
mod projection;
mod readback;
mod resident;
mod shader;
mod shadow_pages;
mod slices;
mod stopwatch;
#[cfg(test)]
mod tests;
mod upload;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use oriel_field::{FieldJob, WithGlass};
use oriel_packet::FramePacket;
use oriel_proto::v1;
use oriel_render::{RenderError, Supervisor, Unsupervised};
use parking_lot::Mutex;

pub use crate::adapter::Options;
pub use crate::error::OpenError;
pub use crate::field::FieldVolume;
pub use crate::readback::Pending;
use crate::resident::Resident;

/// An adapter, and all that is kept on it between frames.
pub struct Renderer {
    options: Options,
    adapter: v1::Adapter,
    resident: Mutex<Arc<Resident>>,
    rebuilds: AtomicU64,
}

impl Renderer {
    pub fn open(options: &Options) -> Result<Self, OpenError> {
        let resident = Resident::open(options)?;
        let info = resident.gpu.device.adapter_info();
        let driver = format!("{} {}", info.driver, info.driver_info).trim().to_owned();
        let adapter = v1::Adapter { name: info.name.clone(), driver, software: adapter::is_software(&info) };
        Ok(Self {
            options: options.clone(),
            adapter,
            resident: Mutex::new(Arc::new(resident)),
            rebuilds: AtomicU64::new(0),
        })
    }

    pub fn adapter(&self) -> &v1::Adapter {
        &self.adapter
    }

    /// Vertices snap to a grid of this many bits within a pixel.
    pub fn subpixel_bits(&self) -> u32 {
        self.resident.lock().gpu.subpixel_bits
    }

    /// Compiles the commonest pipeline ahead of the first frame.
    pub fn warm(&self) {
        if let Err(error) = self.draw(&oriel_render::trial_packet(), None, &Unsupervised).and_then(Pending::wait) {
            tracing::warn!(%error, "a trial frame failed");
        }
    }

    /// Brings a stream's distance field up to date, before a frame that reads it is drawn.
    pub fn update_field(
        &self,
        volume: &mut FieldVolume,
        job: &FieldJob,
        supervisor: &dyn Supervisor,
    ) -> Result<v1::FieldStats, RenderError> {
        let resident = self.resident()?;
        let Resident { gpu, pipelines, .. } = &*resident;
        resident.making_room(|| {
            let updated = gpu.guarded(|| volume.update(gpu, &pipelines.field_passes()?.compositor, job, supervisor));
            updated.inspect_err(|_| *volume = FieldVolume::default())
        })
    }

    /// Uploads what the device lacks, and submits the frame. Without `field` there is no ambient occlusion or soft shadow.
    pub fn draw(
        &self,
        packet: &FramePacket,
        field: Option<&WithGlass<FieldVolume>>,
        supervisor: &dyn Supervisor,
    ) -> Result<Pending, RenderError> {
        let resident = self.resident()?;
        resident.trim_if_due();
        resident.making_room(|| resident.gpu.guarded(|| frame::draw(&resident, packet, field, supervisor)))
    }

    /// Frees what no world holds any more, and what has long been idle. Cheap enough to call every few seconds.
    pub fn trim(&self) {
        let resident = self.resident.lock().clone();
        resident.trim();
    }

    /// Loses the device, as a driver fault would.
    pub fn destroy_device(&self) {
        self.resident.lock().gpu.destroy();
    }

    /// How often the device was lost and built again.
    pub fn devices_lost(&self) -> u64 {
        self.rebuilds.load(Ordering::Relaxed)
    }

    /// The device, built anew if it was lost. Packets hold their assets, so nothing else has to be restored.
    fn resident(&self) -> Result<Arc<Resident>, RenderError> {
        let mut resident = self.resident.lock();
        if resident.gpu.is_lost() {
            tracing::warn!("the graphics device was lost; opening it again");
            // Another adapter would draw other bytes under the first one's name.
            let options = Options { refuse_software: !self.adapter.software, ..self.options.clone() };
            let reopened = Resident::open(&options).inspect_err(|error| tracing::error!(%error, "the adapter is gone"));
            *resident = Arc::new(reopened.map_err(|_| RenderError::DeviceLost)?);
            self.rebuilds.fetch_add(1, Ordering::Relaxed);
        }
        Ok(resident.clone())
    }
}
