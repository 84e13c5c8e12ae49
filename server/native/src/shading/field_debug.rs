//! Shows the distance field itself, by sphere tracing it from the camera. Each level has its own tint.

use glam::Vec3;

use super::field_sample::{Field, SURFACE};
use super::frame::Ray;
use crate::lanes::*;

const MOST_STEPS: u32 = 256;
const BACKGROUND: Vec3 = Vec3::new(0.02, 0.025, 0.035);

impl Field<'_> {
    /// The linear colour that a ray sees.
    #[inline(always)]
    pub fn field_debug<S: Simd>(&self, ray: &Ray<S>) -> Vectors<S> {
        let (simd, direction) = (ray.origin.x.simd, ray.direction.unit());
        let mut position = ray.origin + direction * self.distance_to_field(ray.origin, direction);
        let mut level = self.field_level(position, 0.0, 1.0).index;
        for _ in 0..MOST_STEPS {
            let cell_size = self.field_cell_size(level);
            let gap = self.field_distance(&position, &level) - SURFACE * cell_size;
            let marching = self.is_in_field(level) & gap.simd_ge(0.005 * cell_size);
            if !marching.any_true() {
                break;
            }
            position = (position + direction * gap.at_least(0.02 * cell_size)).or(marching, position);
            level = self.field_level(position, 0.0, 1.0).index;
        }
        let gradient = self.field_gradient(position, level, 0.5 * self.field_cell_size(level));
        let normal = gradient * (1.0 / gradient.length().at_least(1e-6));
        let light = 0.35 + 0.25 * normal.y + 0.6 * (-normal.dot(direction)).saturate();
        let mut color = Vectors::splat(simd, BACKGROUND);
        for index in 0..self.clipmap.levels as i32 {
            let is_here = level.simd_eq(index);
            if is_here.any_true() {
                let tint = Vec3::new(0.0, 1.2, 2.8).map(|phase| 0.62 + 0.25 * libm::cosf(index as f32 * 1.3 + phase));
                color = (Vectors::grey(light) * (tint * tint)).or(is_here, color);
            }
        }
        color.saturate()
    }

    /// How far a ray goes until it is well within the coarsest level. For one that misses, that is somewhere outside.
    #[inline(always)]
    fn distance_to_field<S: Simd>(&self, origin: Vectors<S>, direction: Vectors<S>) -> Floats<S> {
        let half_width = (self.clipmap.reach - 1.5) * self.clipmap.cell_size * (1 << (self.clipmap.levels - 1)) as f32;
        let (offset, mut distance) = (origin - self.clipmap.center, splat(origin.x.simd, 0.0));
        for (offset, along) in [(offset.x, direction.x), (offset.y, direction.y), (offset.z, direction.z)] {
            let ahead = offset.only(along.simd_lt(0.0)) - offset.only(along.simd_gt(0.0));
            distance = ((ahead - half_width) / along.abs().at_least(1e-9)).at_least(distance);
        }
        distance
    }
}
