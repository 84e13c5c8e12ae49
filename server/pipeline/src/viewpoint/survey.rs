//! Rays that feel their way through a world, and know the front of a wall from its back.

use glam::Vec3;
use oriel_geometry::{BoxTree, Faces, Ray};

use crate::extraction::Part;
use crate::raycast::{Target, drawn_faces};

/// Surfaces whose distances differ by less than this share are the two sides of one wall.
const SAME_PLACE: f64 = 1e-3;

pub(super) struct Survey<'a> {
    targets: &'a [Target],
    tree: BoxTree,
    /// An unlit shell that is no larger is not the sky, but a room.
    subject_size: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub target: usize,
    pub distance: f32,
    pub position: Vec3,
    /// The normal, turned towards the ray's origin.
    pub normal: Vec3,
    /// Whether it is the back of a double-sided surface, as seen from inside a solid.
    pub is_back: bool,
}

impl<'a> Survey<'a> {
    pub fn new(targets: &'a [Target], subject_size: f32) -> Self {
        Self {
            targets,
            subject_size,
            tree: BoxTree::new(targets.iter().map(|target| (target.bounds.min, target.bounds.max))),
        }
    }

    /// Returns what is seen along a unit vector, or `None` if that is the sky or lies beyond the undrawn back of a
    /// wall.
    pub fn cast(&self, origin: Vec3, direction: Vec3) -> Option<Hit> {
        let is_sky =
            |target: usize, part: &Part| self.targets[target].bounds.size() > self.subject_size && part.is_sky();
        let first = |reach: f64, faces: &dyn Fn(&Part) -> Faces| {
            let ray = Ray { origin: origin.as_dvec3(), direction: direction.as_dvec3(), span: 0.0..=reach };
            self.tree.nearest(&ray, |target| {
                self.targets[target].cast(&ray, |part| (!is_sky(target, part)).then(|| faces(part)))
            })
        };
        let (target, t, normal) = first(f64::INFINITY, &drawn_faces)?;
        if first(t * (1.0 - SAME_PLACE), &|_| Faces::Both).is_some() {
            return None;
        }
        Some(Hit {
            target,
            distance: t as f32,
            position: origin + direction * t as f32,
            normal: normal.normalize_or_zero().as_vec3(),
            is_back: first(t * (1.0 + SAME_PLACE), &|_| Faces::Front).is_none(),
        })
    }
}
