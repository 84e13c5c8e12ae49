// From scene light to the screen.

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

// Exposes and maps linear light.
fn displayed(light: vec3f) -> vec3f {
    // The bounds keep an infinite highlight from turning into a NaN.
    let exposed = min(min(light, vec3f(1e30)) * frame.exposure, vec3f(1e9));
    @if(TONE_MAP) return pbr_neutral(exposed);
    @else return exposed;
}

// The sRGB curve from 0 to 1, fitted to within a tenth of a step of eight bits.
fn encode_srgb(linear: vec3f) -> vec3f {
    let root = sqrt(linear);
    let curve = 0.29811986 * sqrt(root) + (0.8337378 * root - (0.05531053 * linear + 0.07690592));
    return select(curve, 12.92 * linear, linear < vec3f(0.0031308));
}

// Rounds to the nearest half float, which the colour target holds. Left to itself, a driver may round down.
fn stored(color: vec3f) -> vec3f {
    return bitcast<vec3f>((bitcast<vec3u>(saturate(color)) + 0x1000u) & vec3u(0xffffe000u));
}
