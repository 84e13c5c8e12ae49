//! What is hidden is left out, and no output shows it.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{Quat, Vec3};
use oriel_client::v1::{Culling, MeshDetail};
use oriel_client::{Camera, Edit, Entity, Frame, Material, Mesh, Primitive, View};
use oriel_tests::shapes;

use crate::picture::build;

fn assets() -> Edit {
    Edit::new()
        .put_mesh(Mesh::new("box", Primitive::cuboid([1.0; 3])))
        .put_mesh(Mesh::new("sheet", shapes::quad(1.0, 1.0)))
        .put_mesh(Mesh::new("ball", shapes::sphere(0.5, 9)).detail(MeshDetail::AsGiven))
        .put_material(Material::new("plain").color([0.8, 0.3, 0.1]))
        .put_material(Material::new("both").color([0.1, 0.3, 0.8]).double_sided())
        .put_material(Material::new("glass").opacity(0.5).double_sided())
}

fn scatter(rng: &mut Rng) -> Vec3 {
    Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0
}

/// Things that cross, some mirrored and some very thin. On a grid, they also abut, share planes and are seen edge on.
fn heap(rng: &mut Rng, centre: Vec3, on_grid: bool) -> Edit {
    let floor =
        Entity::new("floor").mesh("box").material("plain").scale([200.0, 1.0, 200.0]).at(centre - Vec3::Y * 3.5);
    let thing = |n| {
        let (at, signs) = (scatter(rng) * 4.0, scatter(rng).signum());
        let (at, scale, rotation) = if on_grid {
            (at.round(), (scatter(rng).abs() * 3.0).ceil(), Quat::IDENTITY)
        } else {
            (at, scatter(rng).abs().powf(2.0) * 6.0 + 0.002, Quat::from_scaled_axis(scatter(rng) * TAU))
        };
        let mesh = rng.choice(["box", "box", "sheet", "ball"]).unwrap();
        let material = rng.choice(["plain", "plain", "plain", "both", "both", "glass"]).unwrap();
        Entity::new(format!("{n}"))
            .mesh(mesh)
            .material(material)
            .at(centre + at)
            .rotation(rotation)
            .scale(scale * signs)
    };
    assets().spawn(floor).spawn_all((0..80).map(thing))
}

fn camera(rng: &mut Rng, centre: Vec3, on_grid: bool) -> Camera {
    let camera = if on_grid {
        Camera::at(centre + (scatter(rng) * 4.0).round() * 0.5 + Vec3::Z * 6.0, Quat::IDENTITY)
    } else {
        Camera::look_at(centre + scatter(rng) * 7.0, centre + scatter(rng))
    };
    // These lenses put the grid's lines through the centres of pixels.
    let camera = match rng.u32(..3) {
        0 => camera.orthographic(75.0 / 8.0),
        1 => camera.intrinsics(60.0, 60.0, 40.5, 30.5),
        _ => camera,
    };
    if rng.bool() { camera.near(2.5).far(8.5) } else { camera }
}

fn outputs(frame: &Frame) -> [Vec<u8>; 4] {
    [
        bytemuck::cast_slice(&frame.color().unwrap()).to_vec(),
        bytemuck::cast_slice(&frame.depth().unwrap()).to_vec(),
        bytemuck::cast_slice(&frame.normals().unwrap()).to_vec(),
        bytemuck::cast_slice(&frame.id_image().unwrap()).to_vec(),
    ]
}

#[tokio::test]
async fn no_output_changes_in_heaps_of_awkward_things() {
    let mut hidden = 0;
    // The later seeds put a corner on a sample, or show a triangle that snapping turns over.
    for seed in (0..12).chain([98, 150, 458, 654, 698]) {
        let (rng, on_grid) = (&mut Rng::with_seed(seed), seed % 2 == 0);
        let centre = if seed % 3 == 0 { Vec3::splat(3000.0) } else { Vec3::ZERO };
        let world = build(heap(rng, centre, on_grid)).await;
        for n in 0..12 {
            let view = View::new(camera(rng, centre, on_grid)).size(101, 75).color().depth().normals().ids();
            let view = view.antialias(n % 4 == 1).ambient_occlusion(n == 11);
            let (culled, whole) =
                tokio::try_join!(world.render(&view), world.render(view.clone().culling(Culling::None))).unwrap();
            assert!(outputs(&culled) == outputs(&whole), "seed {seed}, view {n}");
            hidden += culled.draw().hidden_objects;
        }
        world.delete().await.unwrap();
    }
    assert!(hidden > 100, "{hidden} objects were found hidden");
}
