//! A light is kept exactly as long as it may touch something visible.

use glam::Vec3;
use oriel_client::{Camera, Entity, Light};
use oriel_scene::Culling;
use oriel_tests::rooms::{Plan, meshes, prop};

use crate::stage::Stage;

#[test]
fn lights_shine_through_walls_as_far_as_their_range() {
    let lamp = |id: &str, light: Light| Entity::new(id).at([18.0, 1.0, 1.5]).light(light);
    let stage = Stage::new(Plan::corridor(5).edit().spawn_all([
        lamp("short", Light::point(1.0).range(5.0)),
        lamp("long", Light::point(1.0).range(20.0)),
        lamp("endless", Light::point(1.0)),
        lamp("sun", Light::directional(1.0)),
        lamp("off", Light::point(1.0)).hidden(true),
    ]));
    let at_the_wall = Camera::look_at([1.0, 1.0, 1.9], [9.0, 1.0, 1.9]).fov_y(0.3);
    let lit = |culling| Vec::from_iter(stage.ids(&stage.cull_with(&at_the_wall, culling).lights));
    assert_eq!(lit(Culling::Full), ["endless", "long", "sun"]);
    assert_eq!(lit(Culling::None), ["endless", "long", "short", "sun"]);
}

#[test]
fn a_spot_light_is_culled_only_if_its_cone_misses() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut scatter = || Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0;
    let spots: Vec<(Vec3, Vec3, f32)> =
        (0..400).map(|_| (scatter() * 4.0, scatter().normalize(), scatter().x.abs() * 1.5)).collect();
    let lights = spots.iter().enumerate().map(|(n, &(at, axis, outer))| {
        Entity::new(n.to_string()).at(at).facing(axis).light(Light::spot(1.0, 0.0, outer))
    });
    let stage = Stage::new(meshes().spawn(prop("target", Vec3::ZERO).scale(Vec3::ONE)).spawn_all(lights));
    let kept = stage.ids(&stage.cull_with(&Camera::look_at([0.0, 0.0, 5.0], Vec3::ZERO), Culling::Full).lights);
    let mut touching = 0;
    for (n, &(at, axis, outer)) in spots.iter().enumerate() {
        let mut points = (0..125).map(|n| Vec3::new((n % 5) as f32, (n / 5 % 5) as f32, (n / 25) as f32) / 4.0 - 0.5);
        if points.any(|point| (point - at).angle_between(axis) < outer) {
            assert!(kept.contains(n.to_string().as_str()), "light {n}");
            touching += 1;
        }
    }
    assert!(touching > 50 && kept.len() < touching * 5 / 4, "{} kept for {touching}", kept.len());
}
