//! No request, and no crowd of them, takes the server far past `memory_bytes`.

use futures_util::future::join_all;
use oriel_client::v1::{self, blob_service_client::BlobServiceClient, world_service_client::WorldServiceClient};
use oriel_client::{Edit, Entity, Material, Mesh, Primitive, PrivateServer, World};
use oriel_tests::bench::resident_mib;
use oriel_tests::heavy::many_parts;
use tempfile::TempDir;
use tonic::transport::Channel;

use crate::support::*;

/// A server with a limit, whose blobs are on disk.
struct Capped {
    server: PrivateServer,
    world: World,
    limit_mib: u32,
    _folder: TempDir,
}

impl Capped {
    async fn start(limit_mib: u32) -> Self {
        let (folder, limit) = (tempfile::tempdir().unwrap(), format!("--limit=memory_bytes={limit_mib}MiB"));
        let data = folder.path().to_str().unwrap();
        let server = start(&["--adapter=native", "--allow-unauthenticated", &limit, "--data-dir", data]).await;
        let world = impatient(server.url()).await.create_world("w").await.unwrap();
        world.edit(cube()).await.unwrap();
        Self { server, world, limit_mib, _folder: folder }
    }

    /// A connection that takes in little of what nobody reads.
    async fn narrow_channel(&self) -> Channel {
        Channel::from_shared(self.server.url()).unwrap().initial_stream_window_size(1 << 16).connect().await.unwrap()
    }

    /// Waits until the server has done all that it can without its clients.
    async fn assert_held(&self) {
        at_rest(&self.server).await;
        let peak = resident_mib(self.server.pid()).1;
        println!("the peak was {peak:.0} MiB, with a limit of {}", self.limit_mib);
        assert!(peak <= 1.25 * f64::from(self.limit_mib));
        self.world.edit(Edit::new().put(Entity::new("small"))).await.unwrap();
    }
}

#[tokio::test]
async fn a_small_message_of_many_empty_entries_is_refused_before_it_is_decoded() {
    let capped = Capped::start(256).await;
    let edit = |ops: Vec<v1::Op>| v1::EditRequest { world: "w".into(), ops, ..Default::default() };
    let send = async |request| capped.world.client().world_service().edit(request).await.map_err(Into::into);
    assert_past("ops_per_edit", send(edit(vec![v1::Op::default(); 1_000_001])).await);
    assert_past("memory_bytes", send(edit(vec![v1::Op::default(); 1_000_000])).await);
    let levels = vec![v1::MeshLevel { primitives: vec![v1::Primitive::default(); 1_500_000] }];
    let mesh = v1::op::Kind::PutMesh(v1::Mesh { levels, ..Default::default() });
    assert_past("memory_bytes", send(edit(vec![mesh.into()])).await);
    capped.assert_held().await;
}

#[tokio::test]
async fn a_draw_list_is_reserved_before_it_is_built() {
    let capped = Capped::start(256).await;
    capped.world.edit(many_parts(6000, 1000)).await.unwrap();
    assert_past("memory_bytes", capped.world.render(view().color()).await);
    assert_eq!(capped.world.render(view()).await.unwrap().cull().instances, 6001);
    capped.assert_held().await;
}

#[tokio::test]
async fn large_frames_that_fit_one_by_one_do_not_pass_the_limit_together() {
    let capped = Capped::start(832).await;
    let mut worlds = Vec::new();
    for _ in 0..6 {
        worlds.push(capped.world.client().temporary_world().await.unwrap());
        worlds.last().unwrap().edit(cube()).await.unwrap();
    }
    let frames = join_all(worlds.iter().map(|world| world.render(view().size(7000, 7000).color()))).await;
    assert!(frames.iter().any(Result::is_ok));
    frames.into_iter().filter(Result::is_err).for_each(|refusal| assert_past("memory_bytes", refusal));
    capped.assert_held().await;
}

#[tokio::test]
async fn textures_that_fit_only_until_they_are_drawn_are_refused_within_the_limit() {
    let capped = Capped::start(1280).await;
    for index in 0..3 {
        let (id, mut file) = (index.to_string(), std::io::Cursor::new(Vec::new()));
        let image = image::GrayImage::from_raw(8192, 8192, vec![index; 8192 * 8192]).unwrap();
        image.write_to(&mut file, image::ImageFormat::Png).unwrap();
        let edit = Edit::new().put_texture(&id, file.into_inner()).put_material(Material::new(&id).texture(&id));
        let poster = Entity::new(&id).mesh("cube").material(&id).at([f32::from(index) - 1.0, 1.5, 0.0]);
        capped.world.edit(edit.spawn(poster)).await.unwrap();
    }
    assert_past("memory_bytes", capped.world.render(view().color()).await);
    capped.assert_held().await;
}

#[tokio::test]
async fn images_that_fit_one_by_one_are_not_decoded_past_the_limit_together() {
    let capped = Capped::start(384).await;
    let mut file = std::io::Cursor::new(Vec::new());
    image::GrayImage::new(6000, 6000).write_to(&mut file, image::ImageFormat::Png).unwrap();
    let (edit, mut worlds) = (Edit::new().put_texture("large", file.into_inner()), Vec::new());
    for _ in 0..8 {
        worlds.push(capped.world.client().temporary_world().await.unwrap());
    }
    let edits = join_all(worlds.iter().map(|world| world.edit(&edit))).await;
    assert!(edits.iter().any(Result::is_ok));
    edits.into_iter().filter(Result::is_err).for_each(|refusal| assert_past("memory_bytes", refusal));
    capped.assert_held().await;
}

#[tokio::test]
async fn slow_downloads_hold_no_copy_of_the_blob() {
    let capped = Capped::start(256).await;
    let (data, channel) = (noise(0, 64 << 20), capped.narrow_channel().await);
    let request =
        v1::DownloadRequest { world: "w".into(), blob: capped.world.upload(data.clone()).await.unwrap().to_string() };
    let mut downloads = Vec::new();
    for _ in 0..16 {
        downloads.push(BlobServiceClient::new(channel.clone()).download(request.clone()).await.unwrap().into_inner());
    }
    capped.assert_held().await;
    let mut read = Vec::new();
    while let Some(part) = downloads[0].message().await.unwrap() {
        read.extend_from_slice(&part.data);
    }
    assert!(read == data);
}

#[tokio::test]
async fn slow_snapshots_hold_little_of_the_world() {
    let capped = Capped::start(512).await;
    for first in (0..100_000).step_by(10_000) {
        let entities = (first..first + 10_000).map(|id| Entity::new(id.to_string()));
        capped.world.edit(Edit::new().spawn_all(entities)).await.unwrap();
    }
    let (channel, request) = (capped.narrow_channel().await, v1::SnapshotRequest { world: "w".into() });
    let mut snapshots = Vec::new();
    for _ in 0..40 {
        snapshots.push(WorldServiceClient::new(channel.clone()).snapshot(request.clone()).await.unwrap().into_inner());
    }
    capped.assert_held().await;
    let mut ops = 0;
    while let Some(part) = snapshots[0].message().await.unwrap() {
        ops += part.ops.len();
    }
    assert_eq!(ops, 100_000 + cube().ops.len());
}

#[tokio::test]
async fn a_server_without_memory_can_still_be_read() {
    let folder = tempfile::tempdir().unwrap();
    let server = start_in(folder.path()).await;
    let world = server.connect().await.unwrap().create_world("w").await.unwrap();
    world.edit(cube()).await.unwrap();
    let blob = world.upload(noise(0, 3 << 20)).await.unwrap();
    server.kill();
    let server = start(&["--limit=memory_bytes=1MiB", "--data-dir", folder.path().to_str().unwrap()]).await;
    let world = server.connect().await.unwrap().world("w").await.unwrap();
    for _ in 0..10 {
        assert_eq!(world.snapshot().await.unwrap().into_content().unwrap().entities().len(), 1);
        assert!(world.download(blob).await.unwrap() == noise(0, 3 << 20));
    }
}

#[tokio::test]
async fn a_removed_mesh_is_freed_although_the_field_was_read() {
    let Capped { server, world, _folder, .. } = Capped::start(1024).await;
    let mut positions = vec![[0.0; 3]; 4_000_000];
    positions[1..3].copy_from_slice(&[[2.0, 0.0, 0.0], [0.0, 2.0, 0.0]]);
    let mesh = Mesh::new("large", Primitive::new(positions).indices([0, 1, 2]));
    world.edit(Edit::new().put_mesh(mesh).spawn(Entity::new("large").mesh("large"))).await.unwrap();
    assert!(world.render(view().color().ambient_occlusion(true)).await.unwrap().field().cells_computed > 0);
    world.sample_field(glam::Vec3::ZERO, [glam::Vec3::ONE]).await.unwrap();
    let before = resident_mib(server.pid()).0;
    world.edit(Edit::new().despawn("large").remove_mesh("large")).await.unwrap();
    eventually("its 46 MiB are freed", async || (resident_mib(server.pid()).0 < before - 40.0).then_some(())).await;
}
