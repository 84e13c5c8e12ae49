//! Keeps the share of a masked image that is drawn, and its colour, the same at every mip level.
//!
//! Averaging pulls alpha towards its mean, so leaves would thin out with distance and a fence would close. Each level's
//! alpha is therefore shifted until the right share passes the cutoff, after Castaño, "Computing Alpha Mipmaps", 2010.

use glam::{UVec2, Vec2, Vec4};
use rayon::prelude::*;

/// In an average of colours, a wholly clear texel weighs this much, so that a clear region still has a colour.
const CLEAR_WEIGHT: f32 = 1.0 / 1024.0;
/// How many points of a level are filtered to find its share.
const SAMPLES: u32 = 16_384;
/// Noise of this height lets a level that has averaged out to one value still be cut in part.
const GRAIN: f32 = 1.0 / 256.0;
/// Alpha is spread at least this far from the cutoff on average, so that eight bits keep its order.
const LEAST_SPREAD: f32 = 0.2;
/// A level is left alone while its share is off by less than this part of what is kept, or of what is cut.
const TOLERANCE: f32 = 0.05;

pub(crate) struct Cutout {
    cutoff: f32,
    /// The share of the full image that is drawn.
    cover: f32,
}

impl Cutout {
    /// Returns `None` if the cutoff keeps all of the image or none of it, or if its alpha is made of ramps. Averaging
    /// leaves the cut through a ramp where it is, and a shift would move it.
    pub fn new(image: &[[u8; 4]], cutoff: f32) -> Option<Self> {
        let kept = image.iter().filter(|texel| f32::from(texel[3]) / 255.0 >= cutoff).count();
        let partial = image.iter().filter(|texel| (16..240).contains(&texel[3])).count();
        let is_cutout = kept > 0 && kept < image.len() && 4 * partial < image.len();
        is_cutout.then(|| Self { cutoff, cover: kept as f32 / image.len() as f32 })
    }

    /// A texel as it enters an average. The colour of what is cut away must not tint what is left.
    pub fn weighted(texel: Vec4) -> Vec4 {
        (texel * (texel.w + CLEAR_WEIGHT)).with_w(texel.w)
    }

    /// The mip level whose texels are these averages of weighted ones.
    pub fn level(&self, sums: &[Vec4], size: UVec2) -> Vec<Vec4> {
        let texel = |(n, &own): (usize, &Vec4)| {
            let at = UVec2::new(n as u32 % size.x, n as u32 / size.x) + size - 1;
            let around =
                |step: u32| sums[((at + UVec2::new(step % 3, step / 3)) % size).dot(UVec2::new(1, size.x)) as usize];
            // A clear texel takes its neighbours' colour, since a filter mixes it with theirs.
            let sum = if own.w < CLEAR_WEIGHT { (0..9).map(around).sum::<Vec4>() / 9.0 } else { own };
            (sum / (sum.w + CLEAR_WEIGHT)).with_w(own.w).min(Vec4::ONE)
        };
        let mut level: Vec<Vec4> = sums.par_iter().enumerate().with_min_len(4096).map(texel).collect();
        self.keep_cover(&mut level, size);
        level
    }

    fn keep_cover(&self, level: &mut [Vec4], size: UVec2) {
        let passing = samples(level, size).filter(|&alpha| alpha >= self.cutoff).count();
        if (passing as f32 / SAMPLES as f32 - self.cover).abs() < TOLERANCE * self.cover.min(1.0 - self.cover) {
            return;
        }
        for (texel, n) in level.iter_mut().zip(0u32..) {
            texel.w += GRAIN * (scattered(UVec2::new(n % size.x, n / size.x).dot(UVec2::new(1, 0x6a09))).x - 0.5);
        }
        let mut samples: Vec<f32> = samples(level, size).collect();
        let cut_away = (((1.0 - self.cover) * SAMPLES as f32) as usize).min(samples.len() - 1);
        let threshold = *samples.select_nth_unstable_by(cut_away, f32::total_cmp).1;
        let spread = level.iter().map(|texel| f64::from((texel.w - threshold).abs())).sum::<f64>() / level.len() as f64;
        let gain = (LEAST_SPREAD / (spread as f32).max(GRAIN / 8.0)).max(1.0);
        level.iter_mut().for_each(|texel| texel.w = (self.cutoff + (texel.w - threshold) * gain).clamp(0.0, 1.0));
    }
}

/// The alpha of a level as a sampler filters it, at points all over it.
fn samples(level: &[Vec4], size: UVec2) -> impl Iterator<Item = f32> {
    let filtered = move |at: Vec2| {
        let at = at * size.as_vec2();
        let alpha = |step: UVec2| level[((at.as_uvec2() + step) % size).dot(UVec2::new(1, size.x)) as usize].w;
        let row = |y: u32| alpha(UVec2::new(0, y)) * (1.0 - at.x.fract()) + alpha(UVec2::new(1, y)) * at.x.fract();
        row(0) * (1.0 - at.y.fract()) + row(1) * at.y.fract()
    };
    (0..SAMPLES).map(scattered).map(filtered)
}

/// The `n`th of a sequence of points that fill the unit square evenly. Its steps are powers of the plastic number.
fn scattered(n: u32) -> Vec2 {
    (UVec2::new(n.wrapping_mul(0xc13f_a9a9), n.wrapping_mul(0x91e1_0da5)) >> 8u32).as_vec2() / (1 << 24) as f32
}
