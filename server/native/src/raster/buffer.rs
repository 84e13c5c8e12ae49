//! A tile's visibility buffer: the nearness and the primitive at each sample.

use super::cover::Samples;
use super::{BLOCK, BLOCKS, Cover, Rect, Triangle, block_centers};
use crate::lanes::*;
use crate::scene::{NOTHING, PrimitiveId};

/// With `N` samples a pixel.
pub(crate) struct VisibilityBuffer<S: Simd, const N: usize> {
    simd: S,
    pub blocks: Box<[[Samples<S>; N]; BLOCKS]>,
    /// For each block, a nearness that all of its samples have at least. The rest lets any row be read as a vector.
    floors: [f32; BLOCKS + LANES],
}

impl<S: Simd, const N: usize> VisibilityBuffer<S, N> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let blocks = vec![[Samples { nearness: splat(simd, 0.0), ids: Ints::splat(simd, NOTHING) }; N]; BLOCKS];
        Self { simd, blocks: blocks.try_into().ok().expect("there is one for each block"), floors: [0.0; _] }
    }

    /// Nothing can then be drawn beyond the picture. What lies there depends on culling, and so must decide nothing.
    #[inline(always)]
    pub fn clear(&mut self, tile: Rect, farthest: f32) {
        let empty = Samples { nearness: splat(self.simd, farthest), ids: Ints::splat(self.simd, NOTHING) };
        for samples in self.blocks.as_flattened_mut() {
            *samples = empty;
        }
        self.floors.fill(farthest);
        if !u32::from(tile.right | tile.bottom).is_multiple_of(BLOCK) {
            for block in tile.blocks() {
                let (x, y) = block_centers(self.simd, tile, block);
                let is_inside = x.simd_lt(f32::from(tile.right)) & y.simd_lt(f32::from(tile.bottom));
                let nearness = is_inside.select(empty.nearness, splat(self.simd, f32::INFINITY));
                self.blocks[block] = [Samples { nearness, ..empty }; N];
            }
        }
    }

    /// The primitive that every sample of a block shows, if there is one.
    #[inline(always)]
    pub fn filling(&self, block: usize) -> Option<PrimitiveId> {
        let (id, mut is_same) = (self.blocks[block][0].ids[0], Mask::splat(self.simd, true));
        for samples in &self.blocks[block] {
            is_same &= samples.ids.simd_eq(id);
        }
        (id != NOTHING && is_same.all_true()).then_some(id)
    }

    /// Whether every sample in a part of the tile holds something nearer than `nearness`.
    #[inline(always)]
    pub fn hides(&self, rect: Rect, nearness: f32) -> bool {
        for block in rect.blocks().filter(|&block| self.floors[block] <= nearness) {
            let mut farthest = self.blocks[block][0].nearness;
            for samples in &self.blocks[block][1..] {
                farthest = farthest.at_most(samples.nearness);
            }
            if farthest.simd_le(nearness).any_true() {
                return false;
            }
        }
        true
    }

    /// Draws opaque triangles.
    #[inline(never)]
    pub fn fill(&mut self, tile: Rect, triangles: &[Triangle]) {
        let simd = self.simd;
        vectorized!(simd, {
            for triangle in triangles {
                let rect = triangle.rect.intersection(tile);
                if rect.is_empty() {
                    continue;
                }
                let (mut cover, id) = (Cover::<S, N>::new(simd, triangle, rect, false), Ints::splat(simd, triangle.id));
                if !cover.is_small() {
                    self.fill_rows(&cover, id);
                    continue;
                }
                while let Some(block) = cover.next_block(simd) {
                    for (sample, samples) in self.blocks[block.number].iter_mut().enumerate() {
                        samples.draw(cover.sample(&block, sample), id);
                    }
                }
            }
        })
    }

    /// Skips the blocks in which the triangle is hidden, and the edge tests in those that it fills.
    #[inline(always)]
    fn fill_rows(&mut self, cover: &Cover<S, N>, id: Ints<S>) {
        let (simd, [least, most]) = (self.simd, cover.first_range());
        for row in 0..cover.rows() {
            let floors = &mut self.floors[cover.block(simd, 0, row).number..][..LANES];
            let (floor, is_filled) = (Floats::from_slice(simd, floors), cover.filled(simd, row));
            let seen = bits(cover.touched(simd, row) & cover.along_row(simd, most, row).simd_ge(floor));
            is_filled.select(cover.along_row(simd, least, row), floor).at_least(floor).store_slice(floors);
            for column in each_lane(seen & bits(is_filled)) {
                let block = cover.block(simd, column as i32, row);
                for (sample, samples) in self.blocks[block.number].iter_mut().enumerate() {
                    samples.draw(cover.plane(&block, sample), id);
                }
            }
            for column in each_lane(seen & !bits(is_filled)) {
                let block = cover.block(simd, column as i32, row);
                for (sample, samples) in self.blocks[block.number].iter_mut().enumerate() {
                    samples.draw(cover.sample(&block, sample), id);
                }
            }
        }
    }

    /// The least and the greatest nearness at which something is drawn.
    #[inline(always)]
    pub fn nearness_range(&self) -> (f32, f32) {
        let (mut least, mut most) = (splat(self.simd, f32::INFINITY), splat(self.simd, f32::NEG_INFINITY));
        for Samples { nearness, ids } in self.blocks.as_flattened() {
            // Where nothing is drawn this is a NaN, which changes neither bound.
            let drawn: Floats<S> = (nearness.bitcast::<Ints<S>>() | (*ids >> 31)).bitcast();
            (least, most) = (drawn.at_most(least), drawn.at_least(most));
        }
        (least.reduce_min(), most.reduce_max())
    }
}
