// The sheen of KHR_materials_sheen: Conty and Kulla's distribution and masking ("Production Friendly Microfacet Sheen
// BRDF", 2017).

import package::brdf::PI;

// Below this the lobe is too narrow for its fits.
const LEAST_SHEEN_ROUGHNESS = 0.07;

// The share of the light from all round that a white sheen reflects. The polynomial is fitted to the integral of
// `sheen_lobe`, with a mean error of 0.006.
fn sheen_albedo(cosine: f32, roughness: f32) -> f32 {
    let fit = mat4x4f(
        vec4f(0.1758, 0.8185, -0.5293, 0.3589),
        vec4f(-0.8391, 1.0268, -3.7118, 2.6829),
        vec4f(1.3681, -8.5522, 23.9488, -14.7166),
        vec4f(-0.7656, 8.3566, -27.4887, 19.5002),
    );
    let x = (1.0 - cosine) * (1.0 - cosine);
    let y = (1.0 - roughness) * (1.0 - roughness);
    return saturate(dot(vec4f(1.0, x, x * x, x * x * x), fit * vec4f(1.0, y, y * y, y * y * y)));
}

// The BRDF of a white sheen, for the normal's cosines with the light, the eye and the halfway vector.
fn sheen_lobe(cosines: vec3f, roughness: f32) -> f32 {
    let alpha = roughness * roughness;
    let distribution = (2.0 + 1.0 / alpha) * pow(max(1.0 - cosines.z * cosines.z, 1e-30), 0.5 / alpha) / (2.0 * PI);
    let masking = (1.0 + hidden_fibres(cosines.x, alpha) + hidden_fibres(cosines.y, alpha)) * (4.0 * cosines.x * cosines.y);
    return distribution / max(masking, 1.0);
}

fn hidden_fibres(cosine: f32, alpha: f32) -> f32 {
    let smoothness = (1.0 - alpha) * (1.0 - alpha);
    let near = fibre_fit(min(cosine, 1.0 - cosine), smoothness);
    return exp(select(2.0 * fibre_fit(0.5, smoothness) - near, near, cosine < 0.5));
}

fn fibre_fit(x: f32, smoothness: f32) -> f32 {
    let rise = (3.82987 - 0.50552 * smoothness) * pow(max(x, 1e-30), 0.19823 - 0.03022 * smoothness);
    return (21.5473 + 3.7772 * smoothness) / (1.0 + rise) + (0.70367 * smoothness - 1.9776) * x - (4.32054 + 0.53913 * smoothness);
}
