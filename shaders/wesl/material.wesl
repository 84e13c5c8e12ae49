// Reads glTF's metallic-roughness material and its extensions at a pixel.

import package::frame::{frame, unit};
import package::vertex::Varyings;

// Picks a set of texture coordinates and transforms it: `u` and `v` weigh (uv0, uv1).
struct Mapping {
    u: vec4f,
    v: vec4f,
    offset: vec4f,
}

// This matches `LayerFactors` in `oriel_render`.
struct LayerFactors {
    f0: vec3f,
    specular: f32,
    eta: vec3f,
    transmission: f32,
    absorption: vec3f,
    thickness: f32,
    diffuse_transmission_color: vec3f,
    diffuse_transmission: f32,
    sheen_color: vec3f,
    sheen_roughness: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    clearcoat_normal_scale: f32,
    transmission_roughness: f32,
    iridescence: f32,
    iridescence_ior: f32,
    iridescence_thickness: vec2f,
    anisotropy_turn: vec2f,
    anisotropy: f32,
    glossiness: f32,
}

// What the extensions' maps hold. Where there are two, the colour's alpha or the second number is the other map's.
struct LayerTexels {
    specular: vec4f,
    transmission: f32,
    thickness: f32,
    diffuse_transmission: vec4f,
    clearcoat: vec2f,
    clearcoat_normal: vec3f,
    sheen: vec4f,
    iridescence: vec2f,
    anisotropy: vec3f,
    specular_glossiness: vec4f,
}

struct Material {
    base_color: vec4f,
    emissive: vec3f,
    alpha_cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    layers: LayerFactors,
    // There is one mapping for each of `MapSlot::ALL`, which also numbers the bindings below.
    mappings: array<Mapping, 20>,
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
@group(1) @binding(11) var specular_map: texture_2d<f32>;
@group(1) @binding(12) var specular_sampler: sampler;
@group(1) @binding(13) var specular_color_map: texture_2d<f32>;
@group(1) @binding(14) var specular_color_sampler: sampler;
@group(1) @binding(15) var transmission_map: texture_2d<f32>;
@group(1) @binding(16) var transmission_sampler: sampler;
@group(1) @binding(17) var thickness_map: texture_2d<f32>;
@group(1) @binding(18) var thickness_sampler: sampler;
@group(1) @binding(19) var diffuse_transmission_map: texture_2d<f32>;
@group(1) @binding(20) var diffuse_transmission_sampler: sampler;
@group(1) @binding(21) var diffuse_transmission_color_map: texture_2d<f32>;
@group(1) @binding(22) var diffuse_transmission_color_sampler: sampler;
@group(1) @binding(23) var clearcoat_map: texture_2d<f32>;
@group(1) @binding(24) var clearcoat_sampler: sampler;
@group(1) @binding(25) var clearcoat_roughness_map: texture_2d<f32>;
@group(1) @binding(26) var clearcoat_roughness_sampler: sampler;
@group(1) @binding(27) var clearcoat_normal_map: texture_2d<f32>;
@group(1) @binding(28) var clearcoat_normal_sampler: sampler;
@group(1) @binding(29) var sheen_color_map: texture_2d<f32>;
@group(1) @binding(30) var sheen_color_sampler: sampler;
@group(1) @binding(31) var sheen_roughness_map: texture_2d<f32>;
@group(1) @binding(32) var sheen_roughness_sampler: sampler;
@group(1) @binding(33) var iridescence_map: texture_2d<f32>;
@group(1) @binding(34) var iridescence_sampler: sampler;
@group(1) @binding(35) var film_thickness_map: texture_2d<f32>;
@group(1) @binding(36) var film_thickness_sampler: sampler;
@group(1) @binding(37) var anisotropy_map: texture_2d<f32>;
@group(1) @binding(38) var anisotropy_sampler: sampler;
@group(1) @binding(39) var specular_glossiness_map: texture_2d<f32>;
@group(1) @binding(40) var specular_glossiness_sampler: sampler;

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

fn layer_texels(in: Varyings) -> LayerTexels {
    let white = vec4f(1.0);
    var texels = LayerTexels(white, 1.0, 1.0, white, white.xy, white.xyz, white, white.xy, vec3f(1.0, 0.5, 1.0), white);
    @if(SPECULAR_TEXTURE) {
        texels.specular.a = textureSample(specular_map, specular_sampler, coordinates(in, 5u)).a;
    }
    @if(SPECULAR_COLOR_TEXTURE) {
        texels.specular = vec4f(textureSample(specular_color_map, specular_color_sampler, coordinates(in, 6u)).rgb, texels.specular.a);
    }
    @if(TRANSMISSION_TEXTURE) {
        texels.transmission = textureSample(transmission_map, transmission_sampler, coordinates(in, 7u)).r;
    }
    @if(VOLUME_THICKNESS_TEXTURE) {
        texels.thickness = textureSample(thickness_map, thickness_sampler, coordinates(in, 8u)).g;
    }
    @if(DIFFUSE_TRANSMISSION_TEXTURE) {
        texels.diffuse_transmission.a = textureSample(diffuse_transmission_map, diffuse_transmission_sampler, coordinates(in, 9u)).a;
    }
    @if(DIFFUSE_TRANSMISSION_COLOR_TEXTURE) {
        texels.diffuse_transmission = vec4f(textureSample(diffuse_transmission_color_map, diffuse_transmission_color_sampler, coordinates(in, 10u)).rgb, texels.diffuse_transmission.a);
    }
    @if(CLEARCOAT_TEXTURE) {
        texels.clearcoat.x = textureSample(clearcoat_map, clearcoat_sampler, coordinates(in, 11u)).r;
    }
    @if(CLEARCOAT_ROUGHNESS_TEXTURE) {
        texels.clearcoat.y = textureSample(clearcoat_roughness_map, clearcoat_roughness_sampler, coordinates(in, 12u)).g;
    }
    @if(CLEARCOAT_NORMAL_TEXTURE) {
        texels.clearcoat_normal = textureSample(clearcoat_normal_map, clearcoat_normal_sampler, coordinates(in, 13u)).xyz;
    }
    @if(SHEEN_COLOR_TEXTURE) {
        texels.sheen = vec4f(textureSample(sheen_color_map, sheen_color_sampler, coordinates(in, 14u)).rgb, texels.sheen.a);
    }
    @if(SHEEN_ROUGHNESS_TEXTURE) {
        texels.sheen.a = textureSample(sheen_roughness_map, sheen_roughness_sampler, coordinates(in, 15u)).a;
    }
    @if(IRIDESCENCE_TEXTURE) {
        texels.iridescence.x = textureSample(iridescence_map, iridescence_sampler, coordinates(in, 16u)).r;
    }
    @if(IRIDESCENCE_THICKNESS_TEXTURE) {
        texels.iridescence.y = textureSample(film_thickness_map, film_thickness_sampler, coordinates(in, 17u)).g;
    }
    @if(ANISOTROPY_TEXTURE) {
        texels.anisotropy = textureSample(anisotropy_map, anisotropy_sampler, coordinates(in, 18u)).xyz;
    }
    @if(SPECULAR_GLOSSINESS_TEXTURE) {
        texels.specular_glossiness = textureSample(specular_glossiness_map, specular_glossiness_sampler, coordinates(in, 19u));
    }
    return texels;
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
        let texel = textureSample(normal_map, normal_sampler, coordinates(in, 2u)).xyz;
        return bent_normal(in, normal, front, texel, material.normal_scale);
    }
    @else return normal;
}

fn bent_normal(in: Varyings, normal: vec3f, front: bool, texel: vec3f, scale: f32) -> vec3f {
    let bent = texel * 2.0 - 1.0;
    return unit(tangent_frame(in, normal, front) * bent.xy * scale + normal * bent.z);
}

// The tangent and the bitangent of the side that is seen.
fn tangent_frame(in: Varyings, normal: vec3f, front: bool) -> mat2x3f {
    let outward = normal * side(front);
    @if(TANGENTS) let along = in.tangent;
    @elif(NORMAL_TEXTURE) let along = derived_tangent(in.position, coordinates(in, 2u), outward);
    @elif(CLEARCOAT_NORMAL_TEXTURE) let along = derived_tangent(in.position, coordinates(in, 13u), outward);
    @elif(ANISOTROPY_TEXTURE) let along = derived_tangent(in.position, coordinates(in, 18u), outward);
    @elif(UV0) let along = derived_tangent(in.position, in.uv0, outward);
    @else let along = vec4f(0.0);
    let tangent = unit(along.xyz - outward * dot(outward, along.xyz));
    return mat2x3f(tangent, cross(outward, tangent) * select(1.0, -1.0, along.w < 0.0)) * side(front);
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
