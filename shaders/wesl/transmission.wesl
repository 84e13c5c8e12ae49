// Reads what is behind glass, from a picture of all that is not transmissive.

import package::frame::frame;

// The exposed radiance, with mip levels down to one texel.
@group(0) @binding(6) var behind_glass: texture_2d<f32>;
@group(0) @binding(7) var behind_glass_sampler: sampler;

// The light along a ray that enters glass at `position`, is bent by `eta` and leaves after `thickness`.
fn refracted(position: vec3f, normal: vec3f, to_eye: vec3f, thickness: f32, roughness: f32, eta: f32) -> vec3f {
    let exit = frame.clip_from_relative * vec4f(position + refract(-to_eye, normal, eta) * thickness, 1.0);
    let uv = saturate(exit.xy / max(exit.w, 1e-30) * vec2f(0.5, -0.5) + 0.5);
    let lod = log2(1.0 + (exp2(10.0 * roughness) - 1.0) * frame.blur_scale);
    return textureSampleLevel(behind_glass, behind_glass_sampler, uv, lod).rgb;
}
