//! Sends a frame's passes to the device in slices, so that other worlds get their turn and no driver's watchdog fires.
//!
//! Work is counted in units of about one light on one pixel. Where the slices fall changes no pixel.

use std::ops::Range;
use std::time::Instant;

use glam::{UVec2, Vec2};
use oriel_render::{RenderError, Supervisor};
use wgpu::{LoadOp, Operations, RenderPass, StoreOp};

use crate::gpu::Gpu;
use crate::stopwatch::{Stopwatch, Timestamps};

/// The work of one step of a pass.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    /// It is paid again for each band of rows.
    pub vertices: u64,
    pub pixels: u64,
}

/// What a pass draws into.
pub(crate) struct Targets<'a> {
    pub label: &'static str,
    /// The colour targets in the order of their shader locations, each with its clear colour.
    pub colors: Vec<Option<(&'a wgpu::TextureView, wgpu::Color)>>,
    /// Where the first colour's samples are averaged to.
    pub resolve: Option<&'a wgpu::TextureView>,
    pub depth: Option<(&'a wgpu::TextureView, f32)>,
    pub size: UVec2,
    /// The picture's size in the targets' pixels.
    pub viewport: Vec2,
}

/// Some steps of a pass, within some rows.
#[derive(Debug, PartialEq)]
struct Slice {
    steps: Range<usize>,
    rows: Range<u32>,
    work: u64,
}

impl Slice {
    /// Takes as many whole steps from `step` on as `budget` allows, or else one band of that step from `row` on.
    fn at((step, row): (usize, u32), costs: &[Cost], height: u32, budget: u64) -> Self {
        let mut whole = Self { steps: step..step, rows: 0..height, work: 0 };
        for cost in costs[step..].iter().take_while(|_| row == 0) {
            let work = whole.work.saturating_add(cost.vertices).saturating_add(cost.pixels);
            if work > budget {
                break;
            }
            (whole.steps.end, whole.work) = (whole.steps.end + 1, work);
        }
        let Some(cost) = costs.get(step).filter(|_| whole.steps.is_empty()) else { return whole };
        let a_row = cost.pixels.div_ceil(height.into()).max(1);
        let rows = (budget.max(cost.vertices) / a_row).clamp(1, (height - row).into());
        Self { steps: step..step + 1, rows: row..row + rows as u32, work: cost.vertices + rows * a_row }
    }
}

/// Records one frame's commands.
pub(crate) struct Slicer<'a> {
    pub gpu: &'a Gpu,
    pub encoder: wgpu::CommandEncoder,
    supervisor: &'a dyn Supervisor,
    stopwatch: Option<Stopwatch>,
    /// The work in `encoder`.
    recorded: u64,
}

impl<'a> Slicer<'a> {
    pub fn new(gpu: &'a Gpu, supervisor: &'a dyn Supervisor) -> Self {
        Self { gpu, encoder: encoder(gpu), supervisor, stopwatch: Stopwatch::new(gpu), recorded: 0 }
    }

    /// Clears the targets, and has `record` draw ranges of the steps that `costs` stands for.
    pub fn pass(
        &mut self,
        targets: &Targets<'_>,
        costs: &[Cost],
        mut record: impl FnMut(&mut RenderPass<'_>, Range<usize>) -> Result<(), RenderError>,
    ) -> Result<(), RenderError> {
        let (height, mut next) = (targets.size.y, (0, 0));
        loop {
            let budget = self.gpu.throughput.slice();
            let Slice { steps, rows, work } = Slice::at(next, costs, height, budget);
            if self.recorded > 0 && self.recorded + work > budget {
                self.flush()?;
                continue;
            }
            let is_first = next == (0, 0);
            next = if rows.end == height { (steps.end, 0) } else { (steps.start, rows.end) };
            let mut pass = self.begin(targets, is_first, next.0 == costs.len());
            pass.set_scissor_rect(0, rows.start, targets.size.x, rows.end - rows.start);
            record(&mut pass, steps)?;
            self.recorded += work;
            if next.0 == costs.len() {
                return Ok(());
            }
        }
    }

    /// Submits the rest of the frame.
    pub fn finish(mut self) -> Result<(wgpu::SubmissionIndex, Option<Timestamps>), RenderError> {
        let timestamps = self.stopwatch.take().map(|watch| watch.resolve(self.gpu, &mut self.encoder)).transpose()?;
        Ok((self.submit()?, timestamps.flatten()))
    }

    fn flush(&mut self) -> Result<(), RenderError> {
        let started = Instant::now();
        self.gpu.wait_for(self.submit()?)?;
        self.gpu.throughput.learn(std::mem::take(&mut self.recorded), started.elapsed());
        self.supervisor.proceed()
    }

    fn submit(&mut self) -> Result<wgpu::SubmissionIndex, RenderError> {
        self.gpu.submit(std::mem::replace(&mut self.encoder, encoder(self.gpu)))
    }

    fn begin(&mut self, targets: &Targets<'_>, is_first: bool, is_last: bool) -> RenderPass<'static> {
        fn operations<V>(is_first: bool, clear: V) -> Operations<V> {
            Operations { load: if is_first { LoadOp::Clear(clear) } else { LoadOp::Load }, store: StoreOp::Store }
        }
        let color = |(view, clear)| wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: targets.resolve.filter(|_| is_last),
            ops: operations(is_first, clear),
        };
        let depth = |(view, clear)| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops: Some(operations(is_first, clear)),
            stencil_ops: None,
        };
        let mut pass = self.encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some(targets.label),
            color_attachments: &targets.colors.iter().map(|target| target.map(color)).collect::<Vec<_>>(),
            depth_stencil_attachment: targets.depth.map(depth),
            timestamp_writes: self.stopwatch.as_mut().map(Stopwatch::lap),
            ..Default::default()
        });
        pass.set_viewport(0.0, 0.0, targets.viewport.x, targets.viewport.y, 0.0, 1.0);
        pass.forget_lifetime()
    }
}

fn encoder(gpu: &Gpu) -> wgpu::CommandEncoder {
    gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("frame") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_draw_each_row_of_each_step_once_in_order_and_keep_to_the_budget() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let mut cost = |_| Cost { vertices: random.u64(..100), pixels: random.u64(..300).pow(2) };
            let costs: Vec<Cost> = (0..12).map(&mut cost).collect();
            let (mut next, mut drawn) = ((0, 0), Vec::new());
            while next.0 < costs.len() {
                let budget = random.u64(2000..60_000);
                let Slice { steps, rows, work } = Slice::at(next, &costs, 50, budget);
                assert!(work <= budget + 100, "{work} for {budget}");
                drawn.extend(steps.clone().flat_map(|step| rows.clone().map(move |row| (step, row))));
                next = if rows.end == 50 { (steps.end, 0) } else { (steps.start, rows.end) };
            }
            assert!(drawn.into_iter().eq((0..12).flat_map(|step| (0..50).map(move |row| (step, row)))));
        }
    }
}
