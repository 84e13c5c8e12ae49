// Draws geometry into the colour output.

import package::brdf::{Point, reflected};
import package::display::{displayed, stored};
import package::environment::{ambient, studio_irradiance};
@if(FIELD) import package::field_lookup::{ambient_visibility, field_visibility, light_visibility, sun_visibility};
import package::frame::{frame, towards_eye, unit, view_depth};
import package::lights::{arrival, lights_at};
import package::material::{
    baked_occlusion, base_color, emission, is_covered, metallic_roughness, shading_normal, surface_normal,
};
import package::vertex::{Varyings, Vertex, place};

@vertex
fn vertex_main(vertex: Vertex) -> Varyings {
    return place(vertex);
}

@fragment
fn fragment_main(in: Varyings, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    @if(TINT) let color = vec4f(tinted(in, front), 1.0);
    @elif(UNLIT && EMISSIVE) let color = base_color(in) + vec4f(emission(in), 0.0);
    @elif(UNLIT) let color = base_color(in);
    @else let color = shaded(in, front);
    @if(MASK || FADE) if !is_covered(in, color.a) {
        discard;
    }
    @if(BLEND) return saturate(color);
    @else return vec4f(stored(color.rgb), 1.0);
}

@if(TINT)
fn tinted(in: Varyings, front: bool) -> vec3f {
    let normal = surface_normal(in, front);
    return in.tint * (studio_irradiance(normal) + 0.4 * abs(dot(normal, unit(towards_eye(in.position)))));
}

@if(LIT)
fn shaded(in: Varyings, front: bool) -> vec4f {
    let base = base_color(in);
    return vec4f(displayed(lit(in, front, base.rgb)), base.a);
}

// The radiance towards the eye.
@if(LIT)
fn lit(in: Varyings, front: bool, base: vec3f) -> vec3f {
    let normal = surface_normal(in, front);
    @if(FIELD) let visibility = field_visibility(in.pixel.xy, view_depth(in.pixel, in.position), normal);
    let finish = metallic_roughness(in);
    let p = Point(shading_normal(in, normal, front), unit(towards_eye(in.position)), base, finish.x, finish.y);

    var intensity = frame.environment_intensity * baked_occlusion(in);
    @if(FIELD) { intensity *= ambient_visibility(visibility); }
    var light = ambient(p) * intensity;
    @if(EMISSIVE) { light += emission(in); }
    @if(SUN) {
        var sunlight = frame.sun_color;
        @if(FIELD) { sunlight *= sun_visibility(visibility); }
        light += reflected(p, frame.to_sun) * sunlight;
    }
    @if(LISTED_LIGHTS) {
        let list = lights_at(in.pixel.xy, view_depth(in.pixel, in.position));
        for (var n = 0u; n < list.count; n++) {
            var source = arrival(list, n, in.position);
            @if(FIELD && LISTED_SHADOWS) { source.illuminance *= light_visibility(visibility, source.shadow_slot); }
            light += reflected(p, source.to_light) * source.illuminance;
        }
    }
    return light;
}
