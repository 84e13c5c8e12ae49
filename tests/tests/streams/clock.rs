//! Streams of a world that plays.

use oriel_client::{Animation, Channel, Clip, Edit, Entity, Frame, StreamOptions, World};

use crate::stage::*;

/// The cube's face is `time / 1000` metres farther away than at first.
async fn receding_cube() -> World {
    let keys = [(0.0, [0.0; 3]), (1000.0, [0.0, 0.0, -1.0])];
    let edit = Edit::new().put_clip(Clip::new("away").channel(Channel::new("transform.translation", keys)));
    let world = cube_world().await;
    world.edit(edit.update(Entity::new("cube").animation(Animation::playing("away")))).await.unwrap();
    world
}

#[track_caller]
fn assert_shows_its_time(frame: &Frame) {
    let depth = f64::from(frame.depth().unwrap().at(32, 24));
    assert!((depth - 2.5 - frame.time() / 1000.0).abs() < 1e-4, "{depth} at {}", frame.time());
}

#[tokio::test]
async fn two_viewers_hold_different_moments_in_silence() {
    let world = receding_cube().await;
    let (early, late) = (view().depth().time(100.0), view().depth().time(900.0));
    let (mut sender, mut receiver, first) = open(&world, early, StreamOptions::latest()).await;
    let (_sender, mut other, second) = open(&world, late, StreamOptions::latest()).await;
    sender.set_camera(camera(3.0)).await.unwrap();
    let third = frame(&mut receiver).await;

    assert_eq!([&first, &second, &third].map(Frame::time), [100.0, 900.0, 100.0]);
    [&first, &second, &third].into_iter().for_each(assert_shows_its_time);
    assert_silent(&mut other).await;
}

#[tokio::test]
async fn a_clock_runs_through_camera_moves_for_as_long_as_something_plays() {
    let world = receding_cube().await;
    let running = view().depth().time(100.0).time_rate(2.0);
    let (mut sender, mut receiver, _) = open(&world, running, StreamOptions::latest()).await;
    let mut frames = frames_until(&mut receiver, |frame| frame.number() > 3 && frame.time() > 100.5).await;
    let sequence = sender.set_camera(camera(3.0)).await.unwrap();
    frames.extend(frames_until(&mut receiver, |frame| frame.sequence() == sequence).await);
    frames.iter().for_each(assert_shows_its_time);
    assert!(frames.is_sorted_by(|a, b| a.time() < b.time()) && frames.iter().all(|frame| frame.revision() == 2));

    let revision = world.edit(Edit::new().clear("cube", ["animation"])).await.unwrap().revision;
    frame_where(&mut receiver, |frame| frame.revision() == revision).await;
    assert_silent(&mut receiver).await;
}
