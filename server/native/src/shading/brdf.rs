//! The reflectance model of the glTF 2.0 specification, appendix B.

use std::f32::consts::FRAC_1_PI;

use crate::lanes::*;

/// A dielectric's reflectance at normal incidence.
const DIELECTRIC_F0: f32 = 0.04;

/// A point to be lit.
pub(crate) struct Point<S: Simd> {
    pub normal: Vectors<S>,
    pub to_eye: Vectors<S>,
    /// Negative where the normal leans away from the eye.
    pub n_dot_v: Floats<S>,
    pub base: Vectors<S>,
    pub metallic: Floats<S>,
    pub roughness: Floats<S>,
}

/// What is the same at a point for every light.
pub(crate) struct Lobes<S: Simd> {
    diffuse: Vectors<S>,
    f0: Vectors<S>,
    alpha2: Floats<S>,
    n_dot_v: Floats<S>,
    view_masking: Floats<S>,
}

impl<S: Simd> Lobes<S> {
    #[inline(always)]
    pub fn new(p: &Point<S>) -> Self {
        // A perfect mirror would show a point light in no pixel at all.
        let alpha = (p.roughness * p.roughness).at_least(0.002);
        let (alpha2, n_dot_v) = (alpha * alpha, p.n_dot_v.abs().at_least(1e-4).at_most(1.0));
        Self {
            diffuse: p.base * ((1.0 - p.metallic) * (1.0 - DIELECTRIC_F0)),
            f0: (p.base - DIELECTRIC_F0) * p.metallic + DIELECTRIC_F0,
            alpha2,
            n_dot_v,
            view_masking: (n_dot_v * n_dot_v * (1.0 - alpha2) + alpha2).sqrt(),
        }
    }
}

/// The radiance that a point sends towards the eye, for an illuminance of `strength`. It is written with the cosines
/// of the light's direction alone, so the halfway vector is never made.
#[inline(always)]
pub(crate) fn reflected<S: Simd>(
    p: &Point<S>,
    lobes: &Lobes<S>,
    [n_dot_l, v_dot_l]: [Floats<S>; 2],
    strength: Floats<S>,
) -> Vectors<S> {
    let Lobes { alpha2, n_dot_v, .. } = *lobes;
    // The squared length of the sum of the two directions, and that sum's height along the normal.
    let length2 = (v_dot_l + v_dot_l + 2.0).at_least(1e-6);
    let height = (n_dot_l + p.n_dot_v).at_least(0.0);
    let spread = (length2 - height * height * (1.0 - alpha2)).at_least(length2 * alpha2);
    let n_dot_l = n_dot_l.saturate();
    let masking = n_dot_l * lobes.view_masking + n_dot_v * (n_dot_l * n_dot_l * (1.0 - alpha2) + alpha2).sqrt();
    let specular = (0.5 * alpha2) * (length2 * length2) / (spread * spread * masking);
    let grazing = fifth_power((1.0 - 0.5 * length2.sqrt()).at_least(0.0));
    let arriving = strength * n_dot_l * FRAC_1_PI;
    let (head_on, glancing) = (arriving - arriving * grazing, arriving * grazing * specular);
    lobes.diffuse * head_on + lobes.f0 * (head_on * specular) + glancing
}

#[inline(always)]
pub(crate) fn fifth_power<S: Simd>(x: Floats<S>) -> Floats<S> {
    (x * x) * (x * x) * x
}

/// The share of the surrounding light that the specular lobe reflects is `f0 * scale + bias`, from Karis's fit
/// ("Physically Based Shading on Mobile", 2014).
pub(crate) struct AlbedoCurve<S: Simd> {
    scale: Floats<S>,
    bias: Floats<S>,
}

#[inline(always)]
pub(crate) fn albedo_curve<S: Simd>(roughness: Floats<S>, n_dot_v: Floats<S>) -> AlbedoCurve<S> {
    let (gloss, square) = (1.0 - roughness, (1.0 - n_dot_v) * (1.0 - n_dot_v));
    let grazing = 1.04 * ((gloss * gloss).at_most(square * square * square) * gloss + (0.0425 - 0.0275 * roughness));
    AlbedoCurve { scale: (1.04 - 0.572 * roughness) - grazing, bias: (0.022 * roughness - 0.04) + grazing }
}

#[inline(always)]
pub(crate) fn dielectric_albedo<S: Simd>(curve: &AlbedoCurve<S>) -> Floats<S> {
    DIELECTRIC_F0 * curve.scale + curve.bias
}

/// What single scattering loses on rough metal is scattered again, so that white stays white.
#[inline(always)]
pub(crate) fn metal_albedo<S: Simd>(curve: &AlbedoCurve<S>, f0: Vectors<S>) -> Vectors<S> {
    ((f0 * curve.scale + curve.bias) * (f0 * (1.0 / (curve.scale + curve.bias) - 1.0) + 1.0)).saturate()
}
