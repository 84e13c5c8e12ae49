//! Geometry that knows nothing of entities or cameras.

pub(crate) mod flat;
mod hull;
mod quickhull;
mod tree;

use glam::Vec3;
use oriel_scene::Aabb;

pub(crate) use self::hull::Hull;
pub(crate) use self::tree::{BoxTree, Overlap};

/// Things this close, in metres, touch.
pub(crate) const TOUCH: f32 = 1e-3;

/// How far rounding can have moved a point that was computed in `f32` around here.
pub(crate) fn rounding_at(point: Vec3) -> f32 {
    2.0 * f32::EPSILON * point.abs().max_element()
}

pub(crate) fn encloses(outer: &Aabb, inner: &Aabb) -> bool {
    outer.contains(inner.min) && outer.contains(inner.max)
}

/// A box around everything that can touch `bounds`.
pub(crate) fn within_reach(bounds: &Aabb) -> Aabb {
    bounds.grown(2.0 * TOUCH + 4.0 * rounding_at(bounds.min.abs().max(bounds.max.abs())))
}

/// The test of whether a ray may meet a box.
pub(crate) fn meets_ray(origin: Vec3, direction: Vec3) -> impl Fn(&Aabb) -> bool {
    // A huge number stands in for infinity, so that a ray in the plane of a face makes no NaN.
    let per_step = direction.recip().clamp(Vec3::splat(-1e25), Vec3::splat(1e25));
    move |bounds| {
        let bounds = within_reach(bounds);
        let (a, b) = ((bounds.min - origin) * per_step, (bounds.max - origin) * per_step);
        a.min(b).max_element().max(0.0) <= a.max(b).min_element() * (1.0 + 1e-6)
    }
}
