use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};

use glam::{Vec3, Vec4};
use oriel_proto::v1;

use crate::{At, Error, check};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LightKind {
    Directional,
    Point,
    /// Angles are radians from the axis, with `inner <= outer`.
    Spot {
        inner: f32,
        outer: f32,
    },
}

/// A light as in `KHR_lights_punctual`. It shines down -Z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Light {
    pub kind: LightKind,
    pub color: Vec3,
    pub intensity: f32,
    /// The range in world metres, whatever the entity's scale.
    pub range: Option<f32>,
    pub casts_shadow: bool,
}

impl Light {
    pub(crate) fn parse(source: &v1::Light) -> Result<Self, Error> {
        // Exporters round a quarter turn up.
        let outer = source.outer_cone_angle.unwrap_or(FRAC_PI_4);
        let outer = check::within(outer, 0.0..=FRAC_PI_2 + 1e-3).at("outer_cone_angle")?;
        let inner = check::within(source.inner_cone_angle, 0.0..=outer).at("inner_cone_angle")?;
        let kind = match check::known(source.kind).at("kind")? {
            v1::LightKind::Unspecified => return Err(check::missing().at("kind")),
            v1::LightKind::Directional => LightKind::Directional,
            v1::LightKind::Point => LightKind::Point,
            v1::LightKind::Spot => LightKind::Spot { inner, outer },
        };
        Ok(Self {
            kind,
            color: check::color(source.color, Vec4::ONE).at("color")?.truncate(),
            intensity: check::non_negative(source.intensity.unwrap_or(1.0)).at("intensity")?,
            range: source.range.map(check::positive).transpose().at("range")?,
            casts_shadow: source.casts_shadow.unwrap_or(true),
        })
    }
}
