use std::time::Duration;

use oriel_client::{Client, Code, Edit, Entity, Import, Mesh, Primitive, World, v1};

use crate::support::*;

async fn limited(limits: &str) -> (Client, World) {
    let client = start(&["--limit", limits]).await.into_client().await.unwrap();
    let world = client.create_world("w").await.unwrap();
    (client, world)
}

fn spawn(ids: std::ops::Range<u32>) -> Edit {
    Edit::new().spawn_all(ids.map(|id| Entity::new(id.to_string())))
}

#[tokio::test]
async fn what_the_native_renderer_keeps_of_a_texture_counts_as_memory() {
    let server = start(&["--adapter=native", "--limit", "memory_bytes=420MiB"]).await;
    let world = server.connect().await.unwrap().create_world("w").await.unwrap();
    let mut file = std::io::Cursor::new(Vec::new());
    image::RgbaImage::from_pixel(6000, 6000, [9; 4].into()).write_to(&mut file, image::ImageFormat::Png).unwrap();
    let poster = oriel_client::Material::new("poster").texture("large");
    world.edit(cube().put_texture("large", file.into_inner()).put_material(poster)).await.unwrap();
    world
        .edit(Edit::new().spawn(Entity::new("poster").mesh("cube").material("poster").at([2.0, 0.0, 0.0])))
        .await
        .unwrap();
    assert_past("memory_bytes", world.render(view().color()).await);
    world.edit(Edit::new().despawn("poster")).await.unwrap();
    picture(&world).await;
}

/// A small JPEG whose header claims to be `side` pixels square.
fn jpeg_claiming(side: u16) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(8, 8).write_to(&mut file, image::ImageFormat::Jpeg).unwrap();
    let mut file = file.into_inner();
    let frame_header = file.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    file[frame_header + 5..][..4].copy_from_slice(&side.to_be_bytes().repeat(2));
    file
}

/// A small glTF file with an accessor that has no data, and so stands for that many zeros.
fn gltf_claiming(vertices: u32) -> Import {
    let file = serde_json::json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"componentType": 5126, "type": "VEC3", "count": vertices, "min": [0, 0, 0], "max": [0, 0, 0]}],
    });
    Import::bytes("model", file.to_string())
}

#[tokio::test]
async fn the_server_reports_its_limits_and_the_manual_states_each() {
    let (client, _) = limited("worlds=7,blob_bytes=3MiB").await;
    let limits = client.info().await.unwrap().limits;
    assert_eq!((limits["worlds"], limits["blob_bytes"]), (7, 3 << 20));
    let manual = std::fs::read_to_string(oriel_tests::repository().join("docs/operating.md")).unwrap();
    let unstated: Vec<_> = limits.keys().filter(|name| !manual.contains(&format!("| `{name}` |"))).collect();
    assert!(unstated.is_empty(), "{unstated:?}");
}

#[tokio::test]
async fn counts_are_admitted_up_to_their_limits_and_refused_by_name_past_them() {
    let (client, world) = limited("worlds=2,ops_per_edit=5,entities=8,hierarchy_depth=3,streams=2").await;
    let second = client.create_world("second").await.unwrap();
    assert_past("worlds", client.temporary_world().await);

    assert_past("ops_per_edit", world.edit(spawn(0..6)).await);
    world.edit(spawn(0..5)).await.unwrap();
    assert_past("entities", world.edit(spawn(5..9)).await);
    world.edit(spawn(5..8)).await.unwrap();

    let child = |id: u32| Edit::new().update(Entity::new(id.to_string()).parent((id - 1).to_string()));
    world.edit(child(1)).await.unwrap();
    world.edit(child(2)).await.unwrap();
    assert_past("hierarchy_depth", world.edit(child(3)).await);

    let (first_stream, _second_stream) = (second.watch(0).await.unwrap(), second.watch(0).await.unwrap());
    assert_past("streams", second.watch(0).await.map(drop));
    drop(first_stream);
    eventually("a closed stream makes room", async || second.watch(0).await.ok()).await;
    second.delete().await.unwrap();
    client.temporary_world().await.unwrap();
}

#[tokio::test]
async fn sizes_are_admitted_up_to_their_limits_and_refused_by_name_past_them() {
    let limits =
        "blob_bytes=1000,blob_memory_bytes=4000,image_bytes=256,import_bytes=1MB,frame_side=100,frame_pixels=5000";
    let (_, world) = limited(limits).await;
    world.upload(noise(0, 1000)).await.unwrap();
    assert_past("blob_bytes", world.upload(noise(1, 1001)).await);

    world.edit(Edit::new().put_texture("t", jpeg_claiming(8))).await.unwrap();
    assert_past("image_bytes", world.edit(Edit::new().put_texture("t", jpeg_claiming(9))).await);

    world.import(gltf_claiming(3)).await.unwrap();
    assert_past("import_bytes", world.import(gltf_claiming(90_000)).await);

    world.render(view().size(100, 50)).await.unwrap();
    assert_past("frame_side", world.render(view().size(101, 1)).await);
    assert_past("frame_pixels", world.render(view().size(100, 51)).await);

    world.upload(noise(2, 1000)).await.unwrap();
    world.upload(noise(3, 1000)).await.unwrap();
    assert_past("blob_memory_bytes", world.upload(noise(4, 1000)).await);
}

#[tokio::test]
async fn edits_give_back_their_room_in_the_queue_whether_they_are_taken_or_refused() {
    let (_, world) = limited("queued_edit_bytes=2000").await;
    for round in 0..10 {
        assert_past("queued_edit_bytes", world.edit(spawn(1000..2000)).await);
        world.edit(spawn(round * 100..(round + 1) * 100)).await.unwrap();
    }
    assert_eq!(world.info().await.unwrap().entities, 1000);
}

#[tokio::test]
async fn geometry_past_its_limit_is_dropped_by_name_and_returns_when_there_is_room() {
    let (_, world) = limited("geometry_bytes=40000").await;
    world.edit(cube()).await.unwrap();
    let pixels = picture(&world).await;
    // Meshes are admitted in the order of their ids, and this one leaves no room for the cube.
    let ballast = Mesh::new("ballast", Primitive::new(vec![[0.0; 3]; 3330]).indices([0, 1, 2]));
    world.edit(Edit::new().put_mesh(ballast).spawn(Entity::new("ballast").mesh("ballast"))).await.unwrap();
    let error = world.render(view().color()).await.unwrap_err();
    assert!(error.message().contains("budget of 40000 bytes: mesh \"cube\""), "{error}");
    world.edit(Edit::new().despawn("ballast")).await.unwrap();
    assert!(picture(&world).await == pixels);
}

#[tokio::test]
async fn a_message_past_its_limit_is_refused_by_name() {
    let (client, _) = limited("message_bytes=10000").await;
    let ops = spawn(0..2000).ops.clone();
    let refusal = client.world_service().edit(v1::EditRequest { world: "w".into(), ops, ..Default::default() }).await;
    assert_past("message_bytes", refusal.map_err(Into::into));
}

#[tokio::test]
#[ignore = "needs prlimit"]
async fn under_a_memory_cap_the_server_refuses_and_lives_and_recovers() {
    let server = start(&["--limit=memory_bytes=400MiB"]).await;
    let client = impatient(server.url()).await;
    let world = client.create_world("w").await.unwrap();
    world.edit(cube()).await.unwrap();
    let pixels = picture(&world).await;
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let mapped_kib =
        status.lines().find_map(|line| line.strip_prefix("VmData:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok());
    limit_resource(&server, "data", (mapped_kib.unwrap() << 10) + (600 << 20));

    // Past their own limits, then within those but past what is left of the memory.
    assert_past("image_bytes", world.edit(Edit::new().put_texture("t", jpeg_claiming(65_000))).await);
    assert_past("_bytes", world.import(gltf_claiming(3_000_000_000)).await);
    assert_past("frame_side", world.render(view().size(100_000, 100_000).color()).await);
    assert_past("memory_bytes", world.edit(Edit::new().put_texture("t", jpeg_claiming(16_000))).await);
    assert_past("memory_bytes", world.import(gltf_claiming(90_000_000)).await);
    assert_past("memory_bytes", world.render(view().size(8192, 8192).color().depth().normals()).await);

    let filler = client.create_world("filler").await.unwrap();
    let mesh = |index: u32| {
        Edit::new().put_mesh(Mesh::new(index.to_string(), Primitive::new(vec![[index as f32; 3]; 900_000])))
    };
    let mut index = 0;
    let refusal = loop {
        index += 1;
        if let Err(error) = filler.edit(mesh(index)).await {
            break error;
        }
    };
    assert_past::<()>("memory_bytes", Err(refusal));
    assert!(index > 3, "only {index} meshes fitted");
    filler.delete().await.unwrap();
    eventually("deleting a world makes room", async || world.edit(mesh(0)).await.ok()).await;
    assert!(picture(&world).await == pixels);
}

#[tokio::test]
async fn frames_past_their_deadline_or_cancelled_are_not_drawn() {
    const ABANDONED: u64 = 50;
    let server = start(&[]).await;
    let world = impatient(server.url()).await.create_world("w").await.unwrap();
    world.edit(cube()).await.unwrap();
    let heavy = view().size(2048, 2048).jpeg(50).antialias(true);
    world.render(heavy.clone()).await.unwrap();
    let start = ticks(&server);
    world.render(heavy.clone()).await.unwrap();
    let one_frame = ticks(&server) - start;

    let patience = Duration::from_millis(10);
    let abandon = async |index: u64| {
        let message = v1::RenderRequest { world: "w".into(), view: Some(heavy.clone().into()), ..Default::default() };
        let mut request = tonic::Request::new(message);
        let mut service = world.client().render_service();
        if index.is_multiple_of(2) {
            request.set_timeout(patience);
            let code = async { service.render(request).await?.into_inner().message().await }.await.unwrap_err().code();
            assert!(matches!(code, Code::DeadlineExceeded | Code::Cancelled), "{code:?}");
        } else {
            let frame = async { service.render(request).await?.into_inner().message().await };
            tokio::time::timeout(patience, frame).await.unwrap_err();
        }
    };
    let start = ticks(&server);
    futures_util::future::join_all((0..ABANDONED).map(abandon)).await;
    world.render(heavy).await.unwrap();
    let spent = ticks(&server) - start;
    assert!(spent < one_frame * ABANDONED / 3, "{spent} ticks, where one frame takes {one_frame}");
}
