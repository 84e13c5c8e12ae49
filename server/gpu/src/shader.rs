//! Turns shader sources into modules.

use oriel_render::RenderError;

/// The module of `shaders/wesl/ROOT.wesl` with `flags` on.
pub(crate) fn module(
    device: &wgpu::Device,
    root: &str,
    flags: &[impl AsRef<str>],
) -> Result<wgpu::ShaderModule, RenderError> {
    let flags: Vec<&str> = flags.iter().map(AsRef::as_ref).collect();
    let source = oriel_shaders::link(root, &flags).map_err(|error| RenderError::Validation(error.to_string()))?;
    let source = wgpu::ShaderSource::Wgsl(source.into());
    Ok(device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(root), source }))
}
