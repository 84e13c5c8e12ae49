//! Makes mip chains, by halving images with a box filter.

use std::borrow::Cow;

use glam::{UVec2, Vec3, Vec4};
use oriel_scene::{AlphaMode, MapSlot, Material, Pixels, Texture};
use rayon::prelude::*;

use crate::cutout::Cutout;
use crate::{ColorSpace, RenderError, SRGB};

/// How an image's mip levels are made, which depends on what it is used for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MipRule {
    pub space: ColorSpace,
    alpha: AlphaUse,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AlphaUse {
    Ignored,
    Averaged,
    /// The image is cut at an alpha, and this holds that float's bits.
    Masked(u32),
}

impl MipRule {
    pub fn of(slot: MapSlot, material: &Material) -> Self {
        let alpha = match material.alpha_mode {
            AlphaMode::Blend if slot == MapSlot::BaseColor => AlphaUse::Averaged,
            AlphaMode::Mask if slot == MapSlot::BaseColor => {
                AlphaUse::Masked((material.alpha_cutoff / material.base_color.w).to_bits())
            }
            _ if slot.reads_alpha() => AlphaUse::Averaged,
            _ => AlphaUse::Ignored,
        };
        Self { space: if slot.is_srgb() { ColorSpace::Srgb } else { ColorSpace::Linear }, alpha }
    }

    /// Whether the image's alpha is read.
    pub fn has_alpha(self) -> bool {
        self.alpha != AlphaUse::Ignored
    }
}

/// The texels of one mip level.
pub enum Mip<'a> {
    /// The image itself.
    Bytes(&'a [[u8; 4]]),
    /// Averages in linear light. Rounding each level before the next is made would tint a dark image.
    Linear(&'a [Vec4]),
}

/// Visits an image at each size, from its own down to one texel.
pub fn for_each_mip(
    image: &Texture,
    rule: MipRule,
    mut visit: impl FnMut(UVec2, Mip<'_>) -> Result<(), RenderError>,
) -> Result<(), RenderError> {
    let (srgb, space, mut size) = (&*SRGB, rule.space, UVec2::new(image.width, image.height));
    let bytes: Cow<'_, [[u8; 4]]> = match &image.pixels {
        Pixels::Rgba8(bytes) => bytes.as_chunks().0.into(),
        Pixels::RgbF32(values) => {
            values.as_chunks().0.iter().map(|&rgb| space.encode(srgb, Vec3::from(rgb).extend(1.0))).collect()
        }
    };
    visit(size, Mip::Bytes(&bytes))?;
    let cutout =
        if let AlphaUse::Masked(cutoff) = rule.alpha { Cutout::new(&bytes, f32::from_bits(cutoff)) } else { None };
    let weighted = |bytes| match space.decode(srgb, bytes) {
        texel if cutout.is_some() => Cutout::weighted(texel),
        texel => texel,
    };
    let mut sums = Vec::new();
    while size != UVec2::ONE {
        sums = match sums.is_empty() {
            true => halve(&bytes, size, weighted, |sum| sum),
            false => halve(&sums, size, |texel| texel, |sum| sum),
        };
        size = halved(size);
        let level = cutout.as_ref().map(|cutout| cutout.level(&sums, size));
        visit(size, Mip::Linear(level.as_ref().unwrap_or(&sums)))?;
    }
    Ok(())
}

/// The size of the next mip level.
pub(crate) fn halved(size: UVec2) -> UVec2 {
    (size / 2).max(UVec2::ONE)
}

/// The next mip level. `decode` and `encode` convert to and from the linear values that are averaged.
pub(crate) fn halve<T: Copy + Sync, U: Copy + Default + Send>(
    texels: &[T],
    size: UVec2,
    decode: impl Fn(T) -> Vec4 + Sync,
    encode: impl Fn(Vec4) -> U + Sync,
) -> Vec<U> {
    let [width, height] = size.to_array().map(|side| side as usize);
    let columns = footprints(width);
    let rows = footprints(height);
    let mut smaller = vec![U::default(); columns.len() * rows.len()];
    smaller.par_chunks_mut(columns.len()).zip(&rows).with_min_len(32).for_each(|(line, rows)| {
        for (texel, columns) in line.iter_mut().zip(&columns) {
            let mut sum = Vec4::ZERO;
            for &(y, row_weight) in rows {
                for &(x, weight) in columns {
                    sum += decode(texels[y * width + x]) * (weight * row_weight);
                }
            }
            *texel = encode(sum);
        }
    });
    smaller
}

/// Lists, for each texel of the halved axis, the texels under it and their shares. On an odd axis a texel covers parts
/// of three.
fn footprints(side: usize) -> Vec<Vec<(usize, f32)>> {
    let half = side / 2;
    let share = |parts: usize| parts as f32 / side as f32;
    let footprint = |n: usize| match side % 2 {
        0 => vec![(2 * n, 0.5), (2 * n + 1, 0.5)],
        _ => vec![(2 * n, share(half - n)), (2 * n + 1, share(half)), (2 * n + 2, share(n + 1))],
    };
    if side == 1 { vec![vec![(0, 1.0)]] } else { (0..half).map(footprint).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_is_kept_at_any_size() {
        let mut random = fastrand::Rng::with_seed(1);
        let mean = |texels: &[f32]| texels.iter().sum::<f32>() / texels.len() as f32;
        for size in [[1, 7], [2, 2], [3, 3], [5, 1], [9, 6], [64, 33]].map(UVec2::from) {
            let texels: Vec<f32> = (0..size.element_product()).map(|_| random.f32()).collect();
            let smaller = halve(&texels, size, Vec4::splat, |sum| sum.x);
            assert_eq!(smaller.len() as u32, halved(size).element_product());
            assert!((mean(&smaller) - mean(&texels)).abs() < 1e-5, "{size}");
        }
    }
}
