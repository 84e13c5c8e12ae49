//! Modes, hulls, priorities and membership.

use glam::{Quat, Vec3};
use oriel_client::v1::{self, PortalMode};
use oriel_client::{Camera, Edit, Entity, Mesh, Primitive};
use oriel_tests::rooms::{Plan, block, doorway, meshes, prop};

use crate::stage::{Stage, down_the_corridor};

/// A house of priority 1, with a door towards +X, in a field of priority -1.
fn house_in_a_field() -> Edit {
    meshes()
        .spawn(Entity::new("outdoors").room_group(-1))
        .spawn(Entity::new("indoors").room_group(1))
        .spawn(block([-50.0, 0.0, -50.0], [50.0, 20.0, 50.0]).room("field").parent("outdoors"))
        .spawn(block([0.0, 0.0, -2.0], [4.0, 3.0, 2.0]).room("house").parent("indoors"))
        .spawn(Entity::new("door").parent("house").portal(doorway(4.0, 0.0).portal(Vec3::X)))
}

fn cull(entity: Entity, change: impl FnOnce(&mut v1::CullInstance)) -> Entity {
    entity.with(|entity| change(entity.cull.get_or_insert_default()))
}

#[test]
fn each_mode_finds_its_home() {
    let modes = [PortalMode::Static, PortalMode::Dynamic, PortalMode::Roaming, PortalMode::Global, PortalMode::Ignore];
    let in_r2 = |mode: PortalMode| prop(&format!("{mode:?}"), [10.0, 1.0, 1.8]).parent("r0").portal_mode(mode);
    let stage = Stage::new(Plan::corridor(3).edit().spawn_all(modes.map(in_r2)));
    let homes = modes.map(|mode| stage.home_of(&format!("{mode:?}")));
    assert_eq!(homes, [Some("r0"), Some("r0"), Some("r2"), None, None]);
    assert_eq!(stage.rooms_of("Static"), ["r0", "r2"]);
    assert_eq!(stage.drawn(&down_the_corridor()), ["Dynamic", "Global", "Static"]);
    assert_eq!(stage.stats(&down_the_corridor()).hidden, 1);
}

#[test]
fn an_estimated_hull_holds_static_and_dynamic_descendants_and_portals() {
    let child = |id, at: [f32; 3]| prop(id, at).parent("shelf");
    let mut stage = Stage::new(
        meshes()
            .spawn(Entity::new("room").estimated_room())
            .spawn(Entity::new("shelf").parent("room"))
            .spawn(block([-1.0; 3], [1.0; 3]).solid("static").parent("shelf"))
            .spawn(child("dynamic", [5.0, 0.0, 0.0]).portal_mode(PortalMode::Dynamic))
            .spawn(child("roaming", [-5.0, 0.0, 0.0]).portal_mode(PortalMode::Roaming))
            .spawn(child("global", [0.0, 5.0, 0.0]).portal_mode(PortalMode::Global))
            .spawn(child("ignored", [0.0, -5.0, 0.0]).portal_mode(PortalMode::Ignore))
            .spawn(cull(child("left out", [0.0, 0.0, 5.0]), |cull| cull.include_in_bound = Some(false)))
            .spawn(
                Entity::new("door")
                    .parent("room")
                    .portal(block([-1.0, -1.0, -5.0], [1.0, 1.0, -5.0]).portal(Vec3::NEG_Z)),
            ),
    );
    let reaches = |stage: &Stage| {
        [Vec3::X, -Vec3::X, Vec3::Y, -Vec3::Y, Vec3::Z, -Vec3::Z].map(|way| stage.room_at(way * 4.0) == "room")
    };
    assert_eq!(reaches(&stage), [true, false, false, false, false, true]);

    let door = block([-1.0, -1.0, -5.0], [1.0, 1.0, -5.0])
        .portal(Vec3::NEG_Z)
        .with(|door| door.include_in_bound = Some(false));
    stage.edit(Edit::new().update(Entity::new("door").portal(door)).update(prop("dynamic", [0.0, 5.0, 0.0])));
    assert_eq!(reaches(&stage), [false, false, true, false, false, false]);

    stage.edit(Edit::new().update(Entity::new("room").box_room([-4.5, -1.0, -1.0], [1.0; 3])));
    assert_eq!(reaches(&stage), [false, true, false, false, false, false], "points win");
}

#[test]
fn an_estimate_follows_the_shape_and_not_its_world_box() {
    let turned = Entity::new("room").estimated_room().rotation(Quat::from_rotation_y(std::f32::consts::FRAC_PI_4));
    let stage = Stage::new(meshes().spawn(turned).spawn(block([-1.0; 3], [1.0; 3]).solid("shell").parent("room")));
    assert_eq!([stage.room_at([1.3, 0.0, 0.0]), stage.room_at([1.0, 0.0, 1.0])], ["room", ""]);
}

#[test]
fn an_estimate_of_many_objects_misses_none() {
    let mut rng = fastrand::Rng::with_seed(1);
    let spots: Vec<Vec3> = (0..2000).map(|_| Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 50.0).collect();
    let props = spots.iter().enumerate().map(|(n, &at)| prop(&format!("p{n}"), at).parent("room"));
    let stage = Stage::new(meshes().spawn(Entity::new("room").estimated_room()).spawn_all(props));
    assert!(spots.iter().step_by(3).all(|&at| stage.room_at(at + 0.099) == "room"));
    assert_eq!(stage.visibility.rooms(), stage.afresh().visibility.rooms());
}

#[test]
fn a_point_is_in_the_highest_priority_and_then_the_lowest_id() {
    let mut stage = Stage::new(house_in_a_field());
    assert_eq!([stage.room_at([2.0, 1.0, 0.0]), stage.room_at([9.0, 1.0, 0.0])], ["house", "field"]);
    stage.edit(Edit::new().update(Entity::new("indoors").room_group(-1)));
    assert_eq!(stage.room_at([2.0, 1.0, 0.0]), "field");
    stage.edit(
        Edit::new()
            .spawn(Entity::new("nearer").parent("indoors").room_group(5))
            .update(Entity::new("house").parent("nearer")),
    );
    assert_eq!(stage.room_at([2.0, 1.0, 0.0]), "house");
}

#[test]
fn autoplace_prefers_the_priority_that_it_is_given() {
    let placed =
        |priority| cull(prop(&format!("p{priority}"), [2.0, 1.0, 0.0]), |cull| cull.autoplace_priority = priority);
    let stage = Stage::new(house_in_a_field().spawn_all([0, -1, 7].map(placed)));
    assert_eq!(["p0", "p-1", "p7"].map(|id| stage.home_of(id)), [Some("house"), Some("field"), Some("house")]);
}

#[test]
fn a_lower_priority_is_entered_by_what_may_show_from_it() {
    let stage = Stage::new(
        house_in_a_field()
            .spawn(prop("through the wall", [2.0, 1.0, 1.95]))
            .spawn(prop("indoors all round", [2.0, 1.0, 0.0]))
            .spawn(block([1.0, 0.0, 0.0], [1.5, 1.0, 0.5]).solid("on the floor").parent("house"))
            .spawn(block([0.0, 0.0, 1.8], [4.0, 3.0, 2.0]).solid("outer wall").parent("house"))
            .spawn(prop("through the door", [3.95, 1.0, 0.0]))
            .spawn(prop("from outside", [2.0, 1.0, 2.05]))
            .spawn(block([0.0, 0.0, -2.0], [4.0, 3.0, 2.0]).solid("lining").parent("house"))
            .spawn(block([3.95, 0.0, -0.5], [4.0, 2.0, 0.5]).solid("flush door").parent("house")),
    );
    for id in ["indoors all round", "on the floor"] {
        assert_eq!(stage.rooms_of(id), ["house"], "{id}");
    }
    for id in ["through the door", "from outside", "flush door", "through the wall", "lining", "outer wall"] {
        assert_eq!(stage.rooms_of(id), ["field", "house"], "{id}");
    }
    let drawn = stage.drawn(&Camera::look_at([-3.0, 1.6, 9.0], [2.0, 1.0, 0.0]));
    assert!(drawn.contains(&"outer wall") && !drawn.contains(&"on the floor"), "{drawn:?}");
}

#[test]
fn touching_is_to_within_a_millimetre_and_has_no_margin_beyond() {
    let ending_at = |id: &str, x| block([3.0, 1.0, 1.0], [x, 1.2, 1.2]).solid(id).parent("r0");
    let edit = Plan::corridor(2).edit().spawn_all([
        ending_at("near", 3.9991),
        ending_at("short", 3.998),
        ending_at("into", 4.05),
    ]);
    let stage = Stage::new(edit);
    assert_eq!(["near", "short", "into"].map(|id| stage.rooms_of(id).len()), [2, 1, 2]);
}

#[test]
fn what_is_in_no_hull_is_kept_and_warned_of() {
    let mut stage = Stage::new(
        Plan::corridor(2)
            .edit()
            .spawn(prop("lamp", [9.0, 1.0, 0.0]).parent("r1"))
            .spawn(prop("stray", [9.0, 1.0, 3.0]))
            .spawn(prop("leaning", [8.05, 1.0, 1.9])),
    );
    assert_eq!(stage.warnings(), ["outside_hulls lamp", "outside_hulls stray", "not_autoplaced leaning"]);
    assert_eq!(["lamp", "stray", "leaning"].map(|id| stage.home_of(id)), [Some("r1"), None, None]);
    assert_eq!(stage.drawn(&down_the_corridor()), ["lamp", "leaning", "stray"]);
    assert!(stage.drawn(&Camera::look_at([1.0, 1.0, 0.0], [0.0, 1.0, 0.0])).is_empty());

    stage.edit(Edit::new().despawn("r0").despawn("r1"));
    assert!(stage.warnings().is_empty(), "a world without rooms has no strays");
}

#[test]
fn stages_and_assets_are_followed() {
    let mut stage = Stage::new(Plan::corridor(1).edit().spawn(Entity::new("late").mesh("late").at([3.0, 1.0, 0.0])));
    assert_eq!(stage.stats(&down_the_corridor()).not_ready, 1);
    stage.edit(Edit::new().put_mesh(Mesh::new("late", Primitive::cuboid(Vec3::ONE))));
    assert_eq!(stage.drawn(&down_the_corridor()), ["late"]);

    let extraction = v1::ExtractionSettings { stages: vec![v1::Stage::DistanceField.into()], ..Default::default() };
    stage.edit(Edit::new().settings(v1::WorldSettings { extraction: Some(extraction), ..Default::default() }));
    let stats = stage.stats(&down_the_corridor());
    assert_eq!((stats.instances, stats.hidden), (7, 7));
}
