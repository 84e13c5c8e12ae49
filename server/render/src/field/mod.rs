//! The distance field on the device: its texture, its composite, and the passes that light a frame with it.

mod bindings;
mod composite;
#[cfg(test)]
mod tests;
mod trace;
mod volume;

use glam::Vec4;
use oriel_field::FieldJob;
use oriel_packet::{FramePacket, PlacedLight};
use oriel_proto::v1;

use self::composite::Compositor;
use self::trace::{Sight, Tracer};
pub use self::volume::FieldVolume;
use crate::RenderError;

/// The most texels that are traced for a frame on a software adapter, where each costs as much as ten shaded pixels.
const SOFTWARE_TEXELS: u32 = 320 * 180;
/// The same for a GPU.
const HARDWARE_TEXELS: u32 = 1280 * 720;
/// Coarser than this, the traced texels show.
const LARGEST_DIVISOR: u32 = 6;

/// The field's pipelines on one device. Each is built when it is first needed.
pub(crate) struct FieldPasses {
    software: bool,
    compositor: Compositor,
    tracer: Tracer,
}

impl FieldPasses {
    pub(crate) fn new(device: &wgpu::Device, software: bool) -> Result<Self, RenderError> {
        if !device.features().contains(wgpu::Features::FLOAT32_FILTERABLE) {
            let reason = "the distance field needs an adapter that can filter 32-bit float textures";
            return Err(RenderError::Validation(reason.to_owned()));
        }
        Ok(Self { software, compositor: Compositor::default(), tracer: Tracer::new(device) })
    }

    /// The layout of what [`Self::light`] returns, which `field_lookup.wesl` reads.
    pub(crate) fn layout(&self) -> &wgpu::BindGroupLayout {
        self.tracer.lookup_layout()
    }

    /// Makes `volume` hold the field of `job`. A software adapter runs the composite shader far more slowly than the
    /// same cores run its twin, so there the twin does the work.
    pub(crate) fn update(
        &self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        volume: &mut FieldVolume,
        job: &FieldJob,
    ) -> Result<v1::FieldStats, RenderError> {
        volume.update(device, queue, job, (!self.software).then_some(&self.compositor))
    }

    /// How many pixels wide a traced texel is. A view that asks for antialiasing gets nine times the texels.
    pub(crate) fn divisor(&self, packet: &FramePacket) -> u32 {
        let texels = if self.software { SOFTWARE_TEXELS } else { HARDWARE_TEXELS };
        let texels = if packet.view.options.antialias { 9 * texels } else { texels };
        let fits =
            |divisor: &u32| packet.camera.width.div_ceil(*divisor) * packet.camera.height.div_ceil(*divisor) <= texels;
        (1..LARGEST_DIVISOR).find(fits).unwrap_or(LARGEST_DIVISOR)
    }

    /// Traces ambient occlusion and shadows from each texel of `surface`.
    pub(crate) fn light(
        &self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        volume: &FieldVolume,
        packet: &FramePacket,
        surface: &wgpu::TextureView,
    ) -> Result<wgpu::BindGroup, RenderError> {
        let options = &packet.view.options;
        let mut casters = packet.lighting.shadow_casters().filter(|_| options.shadows).peekable();
        let sight = Sight {
            camera: packet.camera,
            divisor: self.divisor(packet),
            ambient_radius: options.ambient_occlusion.then_some(options.ambient_occlusion_radius),
            to_sun: casters.next_if(|light| light.is_directional()).map(|sun| -sun.direction),
            lights: casters.map(|light| traced_light(light, packet)).collect(),
        };
        self.tracer.light(device, encoder, volume, &sight, surface)
    }

    /// Draws the field itself over all of `target`.
    pub(crate) fn debug_view(
        &self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        volume: &FieldVolume,
        packet: &FramePacket,
        target: &wgpu::TextureView,
    ) -> Result<(), RenderError> {
        self.tracer.debug_view(device, encoder, volume, &packet.camera, target)
    }
}

fn traced_light(placed: &PlacedLight, packet: &FramePacket) -> Vec4 {
    if placed.is_directional() {
        (-placed.direction).extend(0.0)
    } else {
        (placed.position - packet.camera.eye).extend(placed.light.range.unwrap_or(f32::MAX))
    }
}
