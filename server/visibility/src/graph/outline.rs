//! Polygons as people draw them: nearly flat, nearly convex.

use glam::{Affine3A, DVec3, Vec2, Vec3};
use smallvec::SmallVec;

use crate::shape::{TOUCH, flat, rounding_at};

/// The convex polygon around a loop of points, and how well the loop fits it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outline {
    /// Points of the loop, counter-clockwise about `normal`.
    pub corners: SmallVec<[Vec3; 4]>,
    pub center: Vec3,
    pub normal: Vec3,
    /// How far the loop strays behind and in front of the plane.
    pub depth: (f32, f32),
    /// How far rounding may have turned `normal`, in radians. It is large for a sliver.
    pub wobble: f32,
    /// The polygon's rough extent at right angles to its longest diagonal.
    pub width: f32,
    pub convex: bool,
}

impl Outline {
    /// Returns `None` if there is no point, or one that is not finite.
    pub fn new(points: &[Vec3]) -> Option<Self> {
        let center = (points.iter().map(|point| point.as_dvec3()).sum::<DVec3>() / points.len() as f64).as_vec3();
        let spokes: Vec<DVec3> = points.iter().map(|point| point.as_dvec3() - center.as_dvec3()).collect();
        let longest = spokes.iter().copied().max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?;
        if !longest.is_finite() {
            return None;
        }
        // The halves of a bow tie cancel, so the areas are summed as if they all turned one way.
        let turns = || flat::edges(&spokes).map(|(from, to)| from.cross(to));
        let widest = turns().max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?;
        let area: DVec3 = turns().map(|turn| turn * turn.dot(widest).signum()).sum();
        let area = area * turns().sum::<DVec3>().dot(area).signum();
        let fallback = longest.try_normalize().map_or(DVec3::Z, |along| along.any_orthonormal_vector());
        let normal = area.normalize_or(fallback).as_vec3();

        let (u, v) = normal.any_orthonormal_pair();
        let v = v * u.cross(v).dot(normal).signum();
        let flattened: Vec<Vec2> =
            points.iter().map(|&point| Vec2::new(u.dot(point - center), v.dot(point - center))).collect();
        let corners = flat::convex_corners(&flattened);
        let heights = points.iter().map(|&point| normal.dot(point - center));
        let width = (area.length() / (4.0 * longest.length()).max(1e-30)) as f32;
        let rounding = rounding_at(center.abs() + longest.length() as f32);
        let around = perimeter(&corners.iter().map(|&corner| flattened[corner]).collect::<Vec<_>>());
        Some(Self {
            corners: corners.iter().map(|&corner| points[corner]).collect(),
            center,
            normal,
            depth: heights.fold((0.0, 0.0), |(low, high), height| (height.min(low), height.max(high))),
            wobble: (rounding / width.max(1e-30)).min(1.0),
            width,
            convex: perimeter(&flattened) <= around * 1.0001 + TOUCH * 0.1,
        })
    }

    pub fn is_bent(&self) -> bool {
        self.depth.1 - self.depth.0 > TOUCH + 2.0 * rounding_at(self.center)
    }

    pub fn reversed(mut self) -> Self {
        self.corners.reverse();
        Self { normal: -self.normal, depth: (-self.depth.1, -self.depth.0), ..self }
    }

    /// How far in front of its plane a point is.
    pub fn height(&self, point: Vec3) -> f32 {
        self.normal.dot(point - self.center)
    }

    /// Returns the corners, moved along the normal to `height`.
    pub fn at_height(&self, height: f32) -> impl Iterator<Item = Vec3> {
        self.corners.iter().map(move |&corner| corner + self.normal * (height - self.height(corner)))
    }
}

/// A loop in world space, with its front where the transform takes it, also under mirroring.
pub(crate) fn place_loop(points: &[Vec3], world_from_local: &Affine3A) -> Vec<Vec3> {
    let mut points: Vec<Vec3> = points.iter().map(|&point| world_from_local.transform_point3(point)).collect();
    if world_from_local.matrix3.determinant() < 0.0 {
        points.reverse();
    }
    points
}

fn perimeter(polygon: &[Vec2]) -> f32 {
    flat::edges(polygon).map(|(from, to)| from.distance(to)).sum()
}

#[cfg(test)]
mod tests {
    use glam::vec3;

    use super::*;

    const SQUARE: [Vec3; 4] = [Vec3::ZERO, Vec3::X, vec3(1.0, 1.0, 0.0), Vec3::Y];

    #[test]
    fn the_normal_follows_the_winding() {
        let outline = Outline::new(&SQUARE).unwrap();
        assert!(outline.normal == Vec3::Z && outline.convex && !outline.is_bent());
        assert_eq!(Outline::new(&[3, 2, 1, 0].map(|corner| SQUARE[corner])).unwrap().normal, -Vec3::Z);
    }

    #[test]
    fn a_bow_tie_keeps_its_plane_and_all_its_corners() {
        let outline = Outline::new(&[0, 2, 1, 3].map(|corner| SQUARE[corner])).unwrap();
        assert!(outline.normal.abs() == Vec3::Z && !outline.convex && outline.corners.len() == 4);
    }

    #[test]
    fn a_lifted_corner_is_bent_and_a_line_has_no_width() {
        assert!(Outline::new(&[SQUARE[0], SQUARE[1], vec3(1.0, 1.0, 0.1), SQUARE[3]]).unwrap().is_bent());
        let line = Outline::new(&[Vec3::ZERO, Vec3::X, Vec3::X * 2.0]).unwrap();
        assert!(line.width == 0.0 && line.wobble == 1.0 && line.normal.x == 0.0);
    }
}
