//! What of a model blocks light, and so belongs in the distance field.

use std::sync::Arc;

use oriel_field::{Blocker, Cutout, Shape};
use oriel_scene::{AlphaMode, ContentHash, MapSlot};

use crate::extraction::{Model, Part};
use crate::mask;

/// The field has no half measures, so a blended surface blocks light where it stops most of it.
const BLENDED_CUTOFF: f32 = 0.5;

/// `None` for a model that blocks no light.
pub(crate) fn field_shape(model: &Model) -> Option<Arc<Shape>> {
    model.field_shape.get_or_init(|| Shape::shared(model.levels[0].iter().filter_map(blocker).collect())).clone()
}

fn blocker(part: &Part) -> Option<Blocker> {
    let (geometry, material) = (part.shape.geometry.clone(), &part.surface.material);
    if geometry.triangles().is_empty() || part.is_sky() {
        return None;
    }
    let cutoff = match material.alpha_mode {
        AlphaMode::Opaque => return Some(Blocker { geometry, cutout: None }),
        AlphaMode::Mask => material.alpha_cutoff,
        AlphaMode::Blend => BLENDED_CUTOFF,
    };
    let texture = part.surface.textures[MapSlot::BaseColor as usize].as_ref();
    if texture.is_none() && geometry.colors.is_empty() {
        return (material.base_color.w >= cutoff).then_some(Blocker { geometry, cutout: None });
    }
    let hash = ContentHash::of([&material.hash.0[..], texture.map_or(&[][..], |texture| &texture.hash.0)]);
    let surface = part.surface.clone();
    let blocks =
        Box::new(move |geometry: &_, triangle, weights| mask::alpha(&surface, geometry, triangle, weights) >= cutoff);
    Some(Blocker { geometry, cutout: Some(Cutout { hash, blocks }) })
}
