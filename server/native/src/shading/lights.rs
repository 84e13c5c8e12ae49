//! Finds the lights that reach a tile, and how much of each arrives at a pixel.
//!
//! A light adds exactly nothing beyond its range, so which others share its tile never shows in the picture.

use std::ops::Range;

use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};
use oriel_render::{LightRecord, Lights, Reach};
use oriel_scene::Camera;

use super::brdf::Point;
use crate::lanes::*;
use crate::raster::Rect;

/// The light that arrives at a point from one source.
pub(crate) struct IncidentLight<S: Simd> {
    pub to_light: Vectors<S>,
    /// The cosines of the direction to the light with the normal and with the direction to the eye.
    pub cosines: [Floats<S>; 2],
    /// What the light's colour is multiplied by.
    pub attenuation: Floats<S>,
}

/// Lists, in their order, the lights that may reach something in a tile between these depths.
pub(crate) fn lights_at<'a>(
    lights: &'a Lights,
    camera: &Camera,
    (tile, depths): (Rect, Range<f32>),
    list: &mut Vec<&'a LightRecord>,
) {
    let corner = |x: u16, y: u16| {
        let share = Vec2::new(x.into(), y.into()) / Vec2::new(camera.width as f32, camera.height as f32);
        Vec2::new(camera.left, camera.top) + Vec2::new(camera.right - camera.left, camera.bottom - camera.top) * share
    };
    let (mut min, mut max) = (corner(tile.left, tile.bottom), corner(tile.right, tile.top));
    // The four sides of the tile's frustum: how each leans, and the reciprocal of the length of its normal.
    let leans = Vec4::new(-min.x, -min.y, max.x, max.y);
    let scales = (leans * leans + 1.0).map(f32::sqrt).recip();
    if !camera.orthographic {
        (min, max) = ((min * depths.start).min(min * depths.end), (max * depths.start).max(max * depths.end));
    }
    let (min, max) = (min.extend(depths.start), max.extend(depths.end));
    let reaches = |&Reach { center, radius }: &Reach| {
        let inward = Vec4::new(center.x, center.y, -center.x, -center.y) + leans * center.z;
        (center.max(min).min(max) - center).length_squared() <= radius * radius
            && (camera.orthographic || (inward * scales).min_element() >= -radius)
    };
    let (unbounded, bounded) = lights.listed.split_at(lights.listed.len() - lights.reaches.len());
    list.clear();
    list.extend(unbounded);
    list.extend(bounded.iter().zip(&lights.reaches).filter(|(_, reach)| reaches(reach)).map(|(light, _)| light));
}

/// Returns the light, attenuated as in KHR_lights_punctual, or `None` if it lights no lane. Light from behind counts
/// only under `BOTH_SIDES`.
#[inline(always)]
pub(crate) fn arrival<S: Simd, const BOTH_SIDES: bool>(
    light: &LightRecord,
    p: &Point<S>,
    position: &Vectors<S>,
) -> Option<IncidentLight<S>> {
    let LightRecord { place, cone, .. } = light;
    if place.w < 0.0 {
        return from_direction::<S, BOTH_SIDES>(place.xyz(), p);
    }
    let offset = Vectors::splat(position.x.simd, place.xyz()) - *position;
    let (distance2, height) = (offset.dot(offset).at_least(1e-8), p.normal.dot(offset));
    let reach = distance2 * place.w;
    let is_lit = if BOTH_SIDES { reach.simd_lt(1.0) } else { reach.simd_lt(1.0) & height.simd_gt(0.0) };
    if !is_lit.any_true() {
        return None;
    }
    let inverse_distance = 1.0 / distance2.sqrt();
    let mut attenuation = ((1.0 - reach * reach) * (inverse_distance * inverse_distance)).only(is_lit);
    if *cone != Vec4::W {
        let spot = (cone.w - offset.along(cone.xyz()) * inverse_distance).saturate();
        attenuation *= spot * spot;
    }
    let cosines = [height * inverse_distance, p.to_eye.dot(offset) * inverse_distance];
    Some(IncidentLight { to_light: offset * inverse_distance, cosines, attenuation })
}

#[inline(always)]
pub(crate) fn from_direction<S: Simd, const BOTH_SIDES: bool>(
    to_light: Vec3,
    p: &Point<S>,
) -> Option<IncidentLight<S>> {
    let n_dot_l = p.normal.along(to_light);
    let is_lit = n_dot_l.simd_gt(0.0) | Mask::splat(n_dot_l.simd, BOTH_SIDES);
    if !is_lit.any_true() {
        return None;
    }
    let (cosines, attenuation) = ([n_dot_l, p.to_eye.along(to_light)], splat(n_dot_l.simd, 1.0).only(is_lit));
    Some(IncidentLight { to_light: Vectors::splat(n_dot_l.simd, to_light), cosines, attenuation })
}
