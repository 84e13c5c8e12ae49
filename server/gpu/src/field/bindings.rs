//! The uniforms and the bind groups that the field's shaders declare.

use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};
use oriel_field::ByGrade;
use oriel_render::{MOST_SHADOWS, Rays, TracePlan};
use wgpu::{BindingResource, BindingType, SamplerBindingType, TextureSampleType, TextureViewDimension};

use crate::layouts::bind_group;
use crate::upload::buffer_with;

/// `TraceView` of `field_view.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ViewUniform {
    rays: Rays,
    to_sun: Vec3,
    ambient_radius: f32,
    glass_opacities: ByGrade<f32>,
    light_count: u32,
    lights: [Vec4; MOST_SHADOWS],
}

impl ViewUniform {
    pub fn unlit(rays: Rays) -> Self {
        Self { rays, ..Self::zeroed() }
    }

    pub fn new(plan: &TracePlan, glass_opacities: ByGrade<f32>) -> Self {
        let mut view = Self {
            to_sun: plan.to_sun.unwrap_or_default(),
            ambient_radius: plan.ambient_radius.unwrap_or_default(),
            glass_opacities,
            light_count: plan.lights.len() as u32,
            ..Self::unlit(plan.rays)
        };
        view.lights[..plan.lights.len()].copy_from_slice(&plan.lights);
        view
    }
}

/// `Traced` of `field_lookup.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct LookupUniform {
    pub divisor: f32,
    pub first_slot: u32,
    pub slot_count: u32,
}

pub(super) struct Layouts {
    /// What `field_sample.wesl` reads: any pass that binds this can read the field.
    pub field: wgpu::BindGroupLayout,
    pub view: wgpu::BindGroupLayout,
    pub view_and_surfaces: wgpu::BindGroupLayout,
    pub lookup: wgpu::BindGroupLayout,
}

impl Layouts {
    pub fn new(device: &wgpu::Device) -> Self {
        let layout = |label, types: &[BindingType]| {
            let visibility = wgpu::ShaderStages::FRAGMENT;
            let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
            let entries: Vec<_> = (0..).zip(types).map(entry).collect();
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some(label), entries: &entries })
        };
        let texture =
            |sample_type, view_dimension| BindingType::Texture { sample_type, view_dimension, multisampled: false };
        let ty = wgpu::BufferBindingType::Uniform;
        let uniform = BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        let cells = texture(TextureSampleType::Float { filterable: true }, TextureViewDimension::D3);
        let surfaces = texture(TextureSampleType::Float { filterable: false }, TextureViewDimension::D2);
        let traced = texture(TextureSampleType::Uint, TextureViewDimension::D2Array);
        Self {
            field: layout(
                "field",
                &[uniform, cells, BindingType::Sampler(SamplerBindingType::Filtering), cells, cells, cells],
            ),
            view: layout("field view", &[uniform]),
            view_and_surfaces: layout("field view and surfaces", &[uniform, surfaces]),
            lookup: layout("field lookup", &[uniform, traced, BindingType::Sampler(SamplerBindingType::NonFiltering)]),
        }
    }
}

/// Binds `uniform` at binding 0, and `resources` after it.
pub(super) fn uniform_group(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    uniform: &impl Pod,
    resources: &[BindingResource<'_>],
) -> wgpu::BindGroup {
    let buffer = buffer_with(device, "field", bytemuck::bytes_of(uniform), wgpu::BufferUsages::UNIFORM);
    bind_group(device, "field", layout, std::iter::once(buffer.as_entire_binding()).chain(resources.iter().cloned()))
}
