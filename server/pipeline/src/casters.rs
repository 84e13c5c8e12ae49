//! Keeps a world's casters of sharp shadows. It costs nothing until a frame first asks for them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use oriel_field::is_in_field;
use oriel_packet::{Caster, CasterKey, CasterPart, CasterShape, Casters};
use oriel_scene::{Aabb, Changed, Changes, EntityKey, Stages, World};

use crate::Job;
use crate::extraction::{Extraction, Model, Part};

/// What can change whether an entity casts, or how.
const RELEVANT: Changed = (Changed::BOUNDS.union(Changed::TRANSFORM).union(Changed::INSTANCE).union(Changed::MESH))
    .union(Changed::HIDDEN.union(Changed::CULL).union(Changed::LOD_SWITCH).union(Changed::REMOVED));

#[derive(Default)]
pub(crate) struct CasterIndex {
    casters: Casters,
    /// Each entity's caster, indexed by [`EntityKey::index`].
    keys: Vec<Option<CasterKey>>,
    /// The entities to look at before the next frame. `None` means all of them.
    stale: Option<BTreeSet<EntityKey>>,
    /// The world's default stages at the last update.
    stages: Option<Stages>,
}

impl CasterIndex {
    /// Takes note of what a settle has changed.
    pub fn update(&mut self, world: &World, changes: &Changes) {
        for &(key, changed) in &changes.entities {
            if changed.intersects(RELEVANT) {
                self.touch(key);
            }
        }
        if self.stages != Some(world.settings().stages) {
            *self = Self { stages: Some(world.settings().stages), ..Self::default() };
        }
    }

    /// Takes an entity out at once, so that no mesh is kept for a world whose shadows are never drawn again.
    pub fn touch(&mut self, key: EntityKey) {
        if let Some(stale) = &mut self.stale {
            stale.insert(key);
            if let Some(held) = self.keys.get_mut(key.index()).and_then(Option::take) {
                self.casters.remove(held);
            }
        }
    }

    /// Catches up with the settled world. The casters lack the entities that wait for the jobs that are returned.
    pub fn refresh(&mut self, world: &World, extraction: &Extraction) -> (Casters, Vec<Job>) {
        let stale = self.stale.take().unwrap_or_else(|| world.keys().collect());
        let (mut waiting, mut jobs) = (BTreeSet::new(), BTreeMap::new());
        self.keys.resize(world.key_capacity(), None);
        for key in stale.into_iter().filter(|&key| is_in_field(world, key)) {
            let Some(model) = extraction.model(world, key) else { continue };
            if model.caster_shape.get().is_none() && unprepared(model).next().is_some() {
                waiting.insert(key);
                let job = |part: &Part| {
                    ((Arc::as_ptr(&part.shape).addr(), part.fidelity), Job::new(&part.shape, part.fidelity))
                };
                jobs.extend(unprepared(model).map(job));
            } else if let Some(shape) = model.caster_shape.get_or_init(|| shape_of(model)) {
                let caster = Caster::new(shape.clone(), world.world_from_mesh(key), world.entity(key).lod_switch());
                self.keys[key.index()] = Some(self.casters.insert(key.index() as u32, caster));
            }
        }
        self.stale = Some(waiting);
        (self.casters.clone(), jobs.into_values().collect())
    }
}

fn unprepared(model: &Model) -> impl Iterator<Item = &Part> {
    model.levels[0].iter().filter(|part| part.shape.is_virtualized() && part.shape.hierarchy(part.fidelity).is_none())
}

fn shape_of(model: &Model) -> Option<Arc<CasterShape>> {
    let caster_part = |part: &Part| CasterPart {
        geometry: part.shape.geometry.clone(),
        surface: part.surface.clone(),
        hierarchy: part.shape.hierarchy(part.fidelity).cloned(),
        tree: part.shape.tree.clone(),
    };
    let level = |parts: &Vec<Part>| parts.iter().filter(|part| part.stops_light()).map(caster_part).collect();
    let levels: Vec<Vec<_>> = model.levels.iter().map(level).collect();
    let bounds = model.levels.iter().flatten().fold(Aabb::EMPTY, |all, part| all.union(&part.shape.geometry.bounds));
    levels.iter().any(|parts| !parts.is_empty()).then(|| Arc::new(CasterShape::new(levels, bounds)))
}
