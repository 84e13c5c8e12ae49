//! Soft shadows, from how closely a ray passes by things (after Quilez, "Soft shadows in raymarched SDFs").
//!
//! The field cannot tell a ray that grazes a surface from one that crosses it. So a ray is held clear of the surface
//! that it starts on, and of a wall that it is leaving, until it is clear of them by itself.

use glam::Vec3;

use super::field_sample::{Field, SURFACE, TETRAHEDRON, along_surface};
use crate::lanes::*;

const MOST_STEPS: u32 = 256;
/// How far a ray is held from the surfaces that it is leaving, in cells.
const CLEARANCE: f32 = 1.0;
/// Beside a thin wall the field reads up to half a cell too much, so a ray is moved farther than it seems to need.
const OVERSHOOT: f32 = 2.2;
/// The penumbra widens by this much for each metre, between these widths in cells.
const SPREAD: f32 = 0.04;
const NARROWEST: f32 = 0.4;
const WIDEST: f32 = 1.0;

/// A point that shadows fall on.
pub(super) struct Receiver<S: Simd> {
    position: Vectors<S>,
    normal: Vectors<S>,
    /// The direction and the distance, along the surface, that take it clear of a wall beside it.
    escape: Vectors<S>,
    crowding: Floats<S>,
    /// Falls to zero at the edge of the field, so that shadows do not end in a line.
    strength: Floats<S>,
}

impl Field<'_> {
    #[inline(never)]
    pub(super) fn receiver<S: Simd>(
        &self,
        position: &Vectors<S>,
        normal: &Vectors<S>,
        to_eye: &Vectors<S>,
    ) -> Receiver<S> {
        let simd = position.x.simd;
        vectorized!(simd, {
            let (position, normal, to_eye) = (*position, *normal, *to_eye);
            let level = self.field_level(position, 0.0, 2.0 * CLEARANCE);
            let cell = level.cell_size;
            let lifted = position + normal * (CLEARANCE * cell);
            let gap = CLEARANCE * cell - self.field_distance(&lifted, &level.index);
            let crowding = gap.at_least(0.0).at_most(0.7 * cell);
            // Within a cell of a thin wall the field does not show which side a point is on, but a wider ring does.
            let ring = lifted + (normal * 0.4 + to_eye * 0.3) * cell;
            let mut away = Vectors::splat(simd, Vec3::ZERO);
            for corner in TETRAHEDRON {
                let offset = along_surface(corner, normal);
                away = away + offset * self.field_distance(&(ring + offset * cell), &level.index);
            }
            let escape = away * (1.0 / away.length().at_least(0.05 * cell));
            // A way out that leads away from the eye may lead through the wall.
            let trust = escape.dot(to_eye).smoothstep(-0.7, -0.3);
            let strength = 1.0 - level.blend.only(!self.is_in_field(level.index + 1));
            Receiver { position, normal, escape, crowding: OVERSHOOT * crowding * trust, strength }
        })
    }

    /// How much of a light that is `far` metres away reaches a point. Nothing outside the field casts a shadow.
    #[inline(never)]
    pub(super) fn shadow<S: Simd>(&self, point: &Receiver<S>, to_light: &Vectors<S>, far: &Floats<S>) -> Floats<S> {
        let simd = far.simd;
        vectorized!(simd, {
            let (facing, leaving) = (point.normal.dot(*to_light), point.escape.dot(*to_light));
            let (crowding, easing) = (point.crowding * leaving.smoothstep(-0.9, -0.2), leaving.at_least(0.2));
            let mut marching = facing.simd_gt(0.0);
            let (mut visibility, mut t) = (splat(simd, 1.0), splat(simd, 0.0));
            // In the open a coarser level allows longer steps.
            let mut coarse = Ints::splat(simd, 0);
            for _ in 0..MOST_STEPS {
                let on_ray = point.position + *to_light * t + point.escape * (crowding - t * easing).at_least(0.0);
                let level = self.field_level(on_ray, 0.0, 2.0 * CLEARANCE);
                let cell = level.cell_size;
                // Stopping short keeps a lamp's own housing from putting it out.
                marching &= self.is_in_field(level.index) & t.simd_le(*far - 2.0 * cell);
                if !marching.any_true() {
                    break;
                }
                let height = (t * facing).at_least(CLEARANCE * cell);
                let index = level.index.max(coarse);
                let distance = self.field_distance(&(on_ray + point.normal * (height - t * facing)), &index);
                let width =
                    (SPREAD * t).at_least(NARROWEST * cell).at_most(WIDEST * cell).at_most(height - SURFACE * cell);
                visibility = marching.select(((distance - SURFACE * cell) / width).at_most(visibility), visibility);
                marching &= distance.simd_gt(SURFACE * cell);
                let size = self.field_cell_size(index);
                let is_open = distance.simd_gt(4.0 * size) & self.is_in_field(index + 1);
                coarse = (index & distance.simd_gt(2.0 * size).to_vector()) - is_open.to_vector();
                t += (distance - width - 0.25 * size).at_least(0.3 * cell).only(marching);
            }
            (1.0 - point.strength * (1.0 - ease(visibility))).only(facing.simd_gt(0.0))
        })
    }
}
