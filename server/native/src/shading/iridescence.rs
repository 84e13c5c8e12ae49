//! The reflectance of a thin film, as KHR_materials_iridescence takes it from Belcour and Barla (2017).

use super::brdf::fifth_power;
use crate::lanes::*;

/// The eye's response is four Gaussians: X, Y, Z and a second for X. These are their heights, their frequencies in
/// turns a micrometre, and how fast they fade in halvings a square micrometre.
const HEIGHTS: [f32; 4] = [0.84659, 1.00022, 1.00112, 0.15387];
const FREQUENCIES: [f32; 4] = [1.681, 1.7953, 2.2084, 2.2399];
const FADES: [f32; 4] = [0.24649, 0.52995, 0.37659, 0.25791];
const RGB_FROM_XYZ: [[f32; 3]; 3] = [[3.2405, -1.5371, -0.4985], [-0.9693, 1.876, 0.0416], [0.0556, -0.204, 1.0572]];

/// The reflectance of a thin film over a base with reflectance `f0`. The thickness is in nanometres.
#[inline(never)]
pub(crate) fn film_reflectance<S: Simd>(f0: &Vectors<S>, ior: f32, [thickness, cosine]: &[Floats<S>; 2]) -> Vectors<S> {
    vectorized!(cosine.simd, {
        // A film that thins to nothing becomes air.
        let ior = 1.0 + (ior - 1.0) * thickness.smoothstep(0.0, 0.03);
        let inner_cosine = (1.0 - (1.0 - *cosine * *cosine) / (ior * ior)).at_least(0.0).sqrt();
        let outer = schlick((ior - 1.0) / (ior + 1.0), *cosine);
        let path = 0.002 * ior * *thickness * inner_cosine;
        let mut sum = [outer; 3];
        let (mut amplitudes, mut ratios, mut signs) = (sum, sum, sum);
        for (n, f0) in [f0.x, f0.y, f0.z].into_iter().enumerate() {
            let root = f0.at_least(0.0).at_most(0.9999).sqrt();
            let base_ior = (1.0 + root) / (1.0 - root);
            let inner = schlick((base_ior - ior) / (base_ior + ior), inner_cosine);
            let round_trip = (outer * inner).at_least(1e-5).at_most(0.9999);
            let returned = (1.0 - outer) * (1.0 - outer) * inner / (1.0 - round_trip);
            sum[n] += returned;
            (amplitudes[n], ratios[n]) = (returned - (1.0 - outer), round_trip.sqrt());
            // A wave turns over where it is reflected by a denser medium.
            signs[n] = base_ior.simd_lt(ior).select(splat(ior.simd, 1.0), splat(ior.simd, -1.0));
        }
        let [sum, amplitude, ratio, sign] = [vector(sum), vector(amplitudes), vector(ratios), vector(signs)];
        let (first, second) =
            ((sensitivity(path) * sign).by_rows(RGB_FROM_XYZ), sensitivity(path + path).by_rows(RGB_FROM_XYZ));
        (sum + amplitude * ratio * (first + ratio * second) * 2.0).saturate()
    })
}

#[inline(always)]
fn vector<S: Simd>([x, y, z]: [Floats<S>; 3]) -> Vectors<S> {
    Vectors::new(x, y, z)
}

#[inline(always)]
fn schlick<S: Simd>(root_f0: Floats<S>, cosine: Floats<S>) -> Floats<S> {
    (root_f0 * root_f0).mix(splat(cosine.simd, 1.0), fifth_power(1.0 - cosine))
}

/// The eye's sensitivity in XYZ, for a path difference in micrometres.
#[inline(always)]
fn sensitivity<S: Simd>(path: Floats<S>) -> Vectors<S> {
    let mut waves = [path; 4];
    for (n, wave) in waves.iter_mut().enumerate() {
        *wave = HEIGHTS[n] * cos_turns(FREQUENCIES[n] * path) * exp2(-FADES[n] * path * path);
    }
    Vectors::new(waves[0] + waves[3], waves[1], waves[2])
}
