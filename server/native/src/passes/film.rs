//! Sums the colours of a tile's pixels, from the front to the back.
//!
//! Blended surfaces come first, and each sample remembers how much still gets through. So a pixel needs one sum, however
//! many samples and layers it has.

use super::tiles::TileWords;
use crate::assets::EnvironmentMap;
use crate::lanes::*;
use crate::raster::{BLOCKS, Rect};
use crate::shading::display::encode_srgb;

/// How a tile's colour is written out.
#[derive(Clone, Copy)]
pub(super) enum Format {
    /// One word of sRGB with straight alpha.
    Encoded,
    /// Four floats, with colour multiplied by alpha.
    Linear,
    /// One word with a shared exponent, and no alpha.
    Radiance,
}

pub(super) struct Film<S: Simd, const N: usize> {
    simd: S,
    /// For each block, colour that is multiplied by alpha.
    sums: Vec<Vectors<S>>,
    /// For each block, how transparent its pixels are.
    clearness: Vec<Floats<S>>,
    /// For each block and sample, the share of its pixel that is still to be filled.
    shares: Vec<[Floats<S>; N]>,
    /// Whether anything was blended. Until then every share is whole, and `shares` is not read.
    is_veiled: bool,
}

impl<S: Simd, const N: usize> Film<S, N> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zero = splat(simd, 0.0);
        let (sums, clearness) = (vec![Vectors::grey(zero); BLOCKS], vec![zero; BLOCKS]);
        Self { simd, sums, clearness, shares: vec![[zero; N]; BLOCKS], is_veiled: false }
    }

    #[inline(always)]
    pub fn shares(&self, block: usize) -> [Floats<S>; N] {
        if self.is_veiled { self.shares[block] } else { [splat(self.simd, 1.0 / N as f32); N] }
    }

    /// Lays a colour with this opacity over some samples, behind all that was laid there before.
    #[inline(always)]
    pub fn veil(&mut self, block: usize, covered: &[Mask<S>; N], color: Vectors<S>, alpha: Floats<S>) {
        if !std::mem::replace(&mut self.is_veiled, true) {
            self.shares.fill([splat(self.simd, 1.0 / N as f32); N]);
        }
        let mut weight = splat(self.simd, 0.0);
        for (share, covered) in self.shares[block].iter_mut().zip(covered) {
            let taken = (*share * alpha).only(*covered);
            *share -= taken;
            weight += taken;
        }
        self.add(block, color, weight);
    }

    #[inline(always)]
    pub fn add(&mut self, block: usize, color: Vectors<S>, weight: Floats<S>) {
        self.sums[block] = self.sums[block] + addend(color, weight);
    }

    /// Gives one colour to all samples of each pixel of a block.
    #[inline(always)]
    pub fn fill(&mut self, block: usize, color: Vectors<S>) {
        if self.is_veiled {
            let mut weight = splat(self.simd, 0.0);
            for share in self.shares[block] {
                weight += share;
            }
            self.add(block, color, weight);
        } else {
            self.sums[block] = color;
        }
    }

    /// Adds to the first `count` of `pixels`, each of which is a block's number times [`LANES`] plus a lane.
    #[inline(always)]
    pub fn scatter(&mut self, pixels: &[i32], color: Vectors<S>, weight: Floats<S>) {
        let addend = addend(color, weight);
        for (n, &pixel) in pixels.iter().enumerate().take(LANES) {
            let (sum, lane) = (&mut self.sums[pixel as usize / LANES], pixel as usize % LANES);
            sum.x[lane] += addend.x[n];
            sum.y[lane] += addend.y[n];
            sum.z[lane] += addend.z[n];
        }
    }

    #[inline(always)]
    pub fn set_clearness(&mut self, block: usize, clearness: Floats<S>) {
        self.clearness[block] = clearness;
    }

    /// Writes the tile out, and leaves the film blank.
    #[inline(always)]
    pub fn develop(&mut self, tile: Rect, is_translucent: bool, (format, words): (Format, &mut [TileWords])) {
        let zero = splat(self.simd, 0.0);
        for block in tile.blocks() {
            let mut color = std::mem::replace(&mut self.sums[block], Vectors::grey(zero));
            let mut alpha = splat(self.simd, 1.0);
            if is_translucent {
                alpha = (1.0 - std::mem::replace(&mut self.clearness[block], zero)).saturate();
            }
            match format {
                Format::Encoded => {
                    let mut alpha_byte = Ints::splat(self.simd, 255);
                    if is_translucent {
                        alpha_byte = (alpha * 255.0 + 0.5).to_ints();
                        color = color * (1.0 / alpha).only(alpha_byte.simd_gt(0));
                    }
                    words[0].set_block(block, encode(color.at_most(1.0), alpha_byte));
                }
                Format::Linear => {
                    for (words, channel) in words.iter_mut().zip([color.x, color.y, color.z, alpha]) {
                        words.set_block::<S>(block, channel.bitcast());
                    }
                }
                Format::Radiance => words[0].set_block(block, pack_radiance(color)),
            }
        }
        self.is_veiled = false;
    }
}

/// Returns the weighted colour, rounded to a multiple of 2^-22. Sums of those are exact, so their order does not show.
#[inline(always)]
fn addend<S: Simd>(color: Vectors<S>, weight: Floats<S>) -> Vectors<S> {
    color * weight + 2.0 - 2.0
}

/// Encodes a colour as RGBA8 in sRGB.
#[inline(always)]
pub(super) fn encode<S: Simd>(color: Vectors<S>, alpha: Ints<S>) -> Ints<S> {
    encode_srgb(color.x) | (encode_srgb(color.y) << 8) | (encode_srgb(color.z) << 16) | (alpha << 24)
}

/// Packs radiance as an [`EnvironmentMap`] holds it.
#[inline(always)]
pub(super) fn pack_radiance<S: Simd>(radiance: Vectors<S>) -> Ints<S> {
    let radiance = radiance.at_least(0.0).at_most(65_408.0);
    let biased = (exponent(radiance.max_element()) + (EnvironmentMap::EXPONENT_BIAS - 8)).max(0);
    let fractions = (radiance * power_of_two(-biased + EnvironmentMap::EXPONENT_BIAS) + 0.5).at_most(511.0);
    fractions.x.to_ints() | (fractions.y.to_ints() << 9) | (fractions.z.to_ints() << 18) | (biased << 27)
}
