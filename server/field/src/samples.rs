//! Meshes for tests, and a slow distance to check against.

use std::f32::consts::{PI, TAU};

use glam::{DVec3, Vec3};

fn two_triangles([a, b, c, d]: [Vec3; 4]) -> [[Vec3; 3]; 2] {
    [[a, b, c], [a, c, d]]
}

/// A square that faces up.
pub fn quad(half_size: f32) -> Vec<[Vec3; 3]> {
    two_triangles([(-1., -1.), (-1., 1.), (1., 1.), (1., -1.)].map(|(x, z)| Vec3::new(x, 0.0, z) * half_size)).to_vec()
}

pub fn cuboid(half_size: Vec3) -> Vec<[Vec3; 3]> {
    let face = |axis: usize, side: f32| {
        let [out, u, v] = [axis, axis + 1, axis + 2].map(|i| Vec3::AXES[i % 3] * half_size);
        let (out, u) = (out * side, u * side);
        two_triangles([out - u - v, out + u - v, out + u + v, out - u + v])
    };
    (0..3).flat_map(|axis| [face(axis, 1.0), face(axis, -1.0)]).flatten().collect()
}

/// A UV sphere as people write one: the seam and the poles meet only as well as the sines round.
pub fn sphere(radius: f32, rings: u32) -> Vec<[Vec3; 3]> {
    let point = |(ring, segment): (u32, u32)| {
        let (down, around) = (PI * ring as f32 / rings as f32, TAU * segment as f32 / (2 * rings) as f32);
        Vec3::new(down.sin() * around.cos(), down.cos(), down.sin() * around.sin()) * radius
    };
    let patch = |r, s| two_triangles([(r, s), (r, s + 1), (r + 1, s + 1), (r + 1, s)].map(point));
    (0..rings).flat_map(|ring| (0..2 * rings).flat_map(move |segment| patch(ring, segment))).collect()
}

/// The distance to the nearest triangle, in double precision and by another method than the composite's.
pub fn exact_distance(point: Vec3, triangles: &[[Vec3; 3]]) -> f32 {
    let to_triangle = |triangle: &[Vec3; 3]| {
        let [a, b, c] = triangle.map(|corner| corner.as_dvec3() - point.as_dvec3());
        let normal = (b - a).cross(c - a);
        let edges = [(a, b), (b, c), (c, a)];
        if edges.iter().all(|(from, to)| from.cross(*to).dot(normal) > 0.0) {
            return a.dot(normal.normalize()).abs();
        }
        let to_edge = |&(from, to): &(DVec3, DVec3)| {
            from.lerp(to, (from.dot(from - to) / from.distance_squared(to).max(1e-30)).clamp(0.0, 1.0)).length()
        };
        edges.iter().map(to_edge).fold(f64::MAX, f64::min)
    };
    triangles.iter().map(to_triangle).fold(f64::MAX, f64::min) as f32
}
