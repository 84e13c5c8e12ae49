//! Ray casts and picking.

use glam::{Quat, Vec2, Vec3};
use oriel_client::{Code, Edit, Entity, Mesh, Primitive, View, v1};
use oriel_tests::shapes::{quad, sphere};
use oriel_tests::{RayScene, Tour, level, shared};

use crate::support::*;

fn towards_origin(x: f32) -> (Vec3, Vec3) {
    (Vec3::new(x, 0.0, 100.0), Vec3::NEG_Z * 7.0)
}

#[tokio::test]
async fn a_ray_meets_level_zero_of_an_unevenly_scaled_and_mirrored_sphere() {
    let mesh = Mesh::new("m", sphere(1.0, 96)).empty_level();
    let entity = Entity::new("e").mesh("m").scale([-2.0, 1.0, 3.0]).lod(v1::LodBand::Hysteresis, [(1.0, 0.0)]);
    let world = world_with(Edit::new().put_mesh(mesh).spawn(entity)).await;
    let hits = world.raycast([towards_origin(1.0), towards_origin(2.1)]).await.unwrap();
    let (hit, z) = (hits[0].as_ref().unwrap(), 3.0 * 0.75f32.sqrt());
    assert_eq!(hit.entity, "e");
    assert!((hit.distance - (100.0 - z)).abs() < 0.01 && hit.position.abs_diff_eq(Vec3::new(1.0, 0.0, z), 0.01));
    assert!(hit.normal.abs_diff_eq(Vec3::new(1.0 / 4.0, 0.0, z / 9.0).normalize(), 0.06), "{}", hit.normal);
    assert!(hits[1].is_none());
}

#[tokio::test]
async fn rays_pass_through_what_a_camera_would_not_draw() {
    let at = |id: &str, z: f32| Entity::new(id).mesh("quad").at([0.0, 0.0, z]);
    let entities = [
        at("hidden", 6.0).hidden(true),
        at("ignored", 5.0).portal_mode(v1::PortalMode::Ignore),
        at("field only", 4.0).stages([v1::Stage::DistanceField]),
        at("waiting", 3.0).material("absent"),
        at("faces away", 2.0).rotation(Quat::from_rotation_y(3.0)),
        at("flattened", 1.0).mesh("box").scale([1.0, 1.0, 0.0]),
    ];
    let world = world_with(basics().put_mesh(Mesh::new("box", Primitive::cuboid(Vec3::ONE))).spawn_all(entities)).await;
    let first = async || world.raycast([towards_origin(0.1)]).await.unwrap().remove(0).unwrap();
    let hit = first().await;
    assert_eq!((hit.entity.as_str(), hit.distance, hit.normal), ("flattened", 99.0, Vec3::Z));
    world.edit(Edit::new().put_material(paint("red", RED).double_sided())).await.unwrap();
    let hit = first().await;
    assert!(hit.entity == "faces away" && hit.normal.z > 0.9);
}

#[tokio::test]
async fn picking_agrees_with_the_id_image_for_every_kind_of_projection() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut vector = || Vec3::from_array([(); 3].map(|()| 4.0 * random.f32() - 2.0));
    let entities = (0..30).map(|n| {
        let entity = Entity::new(format!("e{n}")).mesh(["box", "sheet"][n % 2]);
        entity.at(vector()).rotation(Quat::from_scaled_axis(vector())).scale(vector())
    });
    let meshes = Edit::new().put_mesh(Mesh::new("box", Primitive::cuboid(Vec3::ONE)));
    let world = world_with(meshes.put_mesh(Mesh::new("sheet", quad(1.0, 1.0))).spawn_all(entities)).await;
    let pixels: Vec<[u32; 2]> = (0..48).flat_map(|y| (0..64).map(move |x| [x, y])).collect();
    for camera in
        [from(5.0).near(4.0).far(6.0), from(5.0).orthographic(5.0), from(6.0).intrinsics(60.0, 45.0, 20.0, 30.0)]
    {
        let view = View::new(camera).size(64, 48).ids();
        let frame = world.render(&view).await.unwrap();
        let hits = world.pick(&view, pixels.iter().map(|&[x, y]| Vec2::new(x as f32, y as f32) + 0.5)).await.unwrap();
        let picked = hits.iter().map(|hit| hit.as_ref().map(|hit| hit.entity.as_str()));
        let differing = picked.zip(&pixels).filter(|&(picked, &[x, y])| picked != frame.entity_at(x, y)).count();
        assert!(hits.iter().flatten().count() > 300 && differing <= 6, "{differing} pixels differ");
    }
}

#[tokio::test]
async fn a_bad_ray_is_refused_by_its_field() {
    let world = world_with(basics()).await;
    let cases =
        [(Vec3::ZERO, Vec3::ZERO, "direction"), (Vec3::NAN, Vec3::X, "origin"), (Vec3::X, Vec3::INFINITY, "direction")];
    for (origin, direction, field) in cases {
        let refusal = world.raycast([towards_origin(0.0), (origin, direction)]).await.unwrap_err();
        assert_eq!(refusal.code(), Code::InvalidArgument);
        assert!(refusal.message().contains(&format!("rays[1].{field}")), "{refusal}");
    }
    assert_eq!(world.pick(front(), [Vec2::NAN]).await.unwrap_err().code(), Code::InvalidArgument);
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn rays_through_the_library_agree_with_an_independent_caster() {
    let (world, tour) = (level("library").await, Tour::of("library"));
    let reference = RayScene::open(&shared("data/levels/library.glb"));
    let pixels = (0..18).flat_map(|y| (0..32).map(move |x| [x, y]));
    let rays: Vec<_> =
        pixels.flat_map(|pixel| [0, 9, 27, 45].map(|camera| tour.ray(camera, [32, 18], pixel))).collect();
    let hits = world.raycast(rays.iter().copied()).await.unwrap();
    let agrees = |&(&(origin, direction), hit): &(&(Vec3, Vec3), &Option<oriel_client::Hit>)| match (
        reference.first_front(origin, direction.normalize()),
        hit,
    ) {
        (Some(expected), Some(hit)) => (expected.distance - hit.distance).abs() < 1e-3,
        (expected, hit) => expected.is_none() && hit.is_none(),
    };
    let agreeing = rays.iter().zip(&hits).filter(agrees).count();
    assert!(agreeing >= rays.len() - 2, "{agreeing} of {}", rays.len());
}
