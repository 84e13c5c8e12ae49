//! Turns shader sources into modules.

use crate::RenderError;

/// The module of `shaders/wesl/ROOT.wesl` with `flags` on.
pub(crate) fn module(device: &wgpu::Device, root: &str, flags: &[&str]) -> Result<wgpu::ShaderModule, RenderError> {
    let source = oriel_shaders::link(root, flags).map_err(|error| RenderError::Validation(error.to_string()))?;
    let source = wgpu::ShaderSource::Wgsl(source.into());
    Ok(device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(root), source }))
}
