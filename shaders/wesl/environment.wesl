// The light from all around: an image, one colour, or the built-in studio.

import package::brdf::{PI, Point, albedo_curve, dielectric_albedo, metal_albedo};
import package::frame::frame;

// Between these roughnesses, reflections give way to the irradiance. Above them no reflection is looked up.
const MATTE_FROM = 0.5;
const MATTE = 0.85;
// Mip levels of `reflections` for each unit of roughness.
const LEVELS_PER_ROUGHNESS = 5.0;

@group(0) @binding(3) var reflections: texture_cube<f32>;
@group(0) @binding(4) var panorama: texture_2d<f32>;
@group(0) @binding(5) var environment_sampler: sampler;

fn environment_from_world(d: vec3f) -> vec3f {
    @if(TURNED) {
        let turn = frame.environment_turn;
        return vec3f(turn.x * d.x - turn.y * d.z, d.y, turn.y * d.x + turn.x * d.z);
    }
    @else return d;
}

// Along the axes it is 0.98 up, 0.58 and 0.48 for Z, 0.3 and 0.4 for X, and 0.22 down, so any three walls differ.
fn studio_irradiance(n: vec3f) -> vec3f {
    return vec3f(dot(n, vec3f(-0.05, 0.38, 0.05) + vec3f(0.35, 0.6, 0.53) * n));
}

// A floor, a sky and three soft boxes, with edges that widen with roughness.
fn studio_radiance(d: vec3f, roughness: f32) -> vec3f {
    let blur = 0.015 + roughness * roughness * 1.6;
    let room = mix(0.24 + 0.08 * d.y, 0.52 + 0.1 * d.y, smoothstep(-blur, blur, d.y));
    let facing = d * mat3x3f(vec3f(-0.4, 0.72, 0.567), vec3f(0.75, 0.45, 0.485), vec3f(-0.1, 0.55, -0.83));
    let boxes = smoothstep(vec3f(0.95 - blur), vec3f(0.95 + blur), facing);
    return vec3f(room + dot(boxes, vec3f(3.6, 1.2, 1.6)) / (1.0 + 2.0 * blur));
}

fn irradiance(normal: vec3f) -> vec3f {
    let n = environment_from_world(normal);
    @if(ENVIRONMENT_MAP) {
        let linear = frame.irradiance[0] + frame.irradiance[1] * n.x + frame.irradiance[2] * n.y + frame.irradiance[3] * n.z;
        let mixed = frame.irradiance[4] * (n.x * n.y) + frame.irradiance[5] * (n.y * n.z) + frame.irradiance[6] * (n.z * n.x);
        let square = frame.irradiance[7] * (3.0 * n.y * n.y - 1.0) + frame.irradiance[8] * (n.x * n.x - n.z * n.z);
        return max((linear + mixed + square).rgb, vec3f(0.0));
    }
    @elif(ENVIRONMENT_COLOR) return frame.irradiance[0].rgb;
    @else return studio_irradiance(n);
}

fn radiance(direction: vec3f, roughness: f32) -> vec3f {
    let d = environment_from_world(direction);
    @if(ENVIRONMENT_MAP) {
        return textureSampleLevel(reflections, environment_sampler, d, roughness * LEVELS_PER_ROUGHNESS).rgb;
    }
    @elif(ENVIRONMENT_COLOR) return frame.irradiance[0].rgb;
    @else return studio_radiance(d, roughness);
}

// The environment as a background.
fn backdrop(direction: vec3f) -> vec3f {
    @if(ENVIRONMENT_MAP) {
        let d = environment_from_world(direction);
        let uv = vec2f(0.5 + atan2(d.x, -d.z) / (2.0 * PI), acos(clamp(d.y, -1.0, 1.0)) / PI);
        return textureSampleLevel(panorama, environment_sampler, uv, 0.0).rgb * frame.environment_intensity;
    }
    @else return radiance(direction, 0.3) * frame.environment_intensity;
}

// In a world without lights, a soft light at the camera gives shape to what the studio alone would leave flat.
fn fill_light(n_dot_v: f32) -> f32 {
    @if(FILL_LIGHT) return 0.4 * abs(n_dot_v);
    @else return 0.0;
}

// The mean radiance that falls on a surface.
fn diffuse_light(normal: vec3f, n_dot_v: f32) -> vec3f {
    return irradiance(normal) + fill_light(n_dot_v);
}

// The mean radiance in the lobe of a surface's reflection.
fn specular_light(normal: vec3f, to_eye: vec3f, diffuse: vec3f, roughness: f32) -> vec3f {
    let lobe = mix(reflect(-to_eye, normal), normal, roughness * roughness * roughness);
    let sharp = radiance(lobe, roughness) + 0.5 * fill_light(dot(normal, to_eye));
    return mix(sharp, diffuse, smoothstep(MATTE_FROM, MATTE, roughness));
}

// The radiance that a point sends towards the eye, where nothing occludes the environment.
fn ambient(p: Point) -> vec3f {
    let n_dot_v = abs(dot(p.normal, p.to_eye));
    let diffuse = diffuse_light(p.normal, n_dot_v);
    @if(GLOSSY) let specular = specular_light(p.normal, p.to_eye, diffuse, p.roughness);
    @else let specular = diffuse;
    let curve = albedo_curve(p.roughness, n_dot_v);
    let dielectric = mix(p.base * diffuse, specular, dielectric_albedo(curve));
    @if(METAL) return mix(dielectric, specular * metal_albedo(curve, p.base), p.metallic);
    @else return dielectric;
}
