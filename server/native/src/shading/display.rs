//! Turns scene light into the colours of the screen.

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

/// Stephen Hill's fit of the ACES curves, on light that is brightened by 1 / 0.6 as in Khronos's viewer.
#[inline(never)]
fn aces<S: Simd>(light: &Vectors<S>) -> Vectors<S> {
    const INTO: [[f32; 3]; 3] =
        [[0.597_19, 0.354_58, 0.048_23], [0.076, 0.908_34, 0.015_66], [0.028_4, 0.133_83, 0.837_77]];
    const BACK: [[f32; 3]; 3] =
        [[1.604_75, -0.531_08, -0.073_67], [-0.102_08, 1.108_13, -0.006_05], [-0.003_27, -0.072_76, 1.076_02]];
    #[inline(always)]
    fn curve<S: Simd>(x: Floats<S>) -> Floats<S> {
        (x * (x + 0.024_578_6) - 0.000_090_537) / (x * (0.983_729 * x + 0.432_951) + 0.238_081)
    }
    vectorized!(light.x.simd, {
        let color = (*light * (1.0 / 0.6)).by_rows(INTO);
        Vectors::new(curve(color.x), curve(color.y), curve(color.z)).by_rows(BACK)
    })
}

/// AgX in Rec. 2020, with Benjamin Wrensch's fit of its curve.
#[inline(never)]
fn agx<S: Simd>(light: &Vectors<S>) -> Vectors<S> {
    const INSET: [[f32; 3]; 3] = [[0.5448, 0.3738, 0.0814], [0.1404, 0.7541, 0.1055], [0.0888, 0.1789, 0.7323]];
    const OUTSET: [[f32; 3]; 3] = [[1.1271, -0.1106, -0.0165], [-0.1413, 1.1578, -0.0165], [-0.1413, -0.1106, 1.2519]];
    const FROM_2020: [[f32; 3]; 3] =
        [[1.660_5, -0.587_6, -0.072_8], [-0.124_6, 1.132_9, -0.008_3], [-0.018_2, -0.100_6, 1.118_7]];
    #[inline(always)]
    fn curve<S: Simd>(light: Floats<S>) -> Floats<S> {
        let x = ((precise_log2(light) + 12.473_93) * (1.0 / 16.5)).saturate();
        x * (0.1191 + x * (0.4298 + x * (x * (31.96 + x * (x * 15.5 - 40.14)) - 6.868))) - 0.002_32
    }
    vectorized!(light.x.simd, {
        let (color, gamma) = (light.by_rows(INSET), splat(light.x.simd, 2.2));
        let color = Vectors::new(curve(color.x), curve(color.y), curve(color.z)).by_rows(OUTSET);
        Vectors::new(pow(color.x, gamma), pow(color.y, gamma), pow(color.z, gamma)).by_rows(FROM_2020)
    })
}

/// Exposes and maps linear light.
#[inline(always)]
pub(crate) fn displayed<S: Simd>(frame: &Uniforms, light: Vectors<S>) -> Vectors<S> {
    // The bounds keep an infinite highlight from turning into a NaN.
    let exposed = (light.at_most(1e30) * frame.exposure).at_most(1e9);
    match frame.flags & Variant::TONE_MAPS {
        Variant::PBR_NEUTRAL => pbr_neutral(exposed),
        Variant::ACES => aces(&exposed),
        Variant::AGX => agx(&exposed),
        _ => exposed,
    }
}

/// Clamps a colour to the range that the pass keeps.
#[inline(always)]
pub(crate) fn stored<S: Simd>(frame: &Uniforms, color: Vectors<S>) -> Vectors<S> {
    color.at_least(0.0).at_most(if frame.flags.contains(Variant::LINEAR) { 1e9 } else { 1.0 })
}

/// The sRGB byte of a value from 0 to 1. The curve is fitted to within a tenth of a step.
#[inline(always)]
pub(crate) fn encode_srgb<S: Simd>(linear: Floats<S>) -> Ints<S> {
    let root = linear.sqrt();
    let curve = 76.020_57 * root.sqrt() + (212.603_13 * root - (14.104_185 * linear + 19.111_01));
    linear.simd_lt(0.003_130_8).select(3294.6 * linear + 0.5, curve).to_ints()
}
