use glam::Vec3;
use oriel_client::{Camera, Edit, Entity, Light, Material, v1};
use oriel_tests::shapes;

use crate::stage::*;

fn dark_room() -> Edit {
    thing(shapes::quad(40.0, 40.0), Material::new("wall")).settings(uniform_light(0.0))
}

/// What the white, matte wall sends towards `to_eye` for each candela of a light, by KHR_lights_punctual.
fn response(point: Vec3, to_eye: Vec3, light: Vec3, range: f32) -> Vec3 {
    let distance = point.distance(light);
    let attenuation = (1.0 - (distance / range).powi(4)).clamp(0.0, 1.0) / distance.powi(2);
    brdf(Vec3::ONE, 0.0, 1.0, Vec3::Z, to_eye, (light - point) / distance) * attenuation
}

#[tokio::test]
async fn suns_points_and_spots_add_up() {
    let (bulb, torch, low_sun) = (Vec3::new(0.5, 0.2, 0.6), Vec3::new(-0.3, 0.0, 1.5), Vec3::new(0.8, 0.0, 0.6));
    let lights = [
        Entity::new("bulb").light(Light::point(0.5).color(Vec3::X)).at(bulb),
        Entity::new("torch").light(Light::spot(4.0, 0.15, 0.4).color(Vec3::Y).range(3.0)).at(torch),
        Entity::new("noon").light(Light::directional(0.4).color(Vec3::Z).casts_shadow(false)),
        Entity::new("dusk").light(Light::directional(0.9).color(Vec3::Z)).facing(-low_sun),
    ];
    let frame = world_with(dark_room().spawn_all(lights)).await.render(front_view()).await.unwrap();
    for (x, y) in pixels() {
        let point = point_at(x, y);
        let cone = (((torch - point).normalize().z - 0.4f32.cos()) / (0.15f32.cos() - 0.4f32.cos())).clamp(0.0, 1.0);
        let sunlight = |towards| brdf(Vec3::ONE, 0.0, 1.0, Vec3::Z, Vec3::Z, towards).z;
        let expected = [
            0.5 * response(point, Vec3::Z, bulb, f32::INFINITY).x,
            4.0 * response(point, Vec3::Z, torch, 3.0).y * cone * cone,
            0.4 * sunlight(Vec3::Z) + 0.9 * sunlight(low_sun),
        ];
        assert_shows(&frame, (x, y), expected);
    }
}

#[tokio::test]
async fn a_thousand_small_lights_equal_their_plain_sum_with_or_without_culling() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut lamp = |_| {
        let place = Vec3::new(random.f32() * 24.0 - 12.0, random.f32() * 24.0 - 12.0, 0.2 + 0.3 * random.f32());
        (place, Vec3::new(random.f32(), random.f32(), random.f32()), 0.6 + 0.6 * random.f32())
    };
    let lamps: Vec<(Vec3, Vec3, f32)> = (0..1000).map(&mut lamp).collect();
    let entities = lamps.iter().enumerate().map(|(n, &(place, color, range))| {
        Entity::new(format!("lamp {n}")).light(Light::point(0.2).color(color).range(range)).at(place)
    });
    let world = world_with(dark_room().spawn_all(entities)).await;

    // A slanting view, so that the lights spread over depth as well.
    let (eye, forward) = (Vec3::new(0.0, -9.0, 5.0), Vec3::new(0.0, 0.6, -0.8));
    let view =
        || front_view().camera(Camera::look_at(eye, eye + forward).intrinsics(100.0, 100.0, 80.0, 48.0)).size(160, 96);
    let frame = world.render(view()).await.unwrap();
    for (x, y) in (0..160 * 96).step_by(7).map(|n| (n % 160, n / 160)) {
        let ray = forward + (Vec3::X * (x as f32 - 79.5) + Vec3::X.cross(forward) * (47.5 - y as f32)) / 100.0;
        let point = eye - ray * eye.z / ray.z;
        let near = lamps.iter().filter(|(place, _, range)| place.distance(point) < *range);
        let sum: Vec3 =
            near.map(|&(place, color, range)| 0.2 * color * response(point, -ray.normalize(), place, range)).sum();
        assert_within(&frame, (x, y), sum, 1.5);
    }
    let unculled = world.render(view().culling(v1::Culling::None)).await.unwrap();
    assert!(frame.cull().lights < unculled.cull().lights);
    assert!(*frame.color().unwrap() == *unculled.color().unwrap());
}
