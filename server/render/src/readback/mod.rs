//! Brings a frame's images back from the device.

mod convert;
mod outline;

use std::sync::Arc;
use std::sync::mpsc::sync_channel;

use bytes::Bytes;
use glam::UVec2;
use oriel_proto::v1::OutputKind;

use crate::RenderError;
use crate::gpu::Gpu;
use crate::projection::DepthMapping;
use crate::scratch::{ScratchBuffer, ScratchImage, texel_bytes};

/// A frame's raw images.
#[derive(Clone, Debug)]
pub struct Frame {
    /// In the order of the view's outputs, laid out as [`OutputKind`] says.
    pub images: Vec<(OutputKind, Bytes)>,
    /// With an id image: the entities that own a pixel, sorted bytewise. The image's `n` is `ids[n - 1]`.
    pub ids: Vec<Arc<str>>,
    pub draw_calls: u32,
    /// Counted once, however many passes drew them.
    pub triangles: u64,
}

/// A frame that the device is drawing.
#[must_use]
pub struct Pending {
    pub(crate) gpu: Arc<Gpu>,
    pub(crate) submission: wgpu::SubmissionIndex,
    pub(crate) downloads: Vec<Download>,
    pub(crate) finish: Finish,
}

/// What turns the device's images into the frame's.
pub(crate) struct Finish {
    pub outputs: Vec<OutputKind>,
    pub depth: DepthMapping,
    /// Whether some pixel of the colour can be partly transparent.
    pub translucent: bool,
    /// By entity index. Empty without an id output.
    pub names: Vec<Arc<str>>,
    /// By entity index. Empty if nothing is outlined.
    pub selected: Vec<bool>,
    pub draw_calls: u32,
    pub triangles: u64,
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
        let buffer = gpu.scratch_buffer(u64::from(pitch) * u64::from(size.y), wgpu::BufferUsages::MAP_READ)?;
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(pitch), rows_per_image: None };
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        Ok(Self { kind, buffer, size, row_bytes: row_bytes as usize, pitch: pitch as usize })
    }

    /// Copies the rows out. Handing on the mapping itself would save a copy, but a lost device cannot be released
    /// while anyone holds one, and a stalled client would hold it for ever.
    fn read(&self, gpu: &Gpu, submission: &wgpu::SubmissionIndex) -> Result<Image, RenderError> {
        let packed_row = if self.kind == OutputKind::Normal { self.row_bytes / 4 * 3 } else { self.row_bytes };
        let bytes = packed_row * self.size.y as usize;
        let mut image = Image { kind: self.kind, words: gpu.scratch_image(bytes)?, bytes };

        let slice = self.buffer.slice(..self.pitch as u64 * u64::from(self.size.y));
        let (sender, receiver) = sync_channel(1);
        slice.map_async(wgpu::MapMode::Read, move |result| drop(sender.send(result)));
        gpu.wait_for(submission.clone())?;
        let failed = |error: &dyn std::error::Error| RenderError::Validation(error.to_string());
        receiver.recv().map_err(|error| failed(&error))?.map_err(|error| failed(&error))?;
        let mapped = slice.get_mapped_range().map_err(|error| failed(&error))?;
        let rows = bytemuck::cast_slice_mut::<u32, u8>(&mut image.words).chunks_exact_mut(packed_row);
        for (row, padded) in rows.zip(mapped.chunks_exact(self.pitch)) {
            match self.kind {
                OutputKind::Normal => convert::drop_fourth_component(&padded[..self.row_bytes], row),
                _ => row.copy_from_slice(&padded[..self.row_bytes]),
            }
        }
        drop(mapped);
        self.buffer.unmap();
        Ok(image)
    }
}

struct Image {
    kind: OutputKind,
    words: ScratchImage,
    bytes: usize,
}

impl AsRef<[u8]> for Image {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.bytes]
    }
}

impl Pending {
    /// Blocks until the frame is drawn. Other frames can be submitted meanwhile.
    pub fn wait(self) -> Result<Frame, RenderError> {
        let Self { gpu, submission, downloads, finish } = self;
        let images = gpu.guarded(|| downloads.iter().map(|download| download.read(&gpu, &submission)).collect())?;
        Ok(finish.apply(images, downloads.first().map_or(1, |download| download.size.x as usize)))
    }
}

impl Finish {
    fn apply(self, mut images: Vec<Image>, width: usize) -> Frame {
        let mut take = |kind| images.iter().position(|image| image.kind == kind).map(|at| images.swap_remove(at));
        let [mut color, mut depth, mut id] = [OutputKind::Color, OutputKind::Depth, OutputKind::Id].map(&mut take);
        if let Some(color) = color.as_mut().filter(|_| self.translucent) {
            convert::unpremultiply(bytemuck::cast_slice_mut(&mut color.words));
        }
        if let (Some(color), Some(id)) = (color.as_mut().filter(|_| !self.selected.is_empty()), &id) {
            outline::draw(bytemuck::cast_slice_mut(&mut color.words), &id.words, width, &self.selected);
        }
        if let Some(depth) = &mut depth {
            bytemuck::cast_slice_mut(&mut depth.words).iter_mut().for_each(|value| *value = self.depth.metres(*value));
        }
        let id_output = id.as_mut().filter(|_| self.outputs.contains(&OutputKind::Id));
        let ids = id_output.map(|id| convert::renumber(&mut id.words, &self.names)).unwrap_or_default();

        images.extend([color, depth, id].into_iter().flatten());
        let place = |image: &Image| self.outputs.iter().position(|&kind| kind == image.kind);
        images.retain(|image| place(image).is_some());
        images.sort_by_key(place);
        let images = images.into_iter().map(|image| (image.kind, Bytes::from_owner(image))).collect();
        Frame { images, ids, draw_calls: self.draw_calls, triangles: self.triangles }
    }
}
