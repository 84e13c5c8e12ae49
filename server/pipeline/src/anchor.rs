//! Chooses the origin of a frame, so that single precision is enough however far from the world's origin it is.

use glam::DVec3;
use oriel_proto::NEAR_ORIGIN;

/// The nearest point of a coarse grid, which is zero near the origin. Its spacing is a multiple of `period`.
pub(crate) fn anchor_near(point: DVec3, period: Option<f64>) -> DVec3 {
    let least = 2.0 * f64::from(NEAR_ORIGIN);
    let spacing = period.map_or(least, |period| period * (least / period).ceil());
    // Adding zero turns -0 into 0.
    (point / spacing).round() * spacing + 0.0
}
