//! Chooses between the two renderers, and hides which one draws.

use oriel_field::{FieldJob, FieldSampler, WithGlass};
use oriel_gpu::{OpenError, Options};
use oriel_packet::FramePacket;
use oriel_proto::v1;
use oriel_render::{Frame, RenderError, Supervisor};

/// What a triangle costs on a GPU, and on a Vulkan driver that draws with the CPU.
const HARDWARE_NANOSECONDS_A_TRIANGLE: f64 = 0.3;
const SOFTWARE_NANOSECONDS_A_TRIANGLE: f64 = 300.0;

pub(crate) enum AnyRenderer {
    Native(Box<oriel_native::Renderer>),
    Gpu(Box<oriel_gpu::Renderer>),
}

/// The distance field of one stream. It allocates nothing until it is first updated, and can then be moved to any job
/// of any world: only the cells that differ are computed.
#[derive(Default)]
pub(crate) struct FieldVolume {
    native: WithGlass<FieldSampler>,
    gpu: WithGlass<oriel_gpu::FieldVolume>,
}

/// A frame that is drawn, or that a GPU is drawing.
pub(crate) enum Pending {
    Drawn(Frame),
    Submitted(Box<oriel_gpu::Pending>),
}

impl AnyRenderer {
    /// Without a name, a hardware GPU if there is one, and else the native renderer.
    pub fn open(name: Option<&str>, require_hardware: bool) -> Result<Self, OpenError> {
        let name = name.map(str::trim).filter(|name| !name.is_empty());
        if name.is_some_and(|name| name.eq_ignore_ascii_case(oriel_native::NAME)) {
            let found = vec![oriel_native::NAME.to_owned()];
            return if require_hardware {
                Err(OpenError::OnlySoftware { found })
            } else {
                Ok(Self::Native(Box::default()))
            };
        }
        let is_optional = name.is_none() && !require_hardware;
        let options = Options { adapter: name.map(str::to_owned), refuse_software: require_hardware || is_optional };
        match oriel_gpu::Renderer::open(&options) {
            Ok(gpu) => Ok(Self::Gpu(Box::new(gpu))),
            Err(error) if is_optional => {
                if let OpenError::Device { .. } = error {
                    tracing::warn!(%error, "drawing without the GPU");
                }
                Ok(Self::Native(Box::default()))
            }
            Err(error) => Err(error),
        }
    }

    pub fn adapter(&self) -> v1::Adapter {
        match self {
            Self::Native(native) => native.adapter(),
            Self::Gpu(gpu) => gpu.adapter().clone(),
        }
    }

    /// The GPU renderer, whose device can be lost and must be warmed.
    pub fn gpu(&self) -> Option<&oriel_gpu::Renderer> {
        match self {
            Self::Native(_) => None,
            Self::Gpu(gpu) => Some(gpu),
        }
    }

    /// What the occlusion culler must know. The native renderer skips what is hidden by itself, for less.
    pub fn culled_for(&self) -> Option<oriel_pipeline::AdapterProfile> {
        self.gpu().map(|gpu| oriel_pipeline::AdapterProfile {
            subpixel_bits: gpu.subpixel_bits(),
            nanoseconds_a_triangle: if gpu.adapter().software {
                SOFTWARE_NANOSECONDS_A_TRIANGLE
            } else {
                HARDWARE_NANOSECONDS_A_TRIANGLE
            },
        })
    }

    pub fn update_field(
        &self,
        volume: &mut FieldVolume,
        jobs: &WithGlass<FieldJob>,
        supervisor: &dyn Supervisor,
    ) -> Result<v1::FieldStats, RenderError> {
        match self {
            Self::Native(native) => {
                volume.native.update(jobs, |cells, job| native.update_field(cells, job, supervisor))
            }
            Self::Gpu(gpu) => volume.gpu.update(jobs, |cells, job| gpu.update_field(cells, job, supervisor)),
        }
    }

    pub fn draw(
        &self,
        packet: &FramePacket,
        volume: Option<&FieldVolume>,
        supervisor: &dyn Supervisor,
    ) -> Result<Pending, RenderError> {
        Ok(match self {
            Self::Native(native) => Pending::Drawn(native.draw(packet, volume.map(|at| &at.native), supervisor)?),
            Self::Gpu(gpu) => Pending::Submitted(Box::new(gpu.draw(packet, volume.map(|at| &at.gpu), supervisor)?)),
        })
    }

    /// Frees what no world holds any more, and what has long been idle.
    pub fn trim(&self) {
        match self {
            Self::Native(native) => native.trim(),
            Self::Gpu(gpu) => gpu.trim(),
        }
    }
}

impl Pending {
    pub fn wait(self) -> Result<Frame, RenderError> {
        match self {
            Self::Drawn(frame) => Ok(frame),
            Self::Submitted(pending) => pending.wait(),
        }
    }
}
