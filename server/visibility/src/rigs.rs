//! Finds the playing rigs that can bear on a view or a query, by their envelopes. Each is named by its root.

use std::collections::BTreeSet;

use glam::Vec3;
use oriel_scene::{Aabb, Camera, Culling, EntityKey, Envelope, World};

use crate::Visibility;
use crate::shape::{BoxTree, meets_ray, within_reach};
use crate::view::{CullCamera, ViewVolume};

/// What lies this many metres from a hull may be in the gap at one of its doors.
const DOORWAY: f32 = 0.5;
/// With more lights than this every rig counts, so the cost is never lights times rigs.
const MOST_LIGHTS: usize = 64;

#[derive(Default)]
pub(crate) struct PlayingRigs {
    all: BTreeSet<EntityKey>,
    unbounded: BTreeSet<EntityKey>,
    bounded: BoxTree<EntityKey>,
}

impl PlayingRigs {
    pub fn follow(&mut self, world: &World, roots: &[EntityKey]) {
        for &root in roots {
            let envelope = world.envelope(root);
            for (set, belongs) in
                [(&mut self.all, envelope.is_some()), (&mut self.unbounded, envelope == Some(Envelope::Everywhere))]
            {
                _ = if belongs { set.insert(root) } else { set.remove(&root) };
            }
            match envelope {
                Some(Envelope::Within(bounds)) if !bounds.is_empty() => self.bounded.set(root, bounds),
                _ => self.bounded.remove(root),
            }
        }
        self.bounded.tidy();
    }
}

impl Visibility {
    pub fn playing_rigs(&self) -> &BTreeSet<EntityKey> {
        &self.rigs.all
    }

    /// The rigs that bear on everything. The other searches leave them out, and expect them to be posed.
    pub fn unbounded_rigs(&self) -> &BTreeSet<EntityKey> {
        &self.rigs.unbounded
    }

    pub fn rigs_in_box(&self, region: &Aabb) -> Vec<EntityKey> {
        self.rigs_where(|bounds| bounds.intersects(region))
    }

    pub fn rigs_along_ray(&self, origin: Vec3, direction: Vec3) -> Vec<EntityKey> {
        self.rigs_where(meets_ray(origin, direction))
    }

    /// The rigs that come within `margin` metres of what a camera sees. A rig may be listed several times.
    pub fn rigs_in_view(&self, camera: &Camera, culling: Culling, margin: f32) -> Vec<EntityKey> {
        if culling == Culling::None || self.rigs.bounded.len() == 0 {
            return self.rigs_where(|_| true);
        }
        let lens = CullCamera::new(camera);
        let search = |volume: ViewVolume, room: Option<Aabb>| {
            self.rigs_where(|bounds| {
                let bounds = bounds.grown(margin);
                room.is_none_or(|room| room.intersects(&bounds)) && volume.meets(&bounds)
            })
        };
        let Ok(trace) = self.trace(&lens, self.graph.room_at(camera.eye), culling) else {
            return search(ViewVolume::whole(&lens), None);
        };
        let rooms = trace.visits.iter().map(|visit| {
            (&visit.window, visit.room.hull.as_ref().map(|hull| within_reach(&hull.bounds).grown(DOORWAY)))
        });
        let windows = rooms.chain([(&trace.beyond, None)]).filter(|(window, _)| !window.is_empty());
        windows.flat_map(|(window, room)| search(ViewVolume::new(&lens, window), room)).collect()
    }

    /// The rigs whose shadows, widened by `margin` metres, may fall in a camera's frustum.
    /// `sun` is the direction to the view's own sun.
    pub fn rigs_shading(&self, world: &World, camera: &Camera, sun: Option<Vec3>, margin: f32) -> Vec<EntityKey> {
        let view = ViewVolume::whole(&CullCamera::new(camera));
        let mut lights = self.lights.casting_into(world, &view);
        lights.extend(sun.map(|sun| (sun.extend(0.0), Aabb::new(Vec3::NEG_INFINITY, Vec3::INFINITY))));
        // Without any light the surroundings cast the shadows, from a direction that only the renderer knows.
        let is_unknown = (self.lights.is_empty() && sun.is_none()) || lights.len() > MOST_LIGHTS;
        self.rigs_where(|bounds| {
            let bounds = bounds.grown(margin);
            is_unknown
                || lights
                    .iter()
                    .any(|(light, reached)| reached.intersects(&bounds) && view.meets_shadow(&bounds, *light))
        })
    }

    fn rigs_where(&self, meets: impl Fn(&Aabb) -> bool) -> Vec<EntityKey> {
        let mut roots = Vec::new();
        self.rigs.bounded.filter(meets, |root, _| roots.push(root));
        roots
    }
}
