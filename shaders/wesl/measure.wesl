// Draws what is known of the nearest surface: the outputs other than colour, or the input of the distance field's passes.

@if(FIELD) import package::field_lookup::{ambient_visibility, field_visibility, sun_visibility};
import package::frame::{frame, view_depth};
import package::material::{base_color, is_covered, shading_normal, surface_normal};
@if(SHADOWS) import package::shadows::{passed, shadow_receiver};
import package::vertex::{Varyings, Vertex, place, tagged_depth};

@if(!MULTISAMPLE)
struct Measurements {
    @if(WRITES_ID) @location(0) id: u32,
    @if(WRITES_SURFACE) @location(0) normal_and_depth: vec4f,
    @if(WRITES_NORMAL) @location(1) normal: vec4f,
    @if(WRITES_OCCLUSION) @location(2) occlusion: vec2f,
}

@vertex
fn vertex_main(vertex: Vertex) -> Varyings {
    return place(vertex);
}

// This writes what `shadows.wesl` reads as `solid_depth`.
@if(MULTISAMPLE)
@fragment
fn fragment_main(in: Varyings) -> @location(0) f32 {
    @if(MASK) let alpha = base_color(in).a;
    @else let alpha = 1.0;
    @if(MASK || FADE) if !is_covered(in, alpha) {
        discard;
    }
    return tagged_depth(view_depth(in.pixel, in.position), in.tag);
}

@if(!MULTISAMPLE)
@fragment
fn fragment_main(in: Varyings, @builtin(front_facing) front: bool) -> Measurements {
    var out: Measurements;
    @if(WRITES_SURFACE || WRITES_NORMAL || FIELD || SHADOWS) let normal = surface_normal(in, front);
    @if(MASK) let alpha = base_color(in).a;
    @else let alpha = 1.0;
    @if(WRITES_ID) { out.id = in.id; }
    @if(WRITES_SURFACE) { out.normal_and_depth = vec4f(normal, view_depth(in.pixel, in.position)); }
    @if(WRITES_NORMAL) { out.normal = vec4f(shading_normal(in, normal, front), 0.0); }
    @if(WRITES_OCCLUSION) { out.occlusion = vec2f(1.0); }
    @if(WRITES_OCCLUSION && FIELD) {
        let visibility = field_visibility(in.pixel.xy, view_depth(in.pixel, in.position), normal);
        out.occlusion = vec2f(ambient_visibility(visibility), sun_visibility(visibility));
    }
    @if(SHADOWS) {
        let receiver = shadow_receiver(in.position, in.position, normal);
        var share = vec3f(0.0);
        if dot(normal, frame.to_sun) > 0.0 {
            share = passed(receiver, 0u);
        }
        out.occlusion.y *= max(max(share.r, share.g), share.b);
    }
    @if(MASK || FADE) if !is_covered(in, alpha) {
        discard;
    }
    return out;
}
