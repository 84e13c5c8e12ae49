//! Choosing a camera for a world that nobody has looked at yet.

use glam::Vec3;
use oriel_proto::v1;

use crate::client::answer;
use crate::{Camera, Result, World};

/// A camera chosen by [`World::viewpoint`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Viewpoint {
    /// Where it is.
    pub eye: Vec3,
    /// What it looks at, which suits orbiting.
    pub target: Vec3,
    /// Its vertical angle, in radians.
    pub fov_y: f32,
    /// A near plane to suit the world's size.
    pub near: f32,
    /// Whether it stands inside the world, and does not look at it from outside.
    pub indoors: bool,
}

impl Viewpoint {
    /// Frames a box from the front, a little to the right and above, for a picture of this width over height.
    pub fn around(min: Vec3, max: Vec3, aspect: f32) -> Self {
        Self::from_message(v1::GetViewpointResponse::around(min, max, aspect))
    }

    fn from_message(
        v1::GetViewpointResponse { eye, target, fov_y, z_near, indoors }: v1::GetViewpointResponse,
    ) -> Self {
        Self {
            eye: eye.unwrap_or_default().into(),
            target: target.unwrap_or_default().into(),
            fov_y,
            near: z_near,
            indoors,
        }
    }

    /// The camera.
    pub fn camera(&self) -> Camera {
        Camera::look_at(self.eye, self.target).fov_y(self.fov_y).near(self.near)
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

    /// Likewise, but outside or inside as asked.
    pub async fn viewpoint_from(&self, vantage: v1::Vantage, aspect: f32) -> Result<Viewpoint> {
        let request = v1::GetViewpointRequest { world: self.name(), aspect: Some(aspect), vantage: vantage.into() };
        let call = || async { answer(self.client.render_service().get_viewpoint(request.clone()).await) };
        self.client.retry(call).await.map(Viewpoint::from_message)
    }
}
