//! A tile's visibility buffer: the nearness and the primitive at each sample.
//!
//! A block that one triangle fills only names that triangle. Its samples are written when something needs them.

use super::cover::{Block, Samples, unless_negative};
use super::depth::DepthPlane;
use super::{BLOCK, BLOCKS, Cover, Rect, Triangle, block_centers};
use crate::lanes::*;
use crate::scene::{NOTHING, PrimitiveId};

/// The owner of a block whose samples are written.
const EXPANDED: i32 = -1;

/// One value for each block, with padding that lets any row be read as a vector.
type ByBlock<T> = [T; BLOCKS + LANES];

/// A tile's visibility buffer, with `N` samples a pixel.
pub(crate) struct VisibilityBuffer<S: Simd, const N: usize> {
    simd: S,
    blocks: Box<[[Samples<S>; N]; BLOCKS]>,
    /// What has filled a block of this tile. The first is the background.
    planes: Vec<(PrimitiveId, DepthPlane<S, N>)>,
    /// Places in `planes`, or [`EXPANDED`].
    owners: ByBlock<i32>,
    /// Bounds on the nearness of a block's samples. They are exact unless it is expanded.
    floors: ByBlock<f32>,
    ceilings: ByBlock<f32>,
}

impl<S: Simd, const N: usize> VisibilityBuffer<S, N> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let blocks = vec![[Samples { nearness: splat(simd, 0.0), ids: Ints::splat(simd, NOTHING) }; N]; BLOCKS];
        let blocks = blocks.try_into().ok().expect("there is one for each block");
        Self { simd, blocks, planes: Vec::new(), owners: [0; _], floors: [0.0; _], ceilings: [0.0; _] }
    }

    /// Nothing can then be drawn beyond the picture. What lies there depends on culling, and so must decide nothing.
    #[inline(always)]
    pub fn clear(&mut self, tile: Rect, farthest: f32) {
        self.planes.clear();
        self.planes.push((NOTHING, DepthPlane::level(self.simd, farthest)));
        (self.owners, self.floors, self.ceilings) = ([0; _], [farthest; _], [farthest; _]);
        if !u32::from(tile.right | tile.bottom).is_multiple_of(BLOCK) {
            for block in tile.blocks() {
                let (x, y) = block_centers(self.simd, tile, block);
                let is_outside = x.simd_gt(f32::from(tile.right)) | y.simd_gt(f32::from(tile.bottom));
                if is_outside.any_true() {
                    for samples in self.samples(block) {
                        samples.nearness = is_outside.select(splat(x.simd, f32::INFINITY), samples.nearness);
                    }
                }
            }
        }
    }

    #[inline(always)]
    pub fn samples(&mut self, block: usize) -> &mut [Samples<S>; N] {
        if self.owners[block] != EXPANDED {
            let (id, plane) = &self.planes[self.owners[block] as usize];
            let (offset, ids) = (plane.offset_of(self.simd, block), Ints::splat(self.simd, *id));
            for (sample, samples) in self.blocks[block].iter_mut().enumerate() {
                *samples = Samples { nearness: plane.at(offset, sample), ids };
            }
            (self.owners[block], self.ceilings[block]) = (EXPANDED, f32::INFINITY);
        }
        &mut self.blocks[block]
    }

    /// The primitive that every sample of a block shows, if there is one.
    #[inline(always)]
    pub fn filling(&self, block: usize) -> Option<PrimitiveId> {
        if self.owners[block] != EXPANDED {
            return Some(self.planes[self.owners[block] as usize].0).filter(|&id| id != NOTHING);
        }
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
            if self.owners[block] != EXPANDED || farthest.simd_le(nearness).any_true() {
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
                let mut cover = Cover::<S, N>::new(simd, triangle, rect, false);
                if !cover.is_small() {
                    self.fill_rows(&cover, triangle.id);
                    continue;
                }
                while let Some(block) = cover.next_block(simd) {
                    self.draw(&cover, &block, triangle.id);
                }
            }
        })
    }

    /// Skips the blocks in which the triangle is hidden, and takes whole those in which it hides all else.
    #[inline(always)]
    fn fill_rows(&mut self, cover: &Cover<S, N>, id: PrimitiveId) {
        let (simd, plane, owner) = (self.simd, &cover.plane, self.planes.len() as i32);
        let ([least, most], mut has_taken) = (plane.first_range(), false);
        for row in 0..cover.rows() {
            let first = cover.block(simd, 0, row).number;
            let (floors, ceilings) = (&mut self.floors[first..][..LANES], &mut self.ceilings[first..][..LANES]);
            let owners = &mut self.owners[first..][..LANES];
            let (floor, ceiling) = (Floats::from_slice(simd, floors), Floats::from_slice(simd, ceilings));
            let (least, most) = (plane.along_row(simd, least, row), plane.along_row(simd, most, row));
            let is_filled = cover.filled(simd, row);
            let is_taken = is_filled & least.simd_gt(ceiling);
            // All three only grow. Plain selections would become masked stores, which are slow on AMD's processors.
            is_filled.select(least, floor).at_least(floor).store_slice(floors);
            is_taken.select(most, ceiling).at_least(ceiling).store_slice(ceilings);
            ((is_taken.to_vector() & (owner + 1)) - 1).max(Ints::from_slice(simd, owners)).store_slice(owners);
            has_taken |= is_taken.any_true();
            for column in each_lane(bits(cover.touched(simd, row) & most.simd_ge(floor) & !is_taken)) {
                self.draw(cover, &cover.block(simd, column as i32, row), id);
            }
        }
        if has_taken {
            self.planes.push((id, *plane));
        }
    }

    #[inline(always)]
    fn draw(&mut self, cover: &Cover<S, N>, block: &Block<S>, id: PrimitiveId) {
        let ids = Ints::splat(self.simd, id);
        for (sample, samples) in self.samples(block.number).iter_mut().enumerate() {
            samples.draw(cover.sample(block, sample), ids);
        }
    }

    /// The least and the greatest nearness at which something is drawn.
    #[inline(always)]
    pub fn nearness_range(&self) -> (f32, f32) {
        let (mut least, mut most) = (splat(self.simd, f32::INFINITY), splat(self.simd, f32::NEG_INFINITY));
        for first in (0..BLOCKS).step_by(LANES) {
            let owners = Ints::from_slice(self.simd, &self.owners[first..][..LANES]);
            let [floors, ceilings] = [&self.floors[first..][..LANES], &self.ceilings[first..][..LANES]];
            least = unless_negative(Floats::from_slice(self.simd, floors), owners - 1).at_most(least);
            most = unless_negative(Floats::from_slice(self.simd, ceilings), owners - 1).at_least(most);
            for column in each_lane(bits(owners.simd_eq(EXPANDED))) {
                for &Samples { nearness, ids } in &self.blocks[first + column] {
                    let drawn = unless_negative(nearness, ids);
                    (least, most) = (drawn.at_most(least), drawn.at_least(most));
                }
            }
        }
        (least.reduce_min(), most.reduce_max())
    }
}
