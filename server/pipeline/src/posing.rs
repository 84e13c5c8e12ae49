//! Poses the rigs that can bear on a frame or a query, and no others.
//!
//! A rig's envelope holds all that it does at any moment, so one whose envelope is out of reach may stand as it likes.
//! A frame puts those at rest all the same, since its figures must not depend on earlier frames. Edits are made at rest.

use std::collections::BTreeSet;

use oriel_scene::{Camera, Culling, EntityKey, Envelope, Error, Shadows, View};
use oriel_visibility::Culled;

use crate::Pipeline;
use crate::near_plane::cut_away;

/// Rigs, by their roots.
pub(crate) type Roots = BTreeSet<EntityKey>;

impl Pipeline {
    /// Settles the world, and puts every rig at rest.
    pub(crate) fn rest(&mut self) {
        self.settle();
        self.pose_only(&Roots::new(), 0.0);
    }

    /// Poses these rigs for a view's time, and leaves the others as they are.
    pub(crate) fn pose(&mut self, roots: &Roots, time: f64) {
        self.set_moments(roots.iter().map(|&root| (root, self.world.moment(root, time))).collect());
    }

    /// Poses these rigs for a view's time, and puts the others at rest.
    pub(crate) fn pose_only(&mut self, roots: &Roots, time: f64) {
        let resting = self.world.posed_rigs().filter(|root| !roots.contains(root)).map(|root| (root, None));
        self.set_moments(resting.chain(roots.iter().map(|&root| (root, self.world.moment(root, time)))).collect());
    }

    /// Poses the rigs that bear on everything, and returns them. Until then the others' envelopes may be out of place.
    pub(crate) fn pose_unbounded(&mut self, time: f64) -> Roots {
        self.settle();
        let roots = self.visibility.unbounded_rigs().clone();
        self.pose(&roots, time);
        roots
    }

    /// Poses what a view's cameras and their near planes depend on, and returns those rigs.
    pub(crate) fn pose_cameras(&mut self, view: &View, time: f64) -> Result<Roots, Error> {
        let mut roots = self.pose_unbounded(time);
        if self.visibility.playing_rigs().is_empty() {
            return Ok(roots);
        }
        let followed = [&view.camera].into_iter().chain(&view.options.culling_camera).filter_map(|spec| spec.entity());
        roots.extend(followed.filter_map(|id| self.world.rig_of(self.world.key(id)?)));
        self.pose(&roots, time);
        let cameras = [Some(view.resolve_camera(&self.world)?), view.resolve_culling_camera(&self.world)?];
        for camera in cameras.iter().flatten() {
            roots.extend(self.visibility.rigs_in_box(&cut_away(camera)));
        }
        self.pose(&roots, time);
        Ok(roots)
    }

    /// The rigs that can show in a view, or darken what does. `field_reach` is how far from a surface the distance
    /// field is read, if it is.
    pub(crate) fn rigs_in_picture(&self, view: &View, camera: &Camera, field_reach: Option<f32>) -> Vec<EntityKey> {
        let (options, margin) = (&view.options, field_reach.unwrap_or(0.0));
        let shows_field = field_reach.is_some() && options.debug_view.is_some();
        if view.presence.is_some() || self.visibility.playing_rigs().is_empty() {
            return Vec::from_iter(self.visibility.playing_rigs().iter().copied());
        }
        let culling =
            if shows_field && options.culling == Culling::Full { Culling::FrustumOnly } else { options.culling };
        let mut roots = self.visibility.rigs_in_view(camera, culling, margin);
        if view.is_lit() && options.shadows != Shadows::None {
            roots.extend(self.visibility.rigs_shading(&self.world, camera, options.sun, margin));
        }
        roots
    }

    /// Poses these rigs alone, and culls. What is in no room is culled by the frustum alone, so a rig that the portals
    /// ruled out can survive. Then it is posed too.
    pub(crate) fn pose_and_cull(&mut self, mut roots: Roots, view: &View, camera: &Camera) -> Culled {
        self.pose_only(&roots, view.time);
        let culled = self.visibility.cull(&self.world, camera, view.options.culling);
        if culled.stats.rooms_visited == 0 || self.visibility.playing_rigs().is_empty() {
            return culled;
        }
        let unposed = culled.visible.iter().filter_map(|&key| {
            let root = self.world.rig_of(key).filter(|root| !roots.contains(root))?;
            let (Envelope::Within(envelope), bounds) = (self.world.envelope(root)?, self.world.bounds(key)?) else {
                return None;
            };
            envelope.contains(bounds.center()).then_some(root)
        });
        let unposed: Vec<_> = unposed.collect();
        if unposed.is_empty() {
            return culled;
        }
        roots.extend(unposed);
        self.pose(&roots, view.time);
        self.visibility.cull(&self.world, camera, view.options.culling)
    }
}
