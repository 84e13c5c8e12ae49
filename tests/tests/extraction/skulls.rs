//! Scenes of a scanned skull, for the tests and the benchmark.

use std::f32::consts::TAU;

use glam::{Quat, Vec3};
use oriel_client::{Camera, Edit, Entity, Frame, Import, View, World};

/// Loads `side * side` skulls: a centred grid on the ground, at a pitch of 1.25 m.
pub async fn load_field(world: &World, side: u32) {
    world.import(Import::file(oriel_tests::shared("data/meshes/skull.glb")).root("file")).await.unwrap();
    let place = |index: u32| 1.25 * (index as f32 - (side - 1) as f32 / 2.0);
    let skull = |n| Entity::new(format!("skull{n}")).mesh("file/0").at([place(n % side), 0.0, place(n / side)]);
    world.edit(Edit::new().despawn("file").spawn_all((0..side * side).map(skull))).await.unwrap();
}

/// How far, in pixels of a picture 720 high, the outline of a lone skull at `pixel_error` 1 strays from the true one.
/// One figure for each of `views` cameras around it. Both are drawn four times as large, to measure parts of a pixel.
pub async fn outline_errors(world: &World, distance: f32, views: u32) -> Vec<f64> {
    const ZOOM: f32 = 4.0;
    let (min, max) = world.bounds().await.unwrap().unwrap();
    let (center, focal) = ((min + max) / 2.0, ZOOM * 360.0 / 30f32.to_radians().tan());
    let side = (focal * min.distance(max) / distance).ceil();
    let mut errors = Vec::new();
    for turn in 0..views {
        let around = Quat::from_rotation_y(TAU * turn as f32 / views as f32) * Quat::from_rotation_x(-0.3);
        let camera = Camera::look_at(center + around * Vec3::Z * distance, center);
        let view =
            View::new(camera.intrinsics(focal, focal, side / 2.0, side / 2.0)).size(side as u32, side as u32).ids();
        let cut = world.render(view.clone().pixel_error(ZOOM)).await.unwrap();
        let full = world.render(view.pixel_error(0.0)).await.unwrap();
        assert!(cut.lod().triangles < full.lod().triangles);
        errors.push(overhang(&cut, &full).max(overhang(&full, &cut)) / f64::from(ZOOM));
    }
    errors
}

/// The greatest distance from a pixel that `a` covers to the nearest that `b` covers.
fn overhang(a: &Frame, b: &Frame) -> f64 {
    let (width, a, b) = (a.width() as usize, a.id_image().unwrap(), b.id_image().unwrap());
    let is_rim = |&i: &usize| b[i] != 0 && [i - 1, i + 1, i - width, i + width].iter().any(|&beside| b[beside] == 0);
    let rim: Vec<usize> = (width..b.len() - width).filter(is_rim).collect();
    let distance =
        |i: usize, j: usize| ((i % width).abs_diff(j % width) as f64).hypot((i / width).abs_diff(j / width) as f64);
    let to_rim = |i| rim.iter().map(|&j| distance(i, j)).fold(f64::INFINITY, f64::min);
    (0..a.len()).filter(|&i| a[i] != 0 && b[i] == 0).map(to_rim).fold(0.0, f64::max)
}
