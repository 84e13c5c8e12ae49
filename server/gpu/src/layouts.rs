//! The bindings, vertex attributes and target formats that the shaders declare.

use bytemuck::{Pod, Zeroable};
use oriel_scene::MapSlot;
use wgpu::VertexFormat::{Float32x2, Float32x3, Float32x4};
use wgpu::{BindGroupLayoutEntry, BindingType, TextureFormat, TextureSampleType, TextureViewDimension};

use oriel_render::Variant;

/// Colour is blended and resolved in this, and then encoded.
pub(crate) const COLOR_FORMAT: TextureFormat = TextureFormat::Rgba16Float;
pub(crate) const ENCODED_FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;
pub(crate) const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;
pub(crate) const ID_FORMAT: TextureFormat = TextureFormat::R32Uint;
pub(crate) const NORMAL_FORMAT: TextureFormat = TextureFormat::Rgba32Float;
pub(crate) const OCCLUSION_FORMAT: TextureFormat = TextureFormat::Rg8Unorm;
pub(crate) const SURFACE_FORMAT: TextureFormat = TextureFormat::Rgba32Float;
pub(crate) const SOLID_DEPTH_FORMAT: TextureFormat = TextureFormat::R32Float;
pub(crate) const SAMPLES: u32 = oriel_packet::ANTIALIASING_SAMPLES.len() as u32;

/// The vertex attributes, by shader location: the flag that turns each on, and its format. Each has its own buffer
/// slot, so that a pass fetches only those that it reads.
pub(crate) const VERTEX_STREAMS: [(Variant, wgpu::VertexFormat); 6] = [
    (Variant::empty(), Float32x3),
    (Variant::NORMALS, Float32x3),
    (Variant::TANGENTS, Float32x4),
    (Variant::COLORS, Float32x4),
    (Variant::UV0, Float32x2),
    (Variant::UV1, Float32x2),
];

/// One instance, in the first vertex buffer.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct InstanceRecord {
    /// The rows of the transform from the object to the eye's place.
    pub rows: [[f32; 4]; 3],
    /// The entity's index plus one.
    pub id: u32,
    /// The ranks of the dither pattern that it keeps: the first, and one past the last.
    pub dither_range: [u16; 2],
    pub tint: [u8; 4],
}

impl InstanceRecord {
    pub(crate) fn attributes(variant: Variant) -> Vec<wgpu::VertexAttribute> {
        let all = wgpu::vertex_attr_array![
            6 => Float32x4, 7 => Float32x4, 8 => Float32x4, 9 => Uint32, 10 => Uint32, 11 => Unorm8x4,
        ];
        let always = Variant::empty();
        let flags = [always, always, always, Variant::WRITES_ID, Variant::FADE, Variant::TINT];
        all.into_iter().zip(flags).filter(|(_, flag)| variant.contains(*flag)).map(|(attribute, _)| attribute).collect()
    }
}

/// One end of a debug line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct LineVertex {
    pub position: [f32; 3],
    pub color: [f32; 4],
}

impl LineVertex {
    pub(crate) const ATTRIBUTES: [wgpu::VertexAttribute; 2] = wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x4];
}

/// Group 0: the frame's uniforms, its lights, its environment and what is behind glass.
pub(crate) fn frame_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let entries = [
        uniforms(),
        entry(1, storage(true)),
        entry(2, storage(true)),
        entry(3, texture(FILTERED, TextureViewDimension::Cube)),
        entry(4, texture(FILTERED, TextureViewDimension::D2)),
        entry(5, SAMPLER),
        entry(6, texture(FILTERED, TextureViewDimension::D2)),
        entry(7, SAMPLER),
        entry(
            8,
            BindingType::Texture {
                sample_type: TextureSampleType::Float { filterable: false },
                view_dimension: TextureViewDimension::D2,
                multisampled: true,
            },
        ),
    ];
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some("frame"), entries: &entries })
}

/// Group 1: a material's factors, and a texture and a sampler for each of `maps`. Equal layouts are one object in wgpu.
pub(crate) fn material_layout(device: &wgpu::Device, maps: Variant) -> wgpu::BindGroupLayout {
    let mut entries = vec![uniforms()];
    for slot in maps.maps() {
        entries.push(entry(map_binding(slot), texture(FILTERED, TextureViewDimension::D2)));
        entries.push(entry(map_binding(slot) + 1, SAMPLER));
    }
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some("material"), entries: &entries })
}

/// Group 3: the pages of sharp shadows, and the list of those that are read.
pub(crate) fn shadow_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let entries = [0, 1, 2, 3, 4, 5].map(|binding| entry(binding, storage(binding < 4)));
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some("shadows"), entries: &entries })
}

/// The one group of `blur.wesl`.
pub(crate) fn blur_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let entries = [entry(0, texture(FILTERED, TextureViewDimension::D2)), entry(1, SAMPLER)];
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some("blur"), entries: &entries })
}

/// The one group of `encode.wesl`.
pub(crate) fn encode_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let entries = [entry(0, texture(FILTERED, TextureViewDimension::D2))];
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some("encode"), entries: &entries })
}

/// Where a slot's texture is bound. Its sampler follows it.
pub(crate) fn map_binding(slot: MapSlot) -> u32 {
    1 + 2 * slot as u32
}

/// Binds `resources` in order, from binding 0.
pub(crate) fn bind_group<'a>(
    device: &wgpu::Device,
    label: &str,
    layout: &wgpu::BindGroupLayout,
    resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
) -> wgpu::BindGroup {
    let entries: Vec<_> =
        (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: Some(label), layout, entries: &entries })
}

const FILTERED: TextureSampleType = TextureSampleType::Float { filterable: true };
const SAMPLER: BindingType = BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
const UNIFORM: BindingType =
    BindingType::Buffer { ty: wgpu::BufferBindingType::Uniform, has_dynamic_offset: false, min_binding_size: None };

fn storage(read_only: bool) -> BindingType {
    let ty = wgpu::BufferBindingType::Storage { read_only };
    BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

fn uniforms() -> BindGroupLayoutEntry {
    BindGroupLayoutEntry { visibility: wgpu::ShaderStages::VERTEX_FRAGMENT, ..entry(0, UNIFORM) }
}

fn texture(sample_type: TextureSampleType, view_dimension: TextureViewDimension) -> BindingType {
    BindingType::Texture { sample_type, view_dimension, multisampled: false }
}

fn entry(binding: u32, ty: BindingType) -> BindGroupLayoutEntry {
    BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::FRAGMENT, ty, count: None }
}
