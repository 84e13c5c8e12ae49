//! The passes that read the field: visibility for shading, and the debug view.

use std::sync::Arc;

use oriel_field::{GLASS_OPACITIES, WithGlass};
use oriel_render::{ClipmapUniform, Rays, TracePlan};
use oriel_scene::Camera;
use wgpu::{BindingResource, TextureFormat, TextureViewDimension};

use super::bindings::{Layouts, LookupUniform, ViewUniform, uniform_group};
use super::volume::FieldVolume;
use crate::cover::{cover, cover_pipeline};
use crate::shader;
use crate::slices::Slicer;
use oriel_render::Cache;
use oriel_render::RenderError;

/// See `field_texel.wesl`.
const TRACED_FORMAT: TextureFormat = TextureFormat::R32Uint;
/// The cost for each texel of ambient occlusion, of one shadow and of the debug view, in the units of
/// [`Cost`](crate::slices::Cost).
const AMBIENT_COST: u64 = 16;
const SHADOW_COST: u64 = 64;
const DEBUG_COST: u64 = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Program {
    FirstLayer { ambient: bool, glass: bool, sun: bool },
    Lights,
    Debug,
}

pub(crate) struct Tracer {
    layouts: Layouts,
    /// This sampler filters and wraps around.
    field_sampler: wgpu::Sampler,
    gather_sampler: wgpu::Sampler,
    pipelines: Cache<Program, wgpu::RenderPipeline>,
}

impl Tracer {
    pub fn new(device: &wgpu::Device) -> Self {
        let field_sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            label: Some("field"),
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        let gather_sampler =
            device.create_sampler(&wgpu::SamplerDescriptor { label: Some("traced visibility"), ..Default::default() });
        Self { layouts: Layouts::new(device), field_sampler, gather_sampler, pipelines: Cache::default() }
    }

    pub fn lookup_layout(&self) -> &wgpu::BindGroupLayout {
        &self.layouts.lookup
    }

    /// Traces ambient occlusion and shadows from each texel of `surface`, for `field_lookup.wesl` to read.
    pub fn light(
        &self,
        slicer: &mut Slicer,
        volume: &WithGlass<FieldVolume>,
        (camera, plan): (&Camera, &TracePlan),
        surface: &wgpu::TextureView,
    ) -> Result<wgpu::BindGroup, RenderError> {
        let device = &slicer.gpu.device;
        let surfaces = [BindingResource::TextureView(surface)];
        let opacities =
            std::array::from_fn(|grade| volume.glass[grade].as_ref().map_or(0.0, |_| GLASS_OPACITIES[grade]));
        let view = ViewUniform::new(plan, opacities);
        let view_group = uniform_group(device, &self.layouts.view_and_surfaces, &view, &surfaces);
        let groups = [self.field_group(device, volume, camera)?, view_group];

        let traced = traced_texture(device, surface.texture().size(), plan.layers());
        let grades = volume.grades().count() as u64;
        let first = Program::FirstLayer {
            ambient: plan.ambient_radius.is_some(),
            glass: grades > 0,
            sun: plan.to_sun.is_some(),
        };
        for layer in 0..plan.layers() {
            let (program, cost) = if layer == 0 {
                (first, (1 + grades) * AMBIENT_COST + SHADOW_COST)
            } else {
                (Program::Lights, 4 * SHADOW_COST)
            };
            let target = traced.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(TextureViewDimension::D2),
                base_array_layer: layer,
                array_layer_count: Some(1),
                ..Default::default()
            });
            cover(
                slicer,
                "field trace",
                (&*self.pipeline(device, program, TRACED_FORMAT)?, cost),
                &groups,
                &target,
                layer,
            )?;
        }

        let lookup = LookupUniform {
            divisor: plan.divisor as f32,
            first_slot: u32::from(plan.to_sun.is_some()),
            slot_count: plan.lights.len() as u32,
        };
        let dimension = Some(TextureViewDimension::D2Array);
        let layers = traced.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() });
        let resources = [BindingResource::TextureView(&layers), BindingResource::Sampler(&self.gather_sampler)];
        Ok(uniform_group(device, &self.layouts.lookup, &lookup, &resources))
    }

    /// Draws the field itself over all of `target`.
    pub fn debug_view(
        &self,
        slicer: &mut Slicer,
        volume: &WithGlass<FieldVolume>,
        camera: &Camera,
        target: &wgpu::TextureView,
    ) -> Result<(), RenderError> {
        let device = &slicer.gpu.device;
        let view_group = uniform_group(device, &self.layouts.view, &ViewUniform::unlit(Rays::new(camera, 1)), &[]);
        let groups = [self.field_group(device, volume, camera)?, view_group];
        let pipeline = self.pipeline(device, Program::Debug, target.texture().format())?;
        cover(slicer, "field trace", (&pipeline, DEBUG_COST), &groups, target, 0)
    }

    /// The binding of `field_sample.wesl`, for positions that are relative to the camera's eye.
    fn field_group(
        &self,
        device: &wgpu::Device,
        volume: &WithGlass<FieldVolume>,
        camera: &Camera,
    ) -> Result<wgpu::BindGroup, RenderError> {
        let (cells, layout) = volume.solid.on(device)?;
        let mut resources = vec![BindingResource::TextureView(cells), BindingResource::Sampler(&self.field_sampler)];
        // A grade that the world lacks is bound to the solid cells, and not read.
        for glass in &volume.glass {
            resources.push(BindingResource::TextureView(glass.as_ref().unwrap_or(&volume.solid).on(device)?.0));
        }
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
                Program::FirstLayer { ambient, glass, sun } => {
                    let flags = [ambient.then_some("AMBIENT"), glass.then_some("GLASS"), sun.then_some("SUN")];
                    ("field_trace", flags.into_iter().flatten().collect())
                }
                Program::Lights => ("field_trace", vec!["LIGHTS"]),
                Program::Debug => ("field_debug", Vec::new()),
            };
            let view = if program == Program::Debug { &self.layouts.view } else { &self.layouts.view_and_surfaces };
            Ok(cover_pipeline(
                device,
                root,
                &shader::module(device, root, &flags)?,
                [&self.layouts.field, view],
                format,
            ))
        })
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
