// Turns scene light into the colours of the screen.

import package::frame::frame;

// Khronos PBR Neutral: colours below the knee keep their value, less the usual 4% of specular haze.
fn pbr_neutral(light: vec3f) -> vec3f {
    const KNEE = 0.76;
    const HEADROOM = 1.0 - KNEE;
    const DESATURATION = 0.15;
    let darkest = min(min(light.r, light.g), min(light.b, 0.08));
    let offset = darkest * (1.0 - 6.25 * darkest);
    let peak = max(max(max(light.r, light.g), light.b) - offset, KNEE);
    // The peak is compressed to `lifted / span`, and the colour mixed towards white by `haze / (span + haze)`.
    let excess = peak - KNEE;
    let span = peak + (HEADROOM - KNEE);
    let lifted = peak + (HEADROOM - KNEE - HEADROOM * HEADROOM);
    let haze = DESATURATION * excess * excess;
    return ((light - offset) * span + haze * peak) * (lifted / ((span + haze) * (peak * span)));
}

// Stephen Hill's fit of the ACES curves, on light that is brightened by 1 / 0.6 as in Khronos's viewer.
fn aces(light: vec3f) -> vec3f {
    let x = (light / 0.6) * mat3x3f(vec3f(0.59719, 0.35458, 0.04823), vec3f(0.076, 0.90834, 0.01566), vec3f(0.0284, 0.13383, 0.83777));
    let color = (x * (x + 0.0245786) - 0.000090537) / (x * (0.983729 * x + 0.432951) + 0.238081);
    return color * mat3x3f(vec3f(1.60475, -0.53108, -0.07367), vec3f(-0.10208, 1.10813, -0.00605), vec3f(-0.00327, -0.07276, 1.07602));
}

// AgX in Rec. 2020, with Benjamin Wrensch's fit of its curve.
fn agx(light: vec3f) -> vec3f {
    let inset = light * mat3x3f(vec3f(0.5448, 0.3738, 0.0814), vec3f(0.1404, 0.7541, 0.1055), vec3f(0.0888, 0.1789, 0.7323));
    let x = saturate((log2(max(inset, vec3f(1e-30))) + 12.47393) / 16.5);
    let curve = x * (0.1191 + x * (0.4298 + x * (x * (31.96 + x * (x * 15.5 - 40.14)) - 6.868))) - 0.00232;
    let outset = curve * mat3x3f(vec3f(1.1271, -0.1106, -0.0165), vec3f(-0.1413, 1.1578, -0.0165), vec3f(-0.1413, -0.1106, 1.2519));
    let color = pow(max(outset, vec3f(1e-9)), vec3f(2.2));
    return color * mat3x3f(vec3f(1.6605, -0.5876, -0.0728), vec3f(-0.1246, 1.1329, -0.0083), vec3f(-0.0182, -0.1006, 1.1187));
}

// Exposes and maps linear light.
fn displayed(light: vec3f) -> vec3f {
    // The bounds keep an infinite highlight from turning into a NaN.
    let exposed = min(min(light, vec3f(1e30)) * frame.exposure, vec3f(1e9));
    @if(PBR_NEUTRAL) return pbr_neutral(exposed);
    @elif(ACES) return aces(exposed);
    @elif(AGX) return agx(exposed);
    @else return exposed;
}

// The sRGB curve from 0 to 1, fitted to within a tenth of a step of eight bits.
fn encode_srgb(linear: vec3f) -> vec3f {
    let root = sqrt(linear);
    let curve = 0.29811986 * sqrt(root) + (0.8337378 * root - (0.05531053 * linear + 0.07690592));
    return select(curve, 12.92 * linear, linear < vec3f(0.0031308));
}

// Clamps a colour to the range that the pass keeps.
fn limited(color: vec3f) -> vec3f {
    @if(LINEAR) return clamp(color, vec3f(0.0), vec3f(65504.0));
    @else return saturate(color);
}

// Rounds to the nearest half float, which the colour target holds. Left to itself, a driver may round down.
fn stored(color: vec3f) -> vec3f {
    return bitcast<vec3f>((bitcast<vec3u>(limited(color)) + 0x1000u) & vec3u(0xffffe000u));
}
