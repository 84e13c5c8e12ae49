// A texel of traced visibility. The first layer has, from the lowest bit: 7 bits each of the ambient light's and the
// sun's shade, 5 of the surface's facing, and 13 of its depth. Further layers have the shades of four more lights.
//
// Shade is the part of the light that is blocked. Filtering it keeps full light at exactly one.

// The exponent bits of the least depth that is kept, a quarter of a millimetre. The greatest is 1000 km.
const NEAREST = 115u << 8u;

// How far a packed depth can be from the true one, as a part of it.
const DEPTH_PRECISION = 1.0 / 512.0;

fn pack_shade(visibility: f32, index: u32) -> u32 {
    return u32(saturate(1.0 - visibility) * 127.0 + 0.5) << (7u * index);
}

fn unpack_shades(texels: vec4u, index: u32) -> vec4f {
    return vec4f(vec4i((texels >> vec4u(7u * index)) & vec4u(127u))) * (1.0 / 127.0);
}

// One number for a normal, from 0 to 31. It changes smoothly over a curved surface and jumps at nearly every crease.
fn facing(normal: vec3f) -> f32 {
    return dot(normal, vec3f(2.8, 13.0, 7.6)) + 15.5;
}

// The depth is a float with five bits of exponent and eight of fraction.
fn pack_surface(normal: vec3f, depth: f32) -> u32 {
    let depth_bits = clamp((bitcast<u32>(max(depth, 0.0)) + 0x4000u) >> 15u, NEAREST, NEAREST + 0x1fffu) - NEAREST;
    return (depth_bits << 19u) | (u32(clamp(facing(normal) + 0.5, 0.0, 31.0)) << 14u);
}

fn unpack_facings(texels: vec4u) -> vec4f {
    return vec4f(vec4i((texels >> vec4u(14u)) & vec4u(31u)));
}

fn unpack_depths(texels: vec4u) -> vec4f {
    return bitcast<vec4f>(((texels >> vec4u(19u)) + NEAREST) << vec4u(15u));
}
