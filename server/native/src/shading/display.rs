//! From scene light to the screen.

use oriel_render::Variant;

use super::frame::Uniforms;
use crate::lanes::*;

/// Khronos PBR Neutral: colours below the knee keep their value, less the usual 4% of specular haze.
#[inline(always)]
fn pbr_neutral<S: Simd>(light: Vectors<S>) -> Vectors<S> {
    const KNEE: f32 = 0.76;
    const HEADROOM: f32 = 1.0 - KNEE;
    const DESATURATION: f32 = 0.15;
    let darkest = light.x.at_most(light.y).at_most(light.z.at_most(0.08));
    let color = light - darkest * (1.0 - 6.25 * darkest);
    let peak = color.x.at_least(color.y).at_least(color.z);
    let is_bright = peak.simd_gt(KNEE);
    if !is_bright.any_true() {
        return color;
    }
    // The peak is compressed to `lifted / span`, and the colour mixed towards white by `haze / (span + haze)`.
    let span = peak + (HEADROOM - KNEE);
    let lifted = peak + (HEADROOM - KNEE - HEADROOM * HEADROOM);
    let haze = DESATURATION * (peak - KNEE) * (peak - KNEE);
    ((color * span + haze * peak) * (lifted / ((span + haze) * (peak * span)))).or(is_bright, color)
}

/// Exposes and maps linear light.
#[inline(always)]
pub(crate) fn displayed<S: Simd>(frame: &Uniforms, light: Vectors<S>) -> Vectors<S> {
    // The bounds keep an infinite highlight from turning into a NaN.
    let exposed = (light.at_most(1e30) * frame.exposure).at_most(1e9);
    if frame.flags.contains(Variant::TONE_MAP) { pbr_neutral(exposed) } else { exposed }
}

/// The sRGB byte of a value from 0 to 1. The curve is fitted to within a tenth of a step.
#[inline(always)]
pub(crate) fn encode_srgb<S: Simd>(linear: Floats<S>) -> Ints<S> {
    let root = linear.sqrt();
    let curve = 76.020_57 * root.sqrt() + (212.603_13 * root - (14.104_185 * linear + 19.111_01));
    linear.simd_lt(0.003_130_8).select(3294.6 * linear + 0.5, curve).to_ints()
}
