use oriel_proto::v1::{self, projection::Kind};

use crate::{At, Error, Limits, check};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lens {
    Perspective { fov_y: f32 },
    Orthographic { height: f32 },
    Pinhole(v1::Intrinsics),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    pub lens: Lens,
    /// The near distance is above 0, or may be 0 when orthographic. `None` leaves it to adapt to the world.
    pub near: Option<f32>,
    /// The far distance, which is infinite when there is no far plane.
    pub far: f32,
}

impl Default for Projection {
    fn default() -> Self {
        Self { lens: Lens::Perspective { fov_y: 60f32.to_radians() }, near: None, far: f32::INFINITY }
    }
}

fn length(value: f32) -> Result<f32, Error> {
    check::within(check::positive(value)?, 1e-6..=Limits::COORDINATE)
}

impl Projection {
    /// Where a near plane that is not set lies, unless something is nearer.
    pub const USUAL_NEAR: f32 = 0.05;

    pub(crate) fn parse(source: &v1::Projection) -> Result<Self, Error> {
        let default = Self::default();
        let lens = match source.kind {
            None => default.lens,
            Some(Kind::FovY(angle)) => Lens::Perspective { fov_y: check::view_angle(angle).at("fov_y")? },
            Some(Kind::OrthographicHeight(height)) => {
                Lens::Orthographic { height: length(height).at("orthographic_height")? }
            }
            Some(Kind::Intrinsics(pinhole)) => Lens::Pinhole(v1::Intrinsics {
                fx: length(pinhole.fx).at("intrinsics.fx")?,
                fy: length(pinhole.fy).at("intrinsics.fy")?,
                cx: check::coordinate(pinhole.cx).at("intrinsics.cx")?,
                cy: check::coordinate(pinhole.cy).at("intrinsics.cy")?,
            }),
        };
        let check_near = if matches!(lens, Lens::Orthographic { .. }) { check::non_negative } else { check::positive };
        let near = check_near(source.z_near.unwrap_or(Self::USUAL_NEAR)).and_then(check::coordinate).at("z_near")?;
        let far = source.z_far.unwrap_or(default.far);
        if far.is_nan() || far <= near {
            return Err(Error::invalid(format_args!("must be beyond z_near, {near}, not {far}")).at("z_far"));
        }
        Ok(Self { lens, near: source.z_near.and(Some(near)), far })
    }
}

impl From<Projection> for v1::Projection {
    fn from(projection: Projection) -> Self {
        let kind = match projection.lens {
            Lens::Perspective { fov_y } => Kind::FovY(fov_y),
            Lens::Orthographic { height } => Kind::OrthographicHeight(height),
            Lens::Pinhole(intrinsics) => Kind::Intrinsics(intrinsics),
        };
        let z_far = Some(projection.far).filter(|far| far.is_finite());
        Self { kind: Some(kind), z_near: projection.near, z_far }
    }
}
