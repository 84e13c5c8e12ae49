//! The colour of a surface.

use glam::Vec4Swizzles;
use oriel_render::{LightRecord, Variant};

use super::brdf::{Lobes, Point, reflected};
use super::display::displayed;
use super::environment::studio_irradiance;
use super::frame::{Uniforms, ray_through};
use super::lights::{arrival, from_direction};
use super::material::Patch;
use crate::lanes::*;

/// As it is displayed, from 0 to 1. `lights` are those that may reach it, besides the sun.
#[inline(never)]
pub(crate) fn shade<S: Simd>(frame: &Uniforms, lights: &[&LightRecord], patch: &Patch<S>) -> Vectors<S> {
    vectorized!(patch.simd, {
        let color = if patch.variant.contains(Variant::LIT) {
            displayed(frame, lit(frame, lights, patch))
        } else if patch.variant.contains(Variant::TINT) {
            tinted(frame, patch)
        } else if patch.variant.contains(Variant::EMISSIVE) {
            patch.base_color() + patch.emission()
        } else {
            patch.base_color()
        };
        color.saturate()
    })
}

#[inline(always)]
fn tinted<S: Simd>(frame: &Uniforms, patch: &Patch<S>) -> Vectors<S> {
    let (normal, ray) = (patch.surface_normal(), ray_through(&frame.rays, patch.at.x, patch.at.y));
    patch.at.color() * (studio_irradiance(normal) + 0.4 * normal.dot(ray.direction.unit()).abs())
}

/// The radiance towards the eye.
#[inline(always)]
fn lit<S: Simd>(frame: &Uniforms, lights: &[&LightRecord], patch: &Patch<S>) -> Vectors<S> {
    let Patch { variant, at, .. } = *patch;
    // The roots and quotients come first, so that they are found while the texels are awaited.
    let (surface_normal, ray) = (patch.surface_normal(), ray_through(&frame.rays, at.x, at.y));
    let to_eye = ray.direction * (-1.0 / ray.direction.length());
    std::hint::black_box((&surface_normal, &to_eye));
    let (base, (metallic, roughness)) = (patch.base_color(), patch.metallic_roughness());
    let mut intensity = patch.baked_occlusion() * frame.environment.intensity;
    let visibility = match frame.traced {
        Some(traced) if variant.contains(Variant::FIELD) => Some(traced.field_visibility(at, &surface_normal)),
        _ => None,
    };
    if let Some(visibility) = &visibility {
        intensity *= visibility.ambient;
    }
    let normal = patch.shading_normal(surface_normal);
    let p = Point { normal, to_eye, n_dot_v: normal.dot(to_eye), base, metallic, roughness };

    let mut light = frame.environment.ambient(&p, variant) * intensity;
    if variant.contains(Variant::EMISSIVE) {
        light = light + patch.emission();
    }
    if frame.lights.sun.is_none() && lights.is_empty() {
        return light;
    }
    let lobes = Lobes::new(&p);
    if let Some(sun) = &frame.lights.sun
        && let Some(source) = from_direction(sun.to_light, &p)
    {
        let strength = match &visibility {
            Some(visibility) => visibility.sun,
            None => source.attenuation,
        };
        if strength.simd_ne(0.0).any_true() {
            light = light + reflected(&p, &lobes, source.cosines, strength) * sun.illuminance;
        }
    }
    let position = ray.origin + ray.direction * at.depth;
    for &record in lights {
        let Some(mut source) = arrival(record, &p, &position) else { continue };
        if let Some(visibility) = visibility.as_ref().filter(|_| record.casts_shadow()) {
            source.attenuation *= visibility.light_visibility(record.color.w as u32);
        }
        light = light + reflected(&p, &lobes, source.cosines, source.attenuation) * record.color.xyz();
    }
    light
}
