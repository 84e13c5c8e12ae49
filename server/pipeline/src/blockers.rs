//! What of a model blocks light, and so belongs in the distance field.

use std::sync::Arc;

use oriel_field::{Blocker, Cutout, Shape};
use oriel_packet::{FIELD_TRANSMITTANCE, SurfacePoint};
use oriel_scene::Geometry;

use crate::extraction::{Model, Part};

/// `None` for a model that blocks no light.
pub(crate) fn field_shape(model: &Model) -> Option<Arc<Shape>> {
    model.field_shape.get_or_init(|| Shape::shared(model.levels[0].iter().filter_map(blocker).collect())).clone()
}

fn blocker(part: &Part) -> Option<Blocker> {
    let (geometry, surface) = (part.shape.geometry.clone(), part.surface.clone());
    if !part.stops_light() {
        return None;
    }
    let (hash, is_even) = (surface.key(), surface.is_even(&geometry));
    let blocks = Box::new(move |geometry: &Geometry, triangle: usize, weights| {
        let at = SurfacePoint { geometry, corners: geometry.triangles()[triangle], weights };
        surface.transmittance(at).max_element() < FIELD_TRANSMITTANCE
    });
    match is_even {
        true => blocks(&geometry, 0, glam::Vec3::X).then_some(Blocker { geometry, cutout: None }),
        false => Some(Blocker { geometry, cutout: Some(Cutout { hash, blocks }) }),
    }
}
