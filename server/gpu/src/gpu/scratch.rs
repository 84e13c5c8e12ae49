//! Targets and buffers that a frame needs only until it is submitted or read back.
//!
//! The queue runs in order, so the next frame may take them as soon as this one's commands are in it.

use std::time::Duration;

use glam::UVec2;
use oriel_render::{ImagePool, Lease, Pool, RenderError};
use wgpu::{BufferUsages, TextureFormat, TextureUsages};

use super::Gpu;

pub(crate) type ScratchTexture = Lease<TextureShape, wgpu::TextureView>;
pub(crate) type ScratchBuffer = Lease<(&'static str, u64, BufferUsages), wgpu::Buffer>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct TextureShape {
    pub label: &'static str,
    pub size: UVec2,
    pub format: TextureFormat,
    pub samples: u32,
    pub mips: u32,
    pub usage: TextureUsages,
}

#[derive(Default)]
pub(crate) struct Scratch {
    textures: Pool<TextureShape, wgpu::TextureView>,
    buffers: Pool<(&'static str, u64, BufferUsages), wgpu::Buffer>,
    pub images: ImagePool,
}

impl Scratch {
    pub(crate) fn trim(&self, max_idle: Duration) {
        self.textures.trim(max_idle);
        self.buffers.trim(max_idle);
        self.images.trim(max_idle);
    }
}

impl Gpu {
    pub(crate) fn scratch_texture(&self, shape: TextureShape) -> Result<ScratchTexture, RenderError> {
        let TextureShape { label, size, format, samples, mips, usage } = shape;
        let longest = u64::from(size.max_element());
        RenderError::check_limit("a side of the image", longest, self.limits.max_texture_dimension_2d.into())?;
        let bytes = u64::from(size.x) * u64::from(size.y) * u64::from(samples * texel_bytes(format));
        let descriptor = wgpu::TextureDescriptor {
            sample_count: samples,
            mip_level_count: mips,
            ..texture_descriptor(label, size, format, usage)
        };
        let create = || Ok(self.device.create_texture(&descriptor).create_view(&Default::default()));
        self.scratch.textures.lease(shape, bytes, || self.guarded(create))
    }

    /// A buffer of at least `bytes`.
    pub(crate) fn scratch_buffer(
        &self,
        label: &'static str,
        bytes: u64,
        usage: BufferUsages,
    ) -> Result<ScratchBuffer, RenderError> {
        RenderError::check_limit("the size in bytes of a frame's buffer", bytes, self.limits.max_buffer_size)?;
        let size = size_class(bytes).min(self.limits.max_buffer_size);
        let usage = usage | BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false };
        self.scratch
            .buffers
            .lease((label, size, usage), size, || self.guarded(|| Ok(self.device.create_buffer(&descriptor))))
    }

    /// A buffer that starts with `data`.
    pub(crate) fn scratch_upload(
        &self,
        label: &'static str,
        data: &[u8],
        usage: BufferUsages,
    ) -> Result<ScratchBuffer, RenderError> {
        let buffer = self.scratch_buffer(label, data.len() as u64, usage)?;
        self.queue.write_buffer(&buffer, 0, data);
        Ok(buffer)
    }
}

/// A plain two-dimensional texture.
pub(crate) fn texture_descriptor(
    label: &'static str,
    size: UVec2,
    format: TextureFormat,
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

pub(crate) fn texel_bytes(format: TextureFormat) -> u32 {
    format.block_copy_size(None).expect("every format in use has one aspect")
}

/// Rounds up by at most a quarter, to few enough sizes that buffers are used again.
fn size_class(bytes: u64) -> u64 {
    let bytes = bytes.max(16 << 10);
    bytes.next_multiple_of(bytes.next_power_of_two() / 8)
}
