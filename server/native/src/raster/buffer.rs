//! A tile's visibility buffer: the nearness and the primitive at each sample.

use super::cover::Samples;
use super::{BLOCKS, Cover, Rect, Triangle};
use crate::lanes::*;
use crate::scene::NOTHING;

/// With `N` samples a pixel.
pub(crate) struct VisibilityBuffer<S: Simd, const N: usize> {
    simd: S,
    pub blocks: Box<[[Samples<S>; N]; BLOCKS]>,
}

impl<S: Simd, const N: usize> VisibilityBuffer<S, N> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let blocks = vec![[Samples { nearness: splat(simd, 0.0), ids: Ints::splat(simd, NOTHING) }; N]; BLOCKS];
        Self { simd, blocks: blocks.try_into().ok().expect("there is one for each block") }
    }

    #[inline(always)]
    pub fn clear(&mut self, farthest: f32) {
        let empty = Samples { nearness: splat(self.simd, farthest), ids: Ints::splat(self.simd, NOTHING) };
        for samples in self.blocks.as_flattened_mut() {
            *samples = empty;
        }
    }

    /// Whether every sample in a part of the tile holds something nearer than `nearness`.
    #[inline(always)]
    pub fn hides(&self, rect: Rect, nearness: f32) -> bool {
        for block in rect.blocks() {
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
                while let Some(block) = cover.next_block(simd) {
                    for (sample, samples) in self.blocks[block.number].iter_mut().enumerate() {
                        samples.draw(cover.sample(&block, sample), id);
                    }
                }
            }
        })
    }

    /// The least and the greatest nearness at which something is drawn.
    #[inline(always)]
    pub fn nearness_range(&self) -> (f32, f32) {
        let (mut least, mut most) = (splat(self.simd, f32::INFINITY), splat(self.simd, f32::NEG_INFINITY));
        for Samples { nearness, ids } in self.blocks.as_flattened() {
            least = ids.simd_eq(NOTHING).select(splat(self.simd, f32::INFINITY), *nearness).at_most(least);
            most = nearness.at_least(most);
        }
        (least.reduce_min(), most.reduce_max())
    }
}
