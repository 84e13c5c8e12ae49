//! Materials on the device.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, Vec4};
use oriel_packet::Surface;
use oriel_scene::{MapSlot, Material, TextureInfo};
use wgpu::{BindGroupEntry, BindingResource};

use super::Assets;
use crate::layouts;
use crate::upload::buffer_with;
use oriel_render::{LayerFactors, MipRule, RenderError, Variant};

pub(crate) struct ResidentMaterial {
    pub bind_group: wgpu::BindGroup,
    /// The maps in its bind group, whether a pass reads them or not.
    pub maps: Variant,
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
    layers: LayerFactors,
    mappings: [[Vec4; 3]; MapSlot::COUNT],
}

impl Assets {
    pub(crate) fn material(&self, surface: &Surface) -> Result<Arc<ResidentMaterial>, RenderError> {
        let build = || self.gpu.guarded(|| upload(self, surface));
        self.materials.get_or_build(surface.key(), || oriel_render::sources(surface), build)
    }
}

fn upload(assets: &Assets, surface: &Surface) -> Result<ResidentMaterial, RenderError> {
    let (gpu, material) = (&assets.gpu, &*surface.material);
    let (traits, mut maps) = (Variant::of_surface(surface), Vec::new());
    for (slot, info, image) in surface.maps() {
        maps.push((
            layouts::map_binding(slot),
            assets.texture(image, MipRule::of(slot, material))?,
            assets.sampler(info.sampler)?,
        ));
    }

    let factors =
        buffer_with(&gpu.device, "material", bytemuck::bytes_of(&factors(material)), wgpu::BufferUsages::UNIFORM);
    let mut entries = vec![BindGroupEntry { binding: 0, resource: factors.as_entire_binding() }];
    for (binding, texture, sampler) in &maps {
        entries.push(BindGroupEntry { binding: *binding, resource: BindingResource::TextureView(texture) });
        entries.push(BindGroupEntry { binding: binding + 1, resource: BindingResource::Sampler(sampler) });
    }
    let layout = &layouts::material_layout(&gpu.device, traits);
    let bind_group =
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: Some("material"), layout, entries: &entries });
    Ok(ResidentMaterial {
        bind_group,
        maps: traits & Variant::MAPS,
        _textures: maps.into_iter().map(|(_, texture, _)| texture).collect(),
    })
}

fn factors(material: &Material) -> Factors {
    Factors {
        base_color: material.base_color,
        emissive: material.emissive,
        alpha_cutoff: oriel_render::alpha_cutoff(material),
        metallic: material.metallic,
        roughness: material.roughness,
        normal_scale: material.normal_scale,
        occlusion_strength: material.occlusion_strength,
        layers: LayerFactors::new(material),
        mappings: material.maps.each_ref().map(|info| info.as_deref().map(mapping).unwrap_or_default()),
    }
}

fn mapping(info: &TextureInfo) -> [Vec4; 3] {
    let rows = info.image_from_uv.matrix2.transpose();
    let weights =
        |row: Vec2| if info.tex_coord == 0 { Vec4::from((row, Vec2::ZERO)) } else { Vec4::from((Vec2::ZERO, row)) };
    [weights(rows.x_axis), weights(rows.y_axis), Vec4::from((info.image_from_uv.translation, Vec2::ZERO))]
}
