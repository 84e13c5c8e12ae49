//! Finds parts that lie just over or under others, as a shirt does on a body. An error of far less than a pixel lets
//! the inner one through.

use glam::{Affine3A, DVec3};
use oriel_scene::{Aabb, EntityKey};

use crate::Pipeline;
use crate::extraction::Part;

/// Neither of two layers is smaller than this share of the other.
const LEAST_SIZE: f32 = 0.25;
/// The share of the smaller one's box that lies in the other's, along each axis.
const LEAST_OVERLAP: f32 = 0.8;
/// More things than this in one place are a heap, in which nobody can tell what covers what.
const MOST_INSTANCES: usize = 32;
const MOST_PARTS: usize = 256;

impl Pipeline {
    /// The parts that may be layers with those of an instance, its own included, with their boxes from `anchor`.
    /// Culling has no say in them.
    pub(super) fn parts_around(&self, key: EntityKey, anchor: DVec3) -> Vec<(&Part, Aabb)> {
        let bounds = self.world.bounds(key).unwrap_or(Aabb::EMPTY);
        let keys = self.visibility.few_in_box(&bounds, LEAST_SIZE * bounds.size(), MOST_INSTANCES);
        let parts =
            keys.unwrap_or_else(|| vec![key]).into_iter().filter(|&key| self.seen_bounds(key).is_some()).flat_map(
                |key| {
                    let parts = self.extraction.model(&self.world, key).into_iter().flat_map(|model| &model.levels[0]);
                    let anchored_from_mesh = self.world.anchored_from_mesh(key, anchor);
                    parts.map(move |part| (part, part.shape.geometry.bounds.transformed(&anchored_from_mesh)))
                },
            );
        let parts: Vec<_> = parts.take(MOST_PARTS + 1).collect();
        if parts.len() > MOST_PARTS { Vec::new() } else { parts }
    }
}

/// Whether one of the neighbours has another material and takes up much the same space.
pub(super) fn is_layer(part: &Part, world_from_local: &Affine3A, neighbours: &[(&Part, Aabb)]) -> bool {
    if neighbours.len() < 2 || !part.shape.is_virtualized() {
        return false;
    }
    let own = part.shape.geometry.bounds.transformed(world_from_local);
    neighbours.iter().any(|(other, bounds)| are_nested(&own, bounds) && other.surface.key() != part.surface.key())
}

fn are_nested(a: &Aabb, b: &Aabb) -> bool {
    let overlap = a.max.min(b.max) - a.min.max(b.min);
    let lies_in_the_other = |inner: &Aabb| overlap.cmpge((inner.max - inner.min) * LEAST_OVERLAP).all();
    a.size().min(b.size()) >= LEAST_SIZE * a.size().max(b.size()) && (lies_in_the_other(a) || lies_in_the_other(b))
}
