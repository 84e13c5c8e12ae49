//! The light from all around: an image, one colour, or the built-in studio.

use std::f32::consts::{FRAC_1_PI, TAU};

use glam::{Vec2, Vec3};
use oriel_render::{LEVELS_PER_ROUGHNESS, MATTE, Variant};

use super::brdf::{Point, albedo_curve, dielectric_albedo, metal_albedo};
use super::sampler::{Levels, Taps, shared_exponent_sum};
use crate::assets::{EnvironmentMap, Level};
use crate::lanes::*;

/// From this roughness to [`MATTE`], reflections give way to the irradiance.
const MATTE_FROM: f32 = 0.5;

pub(crate) struct Environment<'a> {
    pub source: AmbientLight<'a>,
    pub intensity: f32,
    /// The cosine and the sine of its rotation, if it has one.
    pub turn: Option<Vec2>,
}

pub(crate) enum AmbientLight<'a> {
    Studio,
    Color(Vec3),
    Map(&'a EnvironmentMap),
}

/// Along the axes it is 0.98 up, 0.58 and 0.48 for Z, 0.3 and 0.4 for X, and 0.22 down, so any three walls differ.
#[inline(always)]
pub(crate) fn studio_irradiance<S: Simd>(n: Vectors<S>) -> Floats<S> {
    n.dot(n * Vec3::new(0.35, 0.6, 0.53) + Vec3::new(-0.05, 0.38, 0.05))
}

/// A floor, a sky and three soft boxes, with edges that widen with roughness.
#[inline(always)]
fn studio_radiance<S: Simd>(d: Vectors<S>, roughness: Floats<S>) -> Floats<S> {
    const BOXES: [(Vec3, f32); 3] =
        [(Vec3::new(-0.4, 0.72, 0.567), 3.6), (Vec3::new(0.75, 0.45, 0.485), 1.2), (Vec3::new(-0.1, 0.55, -0.83), 1.6)];
    let blur = 0.015 + roughness * roughness * 1.6;
    let sharpness = 0.5 / blur;
    let room = (0.24 + 0.08 * d.y).mix(0.52 + 0.1 * d.y, ease(d.y * sharpness + 0.5));
    let mut boxes = splat(roughness.simd, 0.0);
    for (direction, radiance) in BOXES {
        boxes += ease((d.along(direction) - 0.95) * sharpness + 0.5) * radiance;
    }
    room + boxes / (1.0 + 2.0 * blur)
}

impl Environment<'_> {
    #[inline(always)]
    fn environment_from_world<S: Simd>(&self, d: Vectors<S>) -> Vectors<S> {
        let Some(turn) = self.turn else { return d };
        Vectors::new(turn.x * d.x - turn.y * d.z, d.y, turn.y * d.x + turn.x * d.z)
    }

    #[inline(always)]
    fn irradiance<S: Simd>(&self, normal: Vectors<S>) -> Vectors<S> {
        let n = self.environment_from_world(normal);
        match self.source {
            AmbientLight::Studio => Vectors::grey(studio_irradiance(n)),
            AmbientLight::Color(color) => Vectors::splat(n.x.simd, color),
            AmbientLight::Map(map) => {
                let basis =
                    [n.x, n.y, n.z, n.x * n.y, n.y * n.z, n.z * n.x, 3.0 * n.y * n.y - 1.0, n.x * n.x - n.z * n.z];
                let mut sum = Vectors::splat(n.x.simd, map.irradiance[0].truncate());
                for (factor, coefficient) in basis.iter().zip(&map.irradiance[1..]) {
                    sum = sum + Vectors::grey(*factor) * coefficient.truncate();
                }
                sum.at_least(0.0)
            }
        }
    }

    #[inline(always)]
    fn radiance<S: Simd>(&self, direction: Vectors<S>, roughness: Floats<S>) -> Vectors<S> {
        let d = self.environment_from_world(direction);
        match self.source {
            AmbientLight::Studio => Vectors::grey(studio_radiance(d, roughness)),
            AmbientLight::Color(color) => Vectors::splat(d.x.simd, color),
            AmbientLight::Map(map) => sample_cube(&map.reflections, &d, &(roughness * LEVELS_PER_ROUGHNESS)),
        }
    }

    /// The environment as a background.
    #[inline(always)]
    pub fn backdrop<S: Simd>(&self, direction: Vectors<S>) -> Vectors<S> {
        let simd = direction.x.simd;
        let AmbientLight::Map(EnvironmentMap { panorama, .. }) = self.source else {
            return self.radiance(direction, splat(simd, 0.3)) * self.intensity;
        };
        let d = self.environment_from_world(direction);
        let u = (0.5 + atan2(d.x, -d.z) * (1.0 / TAU)).saturate();
        let v = (atan2((d.x * d.x + d.z * d.z).sqrt(), d.y) * FRAC_1_PI).saturate();
        let (x, y) = (u * panorama.size.x as f32 + 0.5, v * panorama.size.y as f32 + 0.5);
        shared_exponent_sum(Taps::new(panorama, x, y, splat(simd, 1.0))) * self.intensity
    }

    /// The mean radiance that falls on a surface.
    #[inline(always)]
    pub fn diffuse_light<S: Simd>(&self, normal: Vectors<S>, n_dot_v: Floats<S>, variant: Variant) -> Vectors<S> {
        self.irradiance(normal) + fill_light(n_dot_v, variant)
    }

    /// The mean radiance in the lobe of a surface's reflection.
    #[inline(always)]
    pub fn specular_light<S: Simd>(
        &self,
        [normal, to_eye, diffuse_light]: [Vectors<S>; 3],
        n_dot_v: Floats<S>,
        roughness: Floats<S>,
        variant: Variant,
    ) -> Vectors<S> {
        let mirrored = normal * (n_dot_v + n_dot_v) - to_eye;
        let lobe = mirrored.mix(normal, roughness * roughness * roughness);
        (self.radiance(lobe, roughness) + 0.5 * fill_light(n_dot_v, variant))
            .mix(diffuse_light, roughness.smoothstep(MATTE_FROM, MATTE))
    }

    /// The radiance that a point sends towards the eye, where nothing occludes the environment.
    #[inline(always)]
    pub fn ambient<S: Simd>(&self, p: &Point<S>, variant: Variant) -> Vectors<S> {
        let diffuse_light = self.diffuse_light(p.normal, p.n_dot_v, variant);
        let specular_light = match variant.contains(Variant::GLOSSY) {
            true => self.specular_light([p.normal, p.to_eye, diffuse_light], p.n_dot_v, p.roughness, variant),
            false => diffuse_light,
        };
        let curve = albedo_curve(p.roughness, p.n_dot_v.abs());
        let albedo = dielectric_albedo(&curve);
        let dielectric = p.base * diffuse_light * (1.0 - albedo) + specular_light * albedo;
        match variant.contains(Variant::METAL) {
            true => dielectric.mix(specular_light * metal_albedo(&curve, p.base), p.metallic),
            false => dielectric,
        }
    }
}

/// In a world without lights, a soft light at the camera gives shape to what the studio alone would leave flat.
#[inline(always)]
fn fill_light<S: Simd>(n_dot_v: Floats<S>, variant: Variant) -> Floats<S> {
    n_dot_v.abs() * if variant.contains(Variant::FILL_LIGHT) { 0.4 } else { 0.0 }
}

#[inline(never)]
fn sample_cube<S: Simd>(levels: &[Level], d: &Vectors<S>, lod: &Floats<S>) -> Vectors<S> {
    let simd = lod.simd;
    vectorized!(simd, {
        let (x, y, z) = (d.x.abs(), d.y.abs(), d.z.abs());
        let on_x = x.simd_ge(y) & x.simd_ge(z);
        let on_y = !on_x & y.simd_ge(z);
        let major = on_x.select(d.x, on_y.select(d.y, d.z));
        let (to_face, to_side) = (0.5 / major, 0.5 / major.abs());
        let u = (0.5 + on_x.select(-d.z * to_face, d.x * on_y.select(to_side, to_face))).saturate();
        let v = (0.5 + on_y.select(d.z * to_face, -d.y * to_side)).saturate();
        let face =
            on_y.select(splat(simd, 2.0), splat(simd, 4.0)).only(!on_x) + splat(simd, 1.0).only(major.simd_lt(0.0));

        let lod = lod.at_least(0.0).at_most((levels.len() - 1) as f32);
        let mut sum = Vectors::grey(splat(simd, 0.0));
        let mut read = Levels::new(lod);
        while let Some((number, share)) = read.next_level() {
            let side = levels[number].size.x as f32;
            let (x, y) = (u * side + 0.5, v * side + 0.5 + face * (side + 2.0));
            sum = sum + shared_exponent_sum(Taps::new(&levels[number], x, y, share));
        }
        sum
    })
}
