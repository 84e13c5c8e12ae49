//! Brings a frame's images back from the device.

use std::sync::Arc;

use glam::UVec2;
use oriel_proto::v1::{self, OutputKind};
use oriel_render::{Finish, Frame, Image, RenderError};

use crate::gpu::Gpu;
use crate::gpu::scratch::{ScratchBuffer, texel_bytes};
use crate::projection::DepthMapping;
use crate::stopwatch::Timestamps;

/// A frame that the device is drawing.
#[must_use]
pub struct Pending {
    pub(crate) gpu: Arc<Gpu>,
    pub(crate) submission: wgpu::SubmissionIndex,
    pub(crate) downloads: Vec<Download>,
    pub(crate) timestamps: Option<Timestamps>,
    pub(crate) depth: DepthMapping,
    pub(crate) stats: v1::DrawStats,
    pub(crate) finish: Finish,
}

/// A target on its way to the host.
pub(crate) struct Download {
    kind: OutputKind,
    buffer: ScratchBuffer,
    size: UVec2,
    row_bytes: usize,
    pitch: usize,
}

impl Download {
    pub(crate) fn record(
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        kind: OutputKind,
        texture: &wgpu::Texture,
    ) -> Result<Self, RenderError> {
        let size = UVec2::new(texture.width(), texture.height());
        let row_bytes = size.x * texel_bytes(texture.format());
        let pitch = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer =
            gpu.scratch_buffer("readback", u64::from(pitch) * u64::from(size.y), wgpu::BufferUsages::MAP_READ)?;
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(pitch), rows_per_image: None };
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        Ok(Self { kind, buffer, size, row_bytes: row_bytes as usize, pitch: pitch as usize })
    }

    /// Copies the rows out. Handing on the mapping itself would save a copy, but a lost device cannot be released
    /// while anyone holds one, and a stalled client would hold it for ever.
    fn read(&self, gpu: &Gpu, submission: &wgpu::SubmissionIndex) -> Result<Image, RenderError> {
        let packed_row = match self.kind {
            OutputKind::Normal => self.row_bytes / 4 * 3,
            OutputKind::LinearColor => self.row_bytes * 2,
            _ => self.row_bytes,
        };
        let lease = |words| gpu.scratch.images.lease(words, 4 * words as u64, || Ok(vec![0; words]));
        let mut image = Image::new(self.kind, self.size, lease)?;
        gpu.read((&self.buffer, self.pitch as u64 * u64::from(self.size.y)), submission, |mapped| {
            let rows = bytemuck::cast_slice_mut::<u32, u8>(&mut image.words).chunks_exact_mut(packed_row);
            for (row, padded) in rows.zip(mapped.chunks_exact(self.pitch)) {
                match self.kind {
                    OutputKind::Normal => drop_fourth_component(&padded[..self.row_bytes], row),
                    OutputKind::LinearColor => widen_halves(&padded[..self.row_bytes], row),
                    _ => row.copy_from_slice(&padded[..self.row_bytes]),
                }
            }
        })?;
        Ok(image)
    }
}

impl Pending {
    /// Blocks until the frame is drawn. Other frames can be submitted meanwhile.
    pub fn wait(self) -> Result<Frame, RenderError> {
        let Self { gpu, submission, .. } = &self;
        let mut images: Vec<Image> =
            gpu.guarded(|| self.downloads.iter().map(|download| download.read(gpu, submission)).collect())?;
        let gpu_ms =
            gpu.guarded(|| self.timestamps.as_ref().map_or(Ok(0.0), |laps| laps.milliseconds(gpu, submission)))?;
        if let Some(depth) = images.iter_mut().find(|image| image.kind == OutputKind::Depth) {
            bytemuck::cast_slice_mut(&mut depth.words).iter_mut().for_each(|value| *value = self.depth.metres(*value));
        }
        Ok(Frame { gpu_ms, ..self.finish.apply(images, self.stats) })
    }
}

fn widen_halves(halves: &[u8], floats: &mut [u8]) {
    for (float, &half) in floats.as_chunks_mut().0.iter_mut().zip(halves.as_chunks().0) {
        *float = half::f16::from_le_bytes(half).to_f32().to_le_bytes();
    }
}

/// Packs pixels of four floats as pixels of three.
fn drop_fourth_component(wide: &[u8], packed: &mut [u8]) {
    for (packed, wide) in packed.chunks_exact_mut(12).zip(wide.chunks_exact(16)) {
        packed.copy_from_slice(&wide[..12]);
    }
}
