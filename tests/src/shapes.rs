//! Meshes whose true shape is known. `Primitive::cuboid` makes boxes.

use std::f32::consts::{PI, TAU};

use glam::Vec3;
use oriel_client::Primitive;

/// A rectangle in the XY plane that faces +Z, with texture coordinates.
pub fn quad(width: f32, height: f32) -> Primitive {
    let corners = [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];
    Primitive::new(corners.map(|[x, y]| [x * width, y * height, 0.0]))
        .normals([Vec3::Z; 4])
        .uvs(corners.map(|[x, y]| [x + 0.5, 0.5 - y]))
        .indices([0, 1, 2, 0, 2, 3])
}

/// A closed sphere with smooth normals, of `4 * rings * (rings - 1)` triangles.
pub fn sphere(radius: f32, rings: u32) -> Primitive {
    let sectors = 2 * rings;
    let on_ring = |ring: u32, sector: u32| {
        let (down, around) = (PI * ring as f32 / rings as f32, TAU * sector as f32 / sectors as f32);
        Vec3::new(down.sin() * around.sin(), down.cos(), down.sin() * around.cos())
    };
    let belt = (1..rings).flat_map(|ring| (0..sectors).map(move |sector| on_ring(ring, sector)));
    let normals: Vec<Vec3> = [Vec3::Y, Vec3::NEG_Y].into_iter().chain(belt).collect();
    let index = |ring: u32, sector: u32| match ring {
        0 => 0,
        _ if ring == rings => 1,
        _ => 2 + (ring - 1) * sectors + sector % sectors,
    };
    let triangles = (0..rings).flat_map(|r| (0..sectors).map(move |s| (r, s))).flat_map(|(r, s)| {
        [[index(r, s), index(r + 1, s), index(r + 1, s + 1)], [index(r, s), index(r + 1, s + 1), index(r, s + 1)]]
    });
    Primitive::new(normals.iter().map(|&normal| normal * radius))
        .normals(normals.iter().copied())
        .indices(triangles.filter(|[a, b, c]| b != c && a != c).flatten())
}
