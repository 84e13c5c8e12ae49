//! The shipped HAProxy in front of nodes that share a database.

use std::collections::BTreeSet;
use std::time::Duration;

use oriel_client::{Client, Code, StreamOptions, World};
use oriel_tests::fleet::{Database, Fleet, signal};

use super::add;
use crate::support::*;

/// A pod's name is its address.
const NODES: [&str; 3] = ["a", "b", "10.0.0.3"];

async fn world_behind(fleet: &Fleet) -> World {
    let client = Client::builder(fleet.url()).timeout(Duration::from_secs(60)).connect().await.unwrap();
    let world = client.create_world("w").await.unwrap();
    world.edit(cube()).await.unwrap();
    world
}

async fn nodes_with_views(fleet: &Fleet) -> usize {
    let mut count = 0;
    for node in NODES {
        count += usize::from(scrape(fleet.metrics_address(node)).await["oriel_streams"] > 0.0);
    }
    count
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs haproxy and PostgreSQL"]
async fn a_world_stays_on_one_node_until_it_is_busy_and_a_temporary_one_is_found_on_its_own() {
    let database = Database::start().await;
    let fleet = Fleet::sharing(database.url(), &NODES).await;
    let (world, mut views, mut homes) = (world_behind(&fleet).await, Vec::new(), BTreeSet::new());
    for count in 1..=80 {
        views.push(world.stream(view(), StreamOptions::latest()).await.unwrap());
        homes.insert(Fleet::home_of(&world).await);
        if count == 4 {
            assert_eq!(nodes_with_views(&fleet).await, 1);
        }
    }
    assert!(homes.len() == 1 && nodes_with_views(&fleet).await > 1);
    let revision = world.edit(add("seen")).await.unwrap().revision;
    for view in &mut views {
        view.next_where(|frame| frame.revision() == revision).await.unwrap();
    }

    let client = fleet.client().await;
    for node in NODES {
        let temporary = client.create_world_with_ttl(&format!("t@{node}"), Duration::from_secs(600)).await.unwrap();
        assert_eq!(Fleet::home_of(&temporary).await, node);
        assert_eq!(temporary.edit(cube()).await.unwrap().revision, 1);
    }
    for absent in ["t@nowhere", "t@a b"] {
        assert_eq!(client.world(absent).await.unwrap_err().code(), Code::Unavailable);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs haproxy and PostgreSQL"]
async fn streams_stay_through_an_outage_and_move_when_their_node_dies_or_hangs() {
    let mut database = Database::start().await;
    let mut fleet = Fleet::sharing(database.url(), &NODES).await;
    let (world, impatient) = (world_behind(&fleet).await, fleet.client().await);
    let (mut cameras, mut frames) = world.open_view(view(), StreamOptions::lockstep()).await.unwrap();
    frames.next().await.unwrap();
    database.crash();
    eventually("the proxy sends no more calls", async || impatient.info().await.err()).await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    cameras.set_view(view()).await.unwrap();
    assert_eq!(frames.next().await.unwrap().unwrap().revision(), 1);
    database.resume().await;
    for node in NODES {
        fleet.wait_for(node).await;
    }

    let (mut view, mut watch) =
        (world.stream(view(), StreamOptions::latest()).await.unwrap(), world.watch(1).await.unwrap());
    for hangs in [false, true] {
        let home = Fleet::home_of(&world).await;
        if hangs {
            signal(fleet.pid(&home), "STOP")
        } else {
            fleet.kill_node(&home)
        }
        let revision = world.edit(add(&home)).await.unwrap().revision;
        view.next_where(|frame| frame.revision() == revision).await.unwrap();
        assert_eq!(watch.next().await.unwrap().request_id, home);
    }
}
