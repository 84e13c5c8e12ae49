//! Follows a world, for as long as something has asked for its field.

use std::collections::BTreeMap;
use std::sync::Arc;

use oriel_scene::{Changed, Changes, EntityKey, PortalMode, Stages, World};

use crate::clipmap::FieldJob;
use crate::extent::Extent;
use crate::glass::{ByGrade, WithGlass};
use crate::layout::Layout;
use crate::shape::Shape;
use crate::snapshot::{CHUNK, Source, SourceSnapshot};

/// What can change whether an entity is in the field, or how.
const RELEVANT: Changed = Changed::BOUNDS.union(Changed::INSTANCE).union(Changed::HIDDEN).union(Changed::CULL);

/// What a model puts in the field.
#[derive(Clone, Default)]
pub struct FieldShapes {
    pub solid: Option<Arc<Shape>>,
    pub glass: ByGrade<Option<Arc<Shape>>>,
}

/// The instances of one world that are in the distance field. It costs nothing until the first job.
#[derive(Default)]
pub struct FieldSources {
    snapshot: SourceSnapshot,
    glass: ByGrade<SourceSnapshot>,
    /// The extent of each chunk of the snapshot, or `None` if the chunk has changed since the last refresh.
    extents: Vec<Option<Extent>>,
    /// The entities to look at before the next job, by slot. `None` means all of them.
    stale: Option<BTreeMap<usize, EntityKey>>,
    /// The world's default stages at the last update.
    stages: Option<Stages>,
}

impl FieldSources {
    /// Takes note of what a settle has changed.
    pub fn update(&mut self, world: &World, changes: &Changes) {
        for &(key, changed) in &changes.entities {
            // The shapes are dropped at once, so that a world whose field is never read again does not keep meshes that
            // it has lost.
            if changed.intersects(Changed::REMOVED | Changed::MESH | Changed::INSTANCE) {
                self.set(world, key, FieldShapes::default());
            }
            if changed.intersects(RELEVANT) {
                self.touch(key);
            }
        }
        if self.stages.replace(world.settings().stages) != Some(world.settings().stages) {
            self.stale = None;
        }
    }

    /// Takes note that an entity may have another shape, or none.
    pub fn touch(&mut self, key: EntityKey) {
        if let Some(stale) = &mut self.stale {
            stale.insert(key.index(), key);
        }
    }

    /// Catches up with the settled `world`. `shapes_of` gives none for an entity that is not ready.
    pub fn refresh(&mut self, world: &World, shapes_of: impl Fn(EntityKey) -> Option<FieldShapes>) {
        let stale: Vec<_> = match self.stale.replace(BTreeMap::new()) {
            Some(stale) => stale.into_values().collect(),
            None => world.keys().collect(),
        };
        for key in stale {
            self.set(world, key, is_in_field(world, key).then(|| shapes_of(key)).flatten().unwrap_or_default());
        }
        for (chunk, extent) in self.extents.iter_mut().enumerate().filter(|(_, extent)| extent.is_none()) {
            let sources = (chunk * CHUNK..(chunk + 1) * CHUNK).filter_map(|slot| self.snapshot.get(slot));
            *extent = Some(sources.map(Extent::of).fold(Extent::EMPTY, Extent::union));
        }
    }

    fn set(&mut self, world: &World, key: EntityKey, FieldShapes { solid, glass }: FieldShapes) {
        for (snapshot, shape) in self.glass.iter_mut().zip(glass).chain([(&mut self.snapshot, solid)]) {
            snapshot.set(key.index(), shape.map(|shape| Source::exact(shape, world.world_from_mesh(key))));
        }
        self.extents.resize(self.extents.len().max(key.index() / CHUNK + 1), None);
        self.extents[key.index() / CHUNK] = None;
    }

    /// The extent of all the solid sources, as of the last refresh.
    pub fn extent(&self) -> Extent {
        self.extents.iter().flatten().copied().fold(Extent::EMPTY, Extent::union)
    }

    /// The field in this place, as of the last refresh, with those of the world's glass if ambient occlusion reads them.
    pub fn jobs(&self, layout: Layout, is_ambient: bool) -> WithGlass<FieldJob> {
        let job = |sources: &SourceSnapshot| FieldJob { sources: sources.clone(), layout, demand: None };
        let glass = self.glass.each_ref().map(|sources| (is_ambient && !sources.is_empty()).then(|| job(sources)));
        WithGlass { solid: job(&self.snapshot), glass }
    }
}

/// Whether an entity occludes and casts shadows, if its shape allows.
pub fn is_in_field(world: &World, key: EntityKey) -> bool {
    world.get(key).is_some_and(|entity| {
        entity
            .instance()
            .is_some_and(|instance| instance.stages(world.settings().stages).contains(Stages::DISTANCE_FIELD))
            && entity.cull().mode != PortalMode::Ignore
            && !world.is_hidden(key)
    })
}
