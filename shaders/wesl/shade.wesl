// Draws geometry into the colour output.

import package::brdf::{AlbedoCurve, DIELECTRIC_F0, Reflection, added, albedo_curve, lit_point, reflected};
import package::display::{displayed, encode_srgb};
import package::environment::{ambient, studio_irradiance};
@if(FIELD) import package::field_lookup::{ambient_visibility, field_visibility, light_visibility, sun_visibility};
import package::frame::{towards_eye, unit, view_depth};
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
    @elif(UNLIT) let color = base_color(in);
    @else let color = lit(in, front);
    @if(MASK || FADE) if !is_covered(in, color.a) {
        discard;
    }
    @if(BLEND) return saturate(color);
    @elif(ENCODE_SRGB) return vec4f(encode_srgb(color.rgb), 1.0);
    @else return vec4f(color.rgb, 1.0);
}

@if(TINT)
fn tinted(in: Varyings, front: bool) -> vec3f {
    let normal = surface_normal(in, front);
    return in.base_color.rgb * (studio_irradiance(normal) + 0.4 * abs(dot(normal, unit(towards_eye(in.position)))));
}

@if(LIT)
fn lit(in: Varyings, front: bool) -> vec4f {
    let finish = metallic_roughness(in);
    @if(METAL) let base = base_color(in);
    @if(METAL) let f0 = mix(DIELECTRIC_F0, base.rgb, finish.x);
    @else let f0 = DIELECTRIC_F0;
    let reflection = reflect_all(in, front, f0, finish.y);
    // As late as it can be: on a CPU, the lighting then overlaps the wait for the texels.
    @if(!METAL) let base = base_color(in);
    @if(METAL) let diffuse = base.rgb * (1.0 - finish.x);
    @else let diffuse = base.rgb;
    var light = diffuse * reflection.diffuse + reflection.specular;
    @if(EMISSIVE) { light += emission(in); }
    return vec4f(displayed(light), base.a);
}

@if(LIT)
fn reflect_all(in: Varyings, front: bool, f0: vec3f, roughness: f32) -> Reflection {
    let normal = surface_normal(in, front);
    @if(FIELD) let visibility = field_visibility(in.pixel.xy, view_depth(in.pixel, in.position), normal);
    let p = lit_point(shading_normal(in, normal, front), towards_eye(in.position), f0, roughness);

    @if(METAL || METALLIC_ROUGHNESS_MAP) let curve = albedo_curve(f0, roughness);
    @else let curve = AlbedoCurve(vec3f(in.albedo_curve.x), vec3f(in.albedo_curve.y), in.albedo_curve.z);
    var intensity = in.scalars.z * baked_occlusion(in);
    @if(FIELD) { intensity *= ambient_visibility(visibility); }
    var sum = ambient(p, curve, intensity);
    @if(SUN) {
        var sunlight = in.sun_color;
        @if(FIELD) { sunlight *= sun_visibility(visibility); }
        sum = added(sum, reflected(p, in.to_sun, sunlight));
    }
    @if(LISTED_LIGHTS) {
        let list = lights_at(in.pixel.xy, view_depth(in.pixel, in.position));
        for (var n = 0u; n < list.count; n++) {
            var source = arrival(list, n, in.position);
            @if(FIELD && LISTED_SHADOWS) { source.illuminance *= light_visibility(visibility, source.shadow_slot); }
            sum = added(sum, reflected(p, source.to_light, source.illuminance * in.scalars.w));
        }
    }
    return sum;
}
