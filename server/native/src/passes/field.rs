//! The passes that read the distance field: visibility for shading, and the debug view.

use oriel_render::{Rays, RenderError, TracePlan, Variant};

use super::film::encode;
use super::rasterizer::{Pass, Rasterizer};
use super::sparse::SparseTracer;
use super::tiles::{Canvas, TileWords, Tiles};
use crate::lanes::*;
use crate::raster::{BinnedMeshlet, VisibilityBuffer, block_centers};
use crate::scene::NOTHING;
use crate::shading::field_sample::Field;
use crate::shading::field_trace::Surfaces;
use crate::shading::frame::ray_through;
use crate::shading::varyings::Fragments;

/// Draws a small picture of the solid triangles, and traces ambient occlusion and shadows from each of its texels.
pub(super) struct Tracer<'a> {
    pub pass: &'a Pass<'a>,
    pub field: &'a Field<'a>,
    pub plan: &'a TracePlan,
    /// There is one variant for each style.
    pub variants: Vec<Variant>,
    pub layers: Vec<Canvas<'a, u32, 1>>,
}

impl Tracer<'_> {
    /// Traces tiles until none is left.
    #[inline(always)]
    pub fn draw<S: Simd>(&self, simd: S, tiles: &Tiles) -> Result<(), RenderError> {
        let mut rasterizer = Rasterizer::new(simd, self.pass, &self.variants);
        let mut buffer = VisibilityBuffer::<S, 1>::new(simd);
        let mut tracer = SparseTracer::new(simd, self.field, self.plan);
        while let Some(tile) = tiles.take()? {
            buffer.clear(tile, self.pass.viewport.farthest);
            rasterizer.draw(&mut buffer, tile, &self.pass.bins.of_tile(tile).collect::<Vec<&BinnedMeshlet>>())?;
            for block in tile.blocks() {
                self.pass.budget.proceed()?;
                let (at, is_drawn) = if let Some(id) = buffer.filling(block) {
                    (rasterizer.interpolator.at_whole(id, (tile, block), Variant::empty()), Mask::splat(simd, true))
                } else {
                    let (ids, (x, y)) = (buffer.samples(block)[0].ids, block_centers(simd, tile, block));
                    let is_drawn = ids.simd_gt(NOTHING);
                    if !is_drawn.any_true() {
                        for words in &mut tracer.words {
                            words.set_block(block, Ints::splat(simd, 0));
                        }
                        continue;
                    }
                    let fragments = Fragments { x, y, ids, lanes: bits(is_drawn) };
                    (rasterizer.interpolator.at(&fragments, Variant::empty()), is_drawn)
                };
                let surfaces = Surfaces { x: at.x, y: at.y, depth: at.depth, normal: at.normal() };
                tracer.add(block, &surfaces, is_drawn);
            }
            tracer.flush();
            self.layers.iter().zip(&tracer.words).for_each(|(canvas, words)| canvas.write(tile, [words], |word| word));
        }
        Ok(())
    }
}

/// Draws the field itself until no tile is left.
#[inline(always)]
pub(super) fn show<S: Simd>(
    simd: S,
    (field, rays): (&Field, &Rays),
    canvas: &Canvas<u32, 1>,
    tiles: &Tiles,
) -> Result<(), RenderError> {
    let mut words = TileWords::default();
    while let Some(tile) = tiles.take()? {
        for block in tile.blocks() {
            let (x, y) = block_centers(simd, tile, block);
            words.set_block(block, encode(field.field_debug(&ray_through(rays, x, y)), Ints::splat(simd, 255)));
        }
        canvas.write(tile, [&words], |word| word);
    }
    Ok(())
}
