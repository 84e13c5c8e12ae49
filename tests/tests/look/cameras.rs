use glam::{Quat, Vec3};
use oriel_client::{Camera, Edit, Entity, Material, View};
use oriel_tests::shapes;

use crate::stage::*;

#[tokio::test]
async fn intrinsics_put_a_card_where_the_pinhole_model_says() {
    let world = world_with(add(Edit::new(), shapes::quad(1.0, 0.5), Material::new("card"), [0.5, 0.25, -4.0])).await;
    let camera = Camera::at(Vec3::ZERO, Quat::IDENTITY).intrinsics(80.0, 120.0, 11.0, 40.0);
    let frame = world.render(View::new(camera).size(53, 47).ids().depth()).await.unwrap();
    for (x, y) in (0..53 * 47).map(|n| (n % 53, n / 53)) {
        let inside = (11..31).contains(&x) && (25..40).contains(&y);
        assert_eq!(frame.entity_at(x, y), inside.then_some("card"), "pixel ({x}, {y})");
        let depth = frame.depth().unwrap().at(x, y);
        assert!(if inside { (depth - 4.0).abs() < 1e-5 } else { depth == f32::INFINITY }, "{depth}");
    }
}

#[tokio::test]
async fn depth_is_precise_from_centimetres_to_kilometres_with_either_projection() {
    let world = world_with(thing(wall(), Material::new("wall"))).await;
    for distance in [0.06, 3.0, 2e4] {
        world
            .edit(Edit::new().update(Entity::new("wall").at([0.0, 0.0, -distance]).scale([distance.max(1.0); 3])))
            .await
            .unwrap();
        let plain = || Camera::at(Vec3::ZERO, Quat::IDENTITY);
        for camera in
            [plain(), plain().far(3e4), plain().orthographic(1.0), plain().orthographic(1.0).near(0.0).far(3e4)]
        {
            let depth = world.render(View::new(camera).size(8, 8).depth()).await.unwrap().depth().unwrap().at(2, 5);
            assert!((depth / distance - 1.0).abs() < 1e-5, "{depth} for {distance}");
        }
    }
}

#[tokio::test]
async fn the_near_and_far_planes_cut_a_slanting_wall() {
    let world = world_with(thing(shapes::quad(40.0, 40.0), Material::new("wall"))).await;
    world.edit(Edit::new().update(Entity::new("wall").rotation(Quat::from_rotation_y(0.9)))).await.unwrap();
    let plain = || Camera::look_at([0.0, 0.0, 5.0], Vec3::ZERO);
    for camera in [plain(), plain().orthographic(4.0)] {
        let depths = async |camera| {
            world.render(View::new(camera).size(SIDE, 8).depth()).await.unwrap().depth().unwrap().into_vec()
        };
        let (whole, cut) = (depths(camera.clone()).await, depths(camera.near(4.0).far(6.0)).await);
        assert!(whole.iter().any(|&depth| depth < 3.9) && whole.iter().any(|&depth| depth > 6.1));
        for (whole, cut) in whole.into_iter().zip(cut).filter(|(whole, _)| ((whole - 5.0).abs() - 1.0).abs() > 0.01) {
            assert!(
                if (4.0..6.0).contains(&whole) { (cut - whole).abs() < 0.01 } else { cut.is_infinite() },
                "{whole}, {cut}"
            );
        }
    }
}

#[tokio::test]
async fn a_scene_far_from_the_origin_draws_as_it_does_at_the_origin() {
    let picture = async |at: Vec3| {
        let world =
            world_with(add(Edit::new(), shapes::sphere(0.01, 12), Material::new("bead").roughness(0.3), at)).await;
        let view = View::new(Camera::look_at(at + Vec3::new(0.0625, 0.0, 0.125), at).fov_y(0.2)).size(SIDE, SIDE);
        world.render(view.color().ids()).await.unwrap()
    };
    let (near, far) = (picture(Vec3::ZERO).await, picture(Vec3::splat(65536.0)).await);
    assert_eq!(near.entity_at(32, 32), Some("bead"));
    assert!(*near.color().unwrap() == *far.color().unwrap());
}
