// Places an instance's vertices.

import package::frame::{frame, unit};

struct Vertex {
    @if(MULTISAMPLE) @builtin(vertex_index) index: u32,
    @if(MULTISAMPLE) @builtin(instance_index) instance: u32,
    @location(0) position: vec3f,
    @if(NORMALS) @location(1) normal: vec3f,
    @if(TANGENTS) @location(2) tangent: vec4f,
    @if(COLORS) @location(3) color: vec4f,
    @if(UV0) @location(4) uv0: vec2f,
    @if(UV1) @location(5) uv1: vec2f,
    // The rows of the instance's transform.
    @location(6) row_x: vec4f,
    @location(7) row_y: vec4f,
    @location(8) row_z: vec4f,
    @if(WRITES_ID) @location(9) id: u32,
    @if(FADE) @location(10) dither_range: u32,
    @if(TINT) @location(11) tint: vec4f,
}

struct Varyings {
    @builtin(position) @invariant pixel: vec4f,
    @location(0) position: vec3f,
    @if(NORMALS) @location(1) normal: vec3f,
    @if(TANGENTS) @location(2) tangent: vec4f,
    @if(COLORS) @location(3) color: vec4f,
    @if(UV0) @location(4) uv0: vec2f,
    @if(UV1) @location(5) uv1: vec2f,
    @if(WRITES_ID) @location(6) @interpolate(flat) id: u32,
    @if(FADE) @location(7) @interpolate(flat) dither_range: u32,
    @if(TINT) @location(8) @interpolate(flat) tint: vec3f,
    // What a volume's thickness is multiplied by.
    @if(VOLUME) @location(9) @interpolate(flat) scale: f32,
    // It differs between triangles whose first vertices do, but for one pair in 256.
    @if(MULTISAMPLE) @location(10) @interpolate(flat) tag: u32,
}

// What a triangle writes at the samples that it wins. Depth alone would not tell it from its neighbours in one plane.
fn tagged_depth(depth: f32, tag: u32) -> f32 {
    return bitcast<f32>((bitcast<u32>(depth) & ~255u) | tag);
}

fn handedness() -> f32 {
    @if(MIRRORED) return -1.0;
    @else return 1.0;
}

fn place(v: Vertex) -> Varyings {
    var out: Varyings;
    let p = vec4f(v.position, 1.0);
    out.position = vec3f(dot(v.row_x, p), dot(v.row_y, p), dot(v.row_z, p));
    out.pixel = frame.clip_from_relative * vec4f(out.position, 1.0);
    @if(TRIANGLES && (MASK || BLEND) && !GROUND && ORTHOGRAPHIC) { out.pixel.z *= 1.0 - frame.decal_bias; }
    @if(TRIANGLES && (MASK || BLEND) && !GROUND && !ORTHOGRAPHIC) { out.pixel.z *= 1.0 + frame.decal_bias; }
    let x = v.row_x.xyz;
    let y = v.row_y.xyz;
    let z = v.row_z.xyz;
    // The cofactor matrix keeps normals perpendicular under any scale and shear.
    @if(NORMALS) {
        out.normal = handedness() * unit(v.normal * mat3x3f(cross(y, z), cross(z, x), cross(x, y)));
    }
    @if(TANGENTS) { out.tangent = vec4f(unit(v.tangent.xyz * mat3x3f(x, y, z)), handedness() * v.tangent.w); }
    @if(COLORS) { out.color = v.color; }
    @if(UV0) { out.uv0 = v.uv0; }
    @if(UV1) { out.uv1 = v.uv1; }
    @if(WRITES_ID) { out.id = v.id; }
    @if(FADE) { out.dither_range = v.dither_range; }
    @if(TINT) { out.tint = v.tint.rgb; }
    @if(VOLUME) { out.scale = sqrt((dot(x, x) + dot(y, y) + dot(z, z)) / 3.0); }
    @if(MULTISAMPLE) { out.tag = ((v.index + v.instance * 0x01234567u) * 0x9e3779b9u) >> 24u; }
    return out;
}
