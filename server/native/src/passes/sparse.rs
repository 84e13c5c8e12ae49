//! Traces a block that shows a small, flat patch at its four corners only.
//!
//! The field has no detail finer than a cell. So where the corners of such a patch nearly agree, the texels between them
//! are interpolated, and elsewhere every texel is traced.

use oriel_render::TracePlan;

use super::tiles::TileWords;
use crate::lanes::*;
use crate::shading::field_sample::Field;
use crate::shading::field_texel::{pack_shade, pack_surface};
use crate::shading::field_trace::Surfaces;
use crate::shading::frame::ray_through;

/// How far a patch may reach from its middle, and how far it may leave its plane, in cells.
const WIDEST: f32 = 0.8;
const THICKEST: f32 = 0.05;
/// The cosine of the most that its normals may differ.
const FLATTEST: f32 = 0.99;
/// How far the visibilities at its corners may differ.
const MOST_CONTRAST: f32 = 0.06;

const MIDDLE_LANE: usize = 5;
const CORNERS: [usize; 4] = [0, 3, 12, 15];
/// How far each lane is across its block, and down it.
const ACROSS: [f32; LANES] = thirds([0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3]);
const DOWN: [f32; LANES] = thirds([0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3]);

const fn thirds(counts: [u8; LANES]) -> [f32; LANES] {
    let (mut shares, mut lane) = ([0.0; LANES], 0);
    while lane < LANES {
        shares[lane] = counts[lane] as f32 / 3.0;
        lane += 1;
    }
    shares
}

pub(super) struct SparseTracer<'a, S: Simd> {
    field: &'a Field<'a>,
    plan: &'a TracePlan,
    /// The tile's texels, by layer.
    pub words: Vec<TileWords>,
    /// Flat blocks and their numbers. Four of them fill a vector with their corners.
    waiting: Vec<(usize, Surfaces<S>)>,
    /// For each thing that is traced, the visibility at a block's texels, and at the corners of those that wait.
    texels: Vec<Floats<S>>,
    corners: Vec<Floats<S>>,
}

impl<'a, S: Simd> SparseTracer<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, field: &'a Field<'a>, plan: &'a TracePlan) -> Self {
        let words = (0..plan.layers()).map(|_| TileWords::default()).collect();
        let texels = vec![splat(simd, 1.0); 2 + plan.lights.len()];
        Self { field, plan, words, waiting: Vec::new(), corners: texels.clone(), texels }
    }

    /// Traces a block now or at the next [`Self::flush`].
    #[inline(always)]
    pub fn add(&mut self, block: usize, surfaces: &Surfaces<S>, is_drawn: Mask<S>) {
        if is_drawn.all_true() && self.is_flat(surfaces) {
            self.waiting.push((block, *surfaces));
            if self.waiting.len() == LANES / CORNERS.len() {
                self.flush();
            }
        } else {
            self.field.trace(self.plan, surfaces, &mut self.texels);
            self.store(block, surfaces, is_drawn);
        }
    }

    #[inline(never)]
    pub fn flush(&mut self) {
        let Some(&(_, mut corners)) = self.waiting.first() else { return };
        let simd = corners.x.simd;
        vectorized!(simd, {
            for lane in 0..LANES {
                let (from, corner) = (&self.waiting[lane / 4 % self.waiting.len()].1, CORNERS[lane % 4]);
                (corners.x[lane], corners.y[lane], corners.depth[lane]) =
                    (from.x[corner], from.y[corner], from.depth[corner]);
                let (to, from) = (&mut corners.normal, &from.normal);
                (to.x[lane], to.y[lane], to.z[lane]) = (from.x[corner], from.y[corner], from.z[corner]);
            }
            self.field.trace(self.plan, &corners, &mut self.corners);
            while let Some((block, surfaces)) = self.waiting.pop() {
                if !self.interpolate(simd, self.waiting.len()) {
                    self.field.trace(self.plan, &surfaces, &mut self.texels);
                }
                self.store(block, &surfaces, Mask::splat(simd, true));
            }
        })
    }

    #[inline(always)]
    fn is_flat(&self, at: &Surfaces<S>) -> bool {
        let ray = ray_through(&self.plan.rays, at.x, at.y);
        let position = ray.origin + ray.direction * at.depth;
        let cell = self.field.field_level(position, 0.0, 0.0).cell_size;
        let normal = at.normal.lane(MIDDLE_LANE);
        let offset = position - position.lane(MIDDLE_LANE);
        let is_near = offset.dot(offset).simd_le((WIDEST * WIDEST) * cell * cell);
        (is_near & offset.along(normal).abs().simd_le(THICKEST * cell) & at.normal.along(normal).simd_ge(FLATTEST))
            .all_true()
    }

    /// Fills `texels` from the corners of the `n`th block that waits, unless they differ too much.
    #[inline(always)]
    fn interpolate(&mut self, simd: S, n: usize) -> bool {
        let (across, down) = (Floats::load_array(simd, ACROSS), Floats::load_array(simd, DOWN));
        for (texels, corners) in self.texels.iter_mut().zip(&self.corners) {
            let [a, b, c, d] = corners.as_array().as_chunks::<4>().0[n];
            if a.max(b).max(c.max(d)) - a.min(b).min(c.min(d)) > MOST_CONTRAST {
                return false;
            }
            *texels = (across * (b - a) + a).mix(across * (d - c) + c, down);
        }
        true
    }

    #[inline(always)]
    fn store(&mut self, block: usize, surfaces: &Surfaces<S>, is_drawn: Mask<S>) {
        let (first, lights) = self.texels.split_at(2);
        let mut texels = pack_surface(surfaces.normal, surfaces.depth);
        for (words, visibilities) in self.words.iter_mut().zip([first].into_iter().chain(lights.chunks(4))) {
            for (index, &visibility) in (0..).zip(visibilities) {
                texels |= pack_shade(visibility, index);
            }
            words.set_block(block, texels & is_drawn.to_vector());
            texels = Ints::splat(texels.simd, 0);
        }
    }
}
