//! The uniforms and the bind groups that the field's shaders declare.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, Vec4};
use oriel_field::Layout;
use oriel_scene::Camera;
use wgpu::{BindingResource, BindingType, SamplerBindingType, TextureSampleType, TextureViewDimension};

use crate::upload::buffer_with;

/// The length of `lights` in `field_view.wesl`.
pub(super) const MOST_LIGHTS: usize = 256;

/// `Clipmap` of `field_sample.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ClipmapUniform {
    center: Vec3,
    cell_size: f32,
    phase: Vec3,
    reach: f32,
    resolution: f32,
    levels: u32,
    padding: [u32; 2],
}

impl ClipmapUniform {
    pub fn new(layout: &Layout, eye: Vec3) -> Self {
        let grid = layout.grid;
        let period = grid.cell_size_at(grid.levels - 1) * f64::from(grid.resolution);
        Self {
            center: layout.center - eye,
            cell_size: grid.cell_size,
            phase: (eye.as_dvec3() % period).as_vec3(),
            reach: layout.reach_in_cells(),
            resolution: grid.resolution as f32,
            levels: grid.levels,
            padding: [0; 2],
        }
    }
}

/// `TraceView` of `field_view.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ViewUniform {
    origin_from_texel: [Vec4; 3],
    direction_from_texel: [Vec4; 3],
    pub to_sun: Vec3,
    pub ambient_radius: f32,
    pub light_count: u32,
    padding: [u32; 3],
    pub lights: [Vec4; MOST_LIGHTS],
}

impl ViewUniform {
    /// For a target whose texels are `divisor` pixels wide, and without lights.
    pub fn new(camera: &Camera, divisor: u32) -> Self {
        let texel = Vec2::new(camera.right - camera.left, camera.bottom - camera.top) * divisor as f32
            / Vec2::new(camera.width as f32, camera.height as f32);
        let on_picture = [Vec3::X * texel.x, Vec3::Y * texel.y, Vec3::new(camera.left, camera.top, 0.0)]
            .map(|column| (camera.rotation * column).extend(0.0));
        let origin_from_texel = if camera.orthographic { on_picture } else { [Vec4::ZERO; 3] };
        let mut direction_from_texel = if camera.orthographic { [Vec4::ZERO; 3] } else { on_picture };
        direction_from_texel[2] += camera.forward().extend(0.0);
        Self { origin_from_texel, direction_from_texel, ..Self::zeroed() }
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
            field: layout("field", &[uniform, cells, BindingType::Sampler(SamplerBindingType::Filtering)]),
            view: layout("field view", &[uniform]),
            view_and_surfaces: layout("field view and surfaces", &[uniform, surfaces]),
            lookup: layout("field lookup", &[uniform, traced, BindingType::Sampler(SamplerBindingType::NonFiltering)]),
        }
    }
}

/// Binds `resources` in order, from binding 0.
pub(super) fn bind_group<'a>(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    resources: impl IntoIterator<Item = BindingResource<'a>>,
) -> wgpu::BindGroup {
    let entries: Vec<_> =
        (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: Some("field"), layout, entries: &entries })
}

/// Binds `uniform` at binding 0, and `resources` after it.
pub(super) fn uniform_group(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    uniform: &impl Pod,
    resources: &[BindingResource<'_>],
) -> wgpu::BindGroup {
    let buffer = buffer_with(device, "field", bytemuck::bytes_of(uniform), wgpu::BufferUsages::UNIFORM);
    bind_group(device, layout, std::iter::once(buffer.as_entire_binding()).chain(resources.iter().cloned()))
}
