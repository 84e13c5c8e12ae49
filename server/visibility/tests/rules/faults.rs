//! Each fault of a level gets a warning that names it, and a correct picture.

use glam::Vec3;
use oriel_client::{Edit, Entity, Portal};
use oriel_tests::rooms::{Plan, block, doorway, prop};

use crate::stage::{Stage, down_the_corridor};

/// Applies a fault to a sound level, checks the warnings and that the far prop still shows, and takes it back.
fn check(fault: Edit, warnings: &[&str]) {
    let mut stage = Stage::new(
        Plan::corridor(3).edit().spawn(prop("far", [10.0, 1.0, 0.0])).spawn(prop("aside", [10.0, 1.0, 1.8])),
    );
    assert!(stage.warnings().is_empty());
    let sound = Edit::new().despawn("r0").despawn("r1").despawn("r2").ops(Plan::corridor(3).edit().ops.clone());
    stage.edit(fault);
    assert_eq!(stage.warnings(), warnings);
    assert_eq!(stage.drawn(&down_the_corridor()), ["far"]);
    stage.edit(sound);
    assert!(stage.warnings().is_empty());
}

fn door(portal: Portal) -> Edit {
    Edit::new().update(Entity::new("d1").portal(portal))
}

#[test]
fn a_portal_that_leads_nowhere() {
    for named in ["typo", "r1", "far"] {
        check(door(doorway(8.0, 0.0).portal(Vec3::X).to(named)), &["portal_leads_nowhere d1"]);
    }
}

#[test]
fn a_portal_that_is_linked_to_the_wrong_room() {
    let elsewhere = block([20.0, 0.0, 20.0], [24.0, 3.0, 24.0]).room("elsewhere").parent("r0");
    check(door(doorway(8.0, 0.0).portal(Vec3::X).to("elsewhere")).spawn(elsewhere), &["portal_off_hull d1"]);
}

#[test]
fn a_portal_that_faces_backwards() {
    for named in ["r2", ""] {
        check(door(doorway(8.0, 0.0).portal(Vec3::NEG_X).to(named).one_way()), &["portal_backwards d1"]);
    }
}

#[test]
fn a_portal_that_is_bent_or_not_convex() {
    let [a, b, c, d] = doorway(8.0, 0.0).outline(Vec3::X);
    check(door(Portal::new([a, b, c + Vec3::X * 0.05, d])), &["portal_bent d1"]);
    check(door(Portal::new([a, b, c, d, a.midpoint(c) * Vec3::new(1.0, 1.0, 0.9)])), &["portal_not_convex d1"]);
}

#[test]
fn a_portal_with_no_room_or_no_area() {
    let line = Portal::new([[8.0, 0.0, 1.0], [8.0, 1.0, 1.0], [8.0, 2.0, 1.0]]).to("r2");
    check(Edit::new().spawn(Entity::new("slit").parent("r1").portal(line)), &["portal_without_area slit"]);
    let mut stage = Stage::new(Plan::corridor(2).edit());
    stage.edit(Edit::new().clear("d0", ["parent"]));
    assert_eq!(stage.warnings(), ["portal_without_room d0"]);
}

#[test]
fn hulls_that_overlap_or_leave_a_gap() {
    let from = |x| Edit::new().update(block([x, 0.0, -2.0], [12.0, 3.0, 2.0]).room("r2"));
    check(from(7.5), &["hulls_overlap r1", "hulls_overlap r2"]);
    check(from(8.05), &["hull_gap d1"]);
    check(from(9.0), &["hull_gap d1"]);
}

#[test]
fn a_room_with_no_volume() {
    check(Edit::new().spawn(Entity::new("empty").parent("r0").estimated_room()), &["room_without_volume empty"]);
    check(Edit::new().spawn(doorway(30.0, 0.0).room("flat").parent("r0")), &["room_without_volume flat"]);
}

#[test]
fn a_long_list_is_cut_after_the_structure() {
    let strays = (0..150).map(|n| prop(&format!("a{n}"), [50.0, 0.0, n as f32]));
    let stage = Stage::new(
        Plan::corridor(2).edit().spawn_all(strays).update(Entity::new("d0").portal(doorway(4.0, 0.0).portal(-Vec3::X))),
    );
    let (warnings, count) = stage.visibility.warnings(100);
    assert_eq!((warnings.len(), count, warnings[0].subject.as_str()), (100, 151, "d0"));
}

#[test]
fn a_warning_is_new_only_once() {
    let mut stage = Stage::new(Plan::corridor(2).edit());
    for (id, x, new) in [("a", 50.0, 1), ("a", 60.0, 0), ("b", 60.0, 1), ("a", 2.0, 0), ("a", 50.0, 1)] {
        stage.edit(Edit::new().put(prop(id, [x, 1.0, 0.0])));
        let (warnings, count) = stage.visibility.new_warnings(100);
        assert!(count == new && warnings.iter().all(|warning| warning.subject == id), "{id} at {x}: {warnings:?}");
    }
}
