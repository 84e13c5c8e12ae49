//! Finds the nearest primitive at each sample.
//!
//! Vertices snap to 1/256 of a pixel, and edges are filled in integers by the top-left rule, as Vulkan specifies and
//! most GPUs do. A picture is cut into tiles, and a tile into blocks of 4 x 4 pixels, which are one vector each.

mod bins;
mod buffer;
mod clip;
mod cover;
mod depth;
mod setup;
mod triangle;
mod viewport;

use glam::UVec2;
use oriel_packet::ANTIALIASING_SAMPLES;

pub(crate) use self::bins::{BinnedMeshlet, Bins};
pub(crate) use self::buffer::VisibilityBuffer;
pub(crate) use self::clip::Clipper;
pub(crate) use self::cover::{Cover, Samples};
pub(crate) use self::setup::Setup;
pub(crate) use self::triangle::Triangle;
pub(crate) use self::viewport::{MAX_SIDE, Viewport};
use crate::lanes::*;

/// The side of a tile, in pixels. A row of its blocks is one vector, too.
pub(crate) const TILE: u32 = 64;
/// The side of a block.
pub(crate) const BLOCK: u32 = 4;
pub(crate) const BLOCKS_A_ROW: usize = (TILE / BLOCK) as usize;
pub(crate) const BLOCKS: usize = BLOCKS_A_ROW * BLOCKS_A_ROW;

/// Steps of a snapped coordinate in one pixel.
const SUBPIXELS: i32 = 1 << SUBPIXEL_BITS;
const SUBPIXEL_BITS: u32 = 8;

/// Which block of a row each lane stands for.
const COLUMNS: [i32; LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
/// Where each lane is within a block.
const LANE_X: [i32; LANES] = [0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3];
pub(crate) const LANE_Y: [i32; LANES] = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3];

/// The pixels from `left` and `top` up to, but without, `right` and `bottom`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rect {
    pub left: u16,
    pub top: u16,
    pub right: u16,
    pub bottom: u16,
}

impl Rect {
    pub fn new(min: UVec2, end: UVec2) -> Self {
        Self { left: min.x as u16, top: min.y as u16, right: end.x as u16, bottom: end.y as u16 }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        (self.left >= self.right) | (self.top >= self.bottom)
    }

    #[inline(always)]
    pub fn intersection(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    /// The squares of this side that it touches.
    #[inline(always)]
    pub fn in_squares(self, side: u32) -> Self {
        let side = side as u16;
        Self {
            left: self.left / side,
            top: self.top / side,
            right: self.right.div_ceil(side),
            bottom: self.bottom.div_ceil(side),
        }
    }

    pub fn area(self) -> usize {
        usize::from(self.right - self.left) * usize::from(self.bottom - self.top)
    }

    /// The numbers, within their tile, of the blocks that a rectangle in one tile touches.
    #[inline(always)]
    pub fn blocks(self) -> impl Iterator<Item = usize> {
        let Self { left, top, right, bottom } = self.in_squares(BLOCK);
        let (first, width) = (block_number(left.into(), top.into()), usize::from(right - left));
        let (mut next, mut row_end) = (first, first + width);
        (0..width * usize::from(bottom - top)).map(move |_| {
            if next == row_end {
                (next, row_end) = (row_end + BLOCKS_A_ROW - width, row_end + BLOCKS_A_ROW);
            }
            next += 1;
            (next - 1) % BLOCKS
        })
    }
}

/// A sample's offset from the centre of the pixel, in subpixels.
#[inline(always)]
fn sample_offset<const N: usize>(sample: usize) -> [i32; 2] {
    if N == 1 { [0; 2] } else { ANTIALIASING_SAMPLES[sample].map(|at| ((at - 0.5) * f64::from(SUBPIXELS)) as i32) }
}

/// The number, within its tile, of the block in this column and row of the picture.
#[inline(always)]
fn block_number(column: usize, row: usize) -> usize {
    row % BLOCKS_A_ROW * BLOCKS_A_ROW + column % BLOCKS_A_ROW
}

/// The centres of pixels of a tile, given as a block's number times [`LANES`] plus a lane.
#[inline(always)]
pub(crate) fn pixel_centers<S: Simd>(tile: Rect, pixels: Ints<S>) -> (Floats<S>, Floats<S>) {
    let x = ((pixels >> 2) & 0x3c) | (pixels & 3);
    let y = ((pixels >> 6) & 0x3c) | ((pixels >> 2) & 3);
    (to_floats(x) + (f32::from(tile.left) + 0.5), to_floats(y) + (f32::from(tile.top) + 0.5))
}

/// The column and the row, in the picture, of a block of a tile.
#[inline(always)]
pub(crate) fn block_place(tile: Rect, block: usize) -> UVec2 {
    let within = UVec2::new((block % BLOCKS_A_ROW) as u32, (block / BLOCKS_A_ROW) as u32);
    UVec2::new(tile.left.into(), tile.top.into()) / BLOCK + within
}

/// The centres of the pixels of a block.
#[inline(always)]
pub(crate) fn block_centers<S: Simd>(simd: S, tile: Rect, block: usize) -> (Floats<S>, Floats<S>) {
    let UVec2 { x: left, y: top } = block_place(tile, block) * BLOCK;
    let (x, y) = (to_floats(Ints::load_array(simd, LANE_X)), to_floats(Ints::load_array(simd, LANE_Y)));
    (x + 0.5 + left as i32 as f32, y + 0.5 + top as i32 as f32)
}
