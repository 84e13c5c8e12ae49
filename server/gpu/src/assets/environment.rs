//! Image-based lighting on the device.

use std::sync::Arc;

use glam::{UVec2, Vec3, Vec4};
use half::f16;
use oriel_scene::{Filter, Sampler, Texture, Wrap};
use wgpu::{TextureFormat, TextureUsages};

use super::Assets;
use super::texture::write_level;
use crate::gpu::Gpu;
use crate::gpu::scratch::texture_descriptor;
use oriel_render::RenderError;
use oriel_render::source;
use oriel_render::{CUBE_LEVELS, CUBE_SIDE, Panorama};

pub(crate) struct ResidentEnvironment {
    pub reflections: wgpu::TextureView,
    pub panorama: wgpu::TextureView,
    pub sampler: Arc<wgpu::Sampler>,
    pub irradiance: [Vec4; 9],
}

impl Assets {
    /// Without an image, a blank one, since the bindings must hold something.
    pub(crate) fn environment(&self, image: Option<&Arc<Texture>>) -> Result<Arc<ResidentEnvironment>, RenderError> {
        let sources = || image.into_iter().map(source).collect();
        let build = || self.gpu.guarded(|| upload(self, image.map(|image| Panorama::new(image))));
        self.environments.get_or_build(image.map(|image| image.hash), sources, build)
    }
}

fn upload(assets: &Assets, panorama: Option<Panorama>) -> Result<ResidentEnvironment, RenderError> {
    let gpu = &*assets.gpu;
    let create = |size: UVec2, layers, mip_level_count| {
        let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST;
        let mut descriptor = texture_descriptor("environment", size, TextureFormat::Rgba16Float, usage);
        (descriptor.size.depth_or_array_layers, descriptor.mip_level_count) = (layers, mip_level_count);
        gpu.guarded(|| Ok(gpu.device.create_texture(&descriptor)))
    };
    let (flat, cube) = match &panorama {
        None => (create(UVec2::ONE, 1, 1)?, create(UVec2::ONE, 6, 1)?),
        Some(panorama) => {
            let flat = create(panorama.image.size, 1, 1)?;
            let cube = create(UVec2::splat(CUBE_SIDE), 6, CUBE_LEVELS)?;
            write(gpu, &flat, 0, &panorama.image.texels);
            (0..CUBE_LEVELS).for_each(|mip| write(gpu, &cube, mip, &panorama.reflections(mip, 0)));
            (flat, cube)
        }
    };
    let dimension = Some(wgpu::TextureViewDimension::Cube);
    Ok(ResidentEnvironment {
        reflections: cube.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() }),
        panorama: flat.create_view(&Default::default()),
        sampler: assets.sampler(Sampler {
            mag_filter: Filter::Linear,
            min_filter: Filter::Linear,
            mipmap_filter: Some(Filter::Linear),
            wrap_s: Wrap::Repeat,
            wrap_t: Wrap::ClampToEdge,
        })?,
        irradiance: panorama.map(|panorama| panorama.irradiance()).unwrap_or_default(),
    })
}

fn write(gpu: &Gpu, texture: &wgpu::Texture, mip: u32, texels: &[Vec3]) {
    let narrow = |rgb: &Vec3| rgb.min(Vec3::splat(f16::MAX.into())).extend(1.0).to_array().map(f16::from_f32);
    write_level(gpu, texture, mip, bytemuck::cast_slice(&texels.iter().map(narrow).collect::<Vec<_>>()));
}
