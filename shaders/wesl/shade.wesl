// Draws geometry into the colour output.

import package::brdf::{Point, lit_point, reflected};
import package::display::{encode_srgb, exposed};
import package::environment::{ambient, studio_irradiance};
@if(FIELD) import package::field_lookup::{ambient_visibility, field_visibility, light_visibility, sun_visibility};
import package::frame::{direction_to_eye, view_depth};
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
    let base = base_color(in);
    @if(TINT) let color = tinted(in, front);
    @elif(UNLIT) let color = base.rgb;
    @else let color = exposed(lit(in, front, base.rgb), in.scalars.z);
    @if(MASK || FADE) if !is_covered(in, base.a) {
        discard;
    }
    @if(BLEND) return saturate(vec4f(color, base.a));
    @elif(ENCODE_SRGB) return vec4f(encode_srgb(color), 1.0);
    @else return vec4f(color, 1.0);
}

@if(TINT)
fn tinted(in: Varyings, front: bool) -> vec3f {
    let normal = surface_normal(in, front);
    return in.base_color.rgb * (studio_irradiance(normal) + 0.4 * abs(dot(normal, direction_to_eye(in.position))));
}

@if(LIT)
fn lit(in: Varyings, front: bool, base: vec3f) -> vec3f {
    let normal = surface_normal(in, front);
    @if(FIELD) let visibility = field_visibility(in.pixel.xy, view_depth(in.pixel, in.position), normal);
    let finish = metallic_roughness(in);
    let p = lit_point(in.position, shading_normal(in, normal, front), direction_to_eye(in.position), base, finish.x, finish.y);

    var light = ambient(p) * (in.scalars.w * baked_occlusion(in));
    @if(FIELD) { light *= ambient_visibility(visibility); }
    @if(EMISSIVE) { light += emission(in); }
    @if(SUN) {
        var sunlight = in.sun_color;
        @if(FIELD) { sunlight *= sun_visibility(visibility); }
        light += reflected(p, in.to_sun) * sunlight;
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
