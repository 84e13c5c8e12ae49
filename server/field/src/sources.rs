//! Follows a world, for as long as something has asked for its field.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use glam::Vec3;
use oriel_scene::{Aabb, Changed, Changes, EntityKey, FieldSettings, Geometry, Mesh, PortalMode, Stages, World};
use parking_lot::Mutex;

use crate::clipmap::FieldJob;
use crate::layout::{Grid, Layout};
use crate::shape::{Shape, Triangles};
use crate::snapshot::{Snapshot, Source};

/// What can change whether an entity is in the field, or how.
const RELEVANT: Changed = Changed::BOUNDS.union(Changed::HIDDEN).union(Changed::CULL);

/// The instances of one world that are in the distance field. It costs nothing until the first job.
#[derive(Default)]
pub struct FieldSources {
    snapshot: Snapshot,
    /// The entities to look at before the next job, by slot. `None` means all of them.
    stale: Option<BTreeMap<usize, EntityKey>>,
    /// The world's default stages at the last update.
    stages: Option<Stages>,
}

impl FieldSources {
    /// Takes note of what a settle has changed.
    pub fn update(&mut self, world: &World, changes: &Changes) {
        for &(key, changed) in &changes.entities {
            // At once, so that a world whose field is never read again does not keep meshes that it has lost.
            if changed.intersects(Changed::REMOVED | Changed::MESH | Changed::INSTANCE) {
                self.snapshot.set(key.index(), None);
            }
            if changed.intersects(RELEVANT) {
                self.touch(key);
            }
        }
        if self.stages.replace(world.settings().stages) != Some(world.settings().stages) {
            self.stale = None;
        }
    }

    /// Takes note that `is_ready` may have another answer for an entity.
    pub fn touch(&mut self, key: EntityKey) {
        if let Some(stale) = &mut self.stale {
            stale.insert(key.index(), key);
        }
    }

    /// The field of the settled `world` around `center`. `is_ready` leaves out entities that are waiting or dropped.
    pub fn job(&mut self, world: &World, center: Vec3, is_ready: impl Fn(EntityKey) -> bool) -> FieldJob {
        let stale: Vec<_> = match self.stale.replace(BTreeMap::new()) {
            Some(stale) => stale.into_values().collect(),
            None => world.keys().collect(),
        };
        for key in stale {
            let mesh = mesh_in_field(world, key).filter(|_| is_ready(key));
            self.snapshot.set(key.index(), mesh.map(|mesh| Source::new(shape_of(mesh), *world.world_from_local(key))));
        }
        let FieldSettings { levels, resolution, cell_size } = world.settings().field;
        FieldJob {
            sources: self.snapshot.clone(),
            layout: Layout { grid: Grid { levels, resolution, cell_size }, center },
        }
    }
}

fn mesh_in_field(world: &World, key: EntityKey) -> Option<&Mesh> {
    let entity = world.get(key)?;
    let instance = entity.instance()?;
    let included = instance.stages(world.settings().stages).contains(Stages::DISTANCE_FIELD)
        && entity.cull().mode != PortalMode::Ignore
        && !world.is_hidden(key);
    let mesh = world.mesh(instance.mesh()).filter(|_| included)?;
    surfaces(mesh).next().is_some().then_some(mesh)
}

/// The primitives of the finest level that are made of triangles.
fn surfaces(mesh: &Mesh) -> impl Iterator<Item = &Arc<Geometry>> {
    let geometries = mesh.levels[0].primitives.iter().map(|primitive| &primitive.geometry);
    geometries.filter(|geometry| !geometry.triangles().is_empty())
}

impl Triangles for Vec<Arc<Geometry>> {
    fn corners(&self) -> Box<dyn Iterator<Item = [Vec3; 3]> + '_> {
        Box::new(self.iter().flat_map(|geometry| {
            geometry.triangles().iter().map(|triangle| triangle.map(|vertex| geometry.positions[vertex as usize]))
        }))
    }
}

/// Meshes of equal content share a shape, and so its preparation, in every world and for as long as one is in use.
fn shape_of(mesh: &Mesh) -> Arc<Shape> {
    static SHAPES: Mutex<Shapes> = Mutex::new(Shapes { by_content: BTreeMap::new(), sweep_at: 0 });
    let mut shapes = SHAPES.lock();
    if let Some(shape) = shapes.by_content.get(&mesh.hash.0).and_then(Weak::upgrade) {
        return shape;
    }
    if shapes.by_content.len() >= shapes.sweep_at {
        shapes.by_content.retain(|_, shape| shape.strong_count() > 0);
        shapes.sweep_at = 2 * shapes.by_content.len() + 64;
    }
    let bounds = surfaces(mesh).fold(Aabb::EMPTY, |bounds, geometry| bounds.union(&geometry.bounds));
    let shape = Shape::new(Box::new(surfaces(mesh).cloned().collect::<Vec<_>>()), bounds.min, bounds.max);
    shapes.by_content.insert(mesh.hash.0, Arc::downgrade(&shape));
    shape
}

struct Shapes {
    by_content: BTreeMap<[u8; 32], Weak<Shape>>,
    /// The number of entries at which the dead ones are next removed.
    sweep_at: usize,
}
