//! Filters traced visibility for a whole block at once, from the 4 x 4 texels round it.
//!
//! Where all of those lie on the block's own surface, none needs weighing, and the filter is bilinear.

use fearless_simd::{f32x4, i32x4};
use glam::UVec2;

use super::field_image::{FilterPhase, SIDE, TracedImage};
use super::field_texel::{depth_tolerance, facing, shade_field, unpack_depth, unpack_facing, visibility_from};
use super::varyings::Varyings;
use crate::lanes::*;
use crate::raster::LANE_Y;

/// How far a texel's facing may be from a pixel's. Rounding accounts for half a step.
const MOST_TURNED: f32 = 1.0;

#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    /// The index of the window's first texel, and the step from one row to the next.
    start: usize,
    stride: usize,
    phases: [&'a FilterPhase; 2],
}

impl<'a> Window<'a> {
    /// Returns `None` if the window reaches out of the picture or shows another surface.
    #[inline(always)]
    pub fn of<S: Simd>(traced: &'a TracedImage, block: UVec2, at: &Varyings<S>, normal: &Vectors<S>) -> Option<Self> {
        let (simd, phases) = (at.x.simd, [&traced.phases[0][block.x as usize], &traced.phases[1][block.y as usize]]);
        let [left, top] = [phases[0].first, phases[1].first];
        if (left < 0)
            | (top < 0)
            | (left + SIDE as i32 > traced.size.x as i32)
            | (top + SIDE as i32 > traced.size.y as i32)
        {
            return None;
        }
        let stride = traced.size.x as usize;
        let window = Self { start: top as usize * stride + left as usize, stride, phases };
        let texels = Ints::load_array(simd, bytemuck::cast(window.rows(&traced.layers[0])));
        let slopes = at.depth_slope();
        let plane = at.depth + slopes[0] * across(simd, phases[0].offsets) + slopes[1] * down(simd, phases[1].offsets);
        let is_on_plane =
            (unpack_depth(texels) - plane).abs().simd_le(depth_tolerance(at.depth, slopes, traced.divisor));
        let is_alike = (unpack_facing(texels) - facing(*normal)).abs().simd_le(MOST_TURNED);
        (is_on_plane & is_alike).all_true().then_some(window)
    }

    #[inline(always)]
    fn rows(&self, layer: &[u32]) -> [[i32; SIDE]; SIDE] {
        let (texels, mut rows) = (&layer[self.start..][..(SIDE - 1) * self.stride + SIDE], [[0; SIDE]; SIDE]);
        for (n, row) in rows.iter_mut().enumerate() {
            row.copy_from_slice(bytemuck::cast_slice(&texels[n * self.stride..][..SIDE]));
        }
        rows
    }

    /// The visibility of the light whose shade has this index in a layer's texels.
    #[inline(always)]
    pub fn visibility<S: Simd>(&self, simd: S, layer: &[u32], index: u32) -> Floats<S> {
        let (mut columns, mut shade) = (splat(simd, 0.0), splat(simd, 0.0));
        for (row, shares) in self.rows(layer).into_iter().zip(self.phases[1].shares) {
            columns +=
                to_floats(Ints::block_splat(i32x4::load_array(simd, row)) & shade_field(index)) * down(simd, shares);
        }
        for (n, shares) in (0..).zip(self.phases[0].shares) {
            let column = columns.swizzle_dyn_within_blocks(Ints::splat(simd, n * 0x0404_0404 + 0x0302_0100).to_bytes());
            shade += column * across(simd, shares);
        }
        visibility_from(shade, index)
    }
}

/// One value for each column of a block.
#[inline(always)]
fn across<S: Simd>(simd: S, values: [f32; SIDE]) -> Floats<S> {
    Floats::block_splat(f32x4::load_array(simd, values))
}

/// One value for each row of a block.
#[inline(always)]
fn down<S: Simd>(simd: S, values: [f32; SIDE]) -> Floats<S> {
    across(simd, values)
        .swizzle_dyn_within_blocks((Ints::load_array(simd, LANE_Y) * 0x0404_0404 + 0x0302_0100).to_bytes())
}
