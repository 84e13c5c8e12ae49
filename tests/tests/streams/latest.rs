//! `PACING_LATEST`.

use std::time::{Duration, Instant};

use oriel_client::{Camera, Code, Edit, Entity, Mesh, StreamOptions, v1};
use oriel_tests::shapes::sphere;

use crate::stage::*;

#[tokio::test]
async fn a_settled_view_is_silent_until_the_camera_or_the_world_changes() {
    let world = cube_world().await;
    let (mut sender, mut receiver, first) = open(&world, view().color(), StreamOptions::latest()).await;
    assert_eq!((first.number(), first.revision(), first.sequence(), centre(&first)), (1, 1, 1, RED));
    assert_silent(&mut receiver).await;

    world.edit(paint_green()).await.unwrap();
    let edited = frame(&mut receiver).await;
    assert_eq!((edited.number(), edited.revision(), edited.sequence(), centre(&edited)), (2, 2, 1, GREEN));

    // The same camera again still causes a frame.
    sender.set_camera(camera(3.0)).await.unwrap();
    let again = frame(&mut receiver).await;
    assert_eq!((again.number(), again.revision(), again.sequence()), (3, 2, 2));
    assert_silent(&mut receiver).await;
}

#[tokio::test]
async fn after_200_resizes_and_silence_the_last_size_arrives() {
    let world = cube_world().await;
    let (mut sender, mut receiver) = world.open_view(view().color(), StreamOptions::latest()).await.unwrap();
    for step in 1..=200 {
        sender.set_view(view().color().size(17 + step, 240 - step)).await.unwrap();
    }
    let frames = frames_until(&mut receiver, |frame| frame.sequence() == 201).await;
    let last = frames.last().unwrap();
    assert_eq!((last.width(), last.height(), last.color().unwrap().len(), centre(last)), (217, 40, 217 * 40, RED));
    let accounted_for: u32 = frames.iter().map(|frame| 1 + frame.header().superseded).sum();
    assert_eq!(accounted_for, 201);
    assert_silent(&mut receiver).await;
}

#[tokio::test]
async fn three_views_of_different_sizes_all_show_one_edit() {
    let world = cube_world().await;
    let mut streams = Vec::new();
    for (width, height) in [(31, 17), (320, 200), (100, 333)] {
        streams.push((open(&world, view().color().size(width, height), StreamOptions::latest()).await, width));
    }
    let revision = world.edit(paint_green()).await.unwrap().revision;
    for ((_, receiver, _), width) in &mut streams {
        let frame = frame(receiver).await;
        assert_eq!((frame.revision(), frame.width(), centre(&frame)), (revision, *width, GREEN));
    }
}

#[tokio::test]
async fn a_frame_asked_for_after_an_edits_reply_shows_that_edit() {
    let world = cube_world().await;
    let (mut sender, mut receiver, _) = open(&world, view(), StreamOptions::latest().max_fps(f32::INFINITY)).await;
    for step in 0..200 {
        let is_in_view = step % 2 == 1;
        let revision = world.edit(move_to("cube", if is_in_view { 0.0 } else { 50.0 })).await.unwrap().revision;
        let sequence = sender.set_camera(camera(3.0)).await.unwrap();
        let frame = frame_where(&mut receiver, |frame| frame.sequence() == sequence).await;
        assert_eq!((frame.revision(), frame.cull().visible), (revision, is_in_view.into()));
    }
}

#[tokio::test]
async fn the_window_holds_frames_back_and_an_acknowledgement_brings_the_newest() {
    let world = cube_world().await;
    let (mut sender, mut receiver, _) = open(&world, view(), StreamOptions::latest().window(2).manual_acks()).await;
    sender.set_camera(camera(4.0)).await.unwrap();
    assert_eq!(frame(&mut receiver).await.number(), 2);
    for z in [5.0, 6.0, 7.0] {
        sender.set_camera(camera(z)).await.unwrap();
    }
    world.edit(move_to("cube", 0.5)).await.unwrap();
    assert_silent(&mut receiver).await;
    receiver.ack(1);
    let newest = frame(&mut receiver).await;
    assert_eq!((newest.sequence(), newest.header().superseded, newest.revision(), eye_z(&newest)), (5, 2, 2, 7.0));
}

#[tokio::test]
async fn max_fps_spaces_frames_out() {
    let world = cube_world().await;
    let start = Instant::now();
    let (mut sender, mut receiver, _) = open(&world, view(), StreamOptions::latest().max_fps(10.0)).await;
    for _ in 0..5 {
        sender.set_camera(camera(3.0)).await.unwrap();
        frame(&mut receiver).await;
    }
    assert!(start.elapsed() >= Duration::from_millis(495), "{:?}", start.elapsed());
}

#[tokio::test]
async fn a_bad_camera_is_refused_and_the_stream_keeps_its_last_good_view() {
    let world = cube_world().await;
    let (mut sender, mut receiver, _) = open(&world, view(), StreamOptions::latest()).await;
    let refusals = [
        (bad_camera(), Code::InvalidArgument, "view.camera.look_at.eye"),
        (Camera::entity("nobody"), Code::NotFound, "view.camera.entity"),
    ];
    for (camera, code, field) in refusals {
        let sequence = sender.set_view(view().size(10, 10).camera(camera)).await.unwrap();
        let error = in_time(receiver.next()).await.unwrap_err();
        assert_eq!((error.refused_sequence(), error.code()), (Some(sequence), code));
        assert!(error.field().unwrap().starts_with(field), "{error}");
        world.edit(move_to("cube", 0.1)).await.unwrap();
        let frame = frame(&mut receiver).await;
        assert_eq!((frame.sequence(), frame.width(), eye_z(&frame)), (1, 64, 3.0));
    }
}

#[tokio::test]
async fn a_good_camera_is_not_lost_to_a_bad_one_that_follows_it() {
    let world = cube_world().await;
    let (mut sender, mut receiver, _) = open(&world, view(), StreamOptions::latest().window(1).manual_acks()).await;
    let good = sender.set_camera(camera(9.0)).await.unwrap();
    let bad = sender.set_camera(Camera::entity("nobody")).await.unwrap();
    assert_silent(&mut receiver).await;
    receiver.ack(1);
    assert_eq!(in_time(receiver.next()).await.unwrap_err().refused_sequence(), Some(bad));
    let frame = frame(&mut receiver).await;
    assert_eq!((frame.sequence(), frame.header().superseded, eye_z(&frame)), (good, 0, 9.0));
}

#[tokio::test]
async fn a_first_view_with_a_bad_camera_needs_only_a_good_one() {
    let world = cube_world().await;
    let (mut sender, mut receiver) =
        world.open_view(view().camera(bad_camera()), StreamOptions::latest()).await.unwrap();
    assert_eq!(error(&mut receiver).await.refused_sequence(), Some(1));
    sender.set_camera(camera(4.0)).await.unwrap();
    assert_eq!(frame(&mut receiver).await.width(), 64);
}

#[tokio::test]
async fn a_view_follows_its_entity_says_once_that_it_is_gone_and_resumes() {
    let world = cube_world().await;
    let eye = |z| Edit::new().put(Entity::new("eye").at([0.0, 0.0, z]));
    world.edit(eye(4.0)).await.unwrap();
    let (_sender, mut receiver, first) =
        open(&world, view().camera(Camera::entity("eye")), StreamOptions::latest()).await;
    assert_eq!(eye_z(&first), 4.0);
    world.edit(Edit::new().despawn("eye")).await.unwrap();
    assert_eq!(in_time(receiver.next()).await.unwrap_err().code(), Code::NotFound);
    world.edit(move_to("cube", 0.1)).await.unwrap();
    assert_silent(&mut receiver).await;
    world.edit(eye(6.0)).await.unwrap();
    assert_eq!(eye_z(&frame(&mut receiver).await), 6.0);
}

#[tokio::test]
async fn a_frame_that_lacks_something_is_followed_by_a_complete_one() {
    let world = oriel_tests::world().await;
    world.edit(Edit::new().spawn(Entity::new("ball").mesh("ball"))).await.unwrap();
    let (_sender, mut receiver, first) = open(&world, view().ids(), StreamOptions::latest()).await;
    assert_eq!((first.is_complete(), first.extraction().waiting), (false, 1));
    let ball = Mesh::new("ball", sphere(0.987, 90)).detail(v1::MeshDetail::Virtualized);
    world.edit(Edit::new().put_mesh(ball)).await.unwrap();
    let complete = frame_where(&mut receiver, |frame| frame.is_complete()).await;
    assert_eq!((complete.revision(), complete.entity_at(32, 24)), (2, Some("ball")));
    assert!(complete.lod().clusters > 0);
}

#[tokio::test]
async fn after_a_half_close_the_server_sends_what_it_owes_whatever_the_window_and_then_ends() {
    let world = cube_world().await;
    let (mut sender, mut receiver, _) =
        open(&world, view().color(), StreamOptions::latest().window(1).manual_acks()).await;
    sender.set_camera(camera(5.0)).await.unwrap();
    world.edit(paint_green()).await.unwrap();
    drop(sender);
    let owed = frame(&mut receiver).await;
    assert_eq!((eye_z(&owed), centre(&owed)), (5.0, GREEN));
    assert!(in_time(receiver.next()).await.unwrap().is_none());
}

#[tokio::test]
async fn a_rate_that_is_no_rate_ends_the_stream() {
    let world = cube_world().await;
    let (_sender, mut receiver) = world.open_view(view(), StreamOptions::latest().max_fps(0.0)).await.unwrap();
    let error = error(&mut receiver).await;
    assert_eq!((error.code(), error.field(), error.refused_sequence()), (Code::InvalidArgument, Some("max_fps"), None));
}
