//! Material textures and samplers on the device.

use std::borrow::Cow;
use std::sync::Arc;

use glam::{UVec2, Vec4};
use half::f16;
use oriel_render::{ColorSpace, Mip, MipRule, RenderError, SRGB, source};
use oriel_scene::{Filter, Sampler, Texture, Wrap};
use wgpu::{TextureFormat, TextureUsages};

use super::Assets;
use crate::gpu::Gpu;
use crate::gpu::scratch::{texel_bytes, texture_descriptor};

/// Colour maps up to this size are kept as half floats. Such maps are often magnified, and then a driver's own sRGB
/// decoding, which may be half a step off, tints whole walls.
const MOST_HALF_FLOAT_TEXELS: u32 = 1024 * 1024;

impl Assets {
    pub(super) fn texture(&self, image: &Arc<Texture>, rule: MipRule) -> Result<Arc<wgpu::TextureView>, RenderError> {
        let build = || self.gpu.guarded(|| upload(&self.gpu, image, rule));
        self.textures.get_or_build((image.hash, rule), || vec![source(image)], build)
    }

    /// Trilinear, with the edge's texels beyond it.
    pub(crate) fn clamped_sampler(&self) -> Result<Arc<wgpu::Sampler>, RenderError> {
        let (filter, wrap) = (Filter::Linear, Wrap::ClampToEdge);
        self.sampler(Sampler {
            mag_filter: filter,
            min_filter: filter,
            mipmap_filter: Some(filter),
            wrap_s: wrap,
            wrap_t: wrap,
        })
    }

    pub(super) fn sampler(&self, sampler: Sampler) -> Result<Arc<wgpu::Sampler>, RenderError> {
        let wrap = |wrap| match wrap {
            Wrap::Repeat => wgpu::AddressMode::Repeat,
            Wrap::ClampToEdge => wgpu::AddressMode::ClampToEdge,
            Wrap::MirroredRepeat => wgpu::AddressMode::MirrorRepeat,
        };
        let filter =
            |filter| if filter == Filter::Linear { wgpu::FilterMode::Linear } else { wgpu::FilterMode::Nearest };
        let blends_levels = sampler.mipmap_filter == Some(Filter::Linear);
        let descriptor = wgpu::SamplerDescriptor {
            label: Some("map"),
            address_mode_u: wrap(sampler.wrap_s),
            address_mode_v: wrap(sampler.wrap_t),
            mag_filter: filter(sampler.mag_filter),
            min_filter: filter(sampler.min_filter),
            mipmap_filter: if blends_levels { wgpu::MipmapFilterMode::Linear } else { wgpu::MipmapFilterMode::Nearest },
            // Vulkan's way to read only the first level and still tell minifying from magnifying.
            lod_max_clamp: if sampler.mipmap_filter.is_some() { 32.0 } else { 0.25 },
            // Anisotropy is left off. Vulkan does not define its result, so no two adapters would agree.
            ..Default::default()
        };
        let build = || self.gpu.guarded(|| Ok(self.gpu.device.create_sampler(&descriptor)));
        self.samplers.get_or_build(sampler, Vec::new, build)
    }
}

/// Fills one mip level, with all of its layers.
pub(super) fn write_level(gpu: &Gpu, texture: &wgpu::Texture, mip_level: u32, data: &[u8]) {
    let size = texture.size().mip_level_size(mip_level, wgpu::TextureDimension::D2);
    let bytes_per_row = Some(size.width * texel_bytes(texture.format()));
    let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row, rows_per_image: Some(size.height) };
    gpu.queue.write_texture(wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() }, data, layout, size);
}

/// An image too large for the adapter starts at the first mip level that fits.
fn upload(gpu: &Gpu, image: &Texture, rule: MipRule) -> Result<wgpu::TextureView, RenderError> {
    let (space, mut size) = (rule.space, UVec2::new(image.width, image.height));
    while size.max_element() > gpu.limits.max_texture_dimension_2d {
        size = (size / 2).max(UVec2::ONE);
    }
    let format = match space {
        ColorSpace::Linear => TextureFormat::Rgba8Unorm,
        ColorSpace::Srgb if size.element_product() <= MOST_HALF_FLOAT_TEXELS => TextureFormat::Rgba16Float,
        ColorSpace::Srgb => TextureFormat::Rgba8UnormSrgb,
    };
    let descriptor = wgpu::TextureDescriptor {
        mip_level_count: size.max_element().ilog2() + 1,
        ..texture_descriptor("map", size, format, TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST)
    };
    let texture = gpu.guarded(|| Ok(gpu.device.create_texture(&descriptor)))?;
    oriel_render::for_each_mip(image, rule, |size, mip| {
        if let Some(level) = descriptor.mip_level_count.checked_sub(size.max_element().ilog2() + 1) {
            let halves = |linear: Vec4| bytemuck::cast::<_, [u8; 8]>(linear.to_array().map(f16::from_f32));
            let bytes: Cow<'_, [u8]> = match (mip, format == TextureFormat::Rgba16Float) {
                (Mip::Bytes(bytes), false) => bytes.as_flattened().into(),
                (Mip::Linear(texels), false) => texels.iter().flat_map(|&texel| space.encode(&SRGB, texel)).collect(),
                (Mip::Bytes(bytes), true) => {
                    bytes.iter().flat_map(|&texel| halves(space.decode(&SRGB, texel))).collect()
                }
                (Mip::Linear(texels), true) => texels.iter().copied().flat_map(halves).collect(),
            };
            write_level(gpu, &texture, level, &bytes);
        }
        Ok(())
    })?;
    Ok(texture.create_view(&Default::default()))
}
