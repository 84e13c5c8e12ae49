//! Rooms, portals and levels of detail, from files.

use glam::Vec3;
use oriel_client::{Import, View, v1};
use oriel_tests::{Tour, shared};
use serde_json::json;

use crate::model::{Model, SQUARE, SQUARE_INDICES, TRIANGLE};
use crate::picture::{difference, hue, load, load_glb};
use crate::tools::validation_errors;

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn the_torus_goes_from_red_to_yellow_to_green_to_nothing() {
    let world = load(shared("data/gltf/msft-lod/Torus.gltf")).await;
    for (distance, level, expected) in
        [(1.0, 0, Some("r")), (3.0, 1, Some("rg")), (20.0, 2, Some("g")), (200.0, 3, None)]
    {
        // Straight down on the left torus's ring.
        let camera = oriel_client::Camera::look_at([-0.2, distance, 0.0], [-0.2, 0.0, 0.0]).fov_y(0.1 / distance);
        let frame = world.render(View::new(camera).size(8, 8).color().ids().list_drawn()).await.unwrap();
        let seen = frame.entity_at(4, 4).map(|entity| (entity, hue(frame.color().unwrap().at(4, 4))));
        assert_eq!(seen, expected.map(|hue| ("m/High_LOD", hue.to_owned())), "at {distance}");
        assert!(frame.drawn().iter().all(|drawn| drawn.entity != "m/High_LOD" || drawn.level == level));
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data and npm tools"]
async fn real_levels_import_without_a_word_and_cull_alike_after_an_export() {
    let mut exports = Vec::new();
    for (name, rooms, portals, drawn) in
        [("library", 73, 129, 363), ("quake-start", 216, 656, 216), ("quake-dm13", 546, 1984, 546)]
    {
        let world = oriel_tests::world().await;
        let edit = world.import(Import::file(shared(&format!("data/levels/{name}.glb"))).root("m")).await.unwrap();
        assert!(edit.warnings.iter().all(|warning| !warning.code.starts_with("gltf_")), "{:?}", edit.warnings);
        let content = world.snapshot().await.unwrap().into_content().unwrap();
        let count = |has: fn(&v1::Entity) -> bool| content.entities().values().filter(|entity| has(entity)).count();
        let hulls = count(|entity| entity.room.as_ref().is_some_and(|room| room.points.len() >= 4));
        let links = count(|entity| entity.portal.as_ref().is_some_and(|portal| !portal.linked_room.is_empty()));
        assert_eq!((hulls, links, count(|entity| entity.instance.is_some())), (rooms, portals, drawn), "{name}");

        let glb = oriel_export::world(&world).await.unwrap().bytes;
        let again = load_glb(glb.clone()).await;
        for camera in Tour::of(name).iter().step_by(16) {
            let view = View::new(camera).size(64, 36).color();
            let (before, after) = (world.render(view.clone()).await.unwrap(), again.render(view).await.unwrap());
            assert_eq!((after.cull(), difference(&before, &after, 0)), (before.cull(), 0.0), "{name}");
        }
        exports.push((name.to_owned(), glb));
    }
    assert_eq!(validation_errors(&exports), [""; 0]);
}

#[tokio::test]
async fn a_mirrored_level_is_seen_through_its_one_way_portal() {
    let mut model = Model::new();
    let corners: Vec<[f32; 3]> = [-1.0, 1.0].into_iter().flat_map(|z| SQUARE.map(|[x, y, _]| [x, y, z])).collect();
    let cube = json!({ "attributes": { "POSITION": model.floats(&corners) }, "mode": 0 });
    let (cube, door, prop) =
        (model.primitive(cube), model.mesh(&SQUARE, &SQUARE_INDICES), model.mesh(&TRIANGLE, &[0, 2, 1]));
    let nodes = json!([
        { "name": "wing", "children": [1, 4] },
        { "name": "near-room", "children": [2, 3] },
        { "name": "near-bound", "mesh": cube },
        { "name": "-portal", "mesh": door, "translation": [0, 0, 1], "extras": { "oriel": { "portal": { "oneWay": true } } } },
        { "name": "far-room", "children": [5, 6], "translation": [0, 0, 2] },
        { "name": "far-bound", "mesh": cube },
        { "name": "prop", "mesh": prop },
    ]);
    for mirror in [1, -1] {
        let world =
            load_glb(model.with("/nodes", nodes.clone()).with("/nodes/0/scale", json!([mirror, 1, 1])).glb()).await;
        let cull = world.render(View::look_at(Vec3::ZERO, Vec3::Z)).await.unwrap().cull();
        assert_eq!((cull.camera_room.as_str(), cull.rooms_visited, cull.visible), ("m/near-room", 2, 1));
        assert_eq!(world.warnings().await.unwrap(), []);
    }
}
