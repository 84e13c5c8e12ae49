//! Godot's names, and `extras.oriel`.

use glam::{Quat, Vec3};
use oriel_proto::v1;
use serde_json::json;

use crate::model::*;
use crate::{Imported, assert_near};

const DOOR: &str = "m/Den*2-Portal.001";

/// Nodes 0 to 5: a group, the hall with its bound, its door to the den and its lamp, and the den.
pub fn house() -> Model {
    let mut model = Model::new();
    model.mesh(
        &[[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]],
        &[0, 2, 1, 0, 3, 2, 0, 4, 3],
    );
    model.mesh(&SQUARE, &[2, 3, 0, 2, 0, 1]);
    model.mesh(&TRIANGLE, &[0, 1, 2]);
    let nodes = json!([
        { "name": "House-roomgroup", "children": [1, 5], "extras": { "oriel": { "room_group": { "priority": 2 } } } },
        { "name": "Hall-room", "children": [2, 3, 4], "translation": [100, 0, 0] },
        { "name": "Bound_Hall", "mesh": 0, "translation": [0, 0, 5], "scale": [2, 2, 2] },
        { "name": "Den*2-Portal.001", "mesh": 1 },
        { "name": "lamp", "mesh": 2 },
        { "name": "Den-ROOM.003" },
    ]);
    model.with("/nodes", nodes)
}

fn door(imported: &Imported) -> &v1::Portal {
    imported.entities[DOOR].portal.as_ref().unwrap()
}

/// Returns a vector along the portal's normal, whose length is the portal's area.
fn area(portal: &v1::Portal) -> Vec3 {
    let points: Vec<Vec3> = portal.points.iter().map(|&point| point.into()).collect();
    points.windows(2).map(|pair| (pair[0] - points[0]).cross(pair[1] - points[0]) / 2.0).sum()
}

#[test]
fn names_make_rooms_and_portals_that_are_never_drawn() {
    let imported = Imported::of(&house());
    let hull = imported.entities["m/Hall-room"].room.clone().unwrap().points;
    assert_near(hull, &[[0.0, 0.0, 5.0], [0.0, 0.0, 7.0], [0.0, 2.0, 5.0], [2.0, 0.0, 5.0]]);
    assert_eq!(imported.entities["m/Den-ROOM.003"].room, Some(v1::Room::default()));
    assert_eq!(imported.entities["m/House-roomgroup"].room_group.unwrap().priority, 2);
    assert_eq!((door(&imported).linked_room.as_str(), area(door(&imported))), ("m/Den-ROOM.003", 4.0 * Vec3::Z));
    let drawn: Vec<_> =
        imported.entities.values().filter(|entity| entity.instance.is_some()).map(|entity| &entity.id).collect();
    assert_eq!(drawn, ["m/lamp"]);
    assert_eq!((imported.meshes.len(), imported.warnings.len()), (1, 0));
}

#[test]
fn names_are_only_names_without_a_portal_mesh_or_in_an_explicit_file() {
    let without_mesh = house().with("/nodes/3/mesh", json!(null));
    for model in [without_mesh, house().with("/extras", json!({ "oriel": { "explicit": true } }))] {
        let imported = Imported::of(&model);
        assert!(imported.entities.values().all(|entity| entity.room.is_none() && entity.portal.is_none()));
        assert_eq!(imported.mesh_of("m/Bound_Hall").id, "m/0");
    }
}

#[test]
fn a_portal_links_itself_when_its_name_picks_no_one_room() {
    let mut twins = house();
    twins.node(json!({ "name": "Den-room" }));
    for (model, name, warns) in [
        (house(), "-portal", false),
        (twins, "Den-portal", false),
        (house(), "Attic-portal", true),
        (house(), "Hall-portal", true),
    ] {
        let imported = Imported::of(&model.with("/nodes/3/name", json!(name)));
        let id = format!("m/{name}");
        assert_eq!(imported.entities[&id].portal.as_ref().unwrap().linked_room, "");
        assert_eq!(imported.warned("gltf_portal_room_unknown", &id), warns, "{name}");
    }
}

#[test]
fn a_portal_is_the_outline_of_its_faces_at_any_angle_and_width() {
    let mut random = fastrand::Rng::with_seed(2);
    for case in 0..200 {
        let sides = random.u32(3..12);
        let turn = Quat::from_scaled_axis(Vec3::from_array([0; 3].map(|_| random.f32() * 6.0)));
        let width = if case % 2 == 0 { 1.0 } else { 3e-4 };
        let corner = |n: u32| glam::Vec2::from_angle(n as f32 / sides as f32 * std::f32::consts::TAU);
        // A fan around a vertex in the middle, which is no part of the outline.
        let points = (0..sides)
            .map(corner)
            .chain([glam::Vec2::ZERO])
            .map(|at| (turn * Vec3::new(at.x * width, at.y, 0.0)).to_array());
        let mut triangles: Vec<_> = (0..sides).map(|n| [sides, n, (n + 1) % sides]).collect();
        random.shuffle(&mut triangles);
        let mut model = house();
        model.json["nodes"][3]["mesh"] = json!(model.mesh(&points.collect::<Vec<_>>(), triangles.as_flattened()));
        let imported = Imported::of(&model);
        let expected = turn * Vec3::Z * width * sides as f32 * corner(1).y / 2.0;
        assert_eq!(door(&imported).points.len(), sides as usize, "case {case}");
        assert!(area(door(&imported)).distance(expected) < 0.01 * expected.length(), "case {case}");
        assert_eq!(imported.warnings, []);
    }
}

#[test]
fn odd_portal_meshes_are_made_the_best_of() {
    let import = |points: &[[f32; 3]], indices: &[u32]| {
        let mut model = house();
        model.json["nodes"][3]["mesh"] = json!(model.mesh(points, indices));
        Imported::of(&model)
    };
    let two_sided = import(&SQUARE, &[0, 1, 2, 0, 2, 3, 0, 2, 1, 0, 3, 2]);
    assert_eq!(area(door(&two_sided)), 4.0 * Vec3::Z);
    let notched = import(&[SQUARE[0], SQUARE[1], [-0.5, -0.5, 0.0], SQUARE[3]], &SQUARE_INDICES);
    assert!(area(door(&notched)) == 2.0 * Vec3::Z && notched.warned("gltf_portal_concave", DOOR));
    let bent = import(&[SQUARE[0], SQUARE[1], [1.0, 1.0, 0.3], SQUARE[3]], &SQUARE_INDICES);
    assert!(door(&bent).points.iter().any(|point| point.z == 0.3));
    let line = import(&SQUARE, &[0, 1, 1]);
    assert!(line.entities[DOOR].portal.is_none() && line.entities[DOOR].instance.is_none());
    assert!(line.warned("gltf_portal_skipped", DOOR));
}

#[test]
fn extras_complete_what_a_name_or_a_mesh_began() {
    let model = house()
        .with("/nodes/3/extras", json!({ "oriel": r#"{ "portal": { "closed": true } }"#, "other": 1 }))
        .with("/nodes/4/extras", json!({ "oriel": { "instance": { "stages": ["STAGE_CAMERA"] }, "hidden": true } }))
        .with("/nodes/5/extras", json!(["not", "ours"]));
    let imported = Imported::of(&model);
    assert!(door(&imported).closed && door(&imported).points.len() == 4 && !door(&imported).linked_room.is_empty());
    let lamp = &imported.entities["m/lamp"];
    assert_eq!(
        lamp.instance,
        Some(v1::Instance { mesh: "m/2".into(), stages: vec![v1::Stage::Camera.into()], materials: vec![] })
    );
    assert!(lamp.hidden());
}

#[test]
fn extras_alone_make_a_portal_and_link_it_by_node_name() {
    let model = Model::triangle().with("/nodes/0/extras", json!({ "oriel": { "portal": { "linkedRoom": "yard" } } }));
    let mut with_yard = model.clone();
    with_yard.node(json!({ "name": "yard", "extras": { "oriel": { "room": {} } } }));
    // Without such a node, the name is that of an entity elsewhere in the world.
    for (model, linked) in [(with_yard, "m/yard"), (model, "yard")] {
        let entity = Imported::of(&model).entities["m/shape"].clone();
        let portal = entity.portal.unwrap();
        assert_eq!((portal.linked_room.as_str(), area(&portal), entity.instance), (linked, Vec3::Z / 2.0, None));
    }
}

#[test]
fn six_thousand_rooms_link_up() {
    let mut model = house().with("/nodes", json!([]));
    for room in 0..6000 {
        let bound = model.node(json!({ "name": format!("r{room}-bound"), "mesh": 0 }));
        let portal = model.node(json!({ "name": format!("r{}*0-portal", (room + 1) % 6000), "mesh": 1 }));
        model.node(json!({ "name": format!("r{room}-room"), "children": [bound, portal] }));
    }
    let imported = Imported::of(&model);
    assert_eq!(imported.entities["m/r0*0-portal"].parent(), "m/r5999-room");
    assert_eq!(imported.entities["m/r4321*0-portal"].portal.as_ref().unwrap().linked_room, "m/r4321-room");
    assert_eq!(imported.warnings, []);
}
