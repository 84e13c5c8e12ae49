//! The samples of a tile that one triangle covers, a block at a time.

use super::depth::DepthPlane;
use super::{BLOCK, COLUMNS, LANE_X, LANE_Y, Rect, SUBPIXEL_BITS, SUBPIXELS, Triangle, block_number, sample_offset};
use crate::lanes::*;

/// An edge's value is clamped to this. Across a tile it changes by less, so its sign is kept.
const FAR_FROM_EDGE: i64 = 1 << 30;
/// Up to this many blocks, testing each costs less than finding those that the triangle touches.
const FEW_BLOCKS: usize = 4;

/// A triangle's edges and plane, measured from the first of its blocks in a tile, with `N` samples a pixel.
pub(crate) struct Cover<S: Simd, const N: usize> {
    /// The triangle's rectangle in this tile, in blocks of the picture.
    blocks: Rect,
    /// For each sample, three values that are all at least zero inside.
    edges: [[Ints<S>; 3]; N],
    /// How each edge changes from one block to the next, across and down.
    steps: [[i32; 2]; 3],
    /// The most and the least that each edge reaches in the first block.
    peaks: [i32; 3],
    troughs: [i32; 3],
    pub(super) plane: DepthPlane<S, N>,
    /// The next row, and the columns that are left of the row before it.
    row: i32,
    columns: u16,
}

/// One block that a triangle may touch.
pub(crate) struct Block<S: Simd> {
    /// The block's number within the tile.
    pub number: usize,
    edges: [Ints<S>; 3],
    nearness: Floats<S>,
}

impl<S: Simd, const N: usize> Cover<S, N> {
    /// `rect` is the part of the triangle's rectangle in one tile. A decal is drawn a little nearer than it is.
    #[inline(always)]
    pub fn new(simd: S, triangle: &Triangle, rect: Rect, is_decal: bool) -> Self {
        let Triangle { x, y, .. } = triangle;
        let blocks = rect.in_squares(BLOCK);
        let origin = [blocks.left, blocks.top].map(|block| i32::from(block) * BLOCK as i32 * SUBPIXELS + SUBPIXELS / 2);
        let (lane_x, lane_y) = (Ints::load_array(simd, LANE_X), Ints::load_array(simd, LANE_Y));

        let (mut edges, mut steps) = ([[lane_x; 3]; N], [[0; 2]; 3]);
        let (mut peaks, mut troughs) = ([i32::MIN; 3], [i32::MAX; 3]);
        for (from, to) in [(0, 1), (1, 2), (2, 0)] {
            let (across, down) = (y[from] - y[to], x[to] - x[from]);
            let is_top_or_left = (across > 0) | (across == 0) & (down > 0);
            let at_origin = i64::from(across) * i64::from(origin[0] - x[from])
                + i64::from(down) * i64::from(origin[1] - y[from])
                - i64::from(!is_top_or_left);
            let within_block = lane_x * across + lane_y * down;
            let whole = (at_origin >> SUBPIXEL_BITS).clamp(-FAR_FROM_EDGE, FAR_FROM_EDGE) as i32;
            let fraction = at_origin as i32 & (SUBPIXELS - 1);
            for (sample, edges) in edges.iter_mut().enumerate() {
                let [right, below] = sample_offset::<N>(sample);
                // Samples are whole pixels apart, so the fraction of a pixel never changes the sign.
                let value = whole + ((fraction + across * right + down * below) >> SUBPIXEL_BITS);
                edges[from] = within_block + value;
                (peaks[from], troughs[from]) = (peaks[from].max(value), troughs[from].min(value));
            }
            peaks[from] += (BLOCK as i32 - 1) * (across.max(0) + down.max(0));
            troughs[from] += (BLOCK as i32 - 1) * (across.min(0) + down.min(0));
            steps[from] = [across * BLOCK as i32, down * BLOCK as i32];
        }

        let first = block_number(blocks.left.into(), blocks.top.into());
        let plane = DepthPlane::new(simd, triangle, (first, origin), is_decal);
        Self { blocks, edges, steps, peaks, troughs, plane, row: 0, columns: 0 }
    }

    #[inline(always)]
    pub fn is_small(&self) -> bool {
        self.blocks.area() <= FEW_BLOCKS
    }

    #[inline(always)]
    pub fn rows(&self) -> i32 {
        i32::from(self.blocks.bottom - self.blocks.top)
    }

    /// The blocks of a row in which the triangle may cover a sample.
    #[inline(always)]
    pub fn touched(&self, simd: S, row: i32) -> Mask<S> {
        self.reached(simd, self.peaks, row)
    }

    /// The blocks of a row in which it covers every sample.
    #[inline(always)]
    pub fn filled(&self, simd: S, row: i32) -> Mask<S> {
        self.reached(simd, self.troughs, row)
    }

    #[inline(always)]
    fn reached(&self, simd: S, values: [i32; 3], row: i32) -> Mask<S> {
        let columns = Ints::load_array(simd, COLUMNS);
        let mut signs = -columns + (i32::from(self.blocks.right - self.blocks.left) - 1);
        for (value, [across, down]) in values.into_iter().zip(self.steps) {
            signs |= columns * across + (value + down * row);
        }
        signs.simd_ge(0)
    }

    /// The next block in which the triangle may cover a sample.
    #[inline(always)]
    pub fn next_block(&mut self, simd: S) -> Option<Block<S>> {
        while self.columns == 0 {
            if self.row == self.rows() {
                return None;
            }
            self.columns = match self.is_small() {
                true => u16::MAX >> (LANES as u16 - (self.blocks.right - self.blocks.left)),
                false => bits(self.touched(simd, self.row)),
            };
            self.row += 1;
        }
        let column = self.columns.trailing_zeros() as i32;
        self.columns &= self.columns - 1;
        Some(self.block(simd, column, self.row - 1))
    }

    /// Both count from its first block.
    #[inline(always)]
    pub fn block(&self, simd: S, column: i32, row: i32) -> Block<S> {
        let [a, b, c] = self.steps.map(|[across, down]| across * column + down * row);
        Block {
            number: block_number(
                usize::from(self.blocks.left) + column as usize,
                usize::from(self.blocks.top) + row as usize,
            ),
            edges: [Ints::splat(simd, a), Ints::splat(simd, b), Ints::splat(simd, c)],
            nearness: self.plane.offset(simd, column, row),
        }
    }

    /// The triangle's nearness at one sample of each pixel of a block, or a NaN where it does not cover the sample.
    #[inline(always)]
    pub fn sample(&self, block: &Block<S>, sample: usize) -> Floats<S> {
        let (edges, offsets) = (&self.edges[sample], &block.edges);
        let signs = (edges[0] + offsets[0]) | (edges[1] + offsets[1]) | (edges[2] + offsets[2]);
        unless_negative(self.plane.at(block.nearness, sample), signs)
    }

    /// Returns, for each sample, where the triangle is in front of what a block holds, and then the pixels with any
    /// such sample.
    #[inline(always)]
    pub fn visible(&self, block: &Block<S>, held: &[Samples<S>; N], id: Ints<S>) -> ([Mask<S>; N], u16) {
        let (mut masks, mut lanes) = ([Mask::splat(id.simd, false); N], 0);
        for (sample, mask) in masks.iter_mut().enumerate() {
            *mask = held[sample].loses_to(self.sample(block, sample), id);
            lanes |= bits(*mask);
        }
        (masks, lanes)
    }
}

/// Where `signs` is negative it gives a NaN, for which no comparison holds and which moves no bound.
#[inline(always)]
pub(super) fn unless_negative<S: Simd>(values: Floats<S>, signs: Ints<S>) -> Floats<S> {
    (values.bitcast::<Ints<S>>() | (signs >> 31)).bitcast()
}

/// One sample of each pixel of a block.
#[derive(Clone, Copy)]
pub(crate) struct Samples<S: Simd> {
    pub nearness: Floats<S>,
    pub ids: Ints<S>,
}

impl<S: Simd> Samples<S> {
    /// Where a primitive would replace what is there. At equal depth the later one wins, whichever arrives first.
    #[inline(always)]
    pub fn loses_to(&self, nearness: Floats<S>, id: Ints<S>) -> Mask<S> {
        nearness.simd_gt(self.nearness) | (nearness.simd_eq(self.nearness) & id.simd_gt(self.ids))
    }

    /// Keeps the nearer of the two. A nearness of NaN changes nothing.
    #[inline(always)]
    pub fn draw(&mut self, nearness: Floats<S>, id: Ints<S>) {
        self.ids = self.loses_to(nearness, id).select(id, self.ids);
        // A selection here would be compiled to a masked store, which is many times slower on AMD's processors.
        self.nearness = nearness.at_least(self.nearness);
    }
}
