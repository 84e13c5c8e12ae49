//! How near a triangle's plane is at the samples of a tile.

use oriel_packet::DECAL_BIAS;

use super::{BLOCK, BLOCKS_A_ROW, COLUMNS, LANE_X, LANE_Y, SUBPIXELS, Triangle, sample_offset};
use crate::lanes::*;

/// The plane is measured from the first of the triangle's blocks in the tile, with `N` samples a pixel.
#[derive(Clone, Copy)]
pub(super) struct DepthPlane<S: Simd, const N: usize> {
    nearness: [Floats<S>; N],
    /// The change in nearness from one block to the next, across and down.
    slope: [f32; 2],
    nearest: f32,
    /// The number of that first block.
    first: usize,
}

impl<S: Simd, const N: usize> DepthPlane<S, N> {
    /// `origin` is the centre of the first block's first pixel. A decal is drawn a little nearer than it is.
    #[inline(always)]
    pub fn new(simd: S, triangle: &Triangle, (first, origin): (usize, [i32; 2]), is_decal: bool) -> Self {
        let Triangle { x, y, nearness, .. } = triangle;
        let (lane_x, lane_y) = (Ints::load_array(simd, LANE_X), Ints::load_array(simd, LANE_Y));
        // This uses doubles, since a floor that passes the eye is thousands of times nearer at one end than at the
        // other.
        let rise = [1, 2].map(|corner| f64::from(nearness[corner]) - f64::from(nearness[0]));
        let scale = 1.0 / triangle.twice_area() as f64;
        let across = (rise[0] * f64::from(y[2] - y[0]) - rise[1] * f64::from(y[1] - y[0])) * scale;
        let down = (rise[1] * f64::from(x[1] - x[0]) - rise[0] * f64::from(x[2] - x[0])) * scale;
        let at_origin =
            f64::from(nearness[0]) + across * f64::from(origin[0] - x[0]) + down * f64::from(origin[1] - y[0]);
        let slope = [across, down].map(|slope| (slope * f64::from(SUBPIXELS)) as f32);
        let within_block = to_floats(lane_x) * slope[0] + to_floats(lane_y) * slope[1];
        let (mut at_origin, mut nearest) = (at_origin, nearness[0].max(nearness[1]).max(nearness[2]));
        if is_decal {
            // Snapping moves each of two planes by up to half a subpixel.
            at_origin += 2.0 * (across.abs() + down.abs()) + f64::from(DECAL_BIAS) * at_origin.abs();
            nearest += DECAL_BIAS * nearest.abs();
        }
        let mut planes = [within_block; N];
        for (sample, plane) in planes.iter_mut().enumerate() {
            let [right, below] = sample_offset::<N>(sample);
            *plane += (at_origin + across * f64::from(right) + down * f64::from(below)) as f32;
        }
        Self { nearness: planes, slope: slope.map(|slope| slope * BLOCK as f32), nearest, first }
    }

    /// A plane that has the same nearness everywhere.
    #[inline(always)]
    pub fn level(simd: S, nearness: f32) -> Self {
        Self { nearness: [splat(simd, nearness); N], slope: [0.0; 2], nearest: nearness, first: 0 }
    }

    /// The least and the most that it has at a sample of the first block.
    #[inline(always)]
    pub fn first_range(&self) -> [f32; 2] {
        let (mut least, mut most) = (self.nearness[0], self.nearness[0]);
        for &nearness in &self.nearness[1..] {
            (least, most) = (least.at_most(nearness), most.at_least(nearness));
        }
        let [across, down] = self.slope.map(|slope| usize::from(slope > 0.0) * (BLOCK as usize - 1));
        let highest = down * BLOCK as usize + across;
        [least[LANES - 1 - highest], most[highest]]
    }

    /// What a nearness in the first block comes to in each block of a row. It is rounded as a sample's is.
    #[inline(always)]
    pub fn along_row(&self, simd: S, nearness: f32, row: i32) -> Floats<S> {
        let steps = to_floats(Ints::load_array(simd, COLUMNS)) * self.slope[0] + self.slope[1] * row as f32;
        (steps + nearness).at_most(self.nearest)
    }

    /// What a block has more than the first, from which its column and its row count.
    #[inline(always)]
    pub fn offset(&self, simd: S, column: i32, row: i32) -> Floats<S> {
        splat(simd, self.slope[0] * column as f32 + self.slope[1] * row as f32)
    }

    /// The same, by a block's number.
    #[inline(always)]
    pub fn offset_of(&self, simd: S, block: usize) -> Floats<S> {
        let blocks = block - self.first;
        self.offset(simd, (blocks % BLOCKS_A_ROW) as i32, (blocks / BLOCKS_A_ROW) as i32)
    }

    /// The nearness at one sample of each pixel of a block.
    #[inline(always)]
    pub fn at(&self, offset: Floats<S>, sample: usize) -> Floats<S> {
        // Rounding must not bring it nearer than its corners, or culling by their depth would change the picture.
        (self.nearness[sample] + offset).at_most(self.nearest)
    }
}
