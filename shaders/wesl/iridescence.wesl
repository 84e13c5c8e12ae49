// The reflectance of a thin film, as KHR_materials_iridescence takes it from Belcour and Barla (2017).

import package::brdf::{PI, fifth_power};

// The eye's response is four Gaussians: X, Y, Z and a second for X. These are their heights, their frequencies in turns
// a micrometre, and how fast they fade in halvings a square micrometre.
const HEIGHTS = vec4f(0.84659, 1.00022, 1.00112, 0.15387);
const FREQUENCIES = vec4f(1.681, 1.7953, 2.2084, 2.2399);
const FADES = vec4f(0.24649, 0.52995, 0.37659, 0.25791);

// The reflectance of a thin film over a base with reflectance `f0`. The thickness is in nanometres.
fn film_reflectance(f0: vec3f, film_ior: f32, thickness: f32, cosine: f32) -> vec3f {
    // A film that thins to nothing becomes air.
    let ior = 1.0 + (film_ior - 1.0) * smoothstep(0.0, 0.03, thickness);
    let inner_cosine = sqrt(max(1.0 - (1.0 - cosine * cosine) / (ior * ior), 0.0));
    let outer = schlick(vec3f((ior - 1.0) / (ior + 1.0)), cosine);
    let path = 0.002 * ior * thickness * inner_cosine;
    let root = sqrt(clamp(f0, vec3f(0.0), vec3f(0.9999)));
    let base_ior = (1.0 + root) / (1.0 - root);
    let inner = schlick((base_ior - ior) / (base_ior + ior), inner_cosine);
    let round_trip = clamp(outer * inner, vec3f(1e-5), vec3f(0.9999));
    let returned = (1.0 - outer) * (1.0 - outer) * inner / (1.0 - round_trip);
    // A wave turns over where it is reflected by a denser medium.
    let signs = select(vec3f(-1.0), vec3f(1.0), base_ior < vec3f(ior));
    let rgb_from_xyz = mat3x3f(vec3f(3.2405, -1.5371, -0.4985), vec3f(-0.9693, 1.876, 0.0416), vec3f(0.0556, -0.204, 1.0572));
    let waves = (sensitivity(path) * signs) * rgb_from_xyz + sqrt(round_trip) * (sensitivity(2.0 * path) * rgb_from_xyz);
    return saturate(outer + returned + (returned - (1.0 - outer)) * sqrt(round_trip) * waves * 2.0);
}

fn schlick(root_f0: vec3f, cosine: f32) -> vec3f {
    return mix(root_f0 * root_f0, vec3f(1.0), fifth_power(1.0 - cosine));
}

// The eye's sensitivity in XYZ, for a path difference in micrometres.
fn sensitivity(path: f32) -> vec3f {
    let waves = HEIGHTS * cos(fract(FREQUENCIES * path) * (2.0 * PI)) * exp2(-FADES * path * path);
    return vec3f(waves.x + waves.w, waves.yz);
}
