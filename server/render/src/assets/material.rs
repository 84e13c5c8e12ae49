//! Materials on the device.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Affine2, Vec2, Vec3, Vec4};
use oriel_packet::{Surface, TEXTURE_SLOTS};
use oriel_scene::{AlphaMode, Material, TextureInfo};
use wgpu::{BindGroupEntry, BindingResource};

use super::texture::ColorSpace::{self, Linear, Srgb};
use crate::cache::source;
use crate::gpu::Gpu;
use crate::upload::buffer_with;
use crate::variant::Variant;
use crate::{RenderError, layouts};

const SLOT_SPACES: [ColorSpace; TEXTURE_SLOTS] = [Srgb, Linear, Linear, Linear, Srgb];
/// From this roughness on no reflection shows, as in `environment.wesl`.
const MATTE: f32 = 0.85;
/// A blended surface owns a pixel of the ids and the depth unless its alpha would round to nothing.
const LEAST_ALPHA: f32 = 0.5 / 255.0;

pub(crate) struct ResidentMaterial {
    pub bind_group: wgpu::BindGroup,
    /// What it needs of a shader, the sets of coordinates that it reads included.
    pub traits: Variant,
    /// Held so that the cache knows them to be in use.
    _textures: Vec<Arc<wgpu::TextureView>>,
}

/// `Material` in `material.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Factors {
    base_color: Vec4,
    emissive: Vec3,
    alpha_cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    mappings: [[Vec4; 3]; TEXTURE_SLOTS],
}

impl Gpu {
    pub(crate) fn material(&self, surface: &Surface) -> Result<Arc<ResidentMaterial>, RenderError> {
        let textures = surface.textures.each_ref().map(|texture| texture.as_ref().map(|texture| texture.hash));
        let sources = || surface.textures.iter().flatten().map(source).chain([source(&surface.material)]).collect();
        let build = || self.guarded(|| upload(self, surface));
        self.assets.materials.get_or_build((surface.material.hash, textures), sources, build)
    }
}

fn upload(gpu: &Gpu, surface: &Surface) -> Result<ResidentMaterial, RenderError> {
    let material = &*surface.material;
    let mut traits = plain_traits(material);
    let mut maps = Vec::new();
    let slots = material.textures().into_iter().zip(&surface.textures).enumerate();
    for (slot, (info, image)) in slots.take(if material.unlit { 1 } else { TEXTURE_SLOTS }) {
        let (Some(info), Some(image)) = (info, image) else { continue };
        traits |= Variant::map(slot) | [Variant::UV0, Variant::UV1][info.tex_coord];
        traits |= Variant::MAPPED.when(info.tex_coord != 0 || info.image_from_uv != Affine2::IDENTITY);
        maps.push((layouts::map_binding(slot), gpu.texture(image, SLOT_SPACES[slot])?, gpu.sampler(info.sampler)?));
    }
    traits |= Variant::GLOSSY.when(traits.contains(Variant::METALLIC_ROUGHNESS_MAP));

    let factors =
        buffer_with(&gpu.device, "material", bytemuck::bytes_of(&factors(material)), wgpu::BufferUsages::UNIFORM);
    let mut entries = vec![BindGroupEntry { binding: 0, resource: factors.as_entire_binding() }];
    for (binding, texture, sampler) in &maps {
        entries.push(BindGroupEntry { binding: *binding, resource: BindingResource::TextureView(texture) });
        entries.push(BindGroupEntry { binding: binding + 1, resource: BindingResource::Sampler(sampler) });
    }
    let layout = &layouts::material_layout(&gpu.device, traits);
    let bind_group =
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
    Ok(ResidentMaterial { bind_group, traits, _textures: maps.into_iter().map(|(_, texture, _)| texture).collect() })
}

fn plain_traits(material: &Material) -> Variant {
    Variant::METAL.when(material.metallic > 0.0)
        | Variant::GLOSSY.when(material.roughness < MATTE)
        | Variant::EMISSIVE.when(material.emissive != Vec3::ZERO)
        | Variant::UNLIT.when(material.unlit)
        | Variant::MASK.when(material.alpha_mode == AlphaMode::Mask)
        | Variant::BLEND.when(material.alpha_mode == AlphaMode::Blend)
        | Variant::DOUBLE_SIDED.when(material.double_sided)
}

fn factors(material: &Material) -> Factors {
    Factors {
        base_color: material.base_color,
        emissive: material.emissive,
        alpha_cutoff: if material.alpha_mode == AlphaMode::Blend { LEAST_ALPHA } else { material.alpha_cutoff },
        metallic: material.metallic,
        roughness: material.roughness,
        normal_scale: material.normal_scale,
        occlusion_strength: material.occlusion_strength,
        mappings: material.textures().map(|info| info.map(mapping).unwrap_or_default()),
    }
}

fn mapping(info: &TextureInfo) -> [Vec4; 3] {
    let rows = info.image_from_uv.matrix2.transpose();
    let weights =
        |row: Vec2| if info.tex_coord == 0 { Vec4::from((row, Vec2::ZERO)) } else { Vec4::from((Vec2::ZERO, row)) };
    [weights(rows.x_axis), weights(rows.y_axis), Vec4::from((info.image_from_uv.translation, Vec2::ZERO))]
}
