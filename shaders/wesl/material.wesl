// Reads glTF's metallic-roughness material at a pixel.

import package::frame::{frame, unit};
import package::vertex::Varyings;

// Picks a set of texture coordinates and transforms it: `u` and `v` weigh (uv0, uv1).
struct Mapping {
    u: vec4f,
    v: vec4f,
    offset: vec4f,
}

struct Material {
    base_color: vec4f,
    emissive: vec3f,
    alpha_cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    // One for each of `MapSlot::ALL`, which also numbers the bindings below.
    mappings: array<Mapping, 5>,
}

@group(1) @binding(0) var<uniform> material: Material;
@group(1) @binding(1) var base_map: texture_2d<f32>;
@group(1) @binding(2) var base_sampler: sampler;
@group(1) @binding(3) var metallic_roughness_map: texture_2d<f32>;
@group(1) @binding(4) var metallic_roughness_sampler: sampler;
@group(1) @binding(5) var normal_map: texture_2d<f32>;
@group(1) @binding(6) var normal_sampler: sampler;
@group(1) @binding(7) var occlusion_map: texture_2d<f32>;
@group(1) @binding(8) var occlusion_sampler: sampler;
@group(1) @binding(9) var emissive_map: texture_2d<f32>;
@group(1) @binding(10) var emissive_sampler: sampler;

fn coordinates(in: Varyings, slot: u32) -> vec2f {
    var sets = vec4f(0.0);
    @if(UV0) { sets = vec4f(in.uv0, sets.zw); }
    @if(UV1) { sets = vec4f(sets.xy, in.uv1); }
    @if(MAPPED) {
        let u = dot(material.mappings[slot].u, sets);
        let v = dot(material.mappings[slot].v, sets);
        return vec2f(u, v) + material.mappings[slot].offset.xy;
    }
    @else return sets.xy;
}

fn base_color(in: Varyings) -> vec4f {
    var color = material.base_color;
    @if(COLORS) { color *= max(in.color, vec4f(0.0)); }
    @if(BASE_COLOR_TEXTURE) { color *= textureSample(base_map, base_sampler, coordinates(in, 0u)); }
    return color;
}

fn metallic_roughness(in: Varyings) -> vec2f {
    var factors = vec2f(material.metallic, material.roughness);
    @if(METALLIC_ROUGHNESS_TEXTURE) {
        factors *= textureSample(metallic_roughness_map, metallic_roughness_sampler, coordinates(in, 1u)).bg;
    }
    return factors;
}

fn baked_occlusion(in: Varyings) -> f32 {
    @if(OCCLUSION_TEXTURE) {
        let baked = textureSample(occlusion_map, occlusion_sampler, coordinates(in, 3u)).r;
        return mix(1.0, baked, material.occlusion_strength);
    }
    @else return 1.0;
}

fn emission(in: Varyings) -> vec3f {
    var light = material.emissive;
    @if(EMISSIVE_TEXTURE) { light *= textureSample(emissive_map, emissive_sampler, coordinates(in, 4u)).rgb; }
    return light;
}

// 1 on a front face and -1 on a back face.
fn side(front: bool) -> f32 {
    @if(DOUBLE_SIDED) return select(-1.0, 1.0, front);
    @else return 1.0;
}

// The normal of the side that is seen, without the normal map.
fn surface_normal(in: Varyings, front: bool) -> vec3f {
    @if(TRIANGLES) let flat = unit(cross(dpdy(in.position), dpdx(in.position)));
    @else let flat = -frame.forward;
    @if(NORMALS) return select(unit(in.normal) * side(front), flat, all(in.normal == vec3f(0.0)));
    @else return flat;
}

fn shading_normal(in: Varyings, normal: vec3f, front: bool) -> vec3f {
    @if(NORMAL_TEXTURE) {
        let uv = coordinates(in, 2u);
        let bent = textureSample(normal_map, normal_sampler, uv).xyz * 2.0 - 1.0;
        let outward = normal * side(front);
        @if(TANGENTS) let along = in.tangent;
        @else let along = derived_tangent(in.position, uv, outward);
        let tangent = unit(along.xyz - outward * dot(outward, along.xyz));
        let bitangent = cross(outward, tangent) * select(1.0, -1.0, along.w < 0.0);
        return unit((tangent * bent.x + bitangent * bent.y) * material.normal_scale + outward * bent.z) * side(front);
    }
    @else return normal;
}

// The direction in which u grows, and the handedness that makes the bitangent point up the image.
fn derived_tangent(position: vec3f, uv: vec2f, outward: vec3f) -> vec4f {
    let du = vec2f(dpdx(uv.x), dpdy(uv.x));
    let dv = vec2f(dpdx(uv.y), dpdy(uv.y));
    let winding = sign(du.x * dv.y - du.y * dv.x);
    let along_u = unit(dpdx(position) * dv.y - dpdy(position) * dv.x) * winding;
    let along_v = unit(dpdy(position) * du.x - dpdx(position) * du.y) * winding;
    return vec4f(along_u, -dot(cross(outward, along_u), along_v));
}

// Whether the alpha mask and the cross-fade keep this pixel.
fn is_covered(in: Varyings, alpha: f32) -> bool {
    var covered = true;
    @if(MASK) { covered = alpha >= material.alpha_cutoff; }
    @if(FADE) {
        let rank = dither_rank(vec2u(in.pixel.xy));
        covered = covered && rank >= (in.dither_range & 0xffffu) && rank < (in.dither_range >> 16u);
    }
    return covered;
}

// A pixel's rank, from 0 to 63, in the 8 x 8 Bayer matrix.
fn dither_rank(pixel: vec2u) -> u32 {
    let a = pixel.x ^ pixel.y;
    let b = pixel.y;
    return ((a & 1u) << 5u) | ((b & 1u) << 4u) | ((a & 2u) << 2u) | ((b & 2u) << 1u) | ((a & 4u) >> 1u) | ((b & 4u) >> 2u);
}
