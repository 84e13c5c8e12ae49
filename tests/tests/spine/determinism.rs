//! A `Render` is a pure function of the world's content and the view.

use std::sync::atomic::{AtomicBool, Ordering};

use glam::{Quat, Vec3};
use oriel_client::{
    BlobId, Camera, Edit, Entity, Frame, Light, Material, Mesh, Primitive, PrivateServer, StreamOptions, View, World,
    v1,
};
use oriel_tests::shapes::{quad, sphere};

/// Whatever an order of arrival could decide: coplanar quads, glass boxes around one centre, lights, clusters, the field.
fn scene() -> Vec<v1::Op> {
    let mut edit = Edit::new()
        .put_mesh(Mesh::new("quad", quad(1.5, 1.5)))
        .put_mesh(Mesh::new("box", Primitive::cuboid([1.0; 3])))
        .put_mesh(Mesh::new("ball", sphere(0.5, 48)).detail(v1::MeshDetail::Virtualized))
        .spawn(Entity::new("floor").mesh("box").scale([12.0, 0.2, 12.0]).at([0.0, -0.1, 0.0]))
        .spawn(Entity::new("sun").light(Light::directional(2.0)).facing([1.0, -2.0, -1.0]));
    for (n, color) in [Vec3::X, Vec3::Y, Vec3::Z, Vec3::ONE].into_iter().enumerate() {
        let (paint, glass, step) = (format!("paint {n}"), format!("glass {n}"), n as f32);
        let named = |kind: &str| Entity::new(format!("{kind} {n}"));
        edit = edit
            .put_material(Material::new(&paint).color(color))
            .put_material(Material::new(&glass).color(color).opacity(0.4).double_sided())
            .spawn(named("quad").mesh("quad").material(&paint).at([-2.0 + 0.3 * (step % 2.0), 1.0, 0.0]))
            .spawn(named("glass").mesh("box").material(&glass).at([0.5, 1.0, 0.0]).scale([0.4 + 0.3 * step; 3]))
            .spawn(named("ball").mesh("ball").at([2.2, 0.5, -2.0 * step]).rotation(Quat::from_rotation_x(step)))
            .spawn(named("lamp").light(Light::point(2.0).color(color).range(6.0)).at([step - 1.5, 2.0, 1.0]));
    }
    edit.ops.clone()
}

fn camera() -> Camera {
    Camera::look_at([0.0, 2.0, 5.0], [0.0, 0.8, 0.0])
}

fn view() -> View {
    View::new(camera()).size(160, 90).color().depth().ids().list_drawn().ambient_occlusion(true).shadows(true)
}

/// The scene's ops one edit each, in this seed's order, with a bystander coming and going to stir the slots.
async fn build(world: &World, seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut ops = scene();
    rng.shuffle(&mut ops);
    for op in ops {
        let edit = Edit::new().spawn(Entity::new("bystander").mesh("box")).op(op).despawn("bystander");
        world.edit(edit).await.unwrap();
    }
}

fn fingerprint(frame: &Frame) -> String {
    let images: Vec<_> =
        frame.header().images.iter().map(|info| BlobId::of(frame.image(info.kind()).unwrap().1)).collect();
    format!("{images:?} {:?} {:?} {:?} {:?}", frame.ids(), frame.drawn(), frame.cull(), frame.lod())
}

async fn expected() -> String {
    let world = oriel_tests::world().await;
    world.edit(scene()).await.unwrap();
    let frame = world.render(view()).await.unwrap();
    assert!(frame.lod().clusters > 0 && frame.ids().iter().any(|id| id.starts_with("quad")), "{frame:?}");
    fingerprint(&frame)
}

#[tokio::test]
async fn twenty_processes_with_shuffled_edits_and_any_thread_count_draw_the_same_bytes() {
    let expected = expected().await;
    for seed in 0..20 {
        let threads = ["1", "2", "5"][seed as usize % 3];
        let server = PrivateServer::builder().env("RAYON_NUM_THREADS", threads).env("LP_NUM_THREADS", threads);
        let world = server.start().await.unwrap().into_client().await.unwrap().temporary_world().await.unwrap();
        build(&world, seed).await;
        assert_eq!(fingerprint(&world.render(view()).await.unwrap()), expected, "seed {seed}, {threads} threads");
    }
}

#[tokio::test]
async fn a_busy_server_draws_the_same_bytes() {
    let expected = expected().await;
    let (world, other) = (oriel_tests::world().await, oriel_tests::world().await);
    tokio::join!(build(&world, 100), build(&other, 101));
    let done = AtomicBool::new(false);
    let disturb = async {
        for step in (0..1000).map(|step| step as f32).take_while(|_| !done.load(Ordering::Relaxed)) {
            let elsewhere = view().size(97, 61).camera(Camera::look_at([3.0 - step, 3.0, 4.0], Vec3::ZERO));
            let moved = other.edit(Edit::new().update(Entity::new("ball 0").at([step, 1.0, 0.0])));
            tokio::try_join!(world.render(&elsewhere), other.render(&elsewhere), moved).unwrap();
        }
    };
    let observe = async {
        for _ in 0..5 {
            assert_eq!(fingerprint(&world.render(view()).await.unwrap()), expected);
        }
        done.store(true, Ordering::Relaxed);
    };
    tokio::join!(disturb, observe);
}

#[tokio::test]
async fn frame_one_equals_frame_one_hundred() {
    let world = oriel_tests::world().await;
    build(&world, 200).await;
    let mut stream = world.stream(view(), StreamOptions::lockstep()).await.unwrap();
    let first = fingerprint(&stream.next().await.unwrap());
    for step in 2..100 {
        let eye = Quat::from_rotation_y(step as f32 * 0.06) * Vec3::new(0.0, 2.0, 5.0);
        stream.render(Camera::look_at(eye, Vec3::ZERO)).await.unwrap();
    }
    let last = stream.render(camera()).await.unwrap();
    assert_eq!((last.number(), fingerprint(&last)), (100, first.clone()));
    assert_eq!(first, expected().await);
}
