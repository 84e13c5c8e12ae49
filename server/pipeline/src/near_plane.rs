//! Brings a near plane that is not set in front of whatever it would cut.

use glam::{Vec2, Vec3};
use oriel_scene::{Aabb, At, Camera, Error, View};

use crate::Pipeline;

/// A box says nothing of where the surfaces within it are. They are taken to be at least this share of its size away.
const NEAREST_WITHIN_A_BOX: f32 = 1.0 / 1024.0;
const NEAREST_PLANE: f32 = 1e-7;

impl Pipeline {
    /// The camera to draw from, in the settled world.
    pub(crate) fn camera(&self, view: &View) -> Result<Camera, Error> {
        Ok(self.with_near_plane(view.resolve_camera(&self.world).at("view")?))
    }

    /// The camera to cull from, when it is not the one to draw from.
    pub(crate) fn culling_camera(&self, view: &View) -> Result<Option<Camera>, Error> {
        Ok(view.resolve_culling_camera(&self.world).at("view")?.map(|camera| self.with_near_plane(camera)))
    }

    /// Only boxes at the eye count, whether culling would keep them or not.
    fn with_near_plane(&self, mut camera: Camera) -> Camera {
        if !camera.near_adapts {
            return camera;
        }
        let longest_ray = corner_rays(&camera).iter().map(|(_, along)| along.length()).fold(1.0, f32::max);
        let boxes = self.visibility.in_box(&cut_away(&camera)).into_iter().filter_map(|key| self.seen_bounds(key));
        let least_depth =
            |bounds: Aabb| (bounds.distance(camera.eye) / longest_ray).max(bounds.size() * NEAREST_WITHIN_A_BOX);
        match boxes.map(least_depth).reduce(f32::min) {
            None => {}
            Some(_) if camera.orthographic => camera.near = 0.0,
            // Halving is exact, so depths round as they would have.
            Some(depth) => {
                while camera.near >= depth.max(NEAREST_PLANE) {
                    camera.near /= 2.0;
                }
            }
        }
        camera
    }
}

fn corner_rays(camera: &Camera) -> [(Vec3, Vec3); 4] {
    let size = Vec2::new(camera.width as f32, camera.height as f32);
    [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE].map(|corner| camera.ray(corner * size))
}

/// The box around what is in view and nearer than the near plane.
pub(crate) fn cut_away(camera: &Camera) -> Aabb {
    let corners = corner_rays(camera).into_iter().flat_map(|(from, along)| [from, from + along * camera.near]);
    Aabb::from_points(corners).shifted(camera.eye_offset.as_dvec3())
}
