//! A near plane that is not set cuts nothing away.

use glam::Vec3;
use oriel_client::{Camera, Entity, Mesh, Primitive, v1};

use crate::support::*;

#[tokio::test]
async fn a_cube_of_any_size_is_drawn_and_picked_at_its_true_depth() {
    for size in [1e-4, 0.015, 1.0, 1000.0] {
        let cube = Mesh::new("cube", Primitive::cuboid(Vec3::splat(size)).material("red"));
        let world = world_with(basics().put_mesh(cube).spawn(Entity::new("cube").mesh("cube"))).await;
        for camera in [from(2.0 * size), from(2.0 * size).orthographic(3.0 * size)] {
            let view = picture(camera).depth();
            let frame = world.render(&view).await.unwrap();
            let depth = frame.depth().unwrap().at(48, 48);
            assert!((depth / size - 1.5).abs() < 1e-3, "{depth} at size {size}");
            assert_eq!(world.pick(&view, [[48.0, 48.0]]).await.unwrap()[0].as_ref().unwrap().entity, "cube");
            let unculled = world.render(view.culling(v1::Culling::None)).await.unwrap();
            assert!(*frame.color().unwrap() == *unculled.color().unwrap());
        }
    }
}

#[tokio::test]
async fn the_walls_of_a_tiny_room_show_unless_a_near_plane_is_set() {
    let room = Mesh::new("room", Primitive::cuboid(Vec3::splat(-0.02)).material("red"));
    let world = world_with(basics().put_mesh(room).spawn(Entity::new("room").mesh("room"))).await;
    let camera = Camera::look_at(Vec3::splat(0.004), Vec3::X);
    assert_eq!(count_pixels(&world.render(picture(camera.clone())).await.unwrap(), RED), 96 * 96);
    assert_eq!(count_pixels(&world.render(picture(camera.near(0.05))).await.unwrap(), RED), 0);
}
