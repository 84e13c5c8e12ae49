//! Which authored level a placement gets.

use glam::Vec3;
use oriel_client::{Camera, Code, Edit, Entity, Frame, Import, Mesh, View, ViewStream, World, v1};
use oriel_tests::shapes::quad;

use crate::support::*;

const HYSTERESIS: v1::LodBand = v1::LodBand::Hysteresis;

/// "prop" is a square at the origin, so a camera `from(d)` is `d` from its box. It is red, green, then blue for ever.
async fn prop_with(boundaries: impl IntoIterator<Item = (f32, f32)>) -> World {
    let level = |material| [quad(4.0, 4.0).material(material)];
    let mesh = Mesh::from_primitives("levels", level("red")).level(level("green")).level(level("blue"));
    world_with(basics().put_mesh(mesh).spawn(Entity::new("prop").mesh("levels").lod(HYSTERESIS, boundaries))).await
}

fn listing(camera: Camera) -> View {
    View::new(camera).list_drawn()
}

fn level(frame: &Frame) -> u32 {
    frame.drawn()[0].level
}

async fn walk<const N: usize>(stream: &mut ViewStream, distances: [f32; N]) -> [u32; N] {
    let mut levels = [0; N];
    for (distance, found) in distances.into_iter().zip(&mut levels) {
        *found = level(&stream.render(from(distance)).await.unwrap());
    }
    levels
}

#[tokio::test]
async fn streams_that_enter_a_band_from_opposite_sides_keep_their_levels_and_a_render_ignores_both() {
    let world = prop_with([(10.0, 2.0)]).await;
    let (mut near, _) = lockstep(&world, picture(from(5.0))).await;
    let (mut far, _) = lockstep(&world, picture(from(15.0))).await;
    for (distance, without_history) in [(9.0, RED), (11.0, GREEN)] {
        assert_eq!(color_at(&near.render(from(distance)).await.unwrap(), 0.0), RED);
        assert_eq!(color_at(&far.render(from(distance)).await.unwrap(), 0.0), GREEN);
        assert_eq!(color_at(&world.render(picture(from(distance))).await.unwrap(), 0.0), without_history);
    }
}

#[tokio::test]
async fn a_camera_that_jitters_inside_a_band_switches_nothing() {
    let world = prop_with([(10.0, 1.0)]).await;
    let (mut stream, _) = lockstep(&world, listing(from(5.0))).await;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50 {
        let lod = stream.render(from(9.01 + 1.98 * random.f32())).await.unwrap().lod();
        assert_eq!((lod.per_level, lod.switched, lod.in_band), (vec![1], 0, 1));
    }
    let lod = stream.render(from(11.0)).await.unwrap().lod();
    assert_eq!((lod.per_level, lod.switched, lod.in_band), (vec![0, 1], 1, 0));
}

#[tokio::test]
async fn levels_four_and_five_hold_their_hysteresis_and_draw_the_meshs_last() {
    let world = prop_with((1..=6).map(|k| (10.0 * k as f32, 1.0))).await;
    let (mut stream, _) = lockstep(&world, picture(from(45.0)).list_drawn()).await;
    let distances = [39.5, 50.5, 51.0, 49.5, 60.5, 61.0, 59.0, 58.9, 48.9, 38.9];
    assert_eq!(walk(&mut stream, distances).await, [4, 4, 5, 5, 5, 6, 6, 5, 4, 3]);
    assert_eq!(color_at(&again(&mut stream).await, 0.0), BLUE);
}

#[tokio::test]
async fn a_placement_that_was_culled_or_spawned_anew_has_no_history() {
    let world = prop_with([(10.0, 2.0)]).await;
    let (mut stream, _) = lockstep(&world, listing(from(5.0))).await;
    assert_eq!(walk(&mut stream, [11.0]).await, [0]);
    assert!(stream.render(Camera::look_at(Vec3::Z * 11.0, Vec3::Z * 20.0)).await.unwrap().drawn().is_empty());
    assert_eq!(walk(&mut stream, [11.0, 9.0]).await, [1, 1]);

    world.edit(Edit::new().despawn("prop")).await.unwrap();
    world.edit(Edit::new().spawn(Entity::new("prop").mesh("levels").lod(HYSTERESIS, [(10.0, 2.0)]))).await.unwrap();
    assert_eq!(walk(&mut stream, [9.0]).await, [0]);
}

#[tokio::test]
async fn zooming_in_picks_finer_levels_once_there_is_a_reference_angle() {
    let world = prop_with([(10.0, 0.0), (20.0, 0.0), (40.0, 0.0)]).await;
    // The tangents of the half angles are 1, 1/2, 1/4 and, for a focal length of twice the height, 1/4.
    let zoomed = |tangent: f32| from(30.0).fov_y(2.0 * tangent.atan());
    let pinhole = from(30.0).intrinsics(900.0, 1440.0, 640.0, 200.0);
    let cameras = [zoomed(1.0), zoomed(0.5), zoomed(0.25), pinhole, from(30.0).orthographic(1.0)];
    for (reference_fov_y, expected) in [(None, [2; 5]), (Some(90f32.to_radians()), [2, 1, 0, 0, 2])] {
        let lod = Some(v1::LodSettings { reference_fov_y });
        world.edit(Edit::new().settings(v1::WorldSettings { lod, ..Default::default() })).await.unwrap();
        for (camera, expected) in cameras.iter().zip(expected) {
            assert_eq!(level(&world.render(listing(camera.clone())).await.unwrap()), expected);
            assert_eq!(world.explain(listing(camera.clone()), "prop").await.unwrap().level, expected);
        }
    }
}

#[tokio::test]
async fn distance_runs_to_the_box_of_all_levels_and_only_the_switchs_scale_moves_borders() {
    let deep = oriel_client::Primitive::cuboid([1.0, 1.0, 4.0]);
    let mesh = Mesh::new("m", quad(1.0, 1.0)).level([deep]);
    let mut entity = Entity::new("e").mesh("m").scale([2.0; 3]).lod(HYSTERESIS, [(10.0, 0.0), (9999.0, 0.0)]);
    entity.lod_switch.as_mut().unwrap().scale = Some(1.5);
    let world = world_with(Edit::new().put_mesh(mesh).spawn(&entity)).await;
    let (mut stream, _) = lockstep(&world, listing(from(5.0))).await;
    assert_eq!(walk(&mut stream, [1.0, 18.9, 19.0, 9000.0]).await, [0, 0, 1, 1]);
    assert_eq!(world.entity("e").await.unwrap().lod_switch, entity.lod_switch);
}

#[tokio::test]
async fn an_empty_level_draws_nothing_and_statistics_agree_with_the_drawn_frame() {
    let mesh = Mesh::new("m", quad(1.0, 1.0)).level([quad(1.0, 1.0), quad(0.5, 0.5)]).empty_level();
    let entity = |n: u32| Entity::new(format!("e{n}")).mesh("m").at([n as f32, 0.0, -3.0 * n as f32]);
    let entities = (0..6).map(|n| entity(n).lod(HYSTERESIS, [(7.0, 0.0), (13.0, 0.0)]));
    let world = world_with(Edit::new().put_mesh(mesh).spawn_all(entities)).await;
    let drawn = world.render(picture(from(5.0))).await.unwrap();
    assert_eq!((drawn.lod().per_level, drawn.lod().triangles), (vec![1, 2, 3], 10));
    assert_eq!(drawn.ids(), ["e0", "e1", "e2"]);
    let counted = world.render(View::new(from(5.0)).size(96, 96)).await.unwrap();
    assert_eq!((counted.lod(), counted.cull()), (drawn.lod(), drawn.cull()));
}

#[tokio::test]
async fn the_debug_view_gives_each_level_a_colour_of_its_own() {
    let world = prop_with([(10.0, 0.0), (20.0, 0.0)]).await;
    world.edit(Edit::new().put_material(paint("green", RED)).put_material(paint("blue", RED))).await.unwrap();
    let mut colors = Vec::new();
    for distance in [5.0, 15.0, 25.0] {
        let view = picture(from(distance)).debug_view(v1::DebugView::Levels);
        colors.push(color_at(&world.render(view).await.unwrap(), 0.0));
    }
    assert!(colors[0] != colors[1] && colors[1] != colors[2] && colors[2] != colors[0], "{colors:?}");
}

#[tokio::test]
async fn a_bad_switch_is_refused_by_entity_and_field() {
    let world = prop_with([(10.0, 0.0)]).await;
    let with = |boundaries: &[(f32, f32)]| Entity::new("bad").mesh("quad").lod(HYSTERESIS, boundaries.iter().copied());
    let scaled = |scale| with(&[(1.0, 0.0)]).with(|entity| entity.lod_switch.as_mut().unwrap().scale = Some(scale));
    let cases = [
        (Entity::new("bad").lod(HYSTERESIS, [(1.0, 0.0)]), "lod_switch"),
        (with(&[]), "lod_switch.boundaries"),
        (with(&[(1.0, 0.0); 255]), "lod_switch.boundaries"),
        (scaled(0.0), "lod_switch.scale"),
        (scaled(f32::INFINITY), "lod_switch.scale"),
        (with(&[(f32::NAN, 0.0)]), "boundaries[0].border"),
        (with(&[(-1.0, 0.0)]), "boundaries[0].border"),
        (with(&[(2.0, 0.0), (1.0, 0.0)]), "boundaries[1].border"),
        (with(&[(1.0, -1.0)]), "boundaries[0].play"),
        (with(&[(1.0, f32::INFINITY)]), "boundaries[0].play"),
    ];
    for (entity, field) in cases {
        let refusal = world.edit(Edit::new().spawn(entity)).await.unwrap_err();
        assert_eq!(refusal.code(), Code::InvalidArgument);
        assert!(refusal.message().contains(field) && refusal.message().contains("\"bad\""), "{refusal}");
    }
    assert!(world.edit(Edit::new().clear("prop", ["instance"])).await.is_err());
    let instance_comes_later = Edit::new().spawn(Entity::new("good").lod(HYSTERESIS, [(1.0, 0.0); 254]));
    world.edit(instance_comes_later.update(Entity::new("good").mesh("quad"))).await.unwrap();
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn an_msft_lod_model_gets_coarser_with_distance() {
    let world = oriel_tests::world().await;
    world.import(Import::file(oriel_tests::shared("data/gltf/msft-lod/Torus.gltf"))).await.unwrap();
    let mut triangles = Vec::new();
    for step in 0..12 {
        triangles.push(world.render(View::new(from(2f32.powi(step)))).await.unwrap().lod().triangles);
    }
    triangles.dedup();
    assert!(triangles.len() >= 3 && triangles.is_sorted_by(|a, b| a > b), "{triangles:?}");
}
