//! The client crate on a connection that breaks.

use std::time::Duration;

use oriel_client::{Client, Code, Edit, Entity, Frame, PrivateServer, StreamOptions, View, v1};
use oriel_tests::world;

use crate::support::*;
use crate::wire::Condition::{Deaf, Down, Silent, Sound};
use crate::wire::Wire;

/// How far the cube's face is, rounded to what a test can compare exactly.
fn distance(frame: &Frame) -> f32 {
    (frame.depth().unwrap().at(16, 8) * 100.0).round() / 100.0
}

fn spawn(id: impl ToString) -> Edit {
    Edit::new().spawn(Entity::new(id.to_string()))
}

#[tokio::test]
async fn an_edit_whose_answer_was_lost_applies_once() {
    let direct = world().await;
    let (wire, world) = Wire::into(&direct).await;
    wire.set(Deaf);
    let mend = async {
        until(async || direct.info().await.unwrap().revision == 1).await;
        wire.cut(Sound);
    };
    let (applied, ()) = tokio::join!(soon(world.edit(spawn("a").want_undo())), mend);
    let applied = applied.unwrap();
    assert_eq!((applied.revision, direct.info().await.unwrap().revision), (1, 1));
    assert_eq!(
        Vec::from_iter(applied.undo.into_iter().map(|op| op.kind)),
        [Some(oriel_client::v1::op::Kind::Despawn("a".into()))]
    );
}

#[tokio::test]
async fn pipelined_edits_apply_once_each_and_in_order() {
    let direct = world().await;
    let (wire, world) = Wire::into(&direct).await;
    let mut edits = world.edit_stream().await.unwrap();
    wire.set(Deaf);
    for n in 1..=20 {
        edits.send(spawn(n).expect_revision(n - 1)).await.unwrap();
    }
    until(async || direct.info().await.unwrap().revision == 20).await;
    wire.cut(Sound);
    // More than the stream keeps, so that sending has to take answers.
    for n in 21..=600 {
        assert_eq!(soon(edits.send(spawn(n).expect_revision(n - 1))).await.unwrap(), n);
        if n % 150 == 0 {
            wire.cut(Sound);
        }
    }
    edits.send(spawn(1)).await.unwrap();
    edits.send(spawn("last")).await.unwrap();
    let refusal = soon(edits.flush()).await.unwrap_err();
    assert_eq!((refusal.code(), refusal.op(), refusal.refused_sequence()), (Code::AlreadyExists, Some(0), Some(601)));
    assert_eq!(soon(edits.flush()).await.unwrap().unwrap().revision, 601);
}

#[tokio::test]
async fn a_view_resumes_with_the_newest_camera_and_revision() {
    let direct = world().await;
    direct.edit(cube()).await.unwrap();
    let (wire, world) = Wire::into(&direct).await;
    let mut stream = world.stream(depth_view(3.0), StreamOptions::latest()).await.unwrap();
    let first = soon(stream.next_where(Frame::is_complete)).await.unwrap();
    assert_eq!(distance(&first), 2.5);

    wire.cut(Down);
    stream.set_camera(camera(4.0)).await.unwrap();
    let sequence = stream.set_camera(camera(5.0)).await.unwrap();
    let moved = direct.edit(Edit::new().update(Entity::new("cube").at([0.0, 0.0, 1.0]))).await.unwrap();
    assert!(tokio::time::timeout(Duration::from_millis(100), stream.next()).await.is_err());
    wire.set(Sound);
    let frame = soon(stream.next()).await.unwrap();
    assert_eq!((frame.number(), frame.sequence(), frame.revision()), (first.number() + 1, sequence, moved.revision));
    assert_eq!(distance(&frame), 3.5);
    for z in [6.0, 7.0, 8.0, 9.0] {
        assert_eq!(distance(&soon(stream.render(camera(z))).await.unwrap()), z - 1.5, "acknowledgements carry on");
    }
}

#[tokio::test]
async fn lockstep_gives_one_frame_a_camera_across_cuts() {
    let direct = world().await;
    direct.edit(cube()).await.unwrap();
    let (wire, world) = Wire::into(&direct).await;
    let mut stream = world.stream(depth_view(1.0), StreamOptions::lockstep().window(2)).await.unwrap();
    for z in 2..=12 {
        stream.set_camera(camera(z as f32)).await.unwrap();
    }
    for n in 1..=12 {
        let frame = soon(stream.next()).await.unwrap();
        assert_eq!((frame.number(), frame.sequence(), distance(&frame)), (n, n, n as f32 - 0.5));
        if n % 4 == 0 {
            wire.cut(Sound);
        }
    }
    assert!(tokio::time::timeout(Duration::from_millis(200), stream.next()).await.is_err(), "nothing is owed");
    assert_eq!(soon(stream.render(camera(2.0))).await.unwrap().number(), 13);
}

#[tokio::test]
async fn a_refused_view_is_not_what_a_stream_resumes_with() {
    let direct = world().await;
    direct.edit(cube()).await.unwrap();
    let (wire, world) = Wire::into(&direct).await;
    let mut stream = world.stream(depth_view(3.0), StreamOptions::latest()).await.unwrap();
    soon(stream.next_where(Frame::is_complete)).await.unwrap();
    let bad = stream.set_view(depth_view(4.0).size(0, 0)).await.unwrap();
    let refusal = soon(stream.next()).await.unwrap_err();
    assert_eq!((refusal.code(), refusal.refused_sequence()), (Code::InvalidArgument, Some(bad)));
    wire.cut(Sound);
    assert_eq!(distance(&soon(stream.next()).await.unwrap()), 2.5);
}

#[tokio::test]
async fn presence_events_tell_what_changed_during_an_outage() {
    let direct = world().await;
    let notifier = |id: &str| Entity::new(id).notifier([-1.0; 3], [1.0; 3]);
    direct.edit(two_rooms().spawn(notifier("stays")).spawn(notifier("leaves"))).await.unwrap();
    let (wire, world) = Wire::into(&direct).await;
    let view = View::new(camera(3.0)).presence(v1::Presence::Pvs);
    let mut stream = world.stream(view, StreamOptions::latest()).await.unwrap();
    assert!(soon(stream.next()).await.unwrap().events().iter().any(|event| event.entity == "stays"));
    wire.cut(Down);
    let revision = direct.edit(Edit::new().despawn("leaves").spawn(notifier("comes"))).await.unwrap().revision;
    wire.set(Sound);
    let frame = soon(stream.next_where(|frame| frame.revision() == revision)).await.unwrap();
    let events: Vec<_> = frame.events().iter().map(|event| (event.entity.as_str(), event.entered)).collect();
    assert_eq!(events, [("comes", true), ("leaves", false)]);
}

#[tokio::test]
async fn a_watch_has_no_gaps_and_no_repeats() {
    let direct = world().await;
    let (wire, world) = Wire::into(&direct).await;
    let mut watch = world.watch(0).await.unwrap();
    for revision in 1..=30 {
        direct.edit(spawn(revision)).await.unwrap();
        if revision % 7 == 0 {
            wire.cut(Sound);
        }
        while revision % 3 == 0 && watch.revision() < revision {
            let expected = watch.revision() + 1;
            let change = soon(watch.next()).await.unwrap();
            assert_eq!((change.revision, &change.ops), (expected, &spawn(expected).ops));
        }
    }
    direct.delete().await.unwrap();
    assert_eq!(soon(watch.next()).await.unwrap_err().code(), Code::NotFound);
}

#[tokio::test]
async fn a_view_and_a_mirror_outlive_a_killed_server() {
    let data = tempfile::tempdir().unwrap();
    let start = || PrivateServer::builder().args(["--allow-unauthenticated", "--data-dir"]).arg(data.path()).start();
    let server = start().await.unwrap();
    let wire = Wire::to(&server.url()).await;
    let world = Client::connect(wire.url()).await.unwrap().create_world("kept").await.unwrap();
    let mut mirror = world.mirror().await.unwrap();
    world.edit(cube()).await.unwrap();
    let mut stream = world.stream(View::new(camera(3.0)), StreamOptions::latest()).await.unwrap();
    assert_eq!(soon(stream.next()).await.unwrap().cull().visible, 1);

    wire.cut(Down);
    server.connect().await.unwrap().world("kept").await.unwrap().edit(spawn("unseen")).await.unwrap();
    server.kill();
    let server = start().await.unwrap();
    wire.move_to(server.address());
    let revision = world.edit(Edit::new().spawn(Entity::new("twin").mesh("cube"))).await.unwrap().revision;
    assert_eq!(soon(stream.next_where(|frame| frame.revision() == revision)).await.unwrap().cull().visible, 2);
    soon(mirror.catch_up(revision)).await.unwrap();
    assert_eq!(mirror.children("").collect::<Vec<_>>(), ["cube", "twin", "unseen"]);
}

#[tokio::test]
async fn every_kind_of_call_gives_up_on_a_dead_or_silent_server() {
    for condition in [Down, Silent] {
        let direct = world().await;
        let wire = Wire::to(direct.client().url()).await;
        let builder = Client::builder(wire.url()).timeout(Duration::from_secs(2));
        let world = builder.clone().connect().await.unwrap().world(direct.id()).await.unwrap();
        let mut stream = world.stream(View::new(camera(3.0)), StreamOptions::latest()).await.unwrap();
        soon(stream.next()).await.unwrap();
        let (mut mirror, mut edits) = (world.mirror().await.unwrap(), world.edit_stream().await.unwrap());
        match condition {
            Down => wire.cut(Down),
            _ => wire.set(Silent),
        }
        let pipelined = async {
            edits.send(spawn("b")).await?;
            edits.flush().await
        };
        let calls = async {
            tokio::join!(
                world.edit(spawn("a")),
                world.upload("x"),
                stream.next(),
                mirror.next(),
                pipelined,
                builder.connect()
            )
        };
        let (a, b, c, d, e, f) = soon(calls).await;
        for error in [a.err(), b.err(), c.err(), d.err(), e.err(), f.err()] {
            assert_eq!(error.as_ref().map(|error| error.code()), Some(Code::Unavailable), "{error:?}");
        }
    }
}
