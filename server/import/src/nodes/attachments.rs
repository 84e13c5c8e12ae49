//! The cameras and lights that nodes carry.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};

use glam::Vec3;
use oriel_proto::v1::{self, LightKind, projection::Kind};

use crate::error::{Result, invalid, item};
use crate::file::schema::{Document, Int};

pub fn camera(document: &Document, index: Int) -> Result<v1::Projection> {
    let camera = item(&document.cameras, "cameras", index.0)?;
    let (lens, kind) = match (&camera.perspective, &camera.orthographic) {
        (Some(lens), _) => (lens, lens.yfov.map(Kind::FovY)),
        (None, Some(lens)) => (lens, lens.ymag.map(|half| Kind::OrthographicHeight(2.0 * half.abs()))),
        (None, None) => return Err(invalid!("cameras[{}] is neither perspective nor orthographic", index.0)),
    };
    let camera = v1::Projection { kind, z_near: lens.znear, z_far: lens.zfar };
    verify(v1::Entity { camera: Some(camera), ..Default::default() }).map(|()| camera)
}

pub fn light(document: &Document, index: Int) -> Result<v1::Light> {
    let light = item(&document.extensions.punctual.lights, "lights", index.0)?;
    let kind = match light.kind.as_str() {
        "directional" => LightKind::Directional,
        "point" => LightKind::Point,
        "spot" => LightKind::Spot,
        other => return Err(invalid!("lights[{}] has the unknown type {other:?}", index.0)),
    };
    let mut converted = v1::Light {
        kind: kind.into(),
        color: light.color.map(|rgb| Vec3::from(rgb).into()),
        intensity: light.intensity,
        // Exporters write 0 for no limit.
        range: light.range.filter(|&range| range > 0.0 && kind != LightKind::Directional),
        ..Default::default()
    };
    if kind == LightKind::Spot {
        let outer = light.spot.outer_cone_angle.unwrap_or(FRAC_PI_4).min(FRAC_PI_2);
        converted.inner_cone_angle = light.spot.inner_cone_angle.min(outer).max(0.0);
        converted.outer_cone_angle = Some(outer);
    }
    verify(v1::Entity { light: Some(converted), ..Default::default() }).map(|()| converted)
}

fn verify(components: v1::Entity) -> Result<()> {
    let parsed = oriel_scene::Entity::parse(v1::Entity { id: "node".into(), ..components }, None);
    parsed.map(drop).map_err(|error| invalid!("{}: {}", error.field, error.cause))
}
