//! Finds the convex polygon that a portal's triangles cover.

use glam::{DVec2, DVec3, Vec3};

pub struct Outline {
    /// The points run counter-clockwise as seen from the triangles' front.
    pub points: Vec<Vec3>,
    /// Whether the triangles leave part of the outline uncovered.
    pub concave: bool,
}

/// Outlines the triangles whose `corners` come in threes. Returns `None` if they have no area.
pub fn outline(corners: &[Vec3]) -> Option<Outline> {
    let triangles = corners.as_chunks::<3>().0.iter().map(|triangle| triangle.map(|corner| corner.as_dvec3()));
    let areas: Vec<DVec3> = triangles.map(|[a, b, c]| (b - a).cross(c - a) / 2.0).collect();
    // The faces of a two-sided portal cancel, so then the first of the largest decides.
    let largest = *areas.iter().rev().max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?;
    let total: DVec3 = areas.iter().sum();
    let normal = if total.length() > largest.length() / 2.0 { total } else { largest }.try_normalize()?;

    let across = normal.any_orthonormal_vector();
    let up = normal.cross(across);
    let flatten = |&corner: &Vec3| {
        let offset = corner.as_dvec3() - corners[0].as_dvec3();
        (DVec2::new(offset.dot(across), offset.dot(up)), corner)
    };
    let hull = convex_hull(corners.iter().map(flatten).collect());
    let next = hull.iter().cycle().skip(1);
    let hull_area = hull.iter().zip(next).map(|(a, b)| a.0.perp_dot(b.0)).sum::<f64>() / 2.0;
    let covered: f64 = areas.iter().map(|area| area.dot(normal).max(0.0)).sum();
    let points: Vec<Vec3> = hull.into_iter().map(|(_, corner)| corner).collect();
    (points.len() >= 3).then_some(Outline { points, concave: covered < 0.99 * hull_area })
}

/// Andrew's monotone chain: counter-clockwise, without repeated points or points inside an edge.
fn convex_hull(mut points: Vec<(DVec2, Vec3)>) -> Vec<(DVec2, Vec3)> {
    // Adding zero turns -0 into 0, which `total_cmp` would tell apart.
    let order = |a: f64, b: f64| (a + 0.0).total_cmp(&(b + 0.0));
    points.sort_by(|(a, _), (b, _)| order(a.x, b.x).then(order(a.y, b.y)));
    let mut hull: Vec<(DVec2, Vec3)> = Vec::new();
    for _half in 0..2 {
        let start = hull.len();
        for &point in &points {
            while let [.., (a, _), (b, _)] = hull[start..]
                && (b - a).perp_dot(point.0 - a) <= 0.0
            {
                hull.pop();
            }
            hull.push(point);
        }
        hull.pop();
        points.reverse();
    }
    // Rounding can leave a point of a straight edge just outside it.
    let turns = |at: usize| {
        let [before, here, after] = [hull.len() - 1, 0, 1].map(|step| hull[(at + step) % hull.len()].0);
        (here - before).perp_dot(after - here) > 1e-9 * here.distance(before) * here.distance(after)
    };
    (0..hull.len()).filter(|&at| turns(at)).map(|at| hull[at]).collect()
}
