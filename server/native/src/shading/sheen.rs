//! The sheen of KHR_materials_sheen: Conty and Kulla's distribution and masking ("Production Friendly Microfacet Sheen
//! BRDF", 2017).

use std::f32::consts::{LOG2_E, TAU};

use crate::lanes::*;

/// Below this the lobe is too narrow for its fits.
pub(crate) const LEAST_SHEEN_ROUGHNESS: f32 = 0.07;

/// The share of the light from all round that a white sheen reflects. The polynomial is fitted to the integral of
/// [`sheen_lobe`], with a mean error of 0.006.
#[inline(always)]
pub(crate) fn sheen_albedo<S: Simd>(cosine: Floats<S>, roughness: Floats<S>) -> Floats<S> {
    const FIT: [[f32; 4]; 4] = [
        [-0.7656, 8.3566, -27.4887, 19.5002],
        [1.3681, -8.5522, 23.9488, -14.7166],
        [-0.8391, 1.0268, -3.7118, 2.6829],
        [0.1758, 0.8185, -0.5293, 0.3589],
    ];
    let (x, y) = ((1.0 - cosine) * (1.0 - cosine), (1.0 - roughness) * (1.0 - roughness));
    let mut albedo = splat(x.simd, 0.0);
    for [a, b, c, d] in FIT {
        albedo = albedo * y + (a + x * (b + x * (c + x * d)));
    }
    albedo.saturate()
}

/// The BRDF of a white sheen.
#[inline(always)]
pub(crate) fn sheen_lobe<S: Simd>([n_dot_l, n_dot_v, n_dot_h]: [Floats<S>; 3], roughness: Floats<S>) -> Floats<S> {
    let alpha = roughness * roughness;
    let distribution = (2.0 + 1.0 / alpha) * pow(1.0 - n_dot_h * n_dot_h, 0.5 / alpha) * (1.0 / TAU);
    let masking = (1.0 + hidden_fibres(n_dot_l, alpha) + hidden_fibres(n_dot_v, alpha)) * (4.0 * n_dot_l * n_dot_v);
    distribution / masking.at_least(1.0)
}

#[inline(always)]
fn hidden_fibres<S: Simd>(cosine: Floats<S>, alpha: Floats<S>) -> Floats<S> {
    let smooth = (1.0 - alpha) * (1.0 - alpha);
    let near = fibre_fit(cosine.at_most(1.0 - cosine), smooth);
    exp2(cosine.simd_lt(0.5).select(near, 2.0 * fibre_fit(splat(alpha.simd, 0.5), smooth) - near) * LOG2_E)
}

#[inline(always)]
fn fibre_fit<S: Simd>(x: Floats<S>, smooth: Floats<S>) -> Floats<S> {
    (21.5473 + 3.7772 * smooth) / (1.0 + (3.829_87 - 0.505_52 * smooth) * pow(x, 0.198_23 - 0.030_22 * smooth))
        + (0.703_67 * smooth - 1.9776) * x
        - (4.320_54 + 0.539_13 * smooth)
}
