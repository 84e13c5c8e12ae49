//! A frame is a function of the world's content and the view: not of edit order, earlier frames, culling or threads.

use glam::{Quat, Vec3};
use oriel_client::v1::{self, OutputKind};
use oriel_client::{Camera, Edit, Entity, Frame, Light, Material, Mesh, Primitive, PrivateServer, View, World};
use oriel_tests::shapes;

/// Ties of every kind: coplanar quads, equal instances in one place, nested glass boxes, and overlapping lights.
fn ties() -> Vec<v1::Op> {
    let mut random = fastrand::Rng::with_seed(4);
    let mut edit = Edit::new()
        .put_mesh(Mesh::new("quad", shapes::quad(2.0, 2.0)))
        .put_mesh(Mesh::new("wide", shapes::quad(3.0, 1.0)))
        .put_mesh(Mesh::new("box", Primitive::cuboid([1.0; 3])));
    for n in 0..4 {
        let color = Vec3::new(random.f32(), random.f32(), random.f32());
        edit = edit
            .put_material(Material::new(format!("paint {n}")).color(color).roughness(0.4))
            .put_material(Material::new(format!("glass {n}")).color(color).opacity(0.4).double_sided())
            .spawn(
                Entity::new(format!("box {n}"))
                    .mesh("box")
                    .material(format!("glass {n}"))
                    .at(Vec3::Z)
                    .scale([0.5 + (n / 2) as f32; 3]),
            );
    }
    for n in 0..120 {
        let place = Vec3::new(random.i8(-12..12).into(), random.i8(-3..3).into(), 0.0);
        let card = Entity::new(format!("card {n}"))
            .mesh(["quad", "wide"][n % 2])
            .material(format!("paint {}", random.u8(..4)));
        let lamp = Light::point(0.5).color([random.f32(), random.f32(), 1.0]).range(2.5);
        edit = edit.spawn(card.at(place)).spawn(Entity::new(format!("lamp {n}")).light(lamp).at(place + Vec3::Z));
    }
    edit.ops.clone()
}

fn view() -> View {
    View::new(Camera::at([0.0, 0.0, 5.0], Quat::IDENTITY)).size(96, 64).color().ids().depth().normals()
}

#[track_caller]
fn assert_same(a: &Frame, b: &Frame) {
    assert_eq!(a.ids(), b.ids());
    for kind in [OutputKind::Color, OutputKind::Id, OutputKind::Depth, OutputKind::Normal] {
        assert!(a.image(kind).unwrap().1 == b.image(kind).unwrap().1, "{kind:?} differs");
    }
}

async fn reference() -> (World, Frame) {
    let world = oriel_tests::world().await;
    world.edit(ties()).await.unwrap();
    let frame = world.render(view()).await.unwrap();
    assert!(frame.ids().len() > 12);
    (world, frame)
}

#[tokio::test]
async fn edit_order_and_earlier_frames_change_no_byte() {
    let (_, expected) = reference().await;
    for seed in 0..3 {
        let (world, mut ops) = (oriel_tests::world().await, ties());
        fastrand::Rng::with_seed(seed).shuffle(&mut ops);
        for part in ops.chunks(90) {
            world.edit(Edit::new().spawn(Entity::new("passer-by").mesh("box")).ops(part.to_vec())).await.unwrap();
            world.render_with(view().size(50, 50), oriel_client::RenderTerms::new().allow_incomplete()).await.unwrap();
            world.edit(Edit::new().despawn("passer-by")).await.unwrap();
        }
        assert_same(&world.render(view()).await.unwrap(), &expected);
    }
}

#[tokio::test]
async fn culling_breaks_no_tie_differently() {
    let (world, culled) = reference().await;
    let unculled = world.render(view().culling(v1::Culling::None)).await.unwrap();
    assert!(culled.cull().visible < unculled.cull().visible);
    assert_same(&culled, &unculled);
}

#[tokio::test]
async fn frames_drawn_at_once_equal_frames_drawn_alone() {
    let (world, _) = reference().await;
    let views = (0..8).map(|n| view().camera(Camera::at([n as f32 - 4.0, 0.0, 5.0], Quat::IDENTITY)));
    let together = futures_util::future::join_all(views.clone().map(|view| world.render(view))).await;
    for (view, frame) in views.zip(together) {
        assert_same(&frame.unwrap(), &world.render(view).await.unwrap());
    }
}

#[tokio::test]
async fn another_process_with_another_thread_count_draws_the_same_bytes() {
    let (_, expected) = reference().await;
    let server =
        PrivateServer::builder().env("LP_NUM_THREADS", "5").env("RAYON_NUM_THREADS", "1").start().await.unwrap();
    let world = server.connect().await.unwrap().temporary_world().await.unwrap();
    world.edit(ties()).await.unwrap();
    assert_same(&world.render(view()).await.unwrap(), &expected);
}
