//! The distance field on the device: its texture, its composite, and the passes that light a frame with it.

mod bindings;
mod composite;
mod proxies;
#[cfg(test)]
mod tests;
mod trace;
mod volume;

use oriel_render::RenderError;

use self::composite::Compositor;
use self::trace::Tracer;
pub use self::volume::FieldVolume;

/// The field's pipelines on one device. Each is built when it is first needed.
pub(crate) struct FieldPasses {
    pub compositor: Compositor,
    pub tracer: Tracer,
}

impl FieldPasses {
    pub(crate) fn new(device: &wgpu::Device) -> Result<Self, RenderError> {
        if !device.features().contains(wgpu::Features::FLOAT32_FILTERABLE) {
            let reason = "the distance field needs an adapter that can filter 32-bit float textures";
            return Err(RenderError::Validation(reason.to_owned()));
        }
        Ok(Self { compositor: Compositor::default(), tracer: Tracer::new(device) })
    }
}
