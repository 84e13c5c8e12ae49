// The last step of the colour output: from linear light that is multiplied by alpha to sRGB bytes with straight alpha.
//
// An sRGB target could encode, but Vulkan lets it be a step off, and then no two adapters would agree.

import package::display::encode_srgb;

@group(0) @binding(0) var displayed: texture_2d<f32>;

// One triangle covers the screen.
@vertex
fn vertex_main(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn fragment_main(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let color = textureLoad(displayed, vec2u(pixel.xy), 0);
    let straight = select(vec3f(0.0), color.rgb / color.a, color.a >= 0.5 / 255.0);
    return vec4f(encode_srgb(saturate(straight)), color.a);
}
