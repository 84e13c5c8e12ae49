//! Convex polygons: hulls in the plane, and clipping in any dimension.

use std::ops::{Add, Mul, Sub};

use glam::Vec2;
use smallvec::SmallVec;

pub(crate) type Polygon<P> = SmallVec<[P; 12]>;

/// The indices of the corners of the points' convex hull, counter-clockwise (Andrew's monotone chain).
pub(crate) fn convex_corners(points: &[Vec2]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..points.len()).collect();
    // Adding zero turns -0 into 0, which `total_cmp` would tell apart.
    let at = |index: usize| (points[index] + Vec2::ZERO).as_dvec2();
    order.sort_by(|&a, &b| at(a).x.total_cmp(&at(b).x).then(at(a).y.total_cmp(&at(b).y)));
    order.dedup_by_key(|index| points[*index]);
    if order.len() < 3 {
        return order;
    }
    let mut corners = Vec::new();
    for _ in 0..2 {
        let start = corners.len();
        for &next in &order {
            while let [.., a, b] = corners[start..]
                && (at(b) - at(a)).perp_dot(at(next) - at(a)) <= 0.0
            {
                corners.pop();
            }
            corners.push(next);
        }
        corners.pop();
        order.reverse();
    }
    corners
}

/// Pairs each corner of a polygon with the one after it.
pub(crate) fn edges<P: Copy>(polygon: &[P]) -> impl Iterator<Item = (P, P)> {
    polygon.iter().copied().zip(polygon.iter().cycle().skip(1).copied())
}

/// The part of a convex polygon where the linear function `height` is not negative (Sutherland and Hodgman).
pub(crate) fn clip<P>(polygon: &[P], height: impl Fn(P) -> f32) -> Polygon<P>
where
    P: Copy + Add<Output = P> + Sub<Output = P> + Mul<f32, Output = P>,
{
    let mut kept = Polygon::new();
    let Some(&(mut from)) = polygon.last() else { return kept };
    let mut before = height(from);
    for &to in polygon {
        let after = height(to);
        if (before < 0.0) != (after < 0.0) {
            // Stepping from the nearer end keeps the cut precise on a long edge.
            kept.push(if before.abs() < after.abs() {
                from + (to - from) * (before / (before - after))
            } else {
                to + (from - to) * (after / (after - before))
            });
        }
        if after >= 0.0 {
            kept.push(to);
        }
        (from, before) = (to, after);
    }
    kept
}

#[cfg(test)]
mod tests {
    use glam::vec2;

    use super::*;

    #[test]
    fn corners_leave_out_inner_repeated_and_collinear_points() {
        let points = [(1, 1), (2, 2), (0, 0), (1, 0), (0, 2), (2, 0), (0, 0)].map(|(x, y)| vec2(x as f32, y as f32));
        assert_eq!(convex_corners(&points), [2, 5, 1, 4]);
        assert_eq!(convex_corners(&[points[2], points[3], points[5]]), [0, 2]);
    }

    #[test]
    fn clipping_cuts_off_a_corner() {
        let triangle = [vec2(0.0, 0.0), vec2(4.0, 0.0), vec2(0.0, 4.0)];
        let kept = clip(&triangle, |point| 1.0 - point.x);
        assert_eq!(kept[..], [vec2(0.0, 0.0), vec2(1.0, 0.0), vec2(1.0, 3.0), vec2(0.0, 4.0)]);
        assert!(clip(&triangle, |point| point.x - 5.0).is_empty());
    }
}
