//! Times a frame's passes by the device's own clock.

use oriel_render::RenderError;
use wgpu::BufferUsages;

use crate::gpu::Gpu;
use crate::gpu::scratch::ScratchBuffer;

/// Passes after this many extend the last lap, which then also counts the waits between them.
const LAPS: u32 = 128;

pub(crate) struct Stopwatch {
    queries: wgpu::QuerySet,
    laps: u32,
}

/// The start and the end of each lap, on their way to the host.
pub(crate) struct Timestamps {
    buffer: ScratchBuffer,
    bytes: u64,
    /// No other frame may take it until this one is submitted.
    _resolved: ScratchBuffer,
}

impl Stopwatch {
    /// Returns `None` if the device has no timestamp queries.
    pub fn new(gpu: &Gpu) -> Option<Self> {
        let descriptor =
            wgpu::QuerySetDescriptor { label: Some("passes"), ty: wgpu::QueryType::Timestamp, count: 2 * LAPS };
        let has_clock = gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        has_clock.then(|| Self { queries: gpu.device.create_query_set(&descriptor), laps: 0 })
    }

    pub fn lap(&mut self) -> wgpu::RenderPassTimestampWrites<'_> {
        let start = (self.laps < LAPS).then_some(2 * self.laps);
        self.laps = (self.laps + 1).min(LAPS);
        let end = Some(2 * self.laps - 1);
        wgpu::RenderPassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: start,
            end_of_pass_write_index: end,
        }
    }

    /// Returns `None` if there was no pass.
    pub fn resolve(self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) -> Result<Option<Timestamps>, RenderError> {
        if self.laps == 0 {
            return Ok(None);
        }
        let bytes = u64::from(2 * self.laps * wgpu::QUERY_SIZE);
        let resolved = gpu.scratch_buffer("timestamps", bytes, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?;
        let buffer = gpu.scratch_buffer("timestamps for the host", bytes, BufferUsages::MAP_READ)?;
        encoder.resolve_query_set(&self.queries, 0..2 * self.laps, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &buffer, 0, bytes);
        Ok(Some(Timestamps { buffer, bytes, _resolved: resolved }))
    }
}

impl Timestamps {
    pub fn milliseconds(&self, gpu: &Gpu, submission: &wgpu::SubmissionIndex) -> Result<f32, RenderError> {
        let laps = gpu.read((&self.buffer, self.bytes), submission, bytemuck::pod_collect_to_vec::<u8, [u64; 2]>)?;
        let ticks: u64 = laps.iter().map(|[start, end]| end.saturating_sub(*start)).sum();
        Ok(ticks as f32 * gpu.queue.get_timestamp_period() * 1e-6)
    }
}
