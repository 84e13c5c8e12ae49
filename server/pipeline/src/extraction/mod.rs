//! Reconciles the render store with the world, at a cost that follows what changed.
//!
//! Assets are resolved once for each distinct `Instance` component, a [`Model`]. An entity's render objects are its
//! model's parts at its world transform, so all that the store keeps of an entity is a small [`Record`].

mod activity;
mod budget;
mod meshes;
mod missing;
mod model;
mod models;
mod poses;

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use oriel_proto::v1;
use oriel_scene::{Changed, Changes, EntityKey, Error, LightKind, Limits, World};

use activity::{ActivityLog, Round};
pub(crate) use activity::{Epoch, Subscription};
use meshes::Meshes;
pub(crate) use model::{Model, Part};
use models::{Models, Status};
pub(crate) use poses::PosedModel;
use poses::Poses;

use crate::{Caches, Job};

/// The changes to an entity that reach its render objects.
const REACHES_OBJECTS: Changed = (Changed::REMOVED.union(Changed::TRANSFORM).union(Changed::HIDDEN))
    .union(Changed::INSTANCE.union(Changed::MESH).union(Changed::LOD_SWITCH).union(Changed::CULL))
    .union(Changed::POSE);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum EntityState {
    #[default]
    NoInstance,
    Waiting,
    Dropped,
    Ready,
}

/// What an entity adds to the totals, so that it can be taken back when the entity is gone.
#[derive(Clone, Copy, Default)]
pub(crate) struct Record {
    pub spawned: Epoch,
    changed: Epoch,
    objects: u32,
    state: EntityState,
    is_virtualized: bool,
    pub has_lod_switch: bool,
}

#[derive(Default)]
struct Totals {
    /// The number of entities in each [`EntityState`].
    entities: [u32; 4],
    objects: u64,
    virtualized: u32,
}

impl Totals {
    fn replace(&mut self, old: &Record, new: &Record) {
        self.entities[old.state as usize] -= u32::from(old.state != EntityState::NoInstance);
        self.entities[new.state as usize] += u32::from(new.state != EntityState::NoInstance);
        self.objects = self.objects - u64::from(old.objects) + u64::from(new.objects);
        self.virtualized = self.virtualized - u32::from(old.is_virtualized) + u32::from(new.is_virtualized);
    }
}

/// The render store of one world.
pub(crate) struct Extraction {
    budget_limit: u64,
    meshes: Meshes,
    models: Models,
    poses: Poses,
    /// Each entity's record, indexed by [`EntityKey::index`].
    records: Vec<Record>,
    totals: Totals,
    ledger: ActivityLog,
    /// The point and spot lights that are not hidden.
    local_lights: BTreeSet<EntityKey>,
    /// The entities that began to wait in the last update, or wait with another instance since.
    began_to_wait: Vec<EntityKey>,
}

impl Extraction {
    pub fn new(caches: Caches, budget_limit: u64) -> Self {
        Self {
            budget_limit,
            meshes: Meshes::new(caches),
            models: Models::default(),
            poses: Poses::default(),
            records: Vec::new(),
            totals: Totals::default(),
            ledger: ActivityLog::default(),
            local_lights: BTreeSet::new(),
            began_to_wait: Vec::new(),
        }
    }

    /// Forgets the world. To the streams that are open, all that was ready is destroyed.
    pub fn clear(&mut self) {
        let mut round = self.ledger.begin();
        round.destroyed = self.totals.entities[EntityState::Ready as usize];
        round.end();
        *self =
            Self { ledger: mem::take(&mut self.ledger), ..Self::new(self.meshes.caches.clone(), self.budget_limit) };
    }

    /// Returns the entities that became ready, or ceased to be, through no edit of their own. `remodelled` is told of
    /// each whose assets changed.
    pub fn update(
        &mut self,
        world: &World,
        changes: &Changes,
        mut remodelled: impl FnMut(EntityKey),
    ) -> Vec<EntityKey> {
        let budget = world.settings().geometry_budget_bytes.unwrap_or(u64::MAX).min(self.budget_limit);
        self.meshes.update(world, &changes.meshes);
        let changed_models = self.models.update(world, changes, &self.meshes, budget);

        self.began_to_wait = Vec::new();
        let mut round = self.ledger.begin();
        let mut readiness_changed = Vec::new();
        self.records.resize(world.key_capacity(), Record::default());
        for &(key, changed) in &changes.entities {
            if changed.intersects(REACHES_OBJECTS) && self.reconcile(world, key, changed, &mut round) {
                readiness_changed.extend((!changed.intersects(Changed::SPAWNED | Changed::REMOVED)).then_some(key));
            }
            if changed.intersects(Changed::LIGHT | Changed::HIDDEN | Changed::REMOVED) {
                self.note_light(world, key);
            }
        }
        for &key in changed_models.iter().flat_map(|&model| world.model_users(model)) {
            remodelled(key);
            if self.reconcile(world, key, Changed::empty(), &mut round) {
                readiness_changed.push(key);
            }
        }
        round.end();
        readiness_changed
    }

    /// Returns whether the entity's readiness changed.
    fn reconcile(&mut self, world: &World, key: EntityKey, changed: Changed, round: &mut Round) -> bool {
        let old = self.records[key.index()];
        let status = world.model_of(key).map(|model| self.models.status(model));
        let ready = if let Some(Status::Ready(model)) = status { Some(model) } else { None };
        self.poses.set(key, ready.zip(world.mesh_pose(key)));
        let (state, objects, is_virtualized) = match status {
            None => (EntityState::NoInstance, 0, false),
            Some(Status::Waiting) => (EntityState::Waiting, 0, false),
            Some(Status::Dropped) => (EntityState::Dropped, 0, false),
            Some(Status::Ready(model)) => (EntityState::Ready, model.objects, model.is_virtualized),
        };
        let mut new = Record { changed: round.epoch, state, objects, is_virtualized, ..old };
        if changed.contains(Changed::SPAWNED) {
            new.spawned = round.epoch;
        }
        if changed.contains(Changed::LOD_SWITCH) {
            new.has_lod_switch = world.entity(key).lod_switch().is_some();
        }
        if state == EntityState::Waiting && (old.state != state || changed.contains(Changed::INSTANCE)) {
            self.began_to_wait.push(key);
        }
        self.totals.replace(&old, &new);
        self.records[key.index()] = new;

        let (was_ready, is_ready) = (old.state == EntityState::Ready, state == EntityState::Ready);
        match (was_ready, is_ready) {
            (false, true) => round.created += 1,
            (true, false) => round.destroyed += 1,
            (true, true) => round.count_update(old.changed),
            (false, false) => {}
        }
        was_ready != is_ready
    }

    fn note_light(&mut self, world: &World, key: EntityKey) {
        let light = world.get(key).and_then(|entity| entity.light());
        if light.is_some_and(|light| light.kind != LightKind::Directional) && !world.is_hidden(key) {
            self.local_lights.insert(key);
        } else {
            self.local_lights.remove(&key);
        }
    }

    #[inline]
    pub fn record(&self, key: EntityKey) -> &Record {
        &self.records[key.index()]
    }

    /// Whether the entity has an instance that neither waits nor is dropped.
    #[inline]
    pub fn is_ready(&self, key: EntityKey) -> bool {
        self.record(key).state == EntityState::Ready
    }

    /// What a ready entity draws. If it is posed, that may take time for every vertex.
    #[inline]
    pub fn model(&self, world: &World, key: EntityKey) -> Option<&Arc<Model>> {
        self.poses.of(key).map(|posed| posed.model()).or_else(|| self.unposed_model(world, key))
    }

    /// The posed models of these entities whose vertices are still to be made, each once.
    pub fn unmade_poses(&self, keys: &[EntityKey]) -> Vec<&PosedModel> {
        let mut unmade: Vec<&PosedModel> = keys.iter().filter_map(|&key| Some(&**self.poses.of(key)?)).collect();
        unmade.retain(|posed| !posed.is_made());
        unmade.sort_unstable_by_key(|&posed| std::ptr::from_ref(posed));
        unmade.dedup_by_key(|posed| std::ptr::from_ref(*posed));
        unmade
    }

    /// Refuses a world whose distinct poses would take more than the server allows its geometry.
    pub fn check_poses(&self) -> Result<(), Error> {
        Limits::check("geometry_bytes", self.budget_limit, self.poses.bytes)
    }

    /// What a ready entity would draw without its pose.
    #[inline]
    pub fn unposed_model(&self, world: &World, key: EntityKey) -> Option<&Arc<Model>> {
        match self.models.status(world.model_of(key)?) {
            Status::Ready(model) => Some(model),
            Status::Waiting | Status::Dropped => None,
        }
    }

    pub fn epoch(&self) -> Epoch {
        self.ledger.epoch()
    }

    pub fn has_local_lights(&self) -> bool {
        !self.local_lights.is_empty()
    }

    pub fn resident_bytes(&self) -> u64 {
        self.models.budget.resident_bytes()
    }

    pub fn take_jobs(&mut self) -> Vec<Job> {
        let mut jobs = mem::take(&mut self.meshes.jobs);
        jobs.retain(|job| !job.is_done());
        jobs
    }

    /// The figures for a frame. A stream's activity starts again from zero.
    pub fn stats(&mut self, stream: Option<&mut Subscription>) -> v1::ExtractionStats {
        let [_, waiting, dropped, ready] = self.totals.entities;
        let activity = stream.map(|stream| self.ledger.collect(stream, ready)).unwrap_or_default();
        v1::ExtractionStats {
            objects: u32::try_from(self.totals.objects).unwrap_or(u32::MAX),
            virtualized: self.totals.virtualized,
            waiting,
            dropped,
            created: activity.created,
            destroyed: activity.destroyed,
            updated: activity.updated,
        }
    }
}
