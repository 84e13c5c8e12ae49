// From scene light to the screen.

// Khronos PBR Neutral: colours below the knee keep their value, less the usual 4% of specular haze.
fn pbr_neutral(light: vec3f) -> vec3f {
    const KNEE = 0.76;
    const HEADROOM = 1.0 - KNEE;
    const DESATURATION = 0.15;
    let darkest = min(min(light.r, light.g), min(light.b, 0.08));
    let offset = darkest * (1.0 - 6.25 * darkest);
    let peak = max(max(max(light.r, light.g), light.b) - offset, KNEE);
    // The peak is compressed to `lifted / span`, and the colour mixed towards white by `haze / (span + haze)`. Written
    // with one division, and few steps that wait for each other.
    let excess = peak - KNEE;
    let span = peak + (HEADROOM - KNEE);
    let lifted = peak + (HEADROOM - KNEE - HEADROOM * HEADROOM);
    let haze = DESATURATION * excess * excess;
    return ((light - offset) * span + haze * peak) * (lifted / ((span + haze) * (peak * span)));
}

// Takes light that is already multiplied by the exposure.
fn displayed(light: vec3f) -> vec3f {
    // The bound keeps an infinite highlight from turning into a NaN.
    let bounded = min(light, vec3f(1e9));
    @if(TONE_MAP) return pbr_neutral(bounded);
    @else return bounded;
}

// The sRGB curve, fitted to within a tenth of a step of eight bits.
fn encode_srgb(color: vec3f) -> vec3f {
    @if(TONE_MAP) let linear = color;
    @else let linear = min(color, vec3f(1.0));
    let root = sqrt(linear);
    let curve = 0.29811986 * sqrt(root) + (0.8337378 * root - (0.05531053 * linear + 0.07690592));
    return select(curve, 12.92 * linear, linear < vec3f(0.0031308));
}
