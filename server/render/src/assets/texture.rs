//! Material textures and samplers on the device.

use std::borrow::Cow;
use std::sync::Arc;

use bytemuck::Pod;
use glam::{UVec2, Vec3, Vec4};
use oriel_scene::{Filter, Pixels, Sampler, Texture, Wrap};
use wgpu::{TextureFormat, TextureUsages};

use super::mips;
use crate::RenderError;
use crate::cache::source;
use crate::gpu::Gpu;
use crate::scratch::{texel_bytes, texture_descriptor};
use crate::srgb::SRGB;

/// A software driver filters floats a third faster than bytes, which it converts at every tap. Larger images would lose
/// that to the cache, and take too much memory.
const MAX_FLOAT_TEXELS: usize = 256 * 256;

/// What a texture's bytes mean, which depends on the slot that it is in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ColorSpace {
    Srgb,
    Linear,
}

impl Gpu {
    pub(super) fn texture(
        &self,
        image: &Arc<Texture>,
        space: ColorSpace,
    ) -> Result<Arc<wgpu::TextureView>, RenderError> {
        let build = || self.guarded(|| upload(self, image, space));
        self.assets.textures.get_or_build((image.hash, space), || vec![source(image)], build)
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
        let trilinear = blends_levels && sampler.mag_filter == Filter::Linear && sampler.min_filter == Filter::Linear;
        let descriptor = wgpu::SamplerDescriptor {
            address_mode_u: wrap(sampler.wrap_s),
            address_mode_v: wrap(sampler.wrap_t),
            mag_filter: filter(sampler.mag_filter),
            min_filter: filter(sampler.min_filter),
            mipmap_filter: if blends_levels { wgpu::MipmapFilterMode::Linear } else { wgpu::MipmapFilterMode::Nearest },
            // Vulkan's way to read only the first level and still tell minifying from magnifying.
            lod_max_clamp: if sampler.mipmap_filter.is_some() { 32.0 } else { 0.25 },
            anisotropy_clamp: if trilinear && !self.software { 8 } else { 1 },
            ..Default::default()
        };
        let build = || self.guarded(|| Ok(self.device.create_sampler(&descriptor)));
        self.assets.samplers.get_or_build(sampler, Vec::new, build)
    }

    /// Fills one mip level, with all of its layers.
    pub(crate) fn write_level(&self, texture: &wgpu::Texture, mip_level: u32, data: &[u8]) {
        let size = texture.size().mip_level_size(mip_level, wgpu::TextureDimension::D2);
        let bytes_per_row = Some(size.width * texel_bytes(texture.format()));
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row, rows_per_image: Some(size.height) };
        self.queue.write_texture(
            wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() },
            data,
            layout,
            size,
        );
    }
}

fn upload(gpu: &Gpu, image: &Texture, space: ColorSpace) -> Result<wgpu::TextureView, RenderError> {
    let size = UVec2::new(image.width, image.height);
    let texels: Cow<'_, [[u8; 4]]> = match &image.pixels {
        Pixels::Rgba8(bytes) => bytes.as_chunks().0.into(),
        Pixels::RgbF32(values) => {
            values.as_chunks().0.iter().map(|&rgb| space.encode(Vec3::from(rgb).extend(1.0))).collect()
        }
    };
    let filters_floats = gpu.device.features().contains(wgpu::Features::FLOAT32_FILTERABLE);
    if gpu.software && filters_floats && texels.len() <= MAX_FLOAT_TEXELS {
        let linear = texels.iter().map(|&texel| space.decode(texel)).collect();
        return upload_levels(gpu, TextureFormat::Rgba32Float, size, linear, |texel| texel, |texel| texel);
    }
    let format = if space == ColorSpace::Srgb { TextureFormat::Rgba8UnormSrgb } else { TextureFormat::Rgba8Unorm };
    upload_levels(gpu, format, size, texels, |texel| space.decode(texel), |linear| space.encode(linear))
}

/// An image too large for the adapter starts at the first mip level that fits.
fn upload_levels<T: Pod + Default + Send + Sync>(
    gpu: &Gpu,
    format: TextureFormat,
    mut size: UVec2,
    mut texels: Cow<'_, [T]>,
    decode: impl Fn(T) -> Vec4 + Sync,
    encode: impl Fn(Vec4) -> T + Sync,
) -> Result<wgpu::TextureView, RenderError> {
    let next = |texels: &[T], size| (mips::halve(texels, size, &decode, &encode).into(), mips::halved(size));
    while size.max_element() > gpu.limits.max_texture_dimension_2d {
        (texels, size) = next(&texels, size);
    }
    let descriptor = wgpu::TextureDescriptor {
        mip_level_count: size.max_element().ilog2() + 1,
        ..texture_descriptor(size, format, TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST)
    };
    let texture = gpu.guarded(|| Ok(gpu.device.create_texture(&descriptor)))?;
    for level in 0..descriptor.mip_level_count {
        gpu.write_level(&texture, level, bytemuck::cast_slice(&texels));
        (texels, size) = next(&texels, size);
    }
    Ok(texture.create_view(&Default::default()))
}

impl ColorSpace {
    fn decode(self, [r, g, b, a]: [u8; 4]) -> Vec4 {
        match self {
            Self::Srgb => Vec4::new(SRGB.decode(r), SRGB.decode(g), SRGB.decode(b), f32::from(a) / 255.0),
            Self::Linear => Vec4::from([r, g, b, a].map(f32::from)) / 255.0,
        }
    }

    fn encode(self, linear: Vec4) -> [u8; 4] {
        let bytes = (linear * 255.0 + 0.5).to_array().map(|value| value as u8);
        match self {
            Self::Srgb => [SRGB.encode(linear.x), SRGB.encode(linear.y), SRGB.encode(linear.z), bytes[3]],
            Self::Linear => bytes,
        }
    }
}
