//! A texel of traced visibility. The first layer has, from the lowest bit: 7 bits each of the ambient light's and the
//! sun's shade, 5 of the surface's facing, and 13 of its depth. Further layers have the shades of four more lights.
//!
//! Shade is the part of the light that is blocked. Filtering it keeps full light at exactly one.

use glam::Vec3;

use crate::lanes::*;

/// The exponent bits of the least depth that is kept, a quarter of a millimetre. The greatest is 1000 km.
const NEAREST: i32 = 115 << 8;

/// The bits of one shade.
const SHADE_BITS: u32 = 7;

/// How far a packed depth can be from the true one, as a part of it.
const DEPTH_PRECISION: f32 = 1.0 / 512.0;

#[inline(always)]
pub(crate) fn pack_shade<S: Simd>(visibility: Floats<S>, index: u32) -> Ints<S> {
    ((1.0 - visibility).saturate() * 127.0 + 0.5).to_ints() << (SHADE_BITS * index)
}

/// What is left of a light, from four texels and their shares.
#[inline(always)]
pub(super) fn unpack_visibility<S: Simd>(texels: &[Ints<S>; 4], weights: &[Floats<S>; 4], index: u32) -> Floats<S> {
    let mut shade = splat(weights[0].simd, 0.0);
    for (texel, weight) in texels.iter().zip(weights) {
        shade += to_floats(*texel & shade_field(index)) * *weight;
    }
    visibility_from(shade, index)
}

/// The bits of a texel that hold one shade.
#[inline(always)]
pub(super) fn shade_field(index: u32) -> i32 {
    127 << (SHADE_BITS * index)
}

/// Turns a weighted mean of one shade's bits into a visibility.
#[inline(always)]
pub(super) fn visibility_from<S: Simd>(shade: Floats<S>, index: u32) -> Floats<S> {
    let visibility = 1.0 - shade * (1.0 / shade_field(index) as f32);
    // The shares add up to one but for rounding, and a light in full shade need not be computed.
    visibility.only(visibility.simd_gt(1e-6))
}

/// The sun's visibility, if the shares of these first-layer texels cannot matter in any lane: there is no ambient shade,
/// and the sun's is none or whole.
#[inline(always)]
pub(super) fn sun_in_the_open<S: Simd>([a, b, c, d]: [Ints<S>; 4]) -> Option<Floats<S>> {
    const NO_SUN: i32 = 127 << SHADE_BITS;
    let (any, all) = ((a | b | c | d) & (NO_SUN | 127), a & b & c & d & NO_SUN);
    let is_lit = any.simd_eq(0);
    let is_plain = is_lit | (any.simd_eq(NO_SUN) & all.simd_eq(NO_SUN));
    if is_plain.all_true() { Some(splat(a.simd, 1.0).only(is_lit)) } else { None }
}

/// How far a texel's depth may be from a pixel's plane and lie on it. The slopes are from one pixel to the next.
#[inline(always)]
pub(super) fn depth_tolerance<S: Simd>(depth: Floats<S>, [across, down]: [Floats<S>; 2], divisor: u32) -> Floats<S> {
    (2.0 * DEPTH_PRECISION) * depth + (0.1 * divisor as f32) * (across.abs() + down.abs())
}

/// One number for a normal, from 0 to 31. It changes smoothly over a curved surface and jumps at nearly every crease.
#[inline(always)]
pub(super) fn facing<S: Simd>(normal: Vectors<S>) -> Floats<S> {
    normal.along(Vec3::new(2.8, 13.0, 7.6)) + 15.5
}

/// The depth is a float with five bits of exponent and eight of fraction.
#[inline(always)]
pub(crate) fn pack_surface<S: Simd>(normal: Vectors<S>, depth: Floats<S>) -> Ints<S> {
    let rounded = (depth.at_least(0.0).bitcast::<Ints<S>>() + 0x4000) >> 15;
    let depth_bits = rounded.max(NEAREST).min(NEAREST + 0x1fff) - NEAREST;
    (depth_bits << 19) | ((facing(normal) + 0.5).at_least(0.0).at_most(31.0).to_ints() << 14)
}

#[inline(always)]
pub(super) fn unpack_facing<S: Simd>(texel: Ints<S>) -> Floats<S> {
    to_floats((texel >> 14) & 31)
}

#[inline(always)]
pub(super) fn unpack_depth<S: Simd>(texel: Ints<S>) -> Floats<S> {
    (((texel >> 4) & (0x1fff << 15)) + (NEAREST << 15)).bitcast()
}
