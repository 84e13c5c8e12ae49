//! Gives a pixel the visibility that was traced at a lower resolution, from the texels that lie on its own surface.

use super::field_image::TracedImage;
use super::field_texel::{depth_tolerance, facing, sun_in_the_open, unpack_depth, unpack_facing, unpack_visibility};
use super::field_window::Window;
use super::varyings::Varyings;
use crate::lanes::*;

pub(crate) struct FieldVisibility<'a, S: Simd> {
    traced: &'a TracedImage,
    pub ambient: Floats<S>,
    /// The visibility of the first directional light that casts shadows. It is 1 if there is none.
    pub sun: Floats<S>,
    filter: Filter<'a, S>,
}

enum Filter<'a, S: Simd> {
    Bilinear(Window<'a>),
    Weighted(Corner<S>, [Floats<S>; 4]),
}

/// The four texels around a pixel.
struct Corner<S: Simd> {
    /// The indices of the left texel in the upper and the lower row.
    index: [Ints<S>; 2],
    /// Where the right texel is the left one again, at the sides of the picture.
    is_at_side: Mask<S>,
}

impl<S: Simd> Corner<S> {
    #[inline(always)]
    fn gather(&self, layer: &[u32]) -> [Ints<S>; 4] {
        let ([[a, b]], [[c, d]]) = (gather_pairs(layer, self.index[0], [0]), gather_pairs(layer, self.index[1], [0]));
        [a, self.is_at_side.select(a, b), c, self.is_at_side.select(c, d)]
    }
}

impl TracedImage {
    #[inline(always)]
    pub fn field_visibility<S: Simd>(&self, at: &Varyings<S>, normal: &Vectors<S>) -> FieldVisibility<'_, S> {
        let simd = at.x.simd;
        if let Some(block) = at.whole_block
            && let Some(window) = Window::of(self, block, at, normal)
        {
            let ambient = window.visibility(simd, &self.layers[0], 0);
            let sun = if self.first_slot > 0 { window.visibility(simd, &self.layers[0], 1) } else { splat(simd, 1.0) };
            return FieldVisibility { traced: self, ambient, sun, filter: Filter::Bilinear(window) };
        }
        self.weighted(at, normal)
    }

    #[inline(never)]
    fn weighted<S: Simd>(&self, at: &Varyings<S>, normal: &Vectors<S>) -> FieldVisibility<'_, S> {
        vectorized!(at.x.simd, {
            let (divisor, last) = (self.divisor as f32, self.size.as_ivec2() - 1);
            let (x, y) = (at.x * (1.0 / divisor) - 0.5, at.y * (1.0 / divisor) - 0.5);
            let (column, row) = (x.floor().to_ints(), y.floor().to_ints());
            let (across, down) = (x - x.floor(), y - y.floor());
            let (left, width) = (column.max(0).min(last.x), self.size.x as i32);
            let corner = Corner {
                index: [row.max(0).min(last.y) * width + left, (row + 1).min(last.y) * width + left],
                is_at_side: column.simd_lt(0) | column.simd_ge(last.x),
            };
            let texels = corner.gather(&self.layers[0]);
            if self.slot_count == 0
                && let Some(sun) = sun_in_the_open(texels)
            {
                let (ambient, weights) = (splat(sun.simd, 1.0), [splat(sun.simd, 0.25); 4]);
                return FieldVisibility { traced: self, ambient, sun, filter: Filter::Weighted(corner, weights) };
            }

            let [slope_x, slope_y] = at.depth_slope();
            let tolerance = depth_tolerance(at.depth, [slope_x, slope_y], self.divisor);
            let (slope_x, slope_y) = (slope_x * divisor, slope_y * divisor);
            let (strictness, own_facing) = (1.0 / tolerance.at_least(1e-6), facing(*normal));
            let first = at.depth - slope_x * across - slope_y * down;
            let planes = [first, first + slope_x, first + slope_y, first + slope_x + slope_y];
            let mut weights =
                [(1.0 - across) * (1.0 - down), across * (1.0 - down), (1.0 - across) * down, across * down];
            for n in 0..4 {
                let off_plane = (unpack_depth(texels[n]) - planes[n]) * strictness;
                let turned = (unpack_facing(texels[n]) - own_facing) * 0.6;
                let unlike = 1.0 + off_plane * off_plane + turned * turned;
                // The nearest texels count for most, but one farther off that is on this surface beats one that is not.
                weights[n] = (weights[n] + 0.002) / (unlike * unlike).at_most(1e30);
            }
            let scale = 1.0 / ((weights[0] + weights[1]) + (weights[2] + weights[3]));
            let weights = [weights[0] * scale, weights[1] * scale, weights[2] * scale, weights[3] * scale];
            let (ambient, sun) = (unpack_visibility(&texels, &weights, 0), unpack_visibility(&texels, &weights, 1));
            FieldVisibility { traced: self, ambient, sun, filter: Filter::Weighted(corner, weights) }
        })
    }
}

impl<S: Simd> FieldVisibility<'_, S> {
    /// Returns the visibility of the light in any shadow slot, at the price of another gather. It is 1 for a slot that
    /// was not traced.
    #[inline(always)]
    pub fn light_visibility(&self, slot: u32) -> Floats<S> {
        match slot.checked_sub(self.traced.first_slot) {
            None => self.sun,
            Some(index) if index >= self.traced.slot_count => splat(self.sun.simd, 1.0),
            Some(index) => {
                let layer = &self.traced.layers[1 + index as usize / 4];
                match &self.filter {
                    Filter::Bilinear(window) => window.visibility(self.sun.simd, layer, index % 4),
                    Filter::Weighted(corner, weights) => unpack_visibility(&corner.gather(layer), weights, index % 4),
                }
            }
        }
    }
}
