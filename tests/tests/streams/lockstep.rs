//! `PACING_LOCKSTEP`.

use oriel_client::{Camera, Code, Edit, Entity, StreamOptions};

use crate::stage::*;

#[tokio::test]
async fn every_message_gets_its_frame_or_its_error_in_order() {
    let world = cube_world().await;
    let (mut sender, mut receiver) =
        world.open_view(view().png().depth(), StreamOptions::lockstep().window(3)).await.unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    let mut expected = vec![Ok(3.0)];
    for step in 0..120 {
        let (camera, outcome) = match random.u8(..6) {
            0 => (bad_camera(), Err(Code::InvalidArgument)),
            1 => (Camera::entity("nobody"), Err(Code::NotFound)),
            _ => (camera(2.0 + step as f32 / 16.0), Ok(2.0 + step as f32 / 16.0)),
        };
        sender.set_camera(camera).await.unwrap();
        expected.push(outcome);
    }
    let mut frames = 0;
    for (sequence, expected) in (1..).zip(expected) {
        match (in_time(receiver.next()).await, expected) {
            (Ok(Some(frame)), Ok(z)) => {
                frames += 1;
                assert_eq!((frame.number(), frame.sequence(), frame.header().superseded), (frames, sequence, 0));
                assert!((frame.depth().unwrap().at(32, 24) - (z - 0.5)).abs() < 1e-3);
            }
            (Err(error), Err(code)) => assert_eq!((error.refused_sequence(), error.code()), (Some(sequence), code)),
            (heard, expected) => panic!("message {sequence}: {heard:?}, not {expected:?}"),
        }
    }
    drop(sender);
    assert!(in_time(receiver.next()).await.unwrap().is_none());
}

#[tokio::test]
async fn an_edit_causes_no_frame_and_shows_in_the_next() {
    let world = cube_world().await;
    let (mut sender, mut receiver, _) = open(&world, view().color(), StreamOptions::lockstep()).await;
    world.edit(paint_green()).await.unwrap();
    assert_silent(&mut receiver).await;
    sender.set_camera(camera(3.0)).await.unwrap();
    assert_eq!(centre(&frame(&mut receiver).await), GREEN);
}

#[tokio::test]
async fn an_incomplete_world_gets_the_error_that_render_gives_and_the_view_is_kept() {
    let world = cube_world().await;
    world.edit(Edit::new().spawn(Entity::new("ghost").mesh("absent"))).await.unwrap();
    let of_render = world.render(view()).await.unwrap_err();
    assert_eq!(of_render.code(), Code::FailedPrecondition);
    let (mut sender, mut receiver) = world.open_view(view(), StreamOptions::lockstep()).await.unwrap();
    let of_stream = error(&mut receiver).await;
    assert_eq!((of_stream.code(), of_stream.message()), (of_render.code(), of_render.message()));
    world.edit(Edit::new().despawn("ghost")).await.unwrap();
    sender.set_camera(camera(3.0)).await.unwrap();
    assert_eq!(frame(&mut receiver).await.width(), 64);
}

#[tokio::test]
async fn a_half_close_leaves_every_waiting_camera_owed() {
    let world = cube_world().await;
    let (mut sender, mut receiver) =
        world.open_view(view(), StreamOptions::lockstep().window(1).manual_acks()).await.unwrap();
    for _ in 0..2000 {
        sender.set_camera(camera(3.0)).await.unwrap();
    }
    drop(sender);
    assert_eq!(frames_until(&mut receiver, |frame| frame.sequence() == 2001).await.len(), 2001);
    assert!(in_time(receiver.next()).await.unwrap().is_none());
}

#[tokio::test]
async fn a_client_that_buries_its_acknowledgement_under_views_is_told_so() {
    let world = cube_world().await;
    let (mut sender, mut receiver, _) = open(&world, view(), StreamOptions::lockstep().window(1).manual_acks()).await;
    let bulky = view().selection(vec!["x".repeat(4000); 250]);
    for _ in 0..20 {
        // The stream may have ended by the last of them.
        let _ = sender.set_view(&bulky).await;
    }
    let error = error(&mut receiver).await;
    assert_eq!((error.code(), error.refused_sequence()), (Code::ResourceExhausted, None));
    assert!(error.message().contains("acknowledge"), "{error}");
}
