//! Occluders hide what is wholly behind them, and nothing else.

use glam::{Quat, Vec3};
use oriel_client::v1::{self, Verdict, occluder::Shape};
use oriel_client::{Camera, Edit, Entity};
use oriel_tests::rooms::{Plan, block, meshes, prop};

use crate::stage::{Stage, down_the_corridor};

fn from_the_front() -> Camera {
    Camera::look_at([0.0, 0.0, 5.0], Vec3::ZERO)
}

fn square(half: f32) -> v1::Polygon {
    v1::Polygon { points: block([-half, -half, 0.0], [half, half, 0.0]).outline(Vec3::Z).map(Into::into).into() }
}

#[test]
fn a_sphere_hides_its_cone_or_its_cylinder() {
    // From 5 m, a sphere of radius 1 covers 2.04 m to each side at 10 m.
    let props =
        [("behind", 0.7, -5.0), ("at the rim", 1.85, -5.0), ("past the rim", 2.0, -5.0), ("in front", 0.0, 1.2)];
    let edit = meshes().spawn(Entity::new("rock").sphere_occluder(1.0));
    let mut stage = Stage::new(edit.spawn_all(props.map(|(id, x, z)| prop(id, [x, 0.0, z]))));
    assert_eq!(stage.drawn(&from_the_front()), ["in front", "past the rim"]);
    assert_eq!(stage.drawn(&from_the_front().orthographic(6.0)), ["at the rim", "in front", "past the rim"]);
    assert_eq!(stage.drawn(&from_the_front().near(4.5)).len(), 3, "the near plane cuts it away");
    assert!(
        stage.drawn(&Camera::look_at([0.0, 0.0, 0.5], [0.0, 0.0, -5.0])).contains(&"behind"),
        "the eye is inside it"
    );

    stage.edit(Edit::new().update(Entity::new("rock").scale([0.5, 1.0, 1.0])));
    assert_eq!(stage.drawn(&from_the_front()), ["at the rim", "in front", "past the rim"]);
    stage.edit(Edit::new().update(Entity::new("rock").hidden(true)));
    assert_eq!(stage.stats(&from_the_front()).occluded, 0);
}

#[test]
fn a_polygon_hides_all_but_its_holes_and_its_own_wall() {
    let wall = |one_sided| {
        let polygon = v1::OccluderPolygon { outline: Some(square(2.0)), holes: vec![square(0.5)], one_sided };
        Entity::new("wall").mesh("sheet2").at([0.0; 3]).occluder(Shape::Polygon(polygon))
    };
    let props = [("in the hole", 0.0), ("at the hole", 1.05), ("behind", 1.2), ("at the edge", 3.9)];
    let mut stage = Stage::new(meshes().spawn(wall(false)).spawn_all(props.map(|(id, x)| prop(id, [x, 0.0, -5.0]))));
    assert_eq!(stage.drawn(&from_the_front()), ["at the edge", "at the hole", "in the hole", "wall"]);
    assert!(stage.explain(&from_the_front(), "behind").detail.contains("\"wall\""));

    for (one_sided, turn, occluded) in
        [(true, 0.0, 1), (true, std::f32::consts::PI, 0), (false, std::f32::consts::PI, 1)]
    {
        stage.edit(Edit::new().put(wall(one_sided).rotation(Quat::from_rotation_y(turn))));
        assert_eq!(stage.stats(&from_the_front()).occluded, occluded);
    }
}

#[test]
fn a_floor_that_runs_behind_the_camera_hides_the_cellar() {
    let floor = block([-50.0, 0.0, -50.0], [50.0, 0.0, 50.0]).outline(Vec3::Y);
    let edit = meshes().spawn(Entity::new("floor").polygon_occluder(floor));
    let stage = Stage::new(edit.spawn(prop("above", [0.0, 0.0, 0.0])).spawn(prop("below", [0.0, -1.0, 0.0])));
    assert_eq!(stage.drawn(&Camera::look_at([0.0, 2.0, 5.0], Vec3::ZERO)), ["above"]);
}

#[test]
fn occluders_work_through_portals() {
    let edit = Plan::corridor(2).edit().spawn(Entity::new("rock").at([5.0, 1.0, 0.0]).sphere_occluder(0.3));
    let stage = Stage::new(edit.spawn(prop("behind", [7.0, 1.0, 0.0])));
    assert_eq!(stage.explain(&down_the_corridor(), "behind").verdict(), Verdict::Occluded);
}
