//! Clients that stall, vanish, or ask for more than the server can draw.

use std::time::Duration;

use futures_util::future::join_all;
use oriel_client::{Code, StreamOptions};
use oriel_tests::bench::resident_mib;

use crate::stage::*;

#[tokio::test]
async fn a_client_that_stops_reading_and_sends_10000_cameras_holds_up_nobody_and_then_gets_the_newest() {
    let (server, client) = server(&[]).await;
    let world = cube_world_on(&client).await;
    // A mebibyte a frame, with nothing but HTTP/2 to hold the server back.
    let unbounded = StreamOptions::latest().window(0).max_fps(f32::INFINITY);
    let (mut stalled, mut unread, _) = open(&world, view().size(512, 512).color(), unbounded).await;
    let (mut other, mut others_frames, _) = open(&world, view().color(), unbounded).await;
    let (before, _) = resident_mib(server.pid());

    for burst in 0..100 {
        for step in 1..=100 {
            stalled.set_camera(camera(2.0 + (100 * burst + step) as f32 / 10_000.0)).await.unwrap();
        }
        let sequence = other.set_camera(camera(3.0)).await.unwrap();
        assert_eq!(frame(&mut others_frames).await.sequence(), sequence);
    }
    let (after, _) = resident_mib(server.pid());
    assert!(after - before < 48.0, "the server grew from {before} to {after} MiB");

    let frames = frames_until(&mut unread, |frame| frame.sequence() == 10_001).await;
    assert_eq!(eye_z(frames.last().unwrap()), 3.0);
    assert_eq!(frames.iter().map(|frame| 1 + frame.header().superseded).sum::<u32>(), 10_000);
    assert!(frames.len() < 25, "{} frames were made for a client that was not reading", frames.len());
}

#[tokio::test]
async fn a_hundred_streams_cancelled_in_mid_frame_leave_nothing_behind() {
    let (_server, client) = server(&["--limit", "streams=100"]).await;
    let world = client.create_world_with_ttl("crowded", Duration::from_secs(2)).await.unwrap();
    world.edit(cube()).await.unwrap();
    let busy = view().size(400, 300).png();
    let mut streams = join_all((0..100).map(|_| world.open_view(&busy, StreamOptions::latest()))).await;
    let refusal = world.open_view(view(), StreamOptions::latest()).await.unwrap_err();
    assert!(refusal.code() == Code::ResourceExhausted && refusal.message().contains("`streams`"), "{refusal}");
    // When the first has its frame, the others are queueing, being drawn or being encoded.
    frame(&mut streams[0].as_mut().unwrap().1).await;
    drop(streams);

    // Their places among the streams and at the adapter are free, and they no longer keep the world alive.
    eventually(async || {
        join_all((0..100).map(|_| world.open_view(view(), StreamOptions::latest()))).await.iter().all(Result::is_ok)
    })
    .await;
    for frame in join_all((0..8).map(|_| world.render(view().color()))).await {
        assert_eq!(centre(&frame.unwrap()), RED);
    }
    eventually(async || client.worlds().await.unwrap().is_empty()).await;
}

#[tokio::test]
async fn renders_beyond_the_queue_are_refused_by_name_and_the_rest_are_drawn() {
    let (_server, client) = server(&["--limit", "queued_frames=4"]).await;
    let world = cube_world_on(&client).await;
    let outcomes = join_all((0..64).map(|_| world.render(view().size(640, 480).color()))).await;
    let (drawn, refused): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Result::is_ok);
    assert!(drawn.len() >= 4 && !refused.is_empty());
    assert!(drawn.into_iter().all(|frame| centre(&frame.unwrap()) == RED));
    for error in refused.into_iter().map(Result::unwrap_err) {
        assert!(error.code() == Code::ResourceExhausted && error.message().contains("`queued_frames`"), "{error}");
    }
}

#[tokio::test]
async fn streams_with_a_backlog_take_turns() {
    let (_server, client) = server(&[]).await;
    let world = cube_world_on(&client).await;
    let mut greedy = Vec::new();
    for _ in 0..3 {
        let (mut sender, receiver, _) = open(&world, view().size(256, 256).jpeg(50), StreamOptions::lockstep()).await;
        for _ in 0..5000 {
            sender.set_camera(camera(3.0)).await.unwrap();
        }
        greedy.push((sender, receiver));
    }
    // Revisions tell the order in which frames were planned: each greedy stream gets on while the others have work.
    let (mut modest, mut modest_frames, _) = open(&world, view().color(), StreamOptions::lockstep()).await;
    world.edit(paint_green()).await.unwrap();
    modest.set_camera(camera(3.0)).await.unwrap();
    assert_eq!(centre(&frame(&mut modest_frames).await), GREEN);
    let revision = world.edit(move_to("cube", 0.1)).await.unwrap().revision;
    for (_, receiver) in &mut greedy {
        frame_where(receiver, |frame| frame.revision() == revision).await;
    }
}
