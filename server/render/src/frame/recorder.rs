//! Records passes over a frame's batches.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use glam::Vec2;
use wgpu::{LoadOp, Operations, RenderPass, StoreOp};

use super::batches::{Batch, Batches};
use crate::RenderError;
use crate::gpu::Gpu;
use crate::pipelines::Program;
use crate::variant::Variant;

/// What a pass draws into.
pub(super) struct Targets<'a> {
    /// By shader location.
    pub colors: Vec<Option<&'a wgpu::TextureView>>,
    /// Where the first colour's samples are averaged to.
    pub resolve: Option<&'a wgpu::TextureView>,
    pub depth: &'a wgpu::TextureView,
    /// Whether it draws over what an earlier pass left, instead of clearing.
    pub resumed: bool,
    /// One for each of `colors`.
    pub clear_colors: Vec<wgpu::Color>,
    pub clear_depth: f32,
    /// The picture's size in the targets' pixels.
    pub viewport: Vec2,
}

pub(super) enum Step<'a> {
    Batch(&'a Batch, Program, Variant),
    /// A draw that needs no material: its vertices, if it reads any, and their number.
    Plain(Program, Variant, Option<&'a wgpu::Buffer>, u32),
}

impl Step<'_> {
    fn corners(&self) -> u64 {
        match self {
            Self::Batch(batch, ..) => batch.corners,
            Self::Plain(..) => 0,
        }
    }
}

/// The buffers that a pass has set, which wgpu would set again.
#[derive(Default)]
struct Bound<'a> {
    instances: bool,
    indices: Option<wgpu::BufferSlice<'a>>,
}

pub(super) struct Recorder<'a> {
    pub gpu: &'a Gpu,
    pub encoder: wgpu::CommandEncoder,
    pub globals: &'a wgpu::BindGroup,
    pub batches: &'a Batches,
    /// What the distance field's passes found, once they are recorded.
    pub visibility: Option<wgpu::BindGroup>,
    /// The most indices that one submission draws.
    pub max_corners: u64,
}

impl Recorder<'_> {
    /// Runs the steps. A heavy pass goes to the device in slices, one at a time, so that the
    /// frames of other worlds get their turn and no driver's watchdog fires.
    pub(super) fn pass(&mut self, targets: &Targets<'_>, mut steps: &[Step<'_>]) -> Result<(), RenderError> {
        let mut first = !targets.resumed;
        loop {
            let mut corners = 0;
            let fits = |step: &&Step<'_>| {
                corners += step.corners();
                corners <= self.max_corners
            };
            let count = steps.iter().take_while(fits).count().max(1).min(steps.len());
            let (slice, rest) = steps.split_at(count);
            let mut pass = begin(&mut self.encoder, targets, first, rest.is_empty());
            self.run(&mut pass, slice)?;
            drop(pass);
            if rest.is_empty() {
                return Ok(());
            }
            self.gpu.wait_for(self.submit()?)?;
            (steps, first) = (rest, false);
        }
    }

    pub(super) fn submit(&mut self) -> Result<wgpu::SubmissionIndex, RenderError> {
        let next = self.gpu.device.create_command_encoder(&Default::default());
        let submission = self.gpu.queue.submit([std::mem::replace(&mut self.encoder, next).finish()]);
        submission.ok_or_else(|| RenderError::Validation("the commands were not accepted".to_owned()))
    }

    fn run(&self, pass: &mut RenderPass<'_>, steps: &[Step<'_>]) -> Result<(), RenderError> {
        pass.set_bind_group(0, self.globals, &[]);
        let mut pipelines: BTreeMap<_, Arc<wgpu::RenderPipeline>> = BTreeMap::new();
        let mut bound = Bound::default();
        for step in steps {
            let (&Step::Batch(_, program, variant) | &Step::Plain(program, variant, ..)) = step;
            // wgpu skips a pipeline or a bind group that is already set.
            pass.set_pipeline(match pipelines.entry((program, variant)) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(self.gpu.pipeline(program, variant)?),
            });
            match *step {
                Step::Batch(batch, ..) => self.draw(pass, batch, variant, &mut bound),
                Step::Plain(_, _, vertices, count) => {
                    if let Some(vertices) = vertices {
                        pass.set_vertex_buffer(0, vertices.slice(..));
                        bound.instances = false;
                    }
                    pass.draw(0..count, 0..1);
                }
            }
        }
        Ok(())
    }

    fn draw<'b>(&'b self, pass: &mut RenderPass<'_>, batch: &'b Batch, variant: Variant, bound: &mut Bound<'b>) {
        pass.set_bind_group(1, &batch.material.bind_group, &[]);
        if variant.contains(Variant::FIELD) {
            pass.set_bind_group(2, self.visibility.as_ref(), &[]);
        }
        if !std::mem::replace(&mut bound.instances, true) {
            pass.set_vertex_buffer(0, self.batches.instances.slice(..));
        }
        let streams = batch.geometry.streams.iter().filter(|(flag, _)| variant.contains(*flag));
        streams.zip(1..).for_each(|((_, span), slot)| pass.set_vertex_buffer(slot, span.slice()));
        let indices =
            batch.resident_indices().map_or_else(|| self.batches.sifted.slice(..), |span| span.as_indices().0);
        if bound.indices.replace(indices) != Some(indices) {
            pass.set_index_buffer(indices, wgpu::IndexFormat::Uint32);
        }

        let commands = &self.batches.commands[batch.commands.clone()];
        match &self.batches.indirect {
            Some(indirect) if commands.len() > 1 => {
                let offset = size_of_val(&self.batches.commands[..batch.commands.start]) as u64;
                pass.multi_draw_indexed_indirect(indirect, offset, commands.len() as u32);
            }
            _ => commands.iter().for_each(|command| {
                let indices = command.first_index..command.first_index + command.index_count;
                pass.draw_indexed(indices, 0, command.first_instance..command.first_instance + command.instance_count);
            }),
        }
    }
}

fn begin(encoder: &mut wgpu::CommandEncoder, targets: &Targets<'_>, first: bool, last: bool) -> RenderPass<'static> {
    fn operations<V>(first: bool, clear: V) -> Operations<V> {
        Operations { load: if first { LoadOp::Clear(clear) } else { LoadOp::Load }, store: StoreOp::Store }
    }
    let color = |(view, &clear): (&Option<_>, _)| {
        let resolve_target = targets.resolve.filter(|_| last);
        view.map(|view| wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target,
            ops: operations(first, clear),
        })
    };
    let colors: Vec<_> = targets.colors.iter().zip(&targets.clear_colors).map(color).collect();
    let depth_ops = Some(operations(first, targets.clear_depth));
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &colors,
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: targets.depth,
            depth_ops,
            stencil_ops: None,
        }),
        ..Default::default()
    });
    pass.set_viewport(0.0, 0.0, targets.viewport.x, targets.viewport.y, 0.0, 1.0);
    pass.forget_lifetime()
}
