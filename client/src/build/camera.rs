use glam::{DVec3, Quat, Vec3};
use oriel_proto::v1::{self, camera::Pose, projection::Kind};

use super::point;

builder! {
    /// A point of view: 60 degrees from top to bottom unless told otherwise.
    Camera(Camera)
}

impl Camera {
    fn new(pose: Pose) -> Self {
        Self(v1::Camera { pose: Some(pose), projection: None })
    }

    /// A camera at `eye` that faces `target`, with +Y up.
    pub fn look_at(eye: impl Into<Vec3>, target: impl Into<Vec3>) -> Self {
        Self::look_at_exact(eye.into().as_dvec3(), target.into().as_dvec3())
    }

    /// A camera at `eye` that faces `target`, with +Y up. It takes double precision, for places far from the origin.
    pub fn look_at_exact(eye: impl Into<DVec3>, target: impl Into<DVec3>) -> Self {
        Self::new(Pose::LookAt(v1::LookAt::between(eye.into(), target.into())))
    }

    /// A camera at `eye` that faces `target`, with this direction up.
    pub fn look_at_with_up(eye: impl Into<Vec3>, target: impl Into<Vec3>, up: impl Into<Vec3>) -> Self {
        Self::look_at(eye, target).up(up)
    }

    /// Sets the picture's up, for a camera that looks at a point.
    pub fn up(mut self, up: impl Into<Vec3>) -> Self {
        if let Some(Pose::LookAt(look_at)) = &mut self.0.pose {
            look_at.up = Some(point(up));
        }
        self
    }

    /// A camera at `eye` that looks down the rotation's -Z.
    pub fn at(eye: impl Into<Vec3>, rotation: Quat) -> Self {
        let transform =
            v1::Transform { translation: Some(point(eye)), rotation: Some(rotation.into()), ..Default::default() };
        Self::new(Pose::Transform(transform))
    }

    /// A camera that follows an entity, and looks through its `camera` component if it has one.
    pub fn entity(id: impl Into<String>) -> Self {
        Self::new(Pose::Entity(id.into()))
    }

    fn lens(self, kind: Kind) -> Self {
        self.with(|camera| camera.projection.get_or_insert_default().kind = Some(kind))
    }

    /// Sets the vertical angle, in radians.
    pub fn fov_y(self, radians: f32) -> Self {
        self.lens(Kind::FovY(radians))
    }

    /// Projects in parallel, showing this many metres from top to bottom.
    pub fn orthographic(self, height: f32) -> Self {
        self.lens(Kind::OrthographicHeight(height))
    }

    /// Projects as a calibrated pinhole: focal lengths and principal point in pixels, from the top-left corner.
    pub fn intrinsics(self, fx: f32, fy: f32, cx: f32, cy: f32) -> Self {
        self.lens(Kind::Intrinsics(v1::Intrinsics { fx, fy, cx, cy }))
    }

    /// Draws nothing nearer than this.
    pub fn near(self, metres: f32) -> Self {
        self.with(|camera| camera.projection.get_or_insert_default().z_near = Some(metres))
    }

    /// Draws nothing farther than this.
    pub fn far(self, metres: f32) -> Self {
        self.with(|camera| camera.projection.get_or_insert_default().z_far = Some(metres))
    }
}
