//! Levels and edits that are known to trip up portal cullers.

use glam::Vec3;
use oriel_client::v1::{PortalMode, Presence, Verdict};
use oriel_client::{Camera, Edit, Entity, Mesh, Primitive, StreamOptions, View, World};
use oriel_tests::rooms::{Block, Plan, block, doorway, prop};

use crate::picture::{build, draws, look, shows, small, unchanged};

const EYE: [f32; 3] = [1.0, 1.0, 0.0];
const AHEAD: [f32; 3] = [9.0, 1.0, 0.0];
const HOUSE: Block = Block { min: Vec3::new(4.0, 0.0, -2.0), max: Vec3::new(8.0, 3.0, 2.0) };

fn roamer(id: &str, at: [f32; 3]) -> Entity {
    prop(id, at).portal_mode(PortalMode::Roaming)
}

fn two_rooms() -> Plan {
    Plan::default().room("a", block([0.0, 0.0, -2.0], [4.0, 3.0, 2.0])).room("b", HOUSE)
}

/// Puts rooms into a group of priority 1, inside "yard".
fn indoors(plan: Plan, rooms: &[&str]) -> Edit {
    let edit = plan.room("yard", block([-10.0, -0.5, -10.0], [30.0, 10.0, 10.0])).edit();
    rooms.iter().fold(edit.spawn(Entity::new("indoors").room_group(1)), |edit, &room| {
        edit.update(Entity::new(room).parent("indoors"))
    })
}

/// An outer skin, 10 cm thick, which belongs to the yard.
fn exterior(id: &str, house: Block, openings: &[Block]) -> Vec<Entity> {
    house.grown([0.05; 3]).walls(id, openings, 0.05).into_iter().map(|wall| wall.parent("yard")).collect()
}

async fn rooms_of(world: &World, entity: &str) -> Vec<String> {
    world.explain(View::look_at(EYE, AHEAD), entity).await.unwrap().rooms
}

#[tokio::test]
async fn a_roamer_shows_through_the_second_of_two_doorways() {
    let plan = two_rooms().door("first", "a", "b", doorway(4.0, -1.0)).door("second", "a", "b", doorway(4.0, 1.0));
    let world = build(plan.edit().spawn(roamer("cat", [6.0, 1.0, 1.6]))).await;
    assert!(shows(&look(&world, EYE, AHEAD).await, "cat"));
    assert_eq!(world.explain(View::look_at(EYE, AHEAD), "cat").await.unwrap().portal_path, ["second"]);
}

/// Walks from 3 cm before the first hull's end to 8 cm past it, looking on, back and across, with two near planes.
async fn walk_through(plan: Plan) {
    let props = [prop("behind", [2.0, 1.0, 0.0]), prop("ahead", [6.0, 1.0, 0.0])];
    let world = build(plan.edit().spawn_all(props)).await;
    for millimetre in -30..=80 {
        let eye = Vec3::new(4.0 + 0.001 * millimetre as f32, 1.0, 0.0);
        let near = if millimetre % 2 == 0 { 0.05 } else { 0.0005 };
        for (way, seen) in [(Vec3::X, "ahead"), (Vec3::NEG_X, "behind"), (Vec3::new(0.6, 0.0, 1.0), "ahead")] {
            let camera = Camera::look_at(eye, eye + way).fov_y(1.8).near(near);
            assert!(shows(&unchanged(&world, small(camera)).await, seen), "{seen} from {eye}");
        }
    }
}

#[tokio::test]
async fn the_camera_crosses_a_portal_that_is_inside_its_hull() {
    walk_through(two_rooms().door("door", "a", "b", doorway(3.98, 0.0))).await;
}

#[tokio::test]
async fn the_camera_crosses_a_gap_between_hulls() {
    let plan =
        Plan::default().room("a", block([0.0, 0.0, -2.0], [4.0, 3.0, 2.0])).room("b", HOUSE.moved(Vec3::X * 0.05));
    walk_through(plan.door("door", "a", "", doorway(4.0, 0.0)).thick_walls(0.04)).await;
}

#[tokio::test]
async fn one_wall_has_parallel_portals_that_are_not_coplanar() {
    let plan = two_rooms().door("near", "a", "b", doorway(3.9, -1.0)).door("far", "a", "b", doorway(4.1, 1.0));
    let world = build(plan.edit().spawn(prop("left", [5.0, 1.0, -1.3])).spawn(prop("right", [5.0, 1.0, 1.3]))).await;
    let frame = look(&world, EYE, AHEAD).await;
    assert!(shows(&frame, "left") && shows(&frame, "right"));
    for x in [3.85, 3.95, 4.05, 4.15] {
        for (z, seen) in [(-1.0, "left"), (1.0, "right")] {
            assert!(shows(&look(&world, [x, 1.0, z], [5.0, 1.0, 1.3 * z]).await, seen));
            look(&world, [x, 1.0, z], [x, 1.0, 0.0]).await;
        }
    }
}

#[tokio::test]
async fn the_view_goes_in_at_the_door_and_out_at_the_window_and_round_again() {
    let openings = [doorway(4.0, 0.0), block([8.0, 0.5, -0.5], [8.0, 1.5, 0.5])];
    let plan = Plan::default().room("house", HOUSE).door("door", "house", "", openings[0]).door(
        "window",
        "house",
        "",
        openings[1],
    );
    let shed = HOUSE.moved(Vec3::X * 8.0);
    let plan = plan.room("shed", shed).door("hatch", "shed", "yard", doorway(12.0, 0.0));
    let props = [prop("chair", [6.0, 0.5, 0.0]), prop("tree", [10.0, 1.3, 0.0]), prop("rake", [14.0, 0.8, 0.0])];
    let edit = indoors(plan, &["house", "shed"]).spawn_all(exterior("skin", HOUSE, &openings)).spawn_all(props);
    let edit = edit.spawn_all(exterior("shed skin", shed, &[doorway(12.0, 0.0)]));
    let world = build(edit.spawn(prop("safe", [4.5, 1.0, 1.7]))).await;
    let frame = unchanged(&world, small(Camera::look_at(EYE, AHEAD).fov_y(0.5))).await;
    assert!(["chair", "tree", "rake"].iter().all(|prop| shows(&frame, prop)) && !draws(&frame, "safe"));
    assert_eq!(frame.cull().rooms_visited, 3);
    for step in 0..24 {
        let (sin, cos) = (step as f32 * std::f32::consts::TAU / 24.0).sin_cos();
        look(&world, [6.0 + 4.0 * cos, 1.0, 4.0 * sin], [6.0, 1.0, 0.0]).await;
    }
    for x in [3.0, 3.99, 4.01, 6.0, 7.99, 8.01, 9.0] {
        look(&world, [x, 1.0, 0.1], [20.0, 1.0, 0.0]).await;
        look(&world, [x, 1.0, 0.1], [-5.0, 1.0, 0.0]).await;
    }
}

#[tokio::test]
async fn an_unlinked_portal_joins_two_internal_rooms() {
    let edit = indoors(two_rooms().door("door", "a", "", doorway(4.0, 0.0)), &["a", "b"]);
    let world = build(edit.spawn(prop("chair", [6.0, 1.0, 0.0])).spawn(prop("tree", [12.0, 1.0, 0.0]))).await;
    let frame = look(&world, EYE, AHEAD).await;
    assert!(shows(&frame, "chair") && !draws(&frame, "tree"));
    assert_eq!(rooms_of(&world, "door").await, ["a", "b"]);
}

#[tokio::test]
async fn a_portal_leads_nowhere() {
    let plan = Plan::corridor(1).door("exit", "r0", "", doorway(4.0, 0.0)).room("island", HOUSE.moved(Vec3::X * 20.0));
    let world = build(plan.edit().spawn(prop("aside", [26.0, 2.5, 1.7]))).await;
    assert!(shows(&look(&world, EYE, AHEAD).await, "island/wall0"));
    assert!(!draws(&look(&world, [1.0, 1.0, 1.9], [9.0, 1.0, 1.9]).await, "aside"));
    let warnings = world.warnings().await.unwrap();
    assert!(warnings.iter().map(|warning| (&*warning.code, &*warning.subject)).eq([("portal_leads_nowhere", "exit")]));
}

#[tokio::test]
async fn a_corridor_is_forty_rooms_long() {
    let world = build(Plan::corridor(40).edit().spawn(prop("end", [158.0, 1.0, 0.0]))).await;
    let view = small(Camera::look_at(EYE, AHEAD).fov_y(0.03));
    assert!(shows(&unchanged(&world, view.clone()).await, "end"));
    assert_eq!(world.explain(view, "end").await.unwrap().portal_path.len(), 39);
}

#[tokio::test]
async fn a_roamer_gets_a_new_parent_and_keeps_its_place() {
    let cart = Entity::new("cart").parent("r2").at([10.0, 0.0, 0.0]);
    let world = build(Plan::corridor(3).edit().spawn(cart).spawn(roamer("cat", [6.0, 1.0, 0.0]).parent("r0"))).await;
    let before = look(&world, EYE, AHEAD).await;
    world.edit(Edit::new().update(prop("cat", [-4.0, 1.0, 0.0]).parent("cart"))).await.unwrap();
    let after = look(&world, EYE, AHEAD).await;
    assert!(shows(&after, "cat") && crate::picture::differences(&before, &after).is_empty());
    assert_eq!(rooms_of(&world, "cat").await, ["r1"]);
    world.edit(Edit::new().despawn("r0")).await.unwrap();
    assert!(shows(&look(&world, [5.0, 1.0, 0.0], AHEAD).await, "cat"));
}

#[tokio::test]
async fn a_wall_is_deleted_a_room_is_moved_and_a_mesh_grows() {
    let partition = block([2.0, 0.0, -1.0], [2.1, 3.0, 1.0]).solid("partition").parent("r0");
    let statue = Entity::new("statue").mesh("statue").at([8.6, 1.0, 1.5]).parent("r2");
    let edit = Plan::corridor(3).edit().put_mesh(Mesh::new("statue", Primitive::cuboid([0.2; 3]))).spawn(statue);
    let world = build(edit.spawn(partition).spawn(prop("vase", [10.0, 1.0, 0.0]).parent("r2"))).await;
    assert!(!shows(&look(&world, EYE, AHEAD).await, "vase"));

    world.edit(Edit::new().despawn("partition")).await.unwrap();
    let frame = look(&world, EYE, AHEAD).await;
    assert!(shows(&frame, "vase") && !draws(&frame, "statue"), "culling goes on");

    world.edit(Edit::new().put_mesh(Mesh::new("statue", Primitive::cuboid([3.0, 0.2, 0.2])))).await.unwrap();
    assert!(shows(&look(&world, [5.0, 1.2, 1.9], [7.0, 1.0, 1.5]).await, "statue"));
    assert_eq!(rooms_of(&world, "statue").await, ["r1", "r2"]);

    world.edit(Edit::new().update(Entity::new("r2").at([0.0, 0.0, 50.0]))).await.unwrap();
    let frame = look(&world, [9.0, 1.0, 50.0], [12.0, 1.0, 50.0]).await;
    assert!(shows(&frame, "vase") && frame.cull().camera_room == "r2");
    assert!(!draws(&look(&world, EYE, AHEAD).await, "vase"));
}

#[tokio::test]
async fn a_huge_room_lies_next_to_small_ones() {
    let plan = Plan::corridor(2).room("a plain", block([8.0, 0.0, -1000.0], [2008.0, 200.0, 1000.0]));
    let world =
        build(plan.door("gate", "r1", "", doorway(8.0, 0.0)).edit().spawn(roamer("dog", [9.0, 0.5, 0.0]))).await;
    for (x, room) in [(7.0, "r1"), (7.8, "r1"), (8.2, "a plain"), (12.0, "a plain"), (3.0, "r0")] {
        world.edit(Edit::new().put(roamer("cat", [x, 1.2, 0.0]))).await.unwrap();
        assert_eq!(rooms_of(&world, "cat").await, [room]);
        for frame in [look(&world, EYE, AHEAD).await, look(&world, [13.0, 1.0, 0.0], EYE).await] {
            assert!(shows(&frame, "dog") && draws(&frame, "cat"), "cat at {x}");
        }
    }
    assert!(!draws(&look(&world, [13.0, 1.0, 9.0], EYE).await, "cat"));
}

#[tokio::test]
async fn an_exterior_has_its_centre_in_the_interior() {
    let shell = HOUSE.grown([0.1; 3]).solid("shell");
    let placed_outdoors = shell.clone().with(|shell| shell.cull.get_or_insert_default().autoplace_priority = -1);
    for (has_door, shell) in [(true, shell.clone()), (false, shell), (false, placed_outdoors)] {
        let plan = Plan::default().room("house", HOUSE);
        let edit = indoors(if has_door { plan.door("door", "house", "", doorway(4.0, 0.0)) } else { plan }, &["house"]);
        let edit = edit.spawn(Entity::new("outdoors").room_group(-1)).update(Entity::new("yard").parent("outdoors"));
        let world = build(edit.spawn(shell).spawn(prop("chair", [6.0, 1.0, 0.0]))).await;
        let from_behind = look(&world, [14.0, 2.0, 5.0], [6.0, 1.0, 0.0]).await;
        assert!(shows(&from_behind, "shell") && !draws(&from_behind, "chair"));
    }
}

#[tokio::test]
async fn a_world_is_cleared_and_reloaded_under_a_listener() {
    let level = Plan::corridor(2).edit().spawn(roamer("cat", [6.0, 1.0, 0.0]).parent("r0"));
    let clear = Edit::new().despawn("r0").despawn("r1");
    let world = build(level.clone()).await;
    let mut stream =
        world.stream(View::look_at(EYE, AHEAD).presence(Presence::Pvs), StreamOptions::lockstep()).await.unwrap();
    let told = |frame: oriel_client::Frame| {
        frame.events().iter().map(|event| (event.entity.clone(), event.entered)).collect::<Vec<_>>()
    };
    let [entered, left] = [true, false].map(|entered| ["cat", "r0", "r1"].map(|id| (id.to_owned(), entered)).to_vec());
    assert_eq!(told(stream.next().await.unwrap()), entered);

    let steps = [
        (vec![&clear], left.clone()),
        (vec![&level], entered.clone()),
        (vec![&clear, &level], [left, entered].concat()),
        (vec![], vec![]),
    ];
    for (edits, events) in steps {
        for edit in edits {
            world.edit(edit).await.unwrap();
        }
        assert_eq!(told(stream.render(Camera::look_at(EYE, AHEAD)).await.unwrap()), events);
    }
    assert_eq!(world.explain(View::look_at(EYE, AHEAD), "cat").await.unwrap().verdict(), Verdict::Visible);
}
