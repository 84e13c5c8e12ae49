//! What the trace enters, and what it costs.

use glam::Vec3;
use oriel_client::v1::{PortalFallback, Verdict};
use oriel_client::{Camera, Edit, Entity};
use oriel_scene::Culling;
use oriel_tests::rooms::{Plan, block, doorway, meshes, prop};

use crate::stage::{Stage, down_the_corridor};

fn two_rooms() -> Stage {
    Stage::new(Plan::corridor(2).edit().spawn(prop("here", [2.0, 1.0, 0.3])).spawn(prop("there", [6.0, 1.0, 0.0])))
}

fn back_up_the_corridor() -> Camera {
    Camera::look_at([7.0, 1.0, 0.0], [0.0, 1.0, 0.0])
}

#[test]
fn a_portal_narrows_the_view_to_its_edge() {
    // From 3 m before a door 1 m wide, the view is 2 m wide at 6 m. The props' far faces are there.
    let beside = |id, z| prop(id, [6.9, 1.0, z]);
    let stage = Stage::new(Plan::corridor(2).edit().spawn(beside("in", 1.09)).spawn(beside("out", 1.16)));
    assert_eq!(stage.drawn(&down_the_corridor()), ["in"]);
    assert_eq!(stage.explain(&down_the_corridor(), "out").verdict(), Verdict::Outside);
}

#[test]
fn closed_and_one_way_portals_stop_the_view() {
    let mut stage = two_rooms();
    let door = || doorway(4.0, 0.0).portal(Vec3::X);
    let sees =
        |stage: &Stage| [down_the_corridor(), back_up_the_corridor()].map(|camera| stage.drawn(&camera).join(" "));
    assert_eq!(sees(&stage), ["here there", "here there"]);

    stage.edit(Edit::new().update(Entity::new("d0").portal(door().one_way())));
    assert_eq!(sees(&stage), ["here there", "there"]);
    assert!(stage.explain(&back_up_the_corridor(), "here").detail.contains("\"d0\" is one-way"));

    stage.edit(Edit::new().update(Entity::new("d0").portal(door().closed(true))));
    assert_eq!(sees(&stage), ["here", "there"]);
    assert!(stage.explain(&down_the_corridor(), "there").detail.contains("\"d0\" is closed"));
}

#[test]
fn a_mirrored_room_keeps_its_portals_facing_out() {
    let mut stage = two_rooms();
    stage.edit(Edit::new().update(Entity::new("r0").scale([1.0, 1.0, -1.0])));
    assert!(stage.warnings().is_empty());
    assert_eq!(stage.drawn(&down_the_corridor()), ["here", "there"]);
}

#[test]
fn the_fallback_says_why_portals_were_not_used() {
    let mut stage = two_rooms();
    let outside = Camera::look_at([-5.0, 1.0, 0.0], [0.0, 1.0, 0.0]);
    assert_eq!(stage.stats(&down_the_corridor()).fallback(), PortalFallback::Unspecified);
    assert_eq!(stage.stats(&outside).fallback(), PortalFallback::CameraOutside);
    assert_eq!(stage.drawn(&outside), ["here", "there"]);
    let [frustum, none] =
        [Culling::FrustumOnly, Culling::None].map(|culling| stage.cull_with(&down_the_corridor(), culling).stats);
    assert_eq!([frustum.fallback(), none.fallback()], [PortalFallback::SwitchedOff; 2]);
    assert!(frustum.outside > 0 && none.visible == none.instances);

    stage.edit(Edit::new().despawn("r0").despawn("r1"));
    assert_eq!(stage.stats(&outside).fallback(), PortalFallback::NoRooms);
}

#[test]
fn an_eye_on_a_portal_sees_both_rooms_and_no_third() {
    let props = [prop("a", [3.0, 1.0, 1.9]), prop("b", [5.0, 1.0, 1.9]), prop("c", [8.2, 1.0, 1.9])];
    let stage = Stage::new(Plan::corridor(3).edit().spawn_all(props));
    for x in [3.99, 4.0, 4.01] {
        assert_eq!(stage.drawn(&Camera::look_at([x, 1.0, 0.0], [x, 1.0, 2.0]).fov_y(2.0)), ["a", "b"], "at {x}");
    }
}

#[test]
fn an_orthographic_view_keeps_the_width_of_the_door() {
    let stage =
        Stage::new(Plan::corridor(3).edit().spawn(prop("in", [11.0, 1.0, 0.55])).spawn(prop("out", [11.0, 1.0, 0.7])));
    assert_eq!(stage.drawn(&down_the_corridor().orthographic(1.5)), ["in"]);
}

#[test]
fn a_lattice_of_tiny_open_cells_tests_each_portal_once_from_each_side() {
    const SIDE: i32 = 12;
    let mut edit = meshes().spawn(prop("far", [0.115; 3]).scale([0.001; 3]));
    for n in 0..SIDE.pow(3) {
        let at = glam::IVec3::new(n % SIDE, n / SIDE % SIDE, n / SIDE / SIDE);
        let cell = block(at.as_vec3() * 0.01, (at + 1).as_vec3() * 0.01);
        edit = edit.spawn(cell.room(&format!("c{n}")));
        for axis in (0..3).filter(|&axis| at[axis] + 1 < SIDE) {
            let face = block(cell.min + Vec3::AXES[axis] * cell.size(), cell.max);
            edit =
                edit.spawn(Entity::new(format!("c{n}/{axis}")).parent(format!("c{n}")).portal(face.portal(Vec3::ONE)));
        }
    }
    let (stage, camera) = (Stage::new(edit), Camera::look_at([0.005; 3], [1.0; 3]).fov_y(2.4).near(0.0001));
    let stats = stage.stats(&camera);
    assert_eq!((stats.rooms_visited, stats.portals_tested), (1728, 2 * 3 * 12 * 12 * 11));
    assert_eq!(stage.explain(&camera, "far").portal_path.len(), 33);
    assert!(stage.warnings().is_empty());
}

#[test]
fn a_ray_finds_the_boxes_that_it_meets() {
    let stage = Stage::new(
        meshes().spawn_all((0..200).map(|n| prop(&format!("p{n}"), [n as f32, (n % 2) as f32, 0.0]).hidden(n == 198))),
    );
    let mut keys = Vec::new();
    // It runs along the top faces.
    stage.visibility.along_ray(Vec3::new(193.0, 0.1, 0.0), Vec3::X, |key| keys.push(key));
    assert!(stage.ids(&keys).into_iter().eq(["p194", "p196", "p198"]));
}
