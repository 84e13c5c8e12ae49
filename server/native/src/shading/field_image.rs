//! Visibility that was traced at a lower resolution, and how its texels lie to the picture's blocks.

use glam::UVec2;
use oriel_render::Lease;

use crate::raster::BLOCK;

/// The side of a block in pixels, and of the window of texels that it is filtered from.
pub(super) const SIDE: usize = BLOCK as usize;

pub(crate) struct TracedImage {
    pub size: UVec2,
    /// Pixels along the side of a texel.
    pub divisor: u32,
    /// The shadow slot of the first light in the layers after the first. The sun's is below it.
    pub first_slot: u32,
    pub slot_count: u32,
    /// Each layer has one word more than it has texels, so that the last can be read as part of a pair.
    pub layers: Vec<Lease<usize, Vec<u32>>>,
    /// The phases of the columns of blocks, and those of the rows.
    pub phases: [Vec<FilterPhase>; 2],
}

/// Where a block lies among the texels, along one axis.
pub(crate) struct FilterPhase {
    /// The window's first texel.
    pub first: i32,
    /// The share of each of the window's texels in each of the block's pixels.
    pub shares: [[f32; SIDE]; SIDE],
    /// The offset from each pixel to the window's texel of the same number, in pixels.
    pub offsets: [f32; SIDE],
}

impl FilterPhase {
    /// Returns one phase for each block along a side of the picture.
    pub fn of_blocks(texels: u32, divisor: u32) -> Vec<Self> {
        let phase = |block: u32| {
            let places = [0, 1, 2, 3].map(|pixel| ((BLOCK * block + pixel) as f32 + 0.5) / divisor as f32 - 0.5);
            let first = places[0].floor();
            Self {
                first: first as i32,
                shares: [0.0, 1.0, 2.0, 3.0].map(|texel| places.map(|at| (1.0 - (at - first - texel).abs()).max(0.0))),
                offsets: std::array::from_fn(|n| (first + n as f32 - places[n]) * divisor as f32),
            }
        };
        (0..(texels * divisor).div_ceil(BLOCK)).map(phase).collect()
    }
}
