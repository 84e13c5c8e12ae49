//! Which cells a frame can read. Ambient occlusion reads only those near what is seen, so the rest may stay stale.

use glam::{I64Vec3, Vec2, Vec3, Vec4};
use oriel_scene::{Aabb, Camera};

use crate::BAND;
use crate::layout::Layout;

/// A level is first read at this share of the next finer one's reach: `BLEND_START` of `field_sample.wesl`, less a little.
const HANDOVER: f32 = 0.85;
/// The centre of a traced texel lies at most this many pixels outside the picture.
const OVERSCAN: f32 = 4.0;

/// What ambient occlusion can read for one view. All of it is from the layout's anchor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Demand {
    eye: Vec3,
    /// The sides of the view's frustum from the eye, with unit normals that face inwards.
    sides: [Vec4; 4],
    seen: Aabb,
    radius: f32,
}

impl Demand {
    /// `seen` is around all that is drawn, and `radius` is the occlusion's.
    pub fn new(camera: &Camera, seen: Aabb, radius: f32) -> Self {
        let (min, max) = (Vec2::new(camera.left, camera.bottom), Vec2::new(camera.right, camera.top));
        let overscan = (max - min) * OVERSCAN / Vec2::new(camera.width as f32, camera.height as f32);
        let (min, max) = (min - overscan, max + overscan);
        let side = |(inward, edge): (Vec3, f32)| match camera.orthographic {
            true => (camera.rotation * inward).extend(-edge),
            false => (camera.rotation * (inward + Vec3::Z * edge).normalize()).extend(0.0),
        };
        let sides = [(Vec3::X, min.x), (Vec3::NEG_X, -max.x), (Vec3::Y, min.y), (Vec3::NEG_Y, -max.y)].map(side);
        Self { eye: camera.eye, sides, seen, radius }
    }

    /// Says whether a brick of a level may be read, by its first cell.
    pub(crate) fn of_level(self, layout: &Layout, level: u32) -> impl Fn(I64Vec3) -> bool + use<> {
        let (Self { eye, sides, seen, radius }, anchor) = (self, layout.anchor);
        let (center, exact_cell) = (layout.center, layout.grid.cell_size_at(level));
        let cell = exact_cell as f32;
        // A sample is filtered from the cells within one of it, and those of a brick are within 1.5 of its middle.
        let half_side = 2.51 * cell;
        let has_finer = level > 0 && radius <= BAND * 0.8 * cell;
        let hollow = if has_finer { HANDOVER * layout.reach_in_cells() * 0.5 * cell - radius - half_side } else { 0.0 };
        let near_seen = seen.grown(radius + half_side);
        move |corner| {
            let middle = ((corner.as_dvec3() + 1.5) * exact_cell - anchor).as_vec3();
            let is_beyond = |side: &Vec4| {
                side.dot((middle - eye).extend(1.0)) < -radius - half_side * side.truncate().abs().element_sum()
            };
            near_seen.contains(middle)
                && (middle - center).abs().max_element() >= hollow
                && !sides.iter().any(is_beyond)
        }
    }
}
