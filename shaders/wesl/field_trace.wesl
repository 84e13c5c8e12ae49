// Traces visibility through the field for each texel of the surface texture. Instance n draws layer n.

import package::field_ambient::ambient_occlusion;
import package::field_sample::{clear_glass_cells, clipmap_cells, dense_glass_cells, middle_glass_cells};
import package::field_shadow::{Receiver, receiver, shadow};
import package::field_texel::{pack_shade, pack_surface};
import package::field_view::{Fragment, cover, ray_through, view};

const ENDLESS = 1e30;

// The normal that faces the eye, and the depth, which is zero where nothing is drawn.
@group(1) @binding(1) var surfaces: texture_2d<f32>;

@vertex
fn vertex_main(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Fragment {
    return cover(vertex, instance);
}

@fragment
fn fragment_main(in: Fragment) -> @location(0) u32 {
    let surface = textureLoad(surfaces, vec2u(in.texel.xy), 0);
    if surface.w == 0.0 {
        return 0u;
    }
    let ray = ray_through(in.texel.xy);
    let position = ray.origin + ray.direction * surface.w;
    let to_eye = -normalize(ray.direction);
    // A mesh may have normals of no length.
    let normal = select(to_eye, surface.xyz, dot(surface.xyz, surface.xyz) > 0.5);
    @if(LIGHTS) return four_lights(receiver(position, normal, to_eye), 4u * (in.instance - 1u));
    @else return ambient_and_sun(position, normal, to_eye) | pack_surface(surface.xyz, surface.w);
}

fn ambient_and_sun(position: vec3f, normal: vec3f, to_eye: vec3f) -> u32 {
    var visibility = vec2f(1.0);
    @if(AMBIENT) { visibility.x -= occlusion_with_glass(position, normal); }
    @if(SUN) { visibility.y = shadow(receiver(position, normal, to_eye), view.to_sun, ENDLESS); }
    return pack_shade(visibility.x, 0u) | pack_shade(visibility.y, 1u);
}

fn occlusion_with_glass(position: vec3f, normal: vec3f) -> f32 {
    var occlusion = ambient_occlusion(clipmap_cells, position, normal, view.ambient_radius);
    @if(GLASS) {
        occlusion = veiled(occlusion, clear_glass_cells, view.glass_opacities.x, position, normal);
        occlusion = veiled(occlusion, middle_glass_cells, view.glass_opacities.y, position, normal);
        occlusion = veiled(occlusion, dense_glass_cells, view.glass_opacities.z, position, normal);
    }
    return occlusion;
}

// Glass takes its share only of what is not hidden already, so a sign on a wall darkens nothing.
fn veiled(occlusion: f32, cells: texture_3d<f32>, opacity: f32, position: vec3f, normal: vec3f) -> f32 {
    if opacity == 0.0 {
        return occlusion;
    }
    return occlusion + opacity * max(ambient_occlusion(cells, position, normal, view.ambient_radius) - occlusion, 0.0);
}

fn four_lights(point: Receiver, first: u32) -> u32 {
    var shades = 0u;
    for (var i = first; i < min(first + 4u, view.light_count); i++) {
        let light = view.lights[i];
        let offset = select(light.xyz - point.position, light.xyz, light.w == 0.0);
        let distance = max(length(offset), 1e-6);
        // Beyond its range a light adds nothing, so a ray of no length will do.
        let far = select(select(0.0, distance, distance < light.w), ENDLESS, light.w == 0.0);
        shades |= pack_shade(shadow(point, offset / distance, far), i - first);
    }
    return shades;
}
