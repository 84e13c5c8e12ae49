//! Cameras and lights as glTF has them. Each comes with whether that form says all that the component does.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_3, FRAC_PI_4};

use glam::{Vec3, Vec4};
use oriel_proto::v1::{self, LightKind, projection::Kind};
use serde_json::{Value, json};

use crate::materials::within_unit;

const DEFAULT_Z_NEAR: f32 = 0.05;
/// glTF's orthographic cameras must state a width and a far plane.
const ASPECT: f32 = 16.0 / 9.0;
const DISTANT: f32 = 1e6;

pub(crate) fn camera(projection: &v1::Projection) -> (Value, bool) {
    let (near, far) = (projection.z_near.unwrap_or(DEFAULT_Z_NEAR), projection.z_far);
    let perspective =
        |fov_y: f32| json!({ "type": "perspective", "perspective": { "yfov": fov_y, "znear": near, "zfar": far } });
    match projection.kind {
        Some(Kind::FovY(fov_y)) => (perspective(fov_y), true),
        Some(Kind::OrthographicHeight(height)) => {
            let far_plane = far.unwrap_or(near + DISTANT);
            let lens = json!({ "xmag": ASPECT * height / 2.0, "ymag": height / 2.0, "znear": near, "zfar": far_plane });
            (json!({ "type": "orthographic", "orthographic": lens }), far.is_some())
        }
        _ => (perspective(FRAC_PI_3), false),
    }
}

pub(crate) fn light(light: &v1::Light) -> (Value, bool) {
    let (color, brightest) = within_unit(light.color.map_or(Vec3::ONE, |color| Vec4::from(color).truncate()));
    let outer = light.outer_cone_angle.unwrap_or(FRAC_PI_4);
    // glTF wants 0 <= inner < outer <= a quarter turn, and the nearest `f32` to that is above it.
    let outer_in_range = outer.clamp(f32::MIN_POSITIVE, FRAC_PI_2.next_down());
    let inner = light.inner_cone_angle.min(outer_in_range.next_down());
    let (kind, range, spot) = match light.kind() {
        LightKind::Directional => ("directional", None, None),
        LightKind::Spot => {
            ("spot", light.range, Some(json!({ "innerConeAngle": inner, "outerConeAngle": outer_in_range })))
        }
        _ => ("point", light.range, None),
    };
    let intensity = light.intensity.unwrap_or(1.0) * brightest;
    let color = light.color.map(|_| color.to_array());
    let written = json!({ "type": kind, "color": color, "intensity": intensity, "range": range, "spot": spot });
    (
        written,
        light.casts_shadow.is_none() && brightest == 1.0 && (inner, outer_in_range) == (light.inner_cone_angle, outer),
    )
}
