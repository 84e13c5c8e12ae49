//! Worlds in which everything meets everything, so that a cost of one count times another would show.

use std::collections::BTreeSet;

use glam::Vec3;
use oriel_client::{Camera, Edit, Entity, Light};
use oriel_scene::{Culling, Presence};
use oriel_tests::rooms::{block, meshes, prop};
use oriel_visibility::PresenceState;

use crate::stage::Stage;

fn from_the_front() -> Camera {
    Camera::look_at([0.0, 0.0, 20.0], Vec3::ZERO)
}

fn scatter(seed: u64, count: usize, half: f32) -> impl Iterator<Item = (usize, Vec3)> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(move |n| (n, (Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0) * half))
}

fn props(count: usize, half: f32) -> Edit {
    meshes().spawn_all(scatter(1, count, half).map(|(n, at)| prop(&format!("prop{n}"), at)))
}

fn seen(stage: &Stage, camera: &Camera) -> (BTreeSet<String>, BTreeSet<String>) {
    let culled = stage.cull_with(camera, Culling::Full);
    [culled.visible, culled.lights].map(|keys| stage.ids(&keys).into_iter().map(str::to_owned).collect()).into()
}

#[test]
fn halls_full_of_windows_are_all_present_and_a_sealed_room_is_not() {
    let hall = |n: usize| block([8.0 * n as f32, 0.0, 0.0], [8.0 * (n + 1) as f32, 10.0, 20.0]).room(&format!("h{n}"));
    let window = |n: usize| {
        let (wall, place) = (n / 200, n % 200);
        let corner = Vec3::new(8.0 * (wall + 1) as f32, (place / 20) as f32 + 0.2, (place % 20) as f32 + 0.2);
        let portal = block(corner, corner + Vec3::new(0.0, 0.6, 0.6)).portal(Vec3::X);
        Entity::new(format!("w{n}")).parent(format!("h{wall}")).portal(portal)
    };
    let mut stage = Stage::new(Edit::new().spawn_all((0..7).map(hall)).spawn_all((0..1000).map(window)));
    let events = stage.visibility.presence(&stage.world, Vec3::ONE, Presence::Pvs, &mut PresenceState::default());
    assert!(events.iter().map(|event| &event.entity).eq(["h0", "h1", "h2", "h3", "h4", "h5"]));
}

#[test]
fn many_occluders_hide_what_each_hides_alone() {
    let rocks: Vec<_> =
        scatter(2, 150, 12.0).map(|(n, at)| Entity::new(format!("rock{n}")).at(at).sphere_occluder(0.8)).collect();
    let (together, mut alone) = (Stage::new(props(600, 10.0).spawn_all(&rocks)), Stage::new(props(600, 10.0)));
    for camera in [from_the_front(), from_the_front().orthographic(16.0), Camera::look_at(Vec3::Z * 6.0, Vec3::X)] {
        let mut expected = seen(&alone, &camera).0;
        let in_view = expected.len();
        for (n, rock) in rocks.iter().enumerate() {
            alone.edit(Edit::new().spawn(rock.clone()));
            expected = &expected & &seen(&alone, &camera).0;
            alone.edit(Edit::new().despawn(format!("rock{n}")));
        }
        assert!(expected.len() < in_view);
        assert_eq!(seen(&together, &camera).0, expected);
    }
}

#[test]
fn in_a_pile_of_occluders_the_largest_still_hides() {
    let pebbles = (0..9000).map(|n| Entity::new(format!("pebble{n}")).at(Vec3::Z * 5.0).sphere_occluder(0.01));
    let mut stage = Stage::new(props(9000, 0.01).spawn_all(pebbles));
    assert_eq!(stage.stats(&from_the_front()).visible, 9000);
    stage.edit(Edit::new().spawn(Entity::new("rock").at(Vec3::Z * 5.0).sphere_occluder(1.0)));
    assert_eq!(stage.stats(&from_the_front()).occluded, 9000);
}

#[test]
fn many_lamps_are_culled_as_a_few_are() {
    let lamp = |(n, at): (usize, Vec3)| Entity::new(format!("lamp{n}")).at(at).light(Light::point(1.0).range(0.4));
    let lamps: Vec<_> = scatter(3, 600, 6.0).map(lamp).collect();
    let lit = |lamps: &[Entity]| seen(&Stage::new(props(1500, 6.0).spawn_all(lamps)), &from_the_front()).1;
    let expected: BTreeSet<String> = lamps.chunks(60).flat_map(lit).collect();
    assert!((100..500).contains(&expected.len()), "{}", expected.len());
    assert_eq!(lit(&lamps), expected);
}

#[test]
fn lamps_that_narrowly_miss_everything_are_kept_whatever_the_order_of_edits() {
    let shell = scatter(4, 9000, 1.0).map(|(n, at)| prop(&format!("prop{n}"), at.normalize() * 5.0));
    let lamps = scatter(5, 300, 0.1).map(|(n, at)| {
        Entity::new(format!("lamp{n}")).at(at).light(Light::point(1.0).range(3.0 + 1.6 * n as f32 / 300.0))
    });
    let mut entities: Vec<_> = shell.chain(lamps).collect();
    let lit = |entities: &[Entity]| seen(&Stage::new(meshes().spawn_all(entities)), &from_the_front()).1;
    let first = lit(&entities);
    assert!((1..300).contains(&first.len()), "{} are kept, and none touches anything", first.len());
    entities.reverse();
    assert_eq!(lit(&entities), first);
}

#[test]
fn objects_in_a_pile_of_rooms_are_filed_in_none_until_it_shrinks() {
    let rooms = (0..4000).map(|n| block([-30.0; 3], [30.0; 3]).room(&format!("room{n}")));
    let mut stage = Stage::new(props(4000, 0.0));
    stage.edit(Edit::new().spawn_all(rooms));
    let crowded = |stage: &Stage| stage.warnings().iter().filter(|text| text.starts_with("in_too_many_rooms")).count();
    assert_eq!((stage.rooms_of("prop0").len(), crowded(&stage)), (0, 4000));
    assert_eq!(stage.stats(&from_the_front()).visible, 4000);

    stage.edit((256..4000).fold(Edit::new(), |edit, n| edit.despawn(format!("room{n}"))));
    assert_eq!((stage.rooms_of("prop0").len(), crowded(&stage)), (256, 0));
}
#[test]
fn every_room_of_a_pile_is_warned_of_and_rooms_of_other_priorities_are_not() {
    let room = |n: i32, priority: i32| {
        let group = format!("group{n}");
        [Entity::new(&group).room_group(priority), block([-30.0; 3], [30.0; 3]).room(&format!("room{n}")).parent(group)]
    };
    for (priority_of, expected) in [((|_| 0) as fn(i32) -> i32, 4000), (|n| n, 0), (|n| n.max(1), 2)] {
        let stage = Stage::new(Edit::new().spawn_all((0..4000).flat_map(|n| room(n, priority_of(n)))));
        assert_eq!(stage.warnings().iter().filter(|text| text.starts_with("hulls_overlap")).count(), expected);
    }
}
