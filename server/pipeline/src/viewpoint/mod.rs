//! Chooses a camera for a world that nobody has looked at yet.

mod interior;
mod subject;
mod survey;

use std::collections::BTreeMap;

use glam::DVec3;
use oriel_proto::v1::{self, Vantage};
use oriel_scene::{Aabb, EntityKey, Error};

use crate::Pipeline;
use crate::anchor::anchor_near;
use crate::raycast::Target;
use survey::Survey;

/// The moments at which a clip is looked at, to see where it leads.
const MOMENTS: usize = 32;
/// A crowd gets fewer moments each, so that it is posed no more often than this in all.
const MOST_POSES: usize = 2048;

/// A search for a viewpoint. It holds all that a camera could draw, and the boxes of the rooms.
pub struct ViewpointTask {
    targets: Vec<Target>,
    rooms: Vec<Aabb>,
    /// Each instance that a playing clip moves has two boxes here: one at rest, and one around its whole path.
    motions: Vec<[Aabb; 2]>,
}

impl Pipeline {
    /// Takes time in proportion to the number of entities.
    pub fn viewpoint(&mut self) -> Result<ViewpointTask, Error> {
        self.rest();
        let ways = self.ways();
        self.rest();
        self.extraction.check_poses()?;
        let rooms = self.rooms().into_iter().map(|room| Aabb::from_points(room.hull.into_iter().map(Into::into)));
        Ok(ViewpointTask {
            targets: self.world.keys().filter_map(|key| self.target(key)).collect(),
            rooms: rooms.collect(),
            motions: ways.into_iter().filter_map(|(key, way)| Some([self.filled_bounds(key)?, way])).collect(),
        })
    }

    /// An instance measured as the subject is. Its own box also has room for its morphs, so it may be far larger.
    fn filled_bounds(&self, key: EntityKey) -> Option<Aabb> {
        let filled = |target| subject::parts(&target).map(|(_, bounds)| bounds).reduce(|all, part| all.union(&part));
        self.target(key).and_then(filled).or_else(|| self.world.bounds(key))
    }

    fn ways(&mut self) -> BTreeMap<EntityKey, Aabb> {
        let (roots, mut ways) = (self.visibility.playing_rigs().clone(), BTreeMap::new());
        let steps = (MOST_POSES / roots.len().max(1)).min(MOMENTS);
        for step in 0..steps {
            let share = step as f32 / (steps - 1).max(1) as f32;
            let moments = roots.iter().map(|&root| (root, self.world.duration(root).map(|duration| duration * share)));
            for (key, _) in self.set_moments(moments.collect()).entities {
                if let Some(bounds) = self.seen_bounds(key) {
                    ways.entry(key).and_modify(|way: &mut Aabb| *way = way.union(&bounds)).or_insert(bounds);
                }
            }
        }
        ways
    }
}

impl ViewpointTask {
    /// The camera for a picture of this width over height. Slow, since rays build the trees of the meshes they reach.
    pub fn run(mut self, aspect: f32, vantage: Vantage) -> v1::GetViewpointResponse {
        self.targets.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        let anchor = anchor_near(subject::bounds(&self.targets).center().as_dvec3(), None);
        self.move_origin_to(anchor);
        let subject = subject::bounds(&self.targets);
        let inside = (vantage != Vantage::Outside).then(|| {
            let survey = Survey::new(&self.targets, subject.size());
            interior::find(&survey, &subject, self.rooms, aspect, vantage == Vantage::Inside)
        });
        let found = inside.flatten().unwrap_or_else(|| {
            let Aabb { min, max } = subject::in_motion(subject, &self.motions);
            v1::GetViewpointResponse::around(min, max, aspect)
        });
        let [(eye, eye_offset), (target, target_offset)] =
            [found.eye, found.target].map(|point| v1::Offset::split(v1::Offset::join(point, Some(anchor.into()))));
        v1::GetViewpointResponse { eye, eye_offset, target, target_offset, ..found }
    }

    fn move_origin_to(&mut self, anchor: DVec3) {
        self.targets.iter_mut().for_each(|target| target.world_from_mesh.translation -= anchor);
        let of_targets = self.targets.iter_mut().map(|target| &mut target.bounds);
        for bounds in of_targets.chain(&mut self.rooms).chain(self.motions.as_flattened_mut()) {
            *bounds = bounds.shifted(-anchor);
        }
    }
}
