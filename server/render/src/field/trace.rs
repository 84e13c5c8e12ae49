//! The passes that read the field: visibility for shading, and the debug view.

use std::sync::Arc;

use glam::{Vec3, Vec4};
use oriel_scene::Camera;
use wgpu::{BindingResource, TextureFormat, TextureViewDimension};

use super::bindings::{ClipmapUniform, Layouts, LookupUniform, MOST_LIGHTS, ViewUniform, uniform_group};
use super::volume::FieldVolume;
use crate::cache::Cache;
use crate::{RenderError, shader};

/// See `field_texel.wesl`.
const TRACED_FORMAT: TextureFormat = TextureFormat::R32Uint;
const LIGHTS_A_LAYER: u32 = 4;

/// What to trace for one frame.
pub(super) struct Sight {
    pub camera: Camera,
    /// Pixels along the side of a traced texel.
    pub divisor: u32,
    pub ambient_radius: Option<f32>,
    pub to_sun: Option<Vec3>,
    /// The other lights that cast shadows, as `field_view.wesl` has them.
    pub lights: Vec<Vec4>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Program {
    FirstLayer { ambient: bool, sun: bool },
    Lights,
    Debug,
}

pub(super) struct Tracer {
    layouts: Layouts,
    /// Filters and wraps around.
    field_sampler: wgpu::Sampler,
    gather_sampler: wgpu::Sampler,
    pipelines: Cache<Program, wgpu::RenderPipeline>,
}

impl Tracer {
    pub fn new(device: &wgpu::Device) -> Self {
        let field_sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        let gather_sampler = device.create_sampler(&wgpu::SamplerDescriptor::default());
        Self { layouts: Layouts::new(device), field_sampler, gather_sampler, pipelines: Cache::default() }
    }

    pub fn lookup_layout(&self) -> &wgpu::BindGroupLayout {
        &self.layouts.lookup
    }

    pub fn light(
        &self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        volume: &FieldVolume,
        sight: &Sight,
        surface: &wgpu::TextureView,
    ) -> Result<wgpu::BindGroup, RenderError> {
        let what = "the number of lights in view that cast shadows, besides the sun,";
        RenderError::check_limit(what, sight.lights.len() as u64, MOST_LIGHTS as u64)?;
        let view = sight.uniform();
        let surfaces = [BindingResource::TextureView(surface)];
        let view_group = uniform_group(device, &self.layouts.view_and_surfaces, &view, &surfaces);
        let groups = [self.field_group(device, volume, &sight.camera)?, view_group];

        let traced = traced_texture(device, surface.texture().size(), 1 + view.light_count.div_ceil(LIGHTS_A_LAYER));
        let first = Program::FirstLayer { ambient: sight.ambient_radius.is_some(), sun: sight.to_sun.is_some() };
        for layer in 0..traced.depth_or_array_layers() {
            let pipeline = self.pipeline(device, if layer == 0 { first } else { Program::Lights }, TRACED_FORMAT)?;
            let target = traced.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(TextureViewDimension::D2),
                base_array_layer: layer,
                array_layer_count: Some(1),
                ..Default::default()
            });
            cover(encoder, &pipeline, &groups, &target, layer);
        }

        let lookup = LookupUniform {
            divisor: sight.divisor as f32,
            first_slot: u32::from(sight.to_sun.is_some()),
            slot_count: view.light_count,
        };
        let dimension = Some(TextureViewDimension::D2Array);
        let layers = traced.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() });
        let resources = [BindingResource::TextureView(&layers), BindingResource::Sampler(&self.gather_sampler)];
        Ok(uniform_group(device, &self.layouts.lookup, &lookup, &resources))
    }

    pub fn debug_view(
        &self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        volume: &FieldVolume,
        camera: &Camera,
        target: &wgpu::TextureView,
    ) -> Result<(), RenderError> {
        let view_group = uniform_group(device, &self.layouts.view, &ViewUniform::new(camera, 1), &[]);
        let groups = [self.field_group(device, volume, camera)?, view_group];
        cover(encoder, &*self.pipeline(device, Program::Debug, target.texture().format())?, &groups, target, 0);
        Ok(())
    }

    /// The binding of `field_sample.wesl`, for positions that are relative to the camera's eye.
    fn field_group(
        &self,
        device: &wgpu::Device,
        volume: &FieldVolume,
        camera: &Camera,
    ) -> Result<wgpu::BindGroup, RenderError> {
        let (cells, layout) = volume.on(device)?;
        let resources = [BindingResource::TextureView(cells), BindingResource::Sampler(&self.field_sampler)];
        Ok(uniform_group(device, &self.layouts.field, &ClipmapUniform::new(&layout, camera.eye), &resources))
    }

    fn pipeline(
        &self,
        device: &wgpu::Device,
        program: Program,
        format: TextureFormat,
    ) -> Result<Arc<wgpu::RenderPipeline>, RenderError> {
        self.pipelines.get_or_build(program, Vec::new, || {
            let (root, flags): (_, Vec<_>) = match program {
                Program::FirstLayer { ambient, sun } => {
                    ("field_trace", ambient.then_some("AMBIENT").into_iter().chain(sun.then_some("SUN")).collect())
                }
                Program::Lights => ("field_trace", vec!["LIGHTS"]),
                Program::Debug => ("field_debug", Vec::new()),
            };
            let view = if program == Program::Debug { &self.layouts.view } else { &self.layouts.view_and_surfaces };
            Ok(cover_pipeline(device, &shader::module(device, root, &flags)?, [&self.layouts.field, view], format))
        })
    }
}

impl Sight {
    fn uniform(&self) -> ViewUniform {
        let mut view = ViewUniform::new(&self.camera, self.divisor);
        view.to_sun = self.to_sun.unwrap_or_default();
        view.ambient_radius = self.ambient_radius.unwrap_or_default();
        view.light_count = self.lights.len() as u32;
        view.lights[..self.lights.len()].copy_from_slice(&self.lights);
        view
    }
}

fn traced_texture(device: &wgpu::Device, size: wgpu::Extent3d, layers: u32) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: Some("traced visibility"),
        size: wgpu::Extent3d { depth_or_array_layers: layers, ..size },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: TRACED_FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}

fn cover_pipeline(
    device: &wgpu::Device,
    module: &wgpu::ShaderModule,
    groups: [&wgpu::BindGroupLayout; 2],
    format: TextureFormat,
) -> wgpu::RenderPipeline {
    let label = Some("field trace");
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

/// Shades every texel of `target` once.
fn cover(
    encoder: &mut wgpu::CommandEncoder,
    pipeline: &wgpu::RenderPipeline,
    groups: &[wgpu::BindGroup; 2],
    target: &wgpu::TextureView,
    instance: u32,
) {
    let ops = wgpu::Operations::default();
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some("field trace"),
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: target,
            depth_slice: None,
            resolve_target: None,
            ops,
        })],
        ..Default::default()
    });
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, &groups[0], &[]);
    pass.set_bind_group(1, &groups[1], &[]);
    pass.draw(0..3, instance..instance + 1);
}
