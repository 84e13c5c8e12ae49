//! `Snapshot` and `Watch`.

use futures_util::future::join_all;
use oriel_client::{Code, Edit, Entity, Mesh, World, v1};
use oriel_tests::shapes::sphere;
use prost::Message;
use tonic::Streaming;

use crate::stage::*;

async fn watch(world: &World, after_revision: u64) -> Result<Streaming<v1::WatchResponse>, tonic::Status> {
    let request = v1::WatchRequest { world: world.id().into(), after_revision, ..Default::default() };
    Ok(world.client().world_service().watch(request).await?.into_inner())
}

fn crowd(size: usize) -> Edit {
    // Children come before their parents, which a snapshot must turn round.
    let member = |n: usize| {
        Entity::new(format!("{n:0200}")).parent(if n < 10 { "cube".into() } else { format!("{:0200}", n / 10) })
    };
    Edit::new().spawn_all((0..size).rev().map(member))
}

#[tokio::test]
async fn a_watcher_that_replays_the_edits_of_several_editors_ends_with_the_same_world() {
    let (world, copy) = (cube_world().await, oriel_tests::world().await);
    let editor = async |seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..60 {
            let [id, other] = [(); 2].map(|()| format!("e{}", random.u8(..8)));
            let edit = match random.u8(..4) {
                0 => Edit::new().despawn(id),
                1 => Edit::new().update(Entity::new(id).parent(other)),
                _ => Edit::new().put(Entity::new(id).mesh("cube").at([random.f32(); 3])),
            };
            // Many are refused, and those must not be watched.
            let _ = world.edit(edit).await;
        }
    };
    let mut changes = watch(&world, 0).await.unwrap();
    join_all((0..4).map(editor)).await;
    let snapshot = world.snapshot().await.unwrap();
    assert!((100..240).contains(&snapshot.revision));
    for revision in 1..=snapshot.revision {
        let change = in_time(changes.message()).await.unwrap().unwrap();
        assert_eq!((change.revision, change.more), (revision, false));
        copy.edit(change.ops).await.unwrap();
    }
    assert_eq!(copy.snapshot().await.unwrap().ops, snapshot.ops);
}

#[tokio::test]
async fn a_large_edit_is_watched_in_small_parts_with_its_bulk_data_as_blobs() {
    let world = cube_world().await;
    let mut changes = watch(&world, 1).await.unwrap();
    let ball = sphere(1.0, 100);
    world.edit(crowd(12_000).put_mesh(Mesh::new("ball", &ball)).request_id("large")).await.unwrap();
    let (mut ops, mut more) = (Vec::new(), true);
    while more {
        let part = in_time(changes.message()).await.unwrap().unwrap();
        assert!(part.revision == 2 && part.request_id == "large" && part.encoded_len() < 1 << 20);
        more = part.more;
        ops.extend(part.ops);
    }
    assert_eq!(ops.len(), 12_001);
    let Some(v1::op::Kind::PutMesh(mesh)) = &ops[12_000].kind else { panic!("the mesh was the last op") };
    let positions = mesh.levels[0].primitives[0].positions.as_ref().unwrap();
    assert!(matches!(positions.source, Some(v1::buffer::Source::Blob(_))));
    assert!(
        world.read_buffer(positions).await.unwrap()
            == world.read_buffer(ball.positions.as_ref().unwrap()).await.unwrap()
    );
}

#[tokio::test]
async fn each_message_of_a_snapshot_replays_as_one_edit_and_later_edits_are_not_in_it() {
    let (world, copy) = (cube_world().await, oriel_tests::world().await);
    world.edit(crowd(12_000)).await.unwrap();
    let expected = world.snapshot().await.unwrap().ops;
    let request = v1::SnapshotRequest { world: world.id().into() };
    let mut parts = world.client().world_service().snapshot(request).await.unwrap().into_inner();
    world.edit(Edit::new().despawn("cube")).await.unwrap();
    while let Some(part) = in_time(parts.message()).await.unwrap() {
        assert!(part.revision == 2 && part.world_uid == world.uid() && part.encoded_len() < 1 << 20);
        copy.edit(part.ops).await.unwrap();
    }
    assert!(copy.snapshot().await.unwrap().ops == expected);
}

#[tokio::test]
async fn a_stalled_watcher_misses_nothing_silently_and_is_told_that_it_fell_behind() {
    let (_server, client) = server(&["--limit", "watch_history_bytes=1000000"]).await;
    let world = cube_world_on(&client).await;
    let mut stalled = watch(&world, 1).await.unwrap();
    // Twice what the client's HTTP/2 window takes.
    let bulky = Edit::new().put(Entity::new("bulky").mesh("cube").materials(vec!["m".repeat(4000); 50]));
    for _ in 0..160 {
        world.edit(&bulky).await.unwrap();
    }
    let mut revision = 1;
    let status = loop {
        match in_time(stalled.message()).await {
            Ok(change) => {
                revision += 1;
                assert_eq!(change.unwrap().revision, revision);
            }
            Err(status) => break status,
        }
    };
    assert!(status.code() == Code::OutOfRange && status.message().contains("fell behind"), "{status}");
    assert_eq!(watch(&world, revision).await.unwrap_err().code(), Code::OutOfRange);
    assert_eq!(watch(&world, 162).await.unwrap_err().code(), Code::OutOfRange);
    assert_eq!(watch(&world, 160).await.unwrap().message().await.unwrap().unwrap().revision, 161);
}

#[tokio::test]
async fn a_watch_goes_on_across_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["--data-dir", folder.path().to_str().unwrap()];
    let (first, client) = server(&arguments).await;
    let world = client.create_world("kept").await.unwrap();
    world.edit(cube()).await.unwrap();
    world.edit(paint_green().request_id("before")).await.unwrap();
    first.kill();

    let (_second, client) = server(&arguments).await;
    let world = client.world("kept").await.unwrap();
    world.edit(move_to("cube", 1.0).request_id("after")).await.unwrap();
    let mut changes = watch(&world, 1).await.unwrap();
    for expected in [(2, "before"), (3, "after")] {
        let change = in_time(changes.message()).await.unwrap().unwrap();
        assert_eq!((change.revision, change.request_id.as_str()), expected);
    }
}
