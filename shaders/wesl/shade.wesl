// Draws geometry into the colour output.

import package::brdf::{Point, reflected};
import package::display::{displayed, limited, stored};
import package::environment::{ambient, studio_irradiance};
@if(FIELD) import package::field_lookup::{ambient_visibility, field_visibility, light_visibility, sun_visibility};
import package::frame::{frame, towards_eye, unit, view_depth};
import package::layers::{layered_ambient, layered_reflected, layers_at};
import package::lights::{arrival, lights_at};
import package::material::{
    baked_occlusion, base_color, emission, is_covered, metallic_roughness, shading_normal, surface_normal,
};
@if(SHADOWS) import package::shadows::{passed, seen_point, shadow_receiver};
import package::vertex::{Varyings, Vertex, place};

// The share of the studio's light that a surface loses if it faces the brightest soft box and that is hidden.
const KEY_SHARE = 0.7;

@vertex
fn vertex_main(vertex: Vertex) -> Varyings {
    return place(vertex);
}

@fragment
fn fragment_main(in: Varyings, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    @if(SHADOWS && MULTISAMPLE) let inside = seen_point(in.pixel, in.position, in.tag);
    @else let inside = in.position;
    @if(TINT) let color = vec4f(tinted(in, front), 1.0);
    @elif(GROUND) let color = vec4f(0.0, 0.0, 0.0, ground_shadow(in, front, inside));
    @elif(UNLIT && EMISSIVE) let color = base_color(in) + vec4f(emission(in), 0.0);
    @elif(UNLIT) let color = base_color(in);
    @else let color = shaded(in, front, inside);
    @if(MASK || FADE) if !is_covered(in, color.a) {
        discard;
    }
    @if(BLEND) return vec4f(limited(color.rgb), saturate(color.a));
    @else return vec4f(stored(color.rgb), 1.0);
}

@if(TINT)
fn tinted(in: Varyings, front: bool) -> vec3f {
    let normal = surface_normal(in, front);
    return in.tint * (studio_irradiance(normal) + 0.4 * abs(dot(normal, unit(towards_eye(in.position)))));
}

@if(LIT)
fn shaded(in: Varyings, front: bool, inside: vec3f) -> vec4f {
    let base = base_color(in);
    return vec4f(displayed(lit(in, front, inside, base.rgb, true)), base.a);
}

// The share of its light that the ground loses.
@if(LIT)
fn ground_shadow(in: Varyings, front: bool, inside: vec3f) -> f32 {
    const LUMINANCE = vec3f(0.2126, 0.7152, 0.0722);
    let open = dot(lit(in, front, inside, base_color(in).rgb, false), LUMINANCE);
    return (open - dot(lit(in, front, inside, base_color(in).rgb, true), LUMINANCE)) / max(open, 1e-20);
}

// The radiance towards the eye.
@if(LIT)
fn lit(in: Varyings, front: bool, inside: vec3f, base: vec3f, is_occluded: bool) -> vec3f {
    let normal = surface_normal(in, front);
    @if(FIELD) let visibility = field_visibility(in.pixel.xy, view_depth(in.pixel, in.position), normal);
    @if(SHADOWS) let receiver = shadow_receiver(in.position, inside, normal);
    let finish = metallic_roughness(in);
    let p = Point(shading_normal(in, normal, front), unit(towards_eye(in.position)), base, finish.x, finish.y);
    @if(LAYERED) let layers = layers_at(in, front, normal, p);
    @if(EMISSIVE && LAYERED) var light = emission(in) * (1.0 - layers.coat);
    @elif(EMISSIVE) var light = emission(in);
    @else var light = vec3f(0.0);

    var intensity = frame.environment_intensity * baked_occlusion(in);
    @if(FIELD) { intensity *= select(1.0, ambient_visibility(visibility), is_occluded); }
    @if(SUN) {
        var share = vec3f(1.0);
        @if(FIELD) { share *= select(1.0, sun_visibility(visibility), is_occluded); }
        @if(SHADOWS && SUN_SHADOW) if is_occluded && is_lit_from(p, frame.to_sun) {
            share *= passed(receiver, 0u);
        }
        @if(STUDIO_KEY) {
            intensity *= 1.0 - KEY_SHARE * saturate(dot(p.normal, frame.to_sun)) * (1.0 - max(max(share.r, share.g), share.b));
        }
        @elif(LAYERED) { light += layered_reflected(layers, frame.to_sun) * frame.sun_color * share; }
        @else { light += reflected(p, frame.to_sun) * frame.sun_color * share; }
    }
    @if(LAYERED) { light += layered_ambient(layers, in.position, intensity); }
    @else { light += ambient(p) * intensity; }
    @if(LISTED_LIGHTS) {
        let list = lights_at(in.pixel.xy, view_depth(in.pixel, in.position));
        for (var n = 0u; n < list.count; n++) {
            var source = arrival(list, n, in.position);
            @if(FIELD && LISTED_SHADOWS) {
                source.illuminance *= select(1.0, light_visibility(visibility, source.shadow_slot), is_occluded);
            }
            @if(SHADOWS) if is_occluded && any(source.illuminance > vec3f(0.0)) && is_lit_from(p, source.to_light) {
                source.illuminance *= passed(receiver, source.shadow_slot);
            }
            @if(LAYERED) { light += layered_reflected(layers, source.to_light) * source.illuminance; }
            @else { light += reflected(p, source.to_light) * source.illuminance; }
        }
    }
    return light;
}

// Layers may have normals of their own, or let light through from behind.
fn is_lit_from(p: Point, to_light: vec3f) -> bool {
    @if(LAYERED) return true;
    @else return dot(p.normal, to_light) > 0.0;
}
