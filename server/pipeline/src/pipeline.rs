//! The facade: a world, and the stages that follow it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use oriel_field::{Extent, FieldSampler, FieldSources};
use oriel_proto::v1;
use oriel_scene::{Aabb, At, Changed, Changes, EntityKey, Error, ErrorKind, PortalMode, Stages, View, World};
use oriel_visibility::Visibility;
use parking_lot::Mutex;

use crate::casters::CasterIndex;
use crate::extraction::Extraction;
use crate::ground::Ground;
use crate::lod::LevelPicker;
use crate::{Caches, Job, blockers};

/// A world and all that is derived from it. Every query first catches up with the edits made so far.
pub struct Pipeline {
    pub(crate) world: World,
    pub(crate) extraction: Extraction,
    pub(crate) visibility: Visibility,
    field: FieldSources,
    pub(crate) casters: CasterIndex,
    pub(crate) sampler: Arc<Mutex<FieldSampler>>,
    /// Whether the world may have changed since the stages last caught up.
    edited: bool,
    /// Whether catching up was cut short by a panic, which leaves the stages half updated.
    is_torn: bool,
    /// The time spent catching up since the last frame.
    pub(crate) extract_time: Duration,
    /// The box around every instance, unless one of them has changed since it was found.
    total_bounds: Option<Option<Aabb>>,
    pub(crate) at_rest: AtRest,
}

/// What frames take from the world as it stands when no clip plays, so that it stays put while one does. Each is found
/// when it is first needed after an edit.
#[derive(Default)]
pub(crate) struct AtRest {
    pub extent: Option<Extent>,
    pub ground: Option<Option<Ground>>,
}

impl Pipeline {
    /// Takes a world that has never been settled. `budget_limit` is the geometry budget, in bytes, of a world that
    /// sets none, and the most that one may set.
    pub fn new(world: World, caches: Caches, budget_limit: u64) -> Self {
        Self {
            world,
            extraction: Extraction::new(caches, budget_limit),
            visibility: Visibility::default(),
            field: FieldSources::default(),
            casters: CasterIndex::default(),
            sampler: Arc::default(),
            edited: true,
            is_torn: false,
            extract_time: Duration::ZERO,
            total_bounds: None,
            at_rest: AtRest::default(),
        }
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    /// Returns the world, for applying and reverting edits.
    /// Do not settle it: that would hide the changes from the stages.
    pub fn world_mut(&mut self) -> &mut World {
        if self.world.posed_rigs().next().is_some() {
            self.rest();
        }
        self.edited = true;
        &mut self.world
    }

    /// Brings every stage up to date. Call it after a batch of edits, since it also frees what they removed.
    pub fn settle(&mut self) {
        if self.edited || self.is_torn {
            self.guarding_stages(Self::catch_up);
        }
    }

    /// Runs work that changes the stages. If such work has panicked before, they start again from the world.
    fn guarding_stages(&mut self, work: impl FnOnce(&mut Self)) {
        if std::mem::replace(&mut self.is_torn, true) {
            self.world.unsettle();
            self.extraction.clear();
            self.visibility.clear();
            (self.field, self.casters, self.total_bounds) = Default::default();
        }
        work(self);
        (self.edited, self.is_torn) = (false, false);
    }

    fn catch_up(&mut self) {
        let start = Instant::now();
        let changes = self.world.settle();
        self.follow(&changes);
        if changes.entities.iter().any(|(_, changed)| changed.intersects(Changed::BOUNDS | Changed::REMOVED)) {
            self.total_bounds = None;
        }
        self.at_rest = AtRest::default();
        self.extract_time += start.elapsed();
    }

    /// Puts each of these rigs of the settled world at a moment of its clip, or at rest. Returns what that changed.
    pub(crate) fn set_moments(&mut self, moments: Vec<(EntityKey, Option<f32>)>) -> Changes {
        let (start, mut changes) = (Instant::now(), Changes::default());
        if !moments.is_empty() {
            self.guarding_stages(|pipeline| {
                changes = pipeline.world.pose(moments);
                if !changes.is_empty() {
                    pipeline.follow(&changes);
                }
            });
            self.extract_time += start.elapsed();
        }
        changes
    }

    /// Tells every stage what an edit or a pose has changed.
    fn follow(&mut self, changes: &Changes) {
        let readiness_changed = self.extraction.update(&self.world, changes, |key| {
            self.field.touch(key);
            self.casters.touch(key);
        });
        self.visibility.update(&self.world, changes, &readiness_changed, |key| self.extraction.is_ready(key));
        self.field.update(&self.world, changes);
        self.casters.update(&self.world, changes);
        for key in readiness_changed {
            self.field.touch(key);
            self.casters.touch(key);
        }
    }

    /// Preparation that is worth starting in the background. A frame asks again for what it needs.
    pub fn take_jobs(&mut self) -> Vec<Job> {
        self.settle();
        self.extraction.take_jobs()
    }

    /// Why an entity is drawn in a view, or is not.
    pub fn explain(&mut self, view: &View, entity: &str) -> Result<v1::ExplainResponse, Error> {
        self.settle();
        let unknown = || Error::new(ErrorKind::NotFound, format_args!("there is no entity {entity:?}")).at("entity");
        let key = self.world.key(entity).ok_or_else(unknown)?;
        let mut roots = self.pose_cameras(view, view.time).at("view")?;
        let camera = self.camera(view)?;
        let camera = self.culling_camera(view)?.unwrap_or(camera);
        roots.extend(self.rigs_in_picture(view, &camera, None).into_iter().chain(self.world.rig_of(key)));
        self.pose_and_cull(roots, view, &camera);
        let mut response = self.visibility.explain(&self.world, &camera, view.options.culling, key);
        response.level = LevelPicker::new(&self.world, &self.extraction, &camera, None).pick(key).level.into();
        if let Some(wait) = self.extraction.describe_wait(&self.world, key) {
            response.detail = format!("{} {wait}", response.detail);
        }
        Ok(response)
    }

    /// Describes the world, but leaves its id and uid empty.
    pub fn info(&mut self) -> v1::World {
        self.settle();
        if self.total_bounds.is_none() {
            self.rest();
        }
        v1::World {
            revision: self.world.revision(),
            entities: self.world.entity_count() as u32,
            bounds: self.total_bounds.get_or_insert_with(|| self.world.total_bounds()).map(Into::into),
            payload_bytes: self.world.payload_bytes(),
            resident_bytes: self.extraction.resident_bytes(),
            ..v1::World::default()
        }
    }

    /// The first `most` warnings about the world as it is, and how many there are.
    pub fn warnings(&mut self, most: usize) -> (Vec<v1::Warning>, u32) {
        self.rest();
        joined(self.extraction.warnings(&self.world, most), self.visibility.warnings(most), most)
    }

    /// The first `most` warnings that the edits before the latest [`Self::settle`] raised, and how many there are.
    pub fn new_warnings(&mut self, most: usize) -> (Vec<v1::Warning>, u32) {
        self.settle();
        joined(self.extraction.new_warnings(&self.world, most), self.visibility.new_warnings(most), most)
    }

    /// The rooms that have a hull, in id order.
    pub fn rooms(&mut self) -> Vec<v1::RoomInfo> {
        self.rest();
        self.visibility.rooms()
    }

    /// The sources of the distance field, brought up to date.
    pub(crate) fn field(&mut self) -> Result<&FieldSources, Error> {
        self.extraction.check_poses()?;
        self.field.refresh(&self.world, |key| {
            self.extraction.model(&self.world, key).map(|model| blockers::field_shapes(model))
        });
        Ok(&self.field)
    }

    /// The world box of an instance that a camera could draw.
    pub(crate) fn seen_bounds(&self, key: EntityKey) -> Option<Aabb> {
        let model = self.extraction.unposed_model(&self.world, key)?;
        let is_seen = model.stages.contains(Stages::CAMERA)
            && !self.world.is_hidden(key)
            && self.world.entity(key).cull().mode != PortalMode::Ignore;
        self.world.bounds(key).filter(|_| is_seen)
    }
}

/// Joins two lists of first warnings, each of which comes with how many there are in all.
fn joined(first: (Vec<v1::Warning>, u32), second: (Vec<v1::Warning>, u32), most: usize) -> (Vec<v1::Warning>, u32) {
    (first.0.into_iter().chain(second.0).take(most).collect(), first.1 + second.1)
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::atomic::{AtomicU32, Ordering};

    use oriel_proto::json;
    use oriel_scene::Limits;

    use super::*;
    use crate::{Completeness, History, IsCancelled, Step};

    fn edit(pipeline: &mut Pipeline, ops: &str) {
        pipeline.world_mut().apply_inline(json::OpsFile::new(ops).unwrap().read().unwrap().ops).unwrap();
    }

    /// The mesh "m", with a corner on each axis.
    fn triangle() -> v1::op::Kind {
        let positions = Some(v1::Buffer::inline(glam::Mat3::IDENTITY.to_cols_array().map(f32::to_le_bytes).concat()));
        let levels = vec![v1::MeshLevel { primitives: vec![v1::Primitive { positions, ..Default::default() }] }];
        v1::op::Kind::PutMesh(v1::Mesh { id: "m".into(), levels, ..Default::default() })
    }

    /// Runs the work again and again, cancelling it ever later, until it ends by itself. Returns how often it stopped.
    fn cancel_at_every_turn(mut work: impl FnMut(IsCancelled) -> Result<(), Error>) -> u32 {
        let is_done = |&turns: &u32| {
            let asked = AtomicU32::new(0);
            let outcome = work(&|| asked.fetch_add(1, Ordering::Relaxed) >= turns);
            outcome.inspect_err(|error| assert_eq!(error.kind, ErrorKind::Cancelled)).is_ok()
        };
        (0..).find(is_done).unwrap()
    }

    #[test]
    fn a_plan_and_a_sample_stop_when_cancelled_and_the_next_is_right() {
        let mut pipeline = Pipeline::new(World::default(), Caches::default(), u64::MAX);
        pipeline.world_mut().apply_inline([triangle()]).unwrap();
        edit(&mut pipeline, r#"{"spawn": {"id": "e", "instance": {"mesh": "m"}}}"#);
        edit(&mut pipeline, r#"{"setSettings": {"field": {"levels": 2, "resolution": 32, "cellSize": 0.1}}}"#);
        let view = json::from_str(r#"{"camera": {"lookAt": {"eye": {"z": 5}}}}"#).unwrap();
        let view = View::parse(&view, &Limits::default()).unwrap();
        let plan = |is_cancelled: IsCancelled| {
            let Step::Done(frame) = pipeline.plan(&view, None, Completeness::Now, |_| Ok(()), is_cancelled)? else {
                panic!()
            };
            assert_eq!(frame.stats.cull.unwrap().visible, 1);
            Ok(())
        };
        assert!(cancel_at_every_turn(plan) >= 2);

        let request = json::from_str(r#"{"points": [{"x": 0.4, "y": 0.4, "z": 0.5}]}"#).unwrap();
        let sample = |is_cancelled: IsCancelled| {
            let distance = pipeline.sample_field(&request)?.run(is_cancelled)?[0].distance;
            assert!((distance.abs() - 0.3 / 3f32.sqrt()).abs() < 0.03, "{distance}");
            Ok(())
        };
        assert!(cancel_at_every_turn(sample) >= 3);
    }

    #[test]
    fn stages_that_a_panic_left_half_updated_are_rebuilt_from_the_world() {
        let (mut pipeline, mut history) =
            (Pipeline::new(World::default(), Caches::default(), u64::MAX), History::default());
        let view = json::from_str(r#"{"camera": {"lookAt": {"eye": {"z": 5}}}, "listDrawn": true}"#).unwrap();
        let view = View::parse(&view, &Limits::default()).unwrap();
        let mut drawn = |pipeline: &mut Pipeline| {
            let Ok(Step::Done(frame)) =
                pipeline.plan(&view, Some(&mut history), Completeness::Now, |_| Ok(()), &|| false)
            else {
                panic!("no frame")
            };
            let v1::ExtractionStats { created, destroyed, .. } = frame.stats.extraction.unwrap();
            (Vec::from_iter(frame.drawn.into_iter().map(|drawn| drawn.entity)).join(" "), created - destroyed)
        };
        pipeline.world_mut().apply_inline([triangle()]).unwrap();
        let spawn = |id: &str| format!(r#"{{"spawn": {{"id": "{id}", "instance": {{"mesh": "m"}}}}}}"#);
        edit(&mut pipeline, &["gone", "moved", "still"].map(spawn).concat());
        assert_eq!(drawn(&mut pipeline), ("gone moved still".into(), 3));

        edit(&mut pipeline, &["new", "newer"].map(spawn).concat());
        edit(
            &mut pipeline,
            r#"{"despawn": "gone"} {"update": {"set": {"id": "moved", "transform": {"translation": [0, 0, 9]}}}}"#,
        );
        let halfway = |pipeline: &mut Pipeline| {
            let changes = pipeline.world.settle();
            pipeline.extraction.update(&pipeline.world, &changes, drop);
            panic!("before the later stages have heard of the changes");
        };
        assert!(catch_unwind(AssertUnwindSafe(|| pipeline.guarding_stages(halfway))).is_err());
        assert_eq!(drawn(&mut pipeline), ("new newer still".into(), 1));
    }
}
