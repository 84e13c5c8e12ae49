//! The field is recomposited only where the answer changes, and ends up as a fresh one would.

use glam::Vec3;
use oriel_client::{Camera, Edit, Entity, Light, Mesh, Primitive, StreamOptions, View, World};
use oriel_tests::shapes;

use crate::{block, lit_view, put, random_vector, sheet, workshop};

const ALL_CELLS: u32 = 4 * 64 * 64 * 64;
const EYE: Vec3 = Vec3::new(0.05, 2.1, 5.1);

fn camera(eye: Vec3) -> Camera {
    Camera::look_at(eye, eye + Vec3::new(0.0, -0.4, -1.0))
}

async fn yard() -> World {
    let world = workshop().await;
    let sun = Entity::new("sun").light(Light::directional(3.0)).facing([0.4, -1.0, 0.3]);
    put(&world, [sun, sheet("floor", 200.0, Vec3::ZERO), block("prop", Vec3::ONE, Vec3::Y * 0.5)]).await;
    world
}

#[tokio::test]
async fn a_still_camera_composites_once_and_a_step_computes_a_slab() {
    let world = yard().await;
    let mut stream = world.stream(lit_view(camera(EYE)), StreamOptions::lockstep()).await.unwrap();
    let first = stream.next().await.unwrap().field();
    assert_eq!((first.composites, first.cells_computed, first.cells_reused), (1, ALL_CELLS, 0));
    for unchanged in [camera(EYE), camera(EYE + 0.1), Camera::look_at(EYE, Vec3::Z * 99.0)] {
        let stats = stream.render(unchanged).await.unwrap().field();
        assert_eq!((stats.composites, stats.cells_computed, stats.cells_reused), (1, 0, ALL_CELLS));
    }
    for step in 1..=8 {
        let stats = stream.render(camera(EYE - Vec3::splat(0.25) * step as f32)).await.unwrap().field();
        assert_eq!((stats.composites, stats.cells_computed + stats.cells_reused), (1 + step, ALL_CELLS));
        assert!(stats.cells_reused > ALL_CELLS / 100 * 95, "{stats:?}");
    }
}

#[tokio::test]
async fn a_fixed_centre_stays_while_the_camera_moves() {
    let world = yard().await;
    let view = lit_view(camera(EYE)).field_center(Vec3::ZERO);
    let mut stream = world.stream(view, StreamOptions::lockstep()).await.unwrap();
    let stats = stream.render(camera(EYE * 3.0)).await.unwrap().field();
    assert_eq!((stats.composites, stats.cells_computed), (1, 0));
}

#[tokio::test]
async fn an_edit_computes_cells_only_if_it_reaches_them() {
    let world = yard().await;
    let mut stream = world.stream(lit_view(camera(EYE)).field_center(EYE), StreamOptions::lockstep()).await.unwrap();
    stream.next().await.unwrap();
    for (edit, reaches) in [
        (Edit::new().put(block("far", Vec3::ONE, Vec3::X * 300.0)), false),
        (Edit::new().put(block("far", Vec3::ONE, Vec3::X * -90.0)), false),
        (Edit::new().put(block("prop", Vec3::ONE, Vec3::Y * 0.5)), false),
        (Edit::new().put_mesh(Mesh::new("cube", Primitive::cuboid(Vec3::ONE))), false),
        (Edit::new().put(Entity::new("lamp").light(Light::point(5.0))), false),
        (Edit::new().put(block("prop", Vec3::ONE, Vec3::splat(0.5))), true),
        (Edit::new().put_mesh(Mesh::new("cube", shapes::sphere(0.5, 8))), true),
        (Edit::new().despawn("prop"), true),
    ] {
        world.edit(&edit).await.unwrap();
        let stats = stream.render(camera(EYE)).await.unwrap().field();
        assert_eq!(stats.cells_computed > 0, reaches, "{edit:?}");
        assert!(stats.cells_computed < ALL_CELLS / 100, "{stats:?} after {edit:?}");
    }
}

#[tokio::test]
async fn two_distant_streams_do_not_disturb_each_other() {
    let world = yard().await;
    let eyes = [EYE, EYE + Vec3::X * 1000.0];
    let mut streams = Vec::new();
    for eye in eyes {
        streams.push(world.stream(lit_view(camera(eye)).field_center(eye), StreamOptions::lockstep()).await.unwrap());
        streams.last_mut().unwrap().next().await.unwrap();
    }
    for round in 1..=3 {
        put(&world, [block("prop", Vec3::ONE, Vec3::X * round as f32)]).await;
        world.render(lit_view(camera(EYE * 50.0))).await.unwrap();
        assert_eq!(streams[0].render(camera(eyes[0])).await.unwrap().field().composites, 1 + round);
        assert_eq!(streams[1].render(camera(eyes[1])).await.unwrap().field().composites, 1);
    }
}

#[tokio::test]
async fn the_field_is_built_only_for_a_view_that_reads_it() {
    let world = yard().await;
    let view = View::new(camera(EYE)).size(32, 32);
    for view in [view.clone().color(), view.clone().ambient_occlusion(true), view.depth().soft_shadows()] {
        assert_eq!(world.render(view).await.unwrap().field(), Default::default());
    }
}

fn random_edit(random: &mut fastrand::Rng) -> Edit {
    let id = format!("prop{}", random.u32(..6));
    let mesh = ["cube", "ball", "quad"][random.usize(..3)];
    let entity = Entity::new(&id).mesh(mesh).at(random_vector(random, 3.0)).facing(random_vector(random, 1.0));
    match random.u32(..6) {
        0 => Edit::new().put(entity).despawn(id),
        1 => Edit::new().put(entity.hidden(true)),
        2 => Edit::new().put_mesh(Mesh::new("cube", Primitive::cuboid(random_vector(random, 0.5) + 1.0))),
        _ => Edit::new().put(entity),
    }
}

#[tokio::test]
async fn after_any_moves_and_edits_frames_and_samples_equal_those_of_a_fresh_world() {
    let mut random = fastrand::Rng::with_seed(7);
    let points: Vec<_> = (0..2000).map(|i| random_vector(&mut random, 4.0 + (i % 8) as f32)).collect();
    let (world, mut eye, mut edits) = (yard().await, EYE, Vec::new());
    let mut stream = world.stream(lit_view(camera(eye)).color(), StreamOptions::lockstep()).await.unwrap();
    for step in 1..=32 {
        match random.u32(..8) {
            0 => eye = EYE + random_vector(&mut random, 1.5),
            1 => drop(stream.render(camera(random_vector(&mut random, 40.0))).await.unwrap()),
            2 | 3 => eye += random_vector(&mut random, 0.3),
            _ => {
                edits.push(random_edit(&mut random));
                world.edit(edits.last().unwrap()).await.unwrap();
            }
        }
        let frame = stream.render(camera(eye)).await.unwrap();
        let samples = world.sample_field(eye, points.iter().copied()).await.unwrap();
        if step % 8 == 0 {
            let fresh = yard().await;
            for edit in &edits {
                fresh.edit(edit).await.unwrap();
            }
            let expected = fresh.render(stream.view().clone()).await.unwrap();
            assert!(*frame.occlusion().unwrap() == *expected.occlusion().unwrap(), "step {step}");
            assert!(*frame.color().unwrap() == *expected.color().unwrap(), "step {step}");
            assert!(samples == fresh.sample_field(eye, points.iter().copied()).await.unwrap(), "step {step}");
        }
    }
}

#[tokio::test]
async fn ambient_occlusion_computes_only_what_it_reads_and_looks_the_same() {
    let (world, random) = (workshop().await, &mut fastrand::Rng::with_seed(4));
    let prop = |n: usize, random: &mut fastrand::Rng| {
        block(
            &format!("prop {n}"),
            random_vector(random, 2.5).abs() + 0.3,
            random_vector(random, 22.0) * Vec3::new(1.0, 0.1, 1.0),
        )
    };
    put(&world, (0..150).map(|n| prop(n, random)).chain([sheet("floor", 60.0, Vec3::NEG_Y)]).collect::<Vec<_>>()).await;
    let mut eye = Vec3::Y * 4.0;
    let whole = |camera| lit_view(camera).size(157, 93);
    let ambient = whole(Camera::look_at(eye, Vec3::X)).shadows(false);
    let mut stream = world.stream(ambient, StreamOptions::lockstep()).await.unwrap();
    let computed = stream.next().await.unwrap().stats().field.unwrap().cells_computed;
    assert!((1..64u32.pow(3)).contains(&computed), "{computed} cells");
    for step in 0..16 {
        eye += random_vector(random, if step % 5 == 0 { 9.0 } else { 0.6 }).with_y(0.0);
        put(&world, [prop(random.usize(..150), random)]).await;
        let camera = Camera::look_at(eye, eye + random_vector(random, 1.0).with_y(-0.4));
        let camera = if step % 4 == 3 { camera.orthographic(9.0) } else { camera };
        let lazy = stream.render(camera.clone()).await.unwrap();
        // Soft shadows may read any cell, so they leave the field of one-shot renders whole.
        world.render(whole(camera.clone())).await.unwrap();
        let eager = world.render(whole(camera).shadows(false)).await.unwrap();
        assert_eq!(eager.stats().field.unwrap().cells_reused, 4 * 64u32.pow(3));
        let [lazy, eager] =
            [lazy, eager].map(|frame| Vec::from_iter(frame.occlusion().unwrap().iter().map(|pair| pair[0])));
        assert!(lazy == eager, "step {step}");
    }
}
