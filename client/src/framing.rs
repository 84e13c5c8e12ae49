//! Choosing a camera for a world that nobody has looked at yet.

use glam::{DVec3, Vec3};
use oriel_proto::v1;

use crate::client::answer;
use crate::{Camera, Result, World};

/// A camera chosen by [`World::viewpoint`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Viewpoint {
    /// The camera's position.
    pub eye: Vec3,
    /// The point that the camera looks at, which suits orbiting.
    pub target: Vec3,
    /// The vertical angle of view, in radians.
    pub fov_y: f32,
    /// A near plane to suit the world's size.
    pub near: f32,
    /// Whether the camera stands inside the world, and does not look at it from outside.
    pub indoors: bool,
    /// For a camera outside, all that it frames lies within this many metres of the target.
    pub radius: f32,
    /// The eye and the target as they were chosen, in double precision.
    exact: [DVec3; 2],
}

impl Viewpoint {
    /// Frames a box from the front, a little to the right and above, for a picture of this width over height.
    pub fn around(min: Vec3, max: Vec3, aspect: f32) -> Self {
        Self::from_message(v1::GetViewpointResponse::around(min, max, aspect))
    }

    fn from_message(message: v1::GetViewpointResponse) -> Self {
        let v1::GetViewpointResponse { eye, eye_offset, target, target_offset, fov_y, z_near, indoors, radius } =
            message;
        let exact = [v1::Offset::join(eye, eye_offset), v1::Offset::join(target, target_offset)];
        Self { eye: exact[0].as_vec3(), target: exact[1].as_vec3(), fov_y, near: z_near, indoors, radius, exact }
    }

    /// The eye and the target in double precision, for places far from the origin.
    pub fn exact(&self) -> [DVec3; 2] {
        [(self.eye, self.exact[0]), (self.target, self.exact[1])]
            .map(|(point, chosen)| if chosen.as_vec3() == point { chosen } else { point.as_dvec3() })
    }

    /// The camera.
    pub fn camera(&self) -> Camera {
        let [eye, target] = self.exact();
        Camera::look_at_exact(eye, target).fov_y(self.fov_y).near(self.near)
    }
}

impl World {
    /// Chooses a useful camera for a picture of this width over height, the same one for the same content.
    ///
    /// A model is framed from outside, without its sky and endless ground. In an interior, with rooms or without and in
    /// any unit, the camera stands on a floor at eye height, where rays find a deep and varied view.
    pub async fn viewpoint(&self, aspect: f32) -> Result<Viewpoint> {
        self.viewpoint_from(v1::Vantage::Unspecified, aspect).await
    }

    /// Chooses a camera for a picture of this width over height, outside or inside the world as asked.
    pub async fn viewpoint_from(&self, vantage: v1::Vantage, aspect: f32) -> Result<Viewpoint> {
        let request = v1::GetViewpointRequest { world: self.name(), aspect: Some(aspect), vantage: vantage.into() };
        let call = || async { answer(self.client.render_service().get_viewpoint(request.clone()).await) };
        self.client.retry(call).await.map(Viewpoint::from_message)
    }
}
