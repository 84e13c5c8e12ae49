//! The camera and the exposure that are chosen for a world that nobody has looked at yet.

use oriel_client::glam::{Quat, Vec3};
use oriel_client::v1::{self, Vantage};
use oriel_client::{Edit, Entity, Import, Light, Material, Mesh, Primitive, View, World};
use oriel_tests::shapes::sphere;

/// Parts under a root of this scale. The meshes are "block" and "hollow", which faces inward, and "ball".
async fn scene(scale: f32, parts: impl IntoIterator<Item = Entity>) -> World {
    let edit = Edit::new()
        .put_mesh(Mesh::new("block", Primitive::cuboid(Vec3::ONE)))
        .put_mesh(Mesh::new("hollow", Primitive::cuboid(Vec3::NEG_ONE)))
        .put_mesh(Mesh::new("ball", sphere(0.5, 8)))
        .put_material(Material::new("both sides").double_sided())
        .put_material(Material::new("sky").unlit().double_sided())
        .spawn(Entity::new("all").scale(Vec3::splat(scale)))
        .spawn_all(parts.into_iter().map(|part| part.parent("all")));
    let world = oriel_tests::world().await;
    world.edit(edit).await.unwrap();
    world
}

/// Stands on the height `at[1]`.
fn part(id: &str, mesh: &str, size: [f32; 3], at: [f32; 3]) -> Entity {
    Entity::new(id).mesh(mesh).scale(size).at(Vec3::from(at) + Vec3::Y * size[1] / 2.0)
}

fn furniture() -> [Entity; 2] {
    [
        part("chest", "block", [1.0, 0.9, 1.0], [-2.0, 0.0, -1.5]),
        part("shelf", "block", [0.5, 1.8, 1.5], [2.5, 0.0, 1.0]),
    ]
}

#[tokio::test]
async fn a_room_is_seen_from_standing_height_in_any_unit_and_from_outside_on_request() {
    let walls = |mesh| part("walls", mesh, [7.0, 2.7, 5.0], [0.0; 3]);
    for (scale, walls) in [0.02, 1.0, 100.0, 1000.0]
        .map(|scale| (scale, walls("hollow")))
        .into_iter()
        .chain([(1.0, walls("block").material("both sides"))])
    {
        let world = scene(scale, furniture().into_iter().chain([walls])).await;
        let view = world.viewpoint(1.5).await.unwrap();
        assert!(view.indoors && (view.eye.y / scale - 1.6).abs() < 0.05, "{view:?} at {scale}");
        let frame = world.render(View::new(view.camera()).size(48, 32).depth()).await.unwrap();
        assert!(frame.depth().unwrap().at(24, 16) > 2.0 * scale, "it faces a wall at {scale}");
        let outside = world.viewpoint_from(Vantage::Outside, 1.5).await.unwrap();
        assert!(!outside.indoors && outside.eye.z > 2.5 * scale);
    }
}

#[tokio::test]
async fn the_gap_under_a_table_is_not_taken_for_a_hall() {
    for scale in [39.37, 100.0] {
        let room = [
            part("walls", "hollow", [7.0, 2.7, 5.0], [0.0; 3]),
            part("table", "block", [4.0, 0.05, 3.0], [0.0, 0.75, 0.0]),
        ];
        let view =
            scene(scale, furniture().into_iter().chain(room)).await.viewpoint_from(Vantage::Inside, 1.5).await.unwrap();
        assert!((1.1..2.5).contains(&(view.eye.y / scale)), "{view:?} at {scale}");
    }
}

#[tokio::test]
async fn a_room_is_not_taken_for_the_sky_over_a_desk() {
    let desk = [
        part("top", "block", [3.0, 0.05, 2.0], [0.0, 0.75, 0.0]),
        part("back", "block", [3.0, 0.75, 0.05], [0.0, 0.0, -1.0]),
        part("left", "block", [0.05, 0.75, 2.0], [-1.5, 0.0, 0.0]),
        part("right", "block", [0.05, 0.75, 2.0], [1.5, 0.0, 0.0]),
    ];
    let world = scene(100.0, desk.into_iter().chain([part("walls", "hollow", [7.0, 2.7, 5.0], [0.0; 3])])).await;
    let view = world.viewpoint_from(Vantage::Inside, 1.5).await.unwrap();
    assert!((110.0..250.0).contains(&view.eye.y), "{view:?}");
}

#[tokio::test]
async fn a_prop_in_a_room_without_walls_is_seen_from_outside() {
    let hall = Entity::new("hall").box_room([-2.0, 0.0, -2.0], [2.0, 6.0, 2.0]);
    let world = scene(1.0, [hall, part("plinth", "block", [3.0, 1.0, 3.0], [0.0; 3])]).await;
    assert!(!world.viewpoint(1.5).await.unwrap().indoors);
}

#[tokio::test]
async fn the_camera_does_not_stand_within_a_thick_floor() {
    let floor = part("floor", "block", [7.0, 4.0, 5.0], [0.0, -4.01, 0.0]).material("both sides");
    let world =
        scene(1.0, furniture().into_iter().chain([floor, part("walls", "hollow", [7.0, 2.7, 5.0], [0.0; 3])])).await;
    let view = world.viewpoint(1.5).await.unwrap();
    assert!(view.indoors && view.eye.y > 1.5, "{view:?}");
}

#[tokio::test]
async fn a_hollow_model_is_seen_from_outside_and_from_inside_on_request() {
    for scale in [0.1, 1.0, 100.0] {
        let body = part("body", "block", [4.0, 3.0, 6.0], [0.0; 3])
            .rotation(Quat::from_rotation_x(0.2))
            .material("both sides");
        let wheel = |id, z| part(id, "ball", [4.5, 1.5, 1.5], [0.0, -0.5, z]);
        let world = scene(scale, [body, wheel("front", 2.0), wheel("back", -2.0)]).await;
        assert!(!world.viewpoint(1.5).await.unwrap().indoors, "at {scale}");
        let inside = world.viewpoint_from(Vantage::Inside, 1.5).await.unwrap();
        assert!(inside.indoors && (inside.eye / scale).abs().cmplt(Vec3::new(2.0, 3.5, 3.5)).all(), "{inside:?}");
    }
}

#[tokio::test]
async fn a_house_that_fills_little_of_its_world_is_entered_in_any_unit() {
    for scale in [0.02, 1.0, 39.37, 1000.0] {
        let house = part("walls", "hollow", [7.0, 2.7, 5.0], [0.0; 3]);
        let mast = part("mast", "block", [0.2, 12.0, 0.2], [11.0, 0.0, 5.0]);
        let view = scene(scale, furniture().into_iter().chain([house, mast])).await.viewpoint(1.5).await.unwrap();
        assert!(view.indoors && (view.eye.y / scale - 1.6).abs() < 0.05, "{view:?} at {scale}");
    }
}

#[tokio::test]
async fn a_house_in_a_lit_sky_box_is_entered_in_any_unit() {
    for scale in [0.02, 39.37, 1000.0] {
        let house = [
            part("outside", "block", [7.2, 2.9, 5.2], [0.0, -0.1, 0.0]),
            part("walls", "hollow", [7.0, 2.7, 5.0], [0.0; 3]),
        ];
        let sky = part("sky", "hollow", [16.0, 18.0, 14.0], [0.0, -4.0, 0.0]);
        let view = scene(scale, furniture().into_iter().chain(house).chain([sky])).await.viewpoint(1.5).await.unwrap();
        let eye = view.eye / scale;
        assert!(view.indoors && (eye.y - 1.6).abs() < 0.05 && eye.x.abs() < 3.5, "{view:?} at {scale}");
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn real_files_are_entered_or_not_whatever_their_unit() {
    let models = ["Mixer", "car", "japanese-bridge-garden"].map(|name| (format!("models/scenes/{name}"), false));
    let interiors = ["models/scenes/living_room", "levels/quake-start.plain", "levels/quake-dm13.plain"]
        .map(|path| (path.to_owned(), true));
    for (path, indoors) in models.into_iter().chain(interiors) {
        let world = oriel_tests::world().await;
        world.import(Import::file(oriel_tests::shared(&format!("data/{path}.glb"))).root("all")).await.unwrap();
        for scale in [0.01, 1.0, 39.37, 100.0, 1000.0] {
            world.edit(Edit::new().put(Entity::new("all").scale(Vec3::splat(scale)))).await.unwrap();
            assert_eq!(world.viewpoint(1.5).await.unwrap().indoors, indoors, "{path} at {scale}");
        }
    }
}

#[tokio::test]
async fn a_sky_and_endless_ground_do_not_move_the_camera() {
    let backdrop = [
        part("sky", "ball", [1000.0; 3], [0.0, -500.0, 0.0]).material("sky"),
        part("ground", "block", [700.0, 0.1, 700.0], [0.0, -0.1, 0.0]),
    ];
    let (bare, outdoors) = (scene(1.0, furniture()).await, scene(1.0, furniture().into_iter().chain(backdrop)).await);
    assert_eq!(outdoors.viewpoint(1.5).await.unwrap(), bare.viewpoint(1.5).await.unwrap());
}

#[tokio::test]
async fn an_exposure_is_chosen_only_for_an_unreadable_picture_and_makes_it_readable() {
    let world = scene(1.0, [part("wall", "block", [2.0, 2.0, 0.1], [0.0, -1.0, 0.0])]).await;
    let environment = Some(v1::EnvironmentSettings { intensity: Some(0.0), ..Default::default() });
    world.edit(Edit::new().settings(v1::WorldSettings { environment, ..Default::default() })).await.unwrap();
    let view = View::look_at([0.0, 0.0, 4.0], Vec3::ZERO).size(32, 32).color();
    for (intensity, is_helped) in
        [(0.0, false), (1e-3, true), (10.0, false), (60.0, false), (54_000.0, true), (1e8, true)]
    {
        world
            .edit(Edit::new().put(Entity::new("lamp").light(Light::point(intensity)).at([0.0, 0.0, 4.0])))
            .await
            .unwrap();
        let exposure = world.readable_exposure(&view).await.unwrap();
        assert_eq!(exposure.is_some(), is_helped, "{exposure:?} at {intensity}");
        if let Some(exposure) = exposure {
            let green = world.render(view.clone().exposure(exposure)).await.unwrap().color().unwrap().at(16, 16)[1];
            assert!((150..245).contains(&green), "{green} at {intensity}");
        }
    }
}
