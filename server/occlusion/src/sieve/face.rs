//! Where a triangle may be, and how near, once a rasterizer has rounded it.

use glam::{DVec3, Vec3Swizzles};

use crate::screen::Screen;

/// What is behind another triangle by less than twice this share of its depth may yet win the depth test.
pub(super) const DEPTH_SLACK: f64 = 0.005;
/// The rounding of a triangle's depth anywhere, as a share of its greatest nearness.
const DEPTH_ROUNDING: f64 = 1e-5;

/// Linear functions of `(x, y, 1)` in pixels.
pub(super) struct Face {
    /// Positive wherever it may cover a sample.
    pub edges: [DVec3; 3],
    /// The bounds of its [nearness](Screen::nearness).
    pub at_most: DVec3,
    pub at_least: DVec3,
    /// Its turn, or zero if it is so thin that rounding may turn it over.
    certain_turn: f64,
}

impl Face {
    /// Of points in image space that may be off by `error` metres and then by `snap` pixels.
    #[inline]
    pub fn new(screen: &Screen, [a, b, c]: [DVec3; 3], snap: f64, error: f64) -> Self {
        let depths = DVec3::new(a.z, b.z, c.z);
        let nearest = depths.min_element().max(screen.near);
        let margin = snap + error * screen.zoom / screen.w(nearest);
        let (a, b, c) = (screen.homogeneous(a), screen.homogeneous(b), screen.homogeneous(c));
        let edges = [b.cross(c), c.cross(a), a.cross(b)];
        let turn = edges[0].dot(a);
        let spread = |line: DVec3| margin * line.xy().abs().element_sum();
        let widened = |edge: DVec3| edge * turn.signum() + DVec3::Z * spread(edge);
        let weights = if screen.orthographic { -depths } else { DVec3::ONE };
        let nearness = (edges[0] * weights.x + edges[1] * weights.y + edges[2] * weights.z) * turn.recip();
        let rounding = match screen.orthographic {
            true => DVec3::Z * (DEPTH_SLACK * depths.abs().max_element() + 2.0 * error),
            false => nearness * (DEPTH_SLACK + 2.0 * error / nearest) + DVec3::Z * (DEPTH_ROUNDING / nearest),
        };
        let doubt = rounding + DVec3::Z * spread(nearness);
        let thinnest = spread(edges[0]) * a.z.abs() + spread(edges[1]) * b.z.abs() + spread(edges[2]) * c.z.abs();
        Self {
            edges: [widened(edges[0]), widened(edges[1]), widened(edges[2])],
            at_most: nearness + doubt,
            at_least: nearness - doubt,
            certain_turn: if turn.abs() > thinnest { turn } else { 0.0 },
        }
    }

    pub fn is_turned_from(&self, front: f64) -> bool {
        self.certain_turn * front < 0.0
    }
}
