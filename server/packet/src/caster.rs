//! What casts a sharp shadow. Casters are in world space, and know nothing of any view.

use std::sync::{Arc, OnceLock};

use glam::{DAffine3, DVec3};
use oriel_geometry::{Hierarchy, TriangleTree};
use oriel_scene::{Aabb, ContentHash, Geometry, LodSwitch};

use crate::Surface;

/// A primitive of triangles.
pub struct CasterPart {
    pub geometry: Arc<Geometry>,
    pub surface: Surface,
    /// The cluster hierarchy, if the part is virtualized.
    pub hierarchy: Option<Arc<Hierarchy>>,
    /// It is built when it is first needed.
    pub tree: Arc<OnceLock<TriangleTree>>,
}

/// The parts of a mesh that stop some light.
pub struct CasterShape {
    /// The levels of detail, finest first. There is at least one.
    pub levels: Vec<Vec<CasterPart>>,
    bounds: Aabb,
    hash: ContentHash,
}

impl CasterShape {
    /// `bounds` is around the whole mesh, since its level of detail goes by that.
    pub fn new(levels: Vec<Vec<CasterPart>>, bounds: Aabb) -> Self {
        let of_part = |part: &CasterPart| {
            [part.geometry.hash.0, part.surface.key().0, [u8::from(part.hierarchy.is_some()); 32]].concat()
        };
        let contents: Vec<Vec<u8>> = levels.iter().map(|parts| parts.iter().flat_map(of_part).collect()).collect();
        Self { hash: ContentHash::of(contents.iter().map(Vec::as_slice)), levels, bounds }
    }
}

/// A shape at its place.
pub struct Caster {
    pub shape: Arc<CasterShape>,
    pub world_from_object: DAffine3,
    pub switch: Option<Arc<LodSwitch>>,
    pub bounds: DAabb,
    /// The hash of the caster's shape and transform.
    pub hash: ContentHash,
}

impl Caster {
    pub fn new(shape: Arc<CasterShape>, world_from_object: DAffine3, switch: Option<&LodSwitch>) -> Self {
        let place = world_from_object.to_cols_array().map(f64::to_le_bytes);
        Self {
            hash: ContentHash::of([&shape.hash.0[..], place.as_flattened()]),
            bounds: DAabb::of(&shape.bounds, &world_from_object),
            switch: switch.filter(|_| shape.levels.len() > 1).cloned().map(Arc::new),
            shape,
            world_from_object,
        }
    }

    /// The height of its lowest vertex. It visits them all unless the shape stands square to the vertical.
    pub(crate) fn lowest(&self) -> f64 {
        let (up, base) = (self.world_from_object.matrix3.row(1), self.world_from_object.translation.y);
        let is_square = up.abs().element_sum() <= 1.000_001 * up.abs().max_element();
        let of_part = |part: &CasterPart| match is_square {
            true => DAabb::of(&part.geometry.bounds, &self.world_from_object).min.y,
            false => {
                let corners = part.geometry.indices.iter().map(|&index| part.geometry.positions[index as usize]);
                corners.map(|corner| up.dot(corner.as_dvec3())).fold(f64::INFINITY, f64::min) + base
            }
        };
        self.shape.levels[0].iter().map(of_part).fold(f64::INFINITY, f64::min)
    }
}

/// A box in double precision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DAabb {
    pub min: DVec3,
    pub max: DVec3,
}

impl DAabb {
    /// Around a box that is transformed.
    #[inline]
    pub fn of(bounds: &Aabb, transform: &DAffine3) -> Self {
        let (min, max) = (bounds.min.as_dvec3(), bounds.max.as_dvec3());
        let center = transform.transform_point3(min.midpoint(max));
        let half = transform.matrix3.abs() * ((max - min) * 0.5);
        Self { min: center - half, max: center + half }
    }

    #[inline]
    pub fn center(&self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    /// The distance is zero inside the box.
    #[inline]
    pub fn distance(&self, point: DVec3) -> f64 {
        (self.min - point).max(point - self.max).max(DVec3::ZERO).length()
    }

    pub(crate) fn union(&self, other: &Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}
