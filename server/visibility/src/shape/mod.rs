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
