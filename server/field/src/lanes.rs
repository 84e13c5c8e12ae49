//! Distances from the 64 cells of a brick at once, as branch-free loops that the compiler vectorises.
//!
//! Everything is in cells, from the brick's corner. `field_triangle.wesl` does the same for one cell.

use glam::{Vec2, Vec3A, Vec4, Vec4Swizzles};

/// A value for each cell of a brick, as four slices along z.
pub(crate) type Lanes = [[f32; 16]; 4];

/// The coordinates of the cells of a slice.
const X: [f32; 16] = [0., 1., 2., 3., 0., 1., 2., 3., 0., 1., 2., 3., 0., 1., 2., 3.];
const Y: [f32; 16] = [0., 0., 0., 0., 1., 1., 1., 1., 2., 2., 2., 2., 3., 3., 3., 3.];

/// Lengths whose square is below this are zero.
const TINY: f32 = 1e-12;

/// Unlike `f32::min` and `f32::max` these are one instruction. They give `b` if either is NaN.
#[inline(always)]
fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Whether a box is nearer to any cell than that cell's `nearest`, a squared distance.
#[inline(always)]
pub(crate) fn box_is_nearer(center: Vec3A, half_size: Vec3A, nearest: &Lanes) -> bool {
    let gaps = |center: f32, half_size: f32| {
        let gaps = ((Vec4::new(0.0, 1.0, 2.0, 3.0) - center).abs() - half_size).max(Vec4::ZERO);
        gaps * gaps
    };
    let (x, y, z) = (gaps(center.x, half_size.x), gaps(center.y, half_size.y), gaps(center.z, half_size.z));
    let (z0, z1, z2, z3) = (z.xxxx(), z.yyyy(), z.zzzz(), z.wwww());
    let room = |first: usize| {
        let row = |slice: usize| Vec4::from_slice(&nearest[slice][first..]);
        (row(0) - z0).max(row(1) - z1).max((row(2) - z2).max(row(3) - z3))
    };
    (room(0) - y.xxxx()).max(room(4) - y.yyyy()).max((room(8) - y.zzzz()).max(room(12) - y.wwww())).cmpgt(x).any()
}

/// Lowers each of `nearest` to the squared distance to a triangle, which may be a line or a point.
#[inline(always)]
pub(crate) fn approach_triangle(corners: [Vec3A; 3], nearest: &mut Lanes) {
    let PlanarTriangle { origin, axes, length, apex } = PlanarTriangle::new(corners);
    let (left, right) = (apex, apex - Vec2::new(length, 0.0));
    let [left_step, right_step] = [left, right].map(|edge| edge / max(edge.length_squared(), TINY));
    let mut in_slice = [[0.0; 16]; 3];
    for (coordinates, axis) in in_slice.iter_mut().zip(axes) {
        let at_corner = -axis.dot(origin);
        for i in 0..16 {
            coordinates[i] = axis.x * X[i] + axis.y * Y[i] + at_corner;
        }
    }
    for (z, nearest) in nearest.iter_mut().enumerate() {
        let lift = [axes[0].z * z as f32, axes[1].z * z as f32, axes[2].z * z as f32];
        for i in 0..16 {
            let (u, v, w) = (in_slice[0][i] + lift[0], in_slice[1][i] + lift[1], in_slice[2][i] + lift[2]);
            // With the longest edge as the base, the nearest point is on the base if the cell is below it, and
            // otherwise on one of the other two edges, or inside.
            let past_end = u - length;
            let beside_base = max(max(-u, past_end), 0.0);
            let to_sides = min(to_edge(u, v, left, left_step), to_edge(past_end, v, right, right_step));
            let past_sides = (v * left.x > u * left.y) | (v * right.x < past_end * right.y);
            let outside = past_sides | (beside_base > 0.0) | (v > apex.y);
            let above = if outside { to_sides } else { 0.0 };
            let in_plane = if v <= 0.0 { beside_base * beside_base + v * v } else { above };
            nearest[i] = min(in_plane + w * w, nearest[i]);
        }
    }
}

/// The squared distance from (u, v) to the segment from the origin to `edge`.
#[inline(always)]
fn to_edge(u: f32, v: f32, edge: Vec2, step: Vec2) -> f32 {
    let along = min(max(u * step.x + v * step.y, 0.0), 1.0);
    let (du, dv) = (u - along * edge.x, v - along * edge.y);
    du * du + dv * dv
}

/// A triangle in a frame of its own, where its corners are (0, 0), (length, 0) and `apex`. The frame is orthonormal
/// however thin the triangle is, so slivers need no case of their own.
struct PlanarTriangle {
    origin: Vec3A,
    axes: [Vec3A; 3],
    length: f32,
    apex: Vec2,
}

impl PlanarTriangle {
    #[inline(always)]
    fn new([a, b, c]: [Vec3A; 3]) -> Self {
        let (ab, bc, ca) = (a.distance_squared(b), b.distance_squared(c), c.distance_squared(a));
        let (origin, end, apex) = match () {
            () if ab >= bc && ab >= ca => (a, b, c),
            () if bc >= ca => (b, c, a),
            () => (c, a, b),
        };
        let (base, side) = (end - origin, apex - origin);
        let along = unit_or(base, || Vec3A::X);
        let up = unit_or(along.cross(side).cross(along), || along.any_orthonormal_vector());
        let apex = Vec2::new(side.dot(along), max(side.dot(up), 0.0));
        Self { origin, axes: [along, up, along.cross(up)], length: base.dot(along), apex }
    }
}

#[inline(always)]
fn unit_or(vector: Vec3A, fallback: impl FnOnce() -> Vec3A) -> Vec3A {
    let squared = vector.length_squared();
    if squared > TINY { vector / squared.sqrt() } else { fallback() }
}

/// Adds one to each cell whose ray along +x leaves through the triangle, and takes one from those that enter.
///
/// An edge is always evaluated from its lower end, so the two triangles that share it agree to the last bit on which
/// side a ray passes, and no ray slips between them.
#[inline(always)]
pub(crate) fn cross_triangle([a, b, c]: [Vec3A; 3], windings: &mut [[i32; 16]; 4]) {
    // Here a lane is a ray: X holds its y, and Y its z.
    let mut turns = [0; 16];
    for (from, to) in [(a, b), (b, c), (c, a)] {
        let (low, high, sign) = if from.z < to.z { (from, to, 1) } else { (to, from, -1) };
        for i in 0..16 {
            let is_left = (high.y - low.y) * (Y[i] - low.z) > (X[i] - low.y) * (high.z - low.z);
            turns[i] += sign * i32::from((low.z <= Y[i]) & (Y[i] < high.z) & is_left);
        }
    }
    if turns == [0; 16] {
        return;
    }
    let normal = (b - a).cross(c - a);
    for (ray, &turn) in turns.iter().enumerate().filter(|(_, turn)| **turn != 0) {
        let on_plane = a.x - (normal.y * (X[ray] - a.y) + normal.z * (Y[ray] - a.z)) / normal.x;
        let hit = min(max(on_plane, a.min(b).min(c).x), a.max(b).max(c).x);
        for x in 0..4 {
            windings[ray / 4][ray % 4 * 4 + x] += turn * i32::from((x as f32) < hit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::exact_distance;

    #[test]
    fn distances_are_exact_for_triangles_slivers_lines_and_points() {
        let mut random = fastrand::Rng::with_seed(3);
        for case in 0..1000 {
            let [a, b, c] = [(); 3].map(|()| Vec3A::new(random.f32(), random.f32(), random.f32()) * 12.0 - 4.0);
            let on_line = a.lerp(b, random.f32());
            let corners = match case % 6 {
                0 => [a, b, b],
                1 => [a, a, a],
                2 => [on_line, a, b],
                3 => [a, on_line + c * 1e-5, b],
                4 => [a.round(), b.round(), c.round()],
                _ => [a, b, c],
            };
            let mut nearest = [[f32::MAX; 16]; 4];
            approach_triangle(corners, &mut nearest);
            for (cell, squared) in nearest.as_flattened().iter().enumerate() {
                let point = glam::Vec3::new(X[cell % 16], Y[cell % 16], (cell / 16) as f32);
                let exact = exact_distance(point, &[corners.map(Into::into)]);
                assert!((squared.sqrt() - exact).abs() < 1e-4, "{corners:?} from {point}: {squared} for {exact}");
            }
        }
    }
}
