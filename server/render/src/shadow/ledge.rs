//! Gives a wall that is edge on to the light a width.
//!
//! Such a wall owns no sample, so the filter would reach past it, and let light in along the floor of a sealed room.
//! That is the usual case for a sun straight above. So each of its edges is drawn as a narrow ledge.

use glam::DVec3;

use super::address::{Frustum, LEDGE_TEXELS};

/// A wall is at least this many texels deep. Anything lower hides too little of a floor for a leak to show.
const LEAST_DEPTH: f64 = 16.0;

/// The triangles of a triangle's ledges, if it needs any. All are relative to the frustum's origin.
#[inline]
pub(super) fn ledges(frustum: &Frustum, corners: &[DVec3; 3]) -> Option<impl Iterator<Item = [DVec3; 3]> + use<>> {
    let (Frustum { forward, texel, lamp_range, .. }, [a, b, c]) = (*frustum, *corners);
    let depths = DVec3::from(corners.map(|corner| corner.dot(forward)));
    let texel_at = move |depth: f64| if lamp_range.is_some() { texel * depth } else { texel };
    let (depth, nearest_texel) = (depths.max_element() - depths.min_element(), texel_at(depths.min_element()));
    if nearest_texel <= 0.0 || depth < LEAST_DEPTH * nearest_texel {
        return None;
    }
    let normal = (b - a).cross(c - a).try_normalize()?;
    let slant = normal.dot(if lamp_range.is_some() { a.normalize() } else { forward });
    let ledge = move |ends: [DVec3; 2]| {
        let [from, to] =
            ends.map(|end| [-1.0, 1.0].map(|side| end + normal * (side * LEDGE_TEXELS * texel_at(end.dot(forward)))));
        [[from[0], from[1], to[1]], [from[0], to[1], to[0]]]
    };
    (depth * slant.abs() < LEDGE_TEXELS * nearest_texel).then(|| [[a, b], [b, c], [c, a]].into_iter().flat_map(ledge))
}
