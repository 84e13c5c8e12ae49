use glam::{Affine3A, DMat3, DQuat, DVec3, Quat, Vec2, Vec3};
use oriel_proto::v1;

use crate::{At, Error, World, check};
use crate::{Lens, Projection};

/// A camera as the client gave it, which may follow an entity.
#[derive(Clone, Debug, PartialEq)]
pub struct CameraSpec {
    pose: Mount,
    projection: Option<Projection>,
}

#[derive(Clone, Debug, PartialEq)]
enum Mount {
    Fixed(DVec3, Quat),
    Entity(String),
}

impl CameraSpec {
    pub fn parse(source: &v1::Camera) -> Result<Self, Error> {
        let pose = match source.pose.as_ref().ok_or_else(|| check::missing().at("pose"))? {
            v1::camera::Pose::LookAt(look_at) => parse_look_at(look_at).at("look_at")?,
            v1::camera::Pose::Transform(transform) => {
                check::transform(transform).at("transform")?;
                let rotation = transform.rotation.map_or(Ok(Quat::IDENTITY), check::rotation)?;
                Mount::Fixed(transform.exact_translation(), rotation)
            }
            v1::camera::Pose::Entity(id) => Mount::Entity(check::id(id).at("entity")?.to_owned()),
        };
        Ok(Self { pose, projection: source.projection.as_ref().map(Projection::parse).transpose().at("projection")? })
    }

    /// The id of the entity that it follows.
    pub fn entity(&self) -> Option<&str> {
        let Mount::Entity(id) = &self.pose else { return None };
        Some(id)
    }

    /// Where it is in a settled world.
    pub fn resolve(&self, world: &World, width: u32, height: u32) -> Result<Camera, Error> {
        let (eye, rotation, own_projection) = match &self.pose {
            &Mount::Fixed(eye, rotation) => (eye, rotation, None),
            Mount::Entity(id) => {
                let key = world.key(id).ok_or_else(|| Error::not_found("entity", id).at("entity"))?;
                let matrix = world.world_from_local(key);
                let rotation = facing(-matrix.z_axis.as_dvec3(), matrix.y_axis.as_dvec3()).ok_or_else(|| {
                    Error::invalid("has no direction, since its scale is zero").about(id).at("entity")
                })?;
                (world.position(key), rotation, world.camera(key).copied())
            }
        };
        let projection = self.projection.or(own_projection).unwrap_or_default();
        Ok(Camera::new(Vec3::ZERO, rotation, projection, width, height).moved_to(eye))
    }
}

fn parse_look_at(source: &v1::LookAt) -> Result<Mount, Error> {
    let eye = check::point("eye", source.eye, source.eye_offset)?;
    let target = check::point("target", source.target, source.target_offset)?;
    let ahead = target - eye;
    if eye == target {
        return Err(Error::invalid(format_args!("is the same point as the eye, {eye}")).at("target"));
    }
    let rotation = match source.up.map(check::vec3).transpose().at("up")? {
        Some(up) => facing(ahead, up.as_dvec3()),
        None => facing(ahead, DVec3::Y).or_else(|| facing(ahead, DVec3::Z * ahead.y)),
    };
    let rotation = rotation.ok_or_else(|| Error::invalid("is zero, or along the line of sight").at("up"))?;
    Ok(Mount::Fixed(eye, rotation))
}

/// The rotation that turns -Z to `ahead`, and +Y towards `up`.
fn facing(ahead: DVec3, up: DVec3) -> Option<Quat> {
    let back = -ahead.try_normalize()?;
    let side = up.try_normalize()?.cross(back);
    let right = (side.length() > 1e-6).then(|| side.normalize())?;
    Some(DQuat::from_mat3(&DMat3::from_cols(right, back.cross(right), back)).as_quat())
}

/// A resolved camera. It looks down -Z of view space, with +Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub eye: Vec3,
    /// What rounding took from `eye`. It is zero in the camera of a packet.
    pub eye_offset: Vec3,
    pub rotation: Quat,
    /// This transform is rigid.
    pub world_from_view: Affine3A,
    /// The picture's edges in view space: at distance 1, or at any distance when orthographic.
    pub left: f32,
    pub right: f32,
    pub bottom: f32,
    pub top: f32,
    pub near: f32,
    /// Whether the client left the near plane to the server.
    pub near_adapts: bool,
    /// The far distance, which is infinite when there is no far plane.
    pub far: f32,
    pub orthographic: bool,
    pub width: u32,
    pub height: u32,
    lens: Lens,
}

impl Camera {
    pub fn new(eye: Vec3, rotation: Quat, projection: Projection, width: u32, height: u32) -> Self {
        let (columns, rows) = (width as f32, height as f32);
        let centred = |top: f32| [-top * columns / rows, top * columns / rows, -top, top];
        let [left, right, bottom, top] = match projection.lens {
            Lens::Perspective { fov_y } => centred(libm::tanf(fov_y / 2.0)),
            Lens::Orthographic { height } => centred(height / 2.0),
            Lens::Pinhole(v1::Intrinsics { fx, fy, cx, cy }) => {
                [-cx / fx, (columns - cx) / fx, (cy - rows) / fy, cy / fy]
            }
        };
        let Projection { lens, near, far } = projection;
        let (near, near_adapts) = (near.unwrap_or(Projection::USUAL_NEAR), near.is_none());
        let world_from_view = Affine3A::from_rotation_translation(rotation, eye);
        let orthographic = matches!(lens, Lens::Orthographic { .. });
        Self {
            eye,
            eye_offset: Vec3::ZERO,
            rotation,
            world_from_view,
            left,
            right,
            bottom,
            top,
            near,
            near_adapts,
            far,
            orthographic,
            width,
            height,
            lens,
        }
    }

    /// Makes a camera that looks from `eye` at `target`, with the default up direction.
    pub fn look_at(eye: Vec3, target: Vec3, projection: Projection, width: u32, height: u32) -> Result<Self, Error> {
        let pose = parse_look_at(&v1::LookAt::between(eye.as_dvec3(), target.as_dvec3()))?;
        CameraSpec { pose, projection: Some(projection) }.resolve(&World::default(), width, height)
    }

    fn moved_to(self, exact_eye: DVec3) -> Self {
        let eye = exact_eye.as_vec3();
        let world_from_view = Affine3A { translation: eye.into(), ..self.world_from_view };
        Self { eye, eye_offset: (exact_eye - eye.as_dvec3()).as_vec3(), world_from_view, ..self }
    }

    pub fn exact_eye(&self) -> DVec3 {
        self.eye.as_dvec3() + self.eye_offset.as_dvec3()
    }

    /// The same camera in a space whose origin is `anchor`.
    pub fn relative_to(self, anchor: DVec3) -> Self {
        Self { eye_offset: Vec3::ZERO, ..self.moved_to(self.exact_eye() - anchor) }
    }

    pub fn forward(&self) -> Vec3 {
        (-self.world_from_view.z_axis).into()
    }

    /// `tan(fov_y / 2)`; `None` when orthographic.
    pub fn tan_half_fov_y(&self) -> Option<f32> {
        (!self.orthographic).then(|| (self.top - self.bottom) / 2.0)
    }

    /// The origin and direction of the ray through a point of the picture. The direction advances one metre along the
    /// view axis, so the ray's parameter is the depth.
    pub fn ray(&self, pixel: Vec2) -> (Vec3, Vec3) {
        let x = self.left + (self.right - self.left) * pixel.x / self.width as f32;
        let y = self.top + (self.bottom - self.top) * pixel.y / self.height as f32;
        if self.orthographic {
            (self.world_from_view.transform_point3(Vec3::new(x, y, 0.0)), self.forward())
        } else {
            (self.eye, self.world_from_view.transform_vector3(Vec3::new(x, y, -1.0)))
        }
    }

    pub fn to_proto(&self) -> v1::Camera {
        let turned = v1::Transform { rotation: Some(self.rotation.into()), ..Default::default() };
        v1::Camera {
            pose: Some(v1::camera::Pose::Transform(turned.with_exact_translation(self.exact_eye()))),
            projection: Some(Projection { lens: self.lens, near: Some(self.near), far: self.far }.into()),
        }
    }
}
