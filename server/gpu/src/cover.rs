//! Passes that shade every texel of a target once.

use glam::UVec2;
use oriel_render::RenderError;
use wgpu::TextureFormat;

use crate::slices::{Cost, Slicer, Targets};

/// A pipeline whose shader covers its one target with one triangle.
pub(crate) fn cover_pipeline<const N: usize>(
    device: &wgpu::Device,
    label: &str,
    module: &wgpu::ShaderModule,
    groups: [&wgpu::BindGroupLayout; N],
    format: TextureFormat,
) -> wgpu::RenderPipeline {
    let label = Some(label);
    let layout = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &groups.map(Some), immediate_size: 0 };
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label,
        layout: Some(&device.create_pipeline_layout(&layout)),
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers: &[] },
        primitive: wgpu::PrimitiveState::default(),
        depth_stencil: None,
        multisample: wgpu::MultisampleState::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}

/// Shades every texel of `target` once, with a pipeline that costs this much for each.
pub(crate) fn cover(
    slicer: &mut Slicer,
    label: &'static str,
    (pipeline, cost): (&wgpu::RenderPipeline, u64),
    groups: &[wgpu::BindGroup],
    target: &wgpu::TextureView,
    instance: u32,
) -> Result<(), RenderError> {
    cover_level(slicer, label, (pipeline, cost), groups, (target, 0), instance)
}

/// Shades every texel of a view of one mip level once.
pub(crate) fn cover_level(
    slicer: &mut Slicer,
    label: &'static str,
    (pipeline, cost): (&wgpu::RenderPipeline, u64),
    groups: &[wgpu::BindGroup],
    (target, mip): (&wgpu::TextureView, u32),
    instance: u32,
) -> Result<(), RenderError> {
    let size = (UVec2::new(target.texture().width(), target.texture().height()) >> mip).max(UVec2::ONE);
    let colors = vec![Some((target, wgpu::Color::TRANSPARENT))];
    let targets = Targets { label, colors, resolve: None, depth: None, size, viewport: size.as_vec2() };
    slicer.pass(&targets, &[Cost { vertices: 0, pixels: cost * size.as_u64vec2().element_product() }], |pass, _| {
        pass.set_pipeline(pipeline);
        (0..).zip(groups).for_each(|(index, group)| pass.set_bind_group(index, group, &[]));
        pass.draw(0..3, instance..instance + 1);
        Ok(())
    })
}
