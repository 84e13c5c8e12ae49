//! Holds the shapes of every mesh of a world, placed or not, and asks for the hierarchies of new ones.

use std::sync::Arc;

use foldhash::HashMap;
use oriel_scene::World;

use super::model::fidelity_of;
use crate::prepare::{Caches, Job, PreparedGeometry, UvFidelity};

pub(super) struct Meshes {
    pub caches: Caches,
    /// The shapes of each mesh, indexed by level and then by primitive.
    shapes: HashMap<Arc<str>, Vec<Vec<Arc<PreparedGeometry>>>>,
    pub jobs: Vec<Job>,
}

impl Meshes {
    pub fn new(caches: Caches) -> Self {
        Self { caches, shapes: HashMap::default(), jobs: Vec::new() }
    }

    /// `changed` holds the ids of the meshes that were put or removed.
    pub fn update(&mut self, world: &World, changed: &[Arc<str>]) {
        // The old shapes are held to the end, so that content which only got another id keeps its hierarchy.
        let replaced: Vec<_> = changed.iter().filter_map(|id| self.shapes.remove(id)).collect();
        for mesh in changed.iter().filter_map(|id| world.mesh(id)) {
            let shapes = PreparedGeometry::of_mesh(mesh, &self.caches);
            for (primitive, shape) in mesh.levels[0].primitives.iter().zip(&shapes[0]) {
                // An instance may yet bring a material of the other fidelity. The frame that needs it then asks.
                let id = primitive.material.as_ref().or(world.settings().fallback_material.as_ref());
                let fidelity =
                    id.and_then(|id| world.material(id)).map_or(UvFidelity::Plain, |material| fidelity_of(material));
                self.jobs.extend(shape.is_virtualized().then(|| Job::new(shape, fidelity)));
            }
            self.shapes.insert(mesh.id.clone(), shapes);
        }
        if !replaced.is_empty() {
            self.jobs.retain(|job| !job.is_done());
        }
    }

    /// Returns a mesh's shapes by level and primitive, or none if the mesh is not there.
    pub fn shapes(&self, mesh: &str) -> &[Vec<Arc<PreparedGeometry>>] {
        self.shapes.get(mesh).map_or(&[], Vec::as_slice)
    }
}
