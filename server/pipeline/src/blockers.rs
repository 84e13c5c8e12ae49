//! What of a model blocks light, and so belongs in the distance field.

use oriel_field::{Blocker, Cutout, FieldShapes, Shape, grade_of};
use oriel_packet::{FIELD_TRANSMITTANCE, SurfacePoint};
use oriel_scene::{ContentHash, Geometry};

use crate::extraction::{Model, Part};

pub(crate) fn field_shapes(model: &Model) -> FieldShapes {
    let shape = |grade| Shape::shared(model.levels[0].iter().filter_map(|part| blocker(part, grade)).collect());
    let shapes = || FieldShapes { solid: shape(None), glass: std::array::from_fn(|grade| shape(Some(grade))) };
    model.field_shapes.get_or_init(shapes).clone()
}

/// Returns the portion of a part that is glass of this grade, or the solid portion if `grade` is `None`.
fn blocker(part: &Part, grade: Option<usize>) -> Option<Blocker> {
    let (geometry, surface) = (part.shape.geometry.clone(), part.surface.clone());
    if !part.stops_light() || (grade.is_some() && !surface.is_translucent()) {
        return None;
    }
    let hash = ContentHash::of([&surface.key().0[..], grade.map(|grade| grade as u8).as_slice()]);
    let is_even = surface.is_even(&geometry);
    let blocks = Box::new(move |geometry: &Geometry, triangle: usize, weights| {
        let at = SurfacePoint { geometry, corners: geometry.triangles()[triangle], weights };
        let through = surface.transmittance(at).max_element();
        if through < FIELD_TRANSMITTANCE {
            grade.is_none()
        } else {
            grade.is_some() && grade == grade_of(1.0 - through)
        }
    });
    match is_even {
        true => blocks(&geometry, 0, glam::Vec3::X).then_some(Blocker { geometry, cutout: None }),
        false => Some(Blocker { geometry, cutout: Some(Cutout { hash, blocks }) }),
    }
}
