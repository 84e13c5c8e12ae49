//! Filters images as a GPU's sampler does.

use glam::Vec3;
use oriel_scene::{Filter, Sampler, Wrap};

use crate::assets::{Channels, EnvironmentMap, Level, Mipmap};
use crate::lanes::*;

/// Coordinates in an image.
pub(crate) struct Coordinates<S: Simd> {
    pub u: Floats<S>,
    pub v: Floats<S>,
    /// The square of the longer step from one pixel to the next, in texels of the first level.
    pub footprint: Floats<S>,
}

/// The four texels round a point, and their shares.
pub(crate) struct Taps<S: Simd> {
    pub texels: [Ints<S>; 4],
    pub weights: [Floats<S>; 4],
}

impl<S: Simd> Taps<S> {
    /// `x` and `y` count texels from the centre of the border's first, and must lie within the level. The shares add
    /// up to `weight`.
    #[inline(always)]
    pub fn new(level: &Level, x: Floats<S>, y: Floats<S>, weight: Floats<S>) -> Self {
        let (column, row, stride) = (x.to_ints(), y.to_ints(), level.size.x as i32 + 2);
        let (across, down) = (x - to_floats(column), y - to_floats(row));
        let index = row * stride + column;
        let [[a, b], [c, d]] = gather_pairs(&level.texels, index, [0, stride as usize]);
        let lower = weight * down;
        let upper = weight - lower;
        let (upper_right, lower_right) = (upper * across, lower * across);
        Self { texels: [a, b, c, d], weights: [upper - upper_right, upper_right, lower - lower_right, lower_right] }
    }

    /// The weighted sum of the bits that `field` picks, or of their squares. They are not shifted down.
    #[inline(always)]
    pub fn sum<const SQUARED: bool>(&self, field: i32) -> Floats<S> {
        (self.tap::<SQUARED>(0, field) + self.tap::<SQUARED>(1, field))
            + (self.tap::<SQUARED>(2, field) + self.tap::<SQUARED>(3, field))
    }

    #[inline(always)]
    fn tap<const SQUARED: bool>(&self, tap: usize, field: i32) -> Floats<S> {
        let value = to_floats(self.texels[tap] & field);
        (if SQUARED { value * value } else { value }) * self.weights[tap]
    }

    #[inline(always)]
    fn sums<const SQUARED: bool>(&self) -> Vectors<S> {
        Vectors::new(self.sum::<SQUARED>(0x3ff), self.sum::<SQUARED>(0x3ff << 10), self.sum::<SQUARED>(0x3ff << 20))
    }
}

/// Samples a mipmap. The result is linear light for an sRGB image, and otherwise the image's values from 0 to 1.
#[inline(always)]
pub(crate) fn sample<S: Simd>(mipmap: &Mipmap, sampler: &Sampler, at: &Coordinates<S>) -> Vectors<S> {
    let (simd, wrapped) = (at.u.simd, [wrapped(at.u, sampler.wrap_s), wrapped(at.v, sampler.wrap_t)]);
    let fields = Vec3::new(1.0, 1.0 / 1024.0, 1.0 / (1024.0 * 1024.0)) / Mipmap::WHITE;
    let scale = if mipmap.channels == Channels::Srgb { fields * fields } else { fields };
    // Near surfaces fill most of a picture, and their images are magnified.
    if sampler.mag_filter == Filter::Linear && at.footprint.simd_le(1.0).all_true() {
        return filtered(mipmap, 0, wrapped, None, splat(simd, 1.0)) * scale;
    }
    let lod = at.footprint.at_least(1.0).log2() * 0.5;
    let nearest = match (sampler.mag_filter, sampler.min_filter) {
        (Filter::Linear, Filter::Linear) => None,
        (Filter::Nearest, Filter::Nearest) => Some(Mask::splat(simd, true)),
        (Filter::Nearest, Filter::Linear) => Some(lod.simd_le(0.0)),
        (Filter::Linear, Filter::Nearest) => Some(lod.simd_gt(0.0)),
    };
    let lod = match sampler.mipmap_filter {
        None => splat(simd, 0.0),
        Some(Filter::Nearest) => (lod + 0.5).floor(),
        Some(Filter::Linear) => lod,
    };
    let lod = lod.at_most((mipmap.levels.len() - 1) as f32);

    let mut sum = Vectors::grey(splat(simd, 0.0));
    let mut levels = Levels::new(lod);
    while let Some((number, share)) = levels.next_level() {
        sum = sum + filtered(mipmap, number, wrapped, nearest, share);
    }
    sum * scale
}

/// One level's share of the sums of the fields. The lanes of `nearest` take a single texel.
#[inline(always)]
fn filtered<S: Simd>(
    mipmap: &Mipmap,
    level: usize,
    [u, v]: [Floats<S>; 2],
    nearest: Option<Mask<S>>,
    share: Floats<S>,
) -> Vectors<S> {
    let level = &mipmap.levels[level];
    let (mut x, mut y) = (u * level.size.x as f32 + 0.5, v * level.size.y as f32 + 0.5);
    if let Some(nearest) = nearest {
        (x, y) = (nearest.select((x + 0.5).floor(), x), nearest.select((y + 0.5).floor(), y));
    }
    let taps = Taps::new(level, x, y, share);
    match mipmap.channels {
        Channels::Srgb => taps.sums::<true>(),
        Channels::Linear => taps.sums::<false>(),
        Channels::Alpha => Vectors::grey(taps.sum::<false>(0x3ff)),
    }
}

/// The weighted sum of texels that hold radiance as an [`EnvironmentMap`] does.
#[inline(always)]
pub(crate) fn shared_exponent_sum<S: Simd>(mut taps: Taps<S>) -> Vectors<S> {
    for (weight, texel) in taps.weights.iter_mut().zip(&taps.texels) {
        *weight *= ((((*texel >> 27) & 31) + (127 - EnvironmentMap::EXPONENT_BIAS)) << 23).bitcast::<Floats<S>>();
    }
    let sums = Vectors::new(taps.sum::<false>(511), taps.sum::<false>(511 << 9), taps.sum::<false>(511 << 18));
    sums * Vec3::new(1.0, 1.0 / 512.0, 1.0 / (512.0 * 512.0))
}

/// The mip levels that some lane reads. They add exactly nothing to the other lanes.
///
/// They are searched for and not computed, so that the processor guesses them and fetches texels before it knows.
pub(crate) struct Levels<S: Simd> {
    lod: Floats<S>,
    next: usize,
}

impl<S: Simd> Levels<S> {
    /// `lod` must be from zero to the last level.
    #[inline(always)]
    pub fn new(lod: Floats<S>) -> Self {
        let mut next = 0;
        while lod.simd_ge((next + 1) as i32 as f32).all_true() {
            next += 1;
        }
        Self { lod, next }
    }

    /// A level's number, and its share in each lane.
    #[inline(always)]
    pub fn next_level(&mut self) -> Option<(usize, Floats<S>)> {
        let share = 1.0 - (self.lod - self.next as i32 as f32).abs();
        if !self.lod.simd_gt(self.next as i32 as f32 - 1.0).any_true() {
            return None;
        }
        self.next += 1;
        Some((self.next - 1, share.at_least(0.0)))
    }
}

/// Wraps a coordinate into the range from 0 to just under 1.
#[inline(always)]
fn wrapped<S: Simd>(coordinate: Floats<S>, wrap: Wrap) -> Floats<S> {
    let within = match wrap {
        Wrap::Repeat => coordinate - coordinate.floor(),
        Wrap::ClampToEdge => coordinate,
        Wrap::MirroredRepeat => 1.0 - (coordinate - 2.0 * (0.5 * coordinate).floor() - 1.0).abs(),
    };
    within.at_least(0.0).at_most(1.0 - 2.0 * f32::EPSILON)
}
