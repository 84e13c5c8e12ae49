//! Records passes over a frame's batches.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use oriel_render::{RenderError, Variant};
use wgpu::RenderPass;

use super::batches::{Batch, Batches};
use super::globals::{Globals, Pictures};
use crate::pipelines::Program;
use crate::resident::Resident;
use crate::slices::{Cost, Slicer, Targets};

/// The cost of an index, and of a pixel without its listed lights, in the units of [`Cost`].
const CORNER_COST: u64 = 8;
const PIXEL_COST: u64 = 4;
/// The cost of a light with a sharp shadow, or of one on a layered material.
const HEAVY_LIGHT_COST: u64 = 4;

pub(super) enum PassStep<'a> {
    Batch(&'a Batch, Program, Variant),
    /// A draw that needs no material: its vertices, if it reads any, and their number.
    Plain(Program, Variant, Option<&'a wgpu::Buffer>, u32),
}

/// The buffers that a pass has set, which wgpu would set again.
#[derive(Default)]
struct BoundBuffers<'a> {
    instances: bool,
    indices: Option<wgpu::BufferSlice<'a>>,
}

pub(super) struct Recorder<'a> {
    pub resident: &'a Resident,
    pub globals: &'a Globals,
    pub batches: &'a Batches,
    pub pictures: Pictures,
    pub shadows: Option<wgpu::BindGroup>,
    /// What the distance field's passes found, once they are recorded.
    pub visibility: Option<wgpu::BindGroup>,
}

impl Recorder<'_> {
    pub(super) fn pass(
        &self,
        slicer: &mut Slicer,
        targets: &Targets<'_>,
        steps: &[PassStep<'_>],
    ) -> Result<(), RenderError> {
        let cost = |step: &PassStep<'_>| match *step {
            PassStep::Batch(batch, _, variant) => {
                let lights = if variant.contains(Variant::LISTED_LIGHTS) { self.globals.most_lights } else { 0 };
                let a_light =
                    if variant.intersects(Variant::SHADOWS | Variant::LAYERED) { HEAVY_LIGHT_COST } else { 1 };
                Cost {
                    vertices: CORNER_COST * batch.corners,
                    pixels: batch.pixels.saturating_mul(PIXEL_COST + a_light * u64::from(lights)),
                }
            }
            PassStep::Plain(.., count) => Cost {
                vertices: CORNER_COST * u64::from(count),
                pixels: PIXEL_COST * targets.size.as_u64vec2().element_product(),
            },
        };
        let frame = self.globals.bind_group(self.resident, &self.pictures)?;
        slicer.pass(targets, &steps.iter().map(cost).collect::<Vec<_>>(), |pass, range| {
            pass.set_bind_group(0, &frame, &[]);
            self.run(pass, &steps[range])
        })
    }

    fn run(&self, pass: &mut RenderPass<'_>, steps: &[PassStep<'_>]) -> Result<(), RenderError> {
        let mut pipelines: BTreeMap<_, Arc<wgpu::RenderPipeline>> = BTreeMap::new();
        let mut bound = BoundBuffers::default();
        for step in steps {
            let (&PassStep::Batch(_, program, variant) | &PassStep::Plain(program, variant, ..)) = step;
            let user = if let PassStep::Batch(batch, ..) = step { Some(&batch.source) } else { None };
            // wgpu skips a pipeline or a bind group that is already set.
            pass.set_pipeline(match pipelines.entry((program, variant)) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(self.resident.pipelines.program(program, variant, user)?),
            });
            match *step {
                PassStep::Batch(batch, ..) => self.draw(pass, batch, variant, &mut bound),
                PassStep::Plain(_, _, vertices, count) => {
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

    fn draw<'b>(&'b self, pass: &mut RenderPass<'_>, batch: &'b Batch, variant: Variant, bound: &mut BoundBuffers<'b>) {
        pass.set_bind_group(1, &batch.material.bind_group, &[]);
        if variant.contains(Variant::FIELD) {
            pass.set_bind_group(2, self.visibility.as_ref(), &[]);
        }
        if variant.contains(Variant::SHADOWS) {
            pass.set_bind_group(3, self.shadows.as_ref(), &[]);
        }
        if !std::mem::replace(&mut bound.instances, true) {
            pass.set_vertex_buffer(0, self.batches.instances.slice(..));
        }
        let streams = batch.geometry.streams.iter().filter(|(flag, _)| variant.contains(*flag));
        streams.zip(1..).for_each(|((_, span), slot)| pass.set_vertex_buffer(slot, span.slice()));
        let indices = batch.indices().as_indices().0;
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
