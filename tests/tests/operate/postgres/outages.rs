//! One fault at a time, each at the moment where it hurts.

use oriel_client::{Client, Code, PrivateServer, StreamOptions, World};
use oriel_tests::fleet::Database;

use super::relay::{Interruption, Relay};
use super::{add, world_on};
use crate::support::*;

/// A node that reaches its database through a relay, and a world with a cube on it.
async fn relayed(database: &Database) -> (Relay, PrivateServer, World) {
    let relay = Relay::to(database.address).await;
    let node = start(&["--store", &Database::url_of(&[relay.address])]).await;
    let world = impatient(node.url()).await.create_world("w").await.unwrap();
    world.edit(cube()).await.unwrap();
    (relay, node, world)
}

async fn turns(world: &World, serving: bool) {
    eventually("health turns", async || (world.client().is_serving().await.unwrap() == serving).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn while_the_database_is_down_or_silent_streams_go_on_and_afterwards_everything_does() {
    let mut database = Database::start().await;
    let (relay, _node, world) = relayed(&database).await;
    let temporary = world.client().temporary_world().await.unwrap();
    let (mut stream, mut watch) =
        (world.stream(view(), StreamOptions::lockstep()).await.unwrap(), world.watch(1).await.unwrap());
    stream.next().await.unwrap();
    for (revision, is_silent) in [(1, false), (2, true)] {
        if is_silent {
            relay.set_silent(true)
        } else {
            database.crash()
        }
        assert_eq!(world.edit(add("refused")).await.unwrap_err().code(), Code::Unavailable);
        turns(&world, false).await;
        assert_eq!(world.render(view()).await.unwrap_err().code(), Code::Unavailable, "it could be out of date");
        assert_eq!(stream.render(view().camera.clone().unwrap()).await.unwrap().revision(), revision);
        temporary.edit(cube().despawn("cube")).await.unwrap();

        if is_silent {
            relay.set_silent(false)
        } else {
            database.resume().await
        }
        turns(&world, true).await;
        assert_eq!(world.edit(add(&revision.to_string())).await.unwrap().revision, revision + 1);
        assert_eq!(watch.next().await.unwrap().request_id, revision.to_string());
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn an_edit_whose_commit_was_cut_is_applied_once_when_it_is_sent_again() {
    let database = Database::start().await;
    let (relay, _node, world) = relayed(&database).await;
    for (revision, cut, has_landed) in [(2, Interruption::Before, false), (3, Interruption::After, true)] {
        let edit = add(&format!("{cut:?}"));
        relay.arm(cut);
        assert_eq!(world.edit(&edit).await.unwrap_err().code(), Code::Unavailable);
        let probe = world.edit(add("probe").expect_revision(0)).await.unwrap_err();
        assert!(probe.message().contains(&format!("at revision {}", revision - u64::from(!has_landed))), "{probe}");
        assert_eq!(world.edit(edit).await.unwrap().revision, revision);
        assert_eq!(u64::from(world.info().await.unwrap().entities), revision);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_stream_of_edits_keeps_its_order_through_cut_commits() {
    let database = Database::start().await;
    let (relay, node, world) = relayed(&database).await;
    let patient = Client::connect(node.url()).await.unwrap().world("w").await.unwrap();
    let (mut edits, mut watch) = (patient.edit_stream().await.unwrap(), world.watch(1).await.unwrap());
    for step in 0..3000 {
        if step % 500 == 0 {
            relay.arm(if step % 1000 == 0 { Interruption::Before } else { Interruption::After });
        }
        edits.send(add(&step.to_string())).await.unwrap();
    }
    assert_eq!(edits.flush().await.unwrap().unwrap().revision, 3001);
    assert!(relay.has_fired());
    for step in 0..3000 {
        assert_eq!(watch.next().await.unwrap().request_id, step.to_string());
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_node_that_stalls_with_the_lock_loses_it() {
    let database = Database::start().await;
    let ((relay, _stalled, world), other) = (relayed(&database).await, database.node(&[]).await);
    relay.arm(Interruption::Stall);
    let overtake = async {
        eventually("the stall", async || relay.has_fired().then_some(())).await;
        world_on(&other).await.edit(add("overtaking")).await.unwrap().revision
    };
    let (stalled, revision) = tokio::join!(world.edit(add("stalled")), overtake);
    assert_eq!((stalled.unwrap_err().code(), revision), (Code::Unavailable, 2));
    assert_eq!(world.edit(add("stalled")).await.unwrap().revision, 3);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_node_that_is_ahead_of_a_restored_database_loads_the_world_anew() {
    let mut database = Database::start().await;
    let (relay, ahead, world) = relayed(&database).await;
    let mut copy = database.copy().await;
    world.edit(add("lost")).await.unwrap();
    relay.set_silent(true);
    database.crash();
    copy.address = database.address;
    copy.resume().await;
    copy.promote().await;

    // By the time that the node looks again, another edit has the revision of the lost one.
    let other = copy.node(&[]).await;
    assert_eq!(world_on(&other).await.edit(add("instead")).await.unwrap().revision, 2);
    relay.set_silent(false);
    let world = Client::connect(ahead.url()).await.unwrap().world("w").await.unwrap();
    assert_eq!(world.snapshot().await.unwrap().ops, world_on(&other).await.snapshot().await.unwrap().ops);
}
