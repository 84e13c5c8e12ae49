// From scene light to the screen.

// Khronos PBR Neutral: colours below the knee keep their value, less the usual 4% of specular haze.
fn pbr_neutral(light: vec3f) -> vec3f {
    const KNEE = 0.76;
    const HEADROOM = 1.0 - KNEE;
    const DESATURATION = 0.15;
    let darkest = min(min(light.r, light.g), min(light.b, 0.08));
    let color = light - (darkest - 6.25 * darkest * darkest);
    let peak = max(max(color.r, color.g), max(color.b, KNEE));
    // The peak is compressed to `lifted / span`, and the colour mixed towards white by `haze / (span + haze)`. Written
    // so that neither division waits for the other.
    let excess = peak - KNEE;
    let span = excess + HEADROOM;
    let lifted = span - HEADROOM * HEADROOM;
    let haze = DESATURATION * excess * excess;
    return color * (lifted / ((span + haze) * peak)) + lifted * haze / ((span + haze) * span);
}

fn exposed(light: vec3f, exposure: f32) -> vec3f {
    // The bound keeps an infinite highlight from turning into a NaN.
    let scaled = min(light * exposure, vec3f(1e9));
    @if(TONE_MAP) return pbr_neutral(scaled);
    @else return scaled;
}

// The sRGB curve, fitted to within a tenth of a step of eight bits.
fn encode_srgb(color: vec3f) -> vec3f {
    let linear = saturate(color);
    let root = sqrt(linear);
    let curve = 0.29811986 * sqrt(root) + (0.8337378 * root - (0.05531053 * linear + 0.07690592));
    return select(curve, 12.92 * linear, linear < vec3f(0.0031308));
}
