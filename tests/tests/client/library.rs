//! The client crate on a sound connection.

use oriel_client::glam::Vec3;
use oriel_client::{Client, Code, Edit, Entity, Mesh, Primitive, PrivateServer, View, v1};
use oriel_tests::world;

use crate::support::*;
use crate::wire::Wire;

#[tokio::test]
async fn a_frame_of_many_parts_gives_each_image_in_its_own_type() {
    let world = world().await;
    world.edit(cube()).await.unwrap();
    let view = View::new(camera(3.0)).size(1023, 601).color().depth().ids().normals().list_drawn();
    let frame = world.render(view.tone_mapping(v1::ToneMapping::None)).await.unwrap();
    let (color, depth, normals) = (frame.color().unwrap(), frame.depth().unwrap(), frame.normals().unwrap());
    assert_eq!((color.at(511, 300), frame.entity_at(511, 300)), ([255, 0, 0, 255], Some("cube")));
    assert!((depth.at(511, 300) - 2.5).abs() < 1e-3 && normals.at(511, 300).abs_diff_eq(Vec3::Z, 1e-2));
    assert_eq!((depth.at(1022, 600), frame.entity_at(1022, 600)), (f32::INFINITY, None));
    // The face is 1 m wide and 2.5 m away, where the picture is 5 m high: 120.2 pixels, around a pixel's centre.
    assert_eq!(frame.id_image().unwrap().iter().filter(|id| **id == 1).count(), 121 * 121);
    assert_eq!((frame.drawn()[0].entity.as_str(), frame.cull().visible), ("cube", 1));
    assert!(!frame.adapter().unwrap().name.is_empty());
}

#[tokio::test]
async fn a_saved_png_holds_the_same_pixels_whoever_encoded_it() {
    let world = world().await;
    world.edit(cube()).await.unwrap();
    let view = View::new(camera(2.0)).size(50, 30);
    let raw = world.render(view.clone().color()).await.unwrap();
    let folder = tempfile::tempdir().unwrap();
    for frame in [&raw, &world.render(view.png()).await.unwrap()] {
        frame.save_png(folder.path().join("a.png")).unwrap();
        let saved = image::open(folder.path().join("a.png")).unwrap().into_rgba8();
        assert_eq!(saved.as_raw(), raw.color().unwrap().as_flattened());
        assert_eq!(frame.color().unwrap(), raw.color().unwrap());
    }
}

#[tokio::test]
async fn bytes_that_the_server_has_are_not_sent_again() {
    let (wire, world) = Wire::into(&world().await).await;
    let mut random = fastrand::Rng::with_seed(1);
    let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(5_000_001).collect();
    let blob = world.upload(bytes.clone()).await.unwrap();
    let sent = wire.sent();
    assert_eq!(world.upload(bytes.clone()).await.unwrap(), blob);
    assert!(sent > bytes.len() && wire.sent() - sent < 1000);
    assert!(world.download(blob).await.unwrap() == bytes);
    assert!(world.download(world.upload(Vec::new()).await.unwrap()).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_mesh_larger_than_any_message_is_one_edit() {
    let server = PrivateServer::builder().args(["--limit", "message_bytes=4MiB"]).start().await.unwrap();
    let world = server.connect().await.unwrap().temporary_world().await.unwrap();
    let limit = world.client().info().await.unwrap().limits["message_bytes"] as usize;
    let mut positions =
        [Vec3::X, Vec3::Y, Vec3::ZERO].map(|corner| corner.to_array().map(f32::to_le_bytes)).concat().concat();
    positions.resize((limit / 12 + 1) * 12, 0);
    let buffer = v1::Buffer::inline(positions.clone());
    let primitive = Primitive::new([Vec3::ZERO]).indices(0..3).with(|primitive| primitive.positions = Some(buffer));
    assert_eq!(world.edit(Edit::new().put_mesh(Mesh::new("large", primitive))).await.unwrap().revision, 1);
    let content = world.snapshot().await.unwrap().into_content().unwrap();
    let stored = content.meshes()["large"].levels[0].primitives[0].positions.as_ref().unwrap();
    assert!(world.read_buffer(stored).await.unwrap() == positions);
}

#[tokio::test]
async fn batches_carry_every_op_in_order() {
    let world = world().await;
    let chain =
        (0..45_000).map(|n| Entity::new(n.to_string()).with(|it| it.parent = (n > 0).then(|| (n / 2).to_string())));
    let revision = world.edit_in_batches(chain.map(|entity| v1::op::Kind::Spawn(entity.into()))).await.unwrap();
    assert_eq!((revision, world.info().await.unwrap().entities), (3, 45_000));
}

#[tokio::test]
async fn an_error_gives_its_code_op_and_field() {
    let world = world().await;
    let error = world.edit(cube().spawn(Entity::new("bad").at([0.0, f32::NAN, 0.0]))).await.unwrap_err();
    assert_eq!((error.code(), error.op()), (Code::InvalidArgument, Some(3)));
    assert!(error.field().unwrap().contains("transform") && error.to_string().contains("ops[3]"), "{error}");
}

#[tokio::test]
async fn a_handle_never_edits_a_later_world_of_the_same_name() {
    let client = oriel_tests::client().await;
    let old = client.create_world("reborn").await.unwrap();
    old.delete().await.unwrap();
    let new = client.create_world("reborn").await.unwrap();
    assert_eq!(old.edit(cube()).await.unwrap_err().code(), Code::FailedPrecondition);
    assert_eq!(old.snapshot().await.unwrap_err().code(), Code::FailedPrecondition);
    assert_eq!(new.info().await.unwrap().revision, 0);
}

#[tokio::test]
async fn a_gltf_brings_its_files_along() {
    let (world, folder) = (world().await, tempfile::tempdir().unwrap());
    world.import(write_model(folder.path())).await.unwrap();
    let hit = world.raycast([(Vec3::new(0.5, 0.0, 2.0), Vec3::NEG_Z)]).await.unwrap().remove(0).unwrap();
    assert_eq!((hit.entity.as_str(), hit.distance), ("model/Wall", 2.0));
}

#[tokio::test]
async fn a_file_past_the_servers_limit_is_refused_unread() {
    let (world, folder) = (world().await, tempfile::tempdir().unwrap());
    let model = write_model(folder.path());
    // Sparse, and more than any machine could read into memory.
    std::fs::File::create(folder.path().join("mur carré.bin")).unwrap().set_len(1 << 40).unwrap();
    let error = world.import(model).await.unwrap_err();
    assert!(error.code() == Code::ResourceExhausted && error.message().contains("blob_bytes is 2147483648"), "{error}");
}

#[tokio::test]
async fn a_private_server_lives_as_long_as_any_handle() {
    let client = Client::private().await.unwrap();
    let process = std::path::PathBuf::from(format!("/proc/{}", client.private_server().unwrap().pid()));
    let world = client.temporary_world().await.unwrap();
    drop(client);
    assert_eq!(world.edit(cube()).await.unwrap().revision, 1);
    assert!(process.exists());
    drop(world);
    assert!(!process.exists());
}

#[tokio::test]
async fn the_automatic_camera_frames_a_model_and_stands_in_a_hall() {
    let world = world().await;
    let block = Entity::new("cube").at([0.0, 7.0, 0.0]).scale([20.0, 4.0, 6.0]);
    world.edit(cube().update(block)).await.unwrap();
    let outside = world.viewpoint(2.0).await.unwrap();
    let frame = world.render(View::new(outside.camera()).size(64, 32).ids()).await.unwrap();
    assert!(!outside.indoors && frame.entity_at(32, 16) == Some("cube") && frame.entity_at(0, 16).is_none());

    let inward = Primitive::cuboid(Vec3::NEG_ONE);
    world.edit(Edit::new().put_mesh(Mesh::new("cube", inward))).await.unwrap();
    let inside = world.viewpoint(2.0).await.unwrap();
    assert!(inside.indoors && (inside.eye.y - 6.6).abs() < 1e-3, "{inside:?}");
    let frame = world.render(View::new(inside.camera()).size(64, 32).depth()).await.unwrap();
    let depth = frame.depth().unwrap();
    assert!(depth.iter().all(|depth| depth.is_finite()));
    assert!(depth.iter().any(|depth| *depth > 8.0), "it looks down the hall: {inside:?}");
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn the_automatic_camera_finds_a_deep_view_in_real_levels() {
    for name in ["library", "library.plain", "quake-start", "quake-dm13.plain", "zdm2"] {
        let world = oriel_tests::level(name).await;
        let viewpoint = world.viewpoint(16.0 / 9.0).await.unwrap();
        let frame = world.render(View::new(viewpoint.camera()).size(64, 36).depth()).await.unwrap();
        let mut depths = frame.depth().unwrap().into_vec();
        depths.sort_by(f32::total_cmp);
        let (median, far) = (depths[depths.len() / 2], depths[depths.len() * 98 / 100]);
        assert!(viewpoint.indoors && median > 2.0 && far.is_finite(), "{name}: {median} m, {far} m from {viewpoint:?}");
        world.delete().await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn the_automatic_camera_stays_outside_large_hollow_models() {
    for name in ["OrientationTest", "SimpleInstancing"] {
        let world = world().await;
        world.import(oriel_tests::shared(&format!("data/gltf/samples/{name}/glTF-Binary/{name}.glb"))).await.unwrap();
        assert!(!world.viewpoint(16.0 / 9.0).await.unwrap().indoors, "{name}");
    }
}
