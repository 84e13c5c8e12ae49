//! Convex parts of the picture, row by row.

use glam::{DVec2, DVec3};

/// A convex region, as the lines `x = slope * y + intercept` that bound it on the left and on the right.
pub(super) struct Region {
    /// The heights of the region's top and bottom.
    pub heights: (f64, f64),
    slopes: [DVec2; MOST_SIDES],
    intercepts: [DVec2; MOST_SIDES],
    /// How many of the slopes and intercepts are in use.
    count: usize,
}

const MOST_SIDES: usize = 5;

impl Region {
    /// Where, between two heights, `side.dot((x, y, 1))` is positive for every side.
    ///
    /// The lanes hold a left bound and a negated right bound, so that the greatest is the tightest in both.
    pub fn new(sides: &[DVec3], (mut top, mut bottom): (f64, f64)) -> Self {
        let (mut slopes, mut intercepts) = ([DVec2::ZERO; MOST_SIDES], [DVec2::NEG_INFINITY; MOST_SIDES]);
        let mut counts = [0; 2];
        for side in sides {
            if side.x.abs() > 1e-12 * side.y.abs() {
                let lane = usize::from(side.x < 0.0);
                slopes[counts[lane]][lane] = -side.y / side.x.abs();
                intercepts[counts[lane]][lane] = -side.z / side.x.abs();
                counts[lane] += 1;
            } else if side.y > 0.0 {
                top = top.max(-side.z / side.y);
            } else if side.y < 0.0 {
                bottom = bottom.min(-side.z / side.y);
            } else if side.z < 0.0 {
                bottom = f64::NEG_INFINITY;
            }
        }
        Self { heights: (top, bottom), slopes, intercepts, count: counts[0].max(counts[1]) }
    }

    #[inline]
    pub fn span(&self, y: f64) -> (f64, f64) {
        let lines = self.slopes.iter().zip(&self.intercepts).take(self.count);
        let bounds = lines.fold(DVec2::NEG_INFINITY, |bounds, (slope, intercept)| bounds.max(slope * y + intercept));
        (bounds.x, -bounds.y)
    }
}
