//! Traces visibility through the field for sixteen texels.

use glam::{Vec4, Vec4Swizzles};
use oriel_render::TracePlan;

use super::field_sample::Field;
use super::field_shadow::Receiver;
use super::frame::ray_through;
use crate::lanes::*;

const ENDLESS: f32 = 1e30;

/// What sixteen texels show.
#[derive(Clone, Copy)]
pub(crate) struct Surfaces<S: Simd> {
    /// The texels' centres.
    pub x: Floats<S>,
    pub y: Floats<S>,
    pub depth: Floats<S>,
    pub normal: Vectors<S>,
}

impl Field<'_> {
    /// Finds the visibility of the environment, of the sun, and then of each of the plan's lights. What the plan
    /// does not ask for is left as it is.
    #[inline(never)]
    pub fn trace<S: Simd>(&self, plan: &TracePlan, at: &Surfaces<S>, visibilities: &mut [Floats<S>]) {
        let simd = at.x.simd;
        vectorized!(simd, {
            let (ray, normal) = (ray_through(&plan.rays, at.x, at.y), at.normal);
            let (position, to_eye) = (ray.origin + ray.direction * at.depth, -ray.direction.unit());
            if let Some(radius) = plan.ambient_radius {
                let mut occlusion = splat(simd, 0.0);
                for (opacity, field) in
                    std::iter::once((1.0, self)).chain(self.glass.iter().map(|(opacity, field)| (*opacity, field)))
                {
                    occlusion +=
                        opacity * (field.ambient_occlusion(position, normal, radius) - occlusion).at_least(0.0);
                }
                visibilities[0] = 1.0 - occlusion;
            }
            // It takes five samples, so it is found only once some light needs it.
            let mut point: Option<Receiver<S>> = None;
            let sun = plan.to_sun.map(|to_sun| (1, to_sun.extend(0.0)));
            for (index, light) in sun.into_iter().chain((2..).zip(plan.lights.iter().copied())) {
                let (to_light, far) = towards(light, position);
                let is_facing = normal.dot(to_light).simd_gt(0.0);
                visibilities[index] = if (is_facing & far.simd_gt(0.0)).any_true() {
                    self.shadow(
                        point.get_or_insert_with(|| self.receiver(&position, &normal, &to_eye)),
                        &to_light,
                        &far,
                    )
                } else {
                    splat(simd, 1.0).only(is_facing)
                };
            }
        })
    }
}

/// The direction to a light, and how far to go. Beyond its range a light adds nothing, so a ray of no length will do.
#[inline(always)]
fn towards<S: Simd>(light: Vec4, position: Vectors<S>) -> (Vectors<S>, Floats<S>) {
    let place = Vectors::splat(position.x.simd, light.xyz());
    if light.w == 0.0 {
        return (place, splat(position.x.simd, ENDLESS));
    }
    let distance = (place - position).length().at_least(1e-6);
    ((place - position) * (1.0 / distance), distance.only(distance.simd_lt(light.w)))
}
