//! The promises of the protocol, across nodes.

use futures_util::future::join_all;
use oriel_client::{Code, Edit, Entity, Mesh, Primitive, PrivateServer, StreamOptions, World};
use oriel_tests::fleet::Database;
use oriel_tests::shapes::sphere;

use super::{add, world_on};
use crate::support::*;

struct Pair {
    nodes: [PrivateServer; 2],
    database: Database,
}

/// Two nodes, and a world with a cube as each serves it.
async fn pair(arguments: &[&str]) -> (Pair, [World; 2]) {
    let database = Database::start().await;
    let [left, right] = ["--node=left", "--node=right"].map(|name| [&[name], arguments].concat());
    // They start together, so both try to make the schema.
    let nodes: [_; 2] = tokio::join!(database.node(&left), database.node(&right)).into();
    impatient(nodes[0].url()).await.create_world("w").await.unwrap().edit(cube()).await.unwrap();
    let worlds = [world_on(&nodes[0]).await, world_on(&nodes[1]).await];
    (Pair { nodes, database }, worlds)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn every_read_on_one_node_shows_what_the_other_has_acknowledged() {
    let (_pair, [left, right]) = pair(&[]).await;
    assert_eq!((left.id(), left.uid()), ("w", right.uid()));
    let mut lockstep = right.stream(view(), StreamOptions::lockstep()).await.unwrap();
    let mut latest = right.stream(view(), StreamOptions::latest()).await.unwrap();
    for round in 0..120 {
        let id = round.to_string();
        let revision = left.edit(add(&id)).await.unwrap().revision;
        match round % 4 {
            0 => assert_eq!(right.render(view()).await.unwrap().cull().instances, round + 2),
            1 => assert_eq!(lockstep.render(view().camera.clone().unwrap()).await.unwrap().revision(), revision),
            2 => _ = right.entity(&id).await.unwrap(),
            _ => _ = right.watch(revision).await.unwrap(),
        }
    }
    // A stream that nobody prompts follows too.
    let revision = left.edit(Edit::new().put_mesh(Mesh::new("cube", sphere(1.0, 64)))).await.unwrap().revision;
    latest.next_where(|frame| frame.revision() == revision).await.unwrap();
    assert!(picture(&left).await == picture(&right).await);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn edits_on_both_nodes_make_one_history_through_checkpoints() {
    const EDITS: u64 = 50;
    let (pair, worlds) = pair(&[]).await;
    let mut watches = [worlds[0].watch(1).await.unwrap(), worlds[1].watch(1).await.unwrap()];
    let editor = async |editor: usize| {
        let mut answers = Vec::new();
        for step in 0..EDITS {
            // The log passes 8 MiB, which calls for a checkpoint.
            let (id, ballast) = (format!("{editor}/{step}"), Primitive::new(vec![[step as f32; 3]; 5001]));
            let edit = add(&id).put_mesh(Mesh::new("ballast", ballast));
            answers.push((worlds[editor % 2].edit(edit).await.unwrap().revision, id));
        }
        answers
    };
    let mut answers = join_all((0..4).map(editor)).await.concat();
    answers.sort();
    for (revision, id) in answers {
        for watch in &mut watches {
            let change = watch.next().await.unwrap();
            assert_eq!((change.revision, &change.request_id), (revision, &id));
        }
    }
    assert_eq!(pair.database.sql("SELECT edition FROM oriel.worlds").await, "1", "one node made the checkpoint");
    let third = pair.database.node(&[]).await;
    assert!(world_on(&third).await.snapshot().await.unwrap().ops == worlds[1].snapshot().await.unwrap().ops);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_node_that_is_not_notified_still_follows() {
    let (pair, [left, right]) = pair(&[]).await;
    let mut watch = right.watch(1).await.unwrap();
    let followers = "SELECT count(*) FROM oriel.followers";
    eventually("both nodes follow", async || (pair.database.sql(followers).await == "2").then_some(())).await;
    pair.database.sql("DELETE FROM oriel.followers").await;
    left.edit(add("unannounced")).await.unwrap();
    assert_eq!(watch.next().await.unwrap().request_id, "unannounced");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_retry_and_a_condition_hold_wherever_they_land() {
    let (_pair, [left, right]) = pair(&[]).await;
    for round in 0..20 {
        let edit = add(&round.to_string()).want_undo();
        let (first, second) = tokio::join!(left.edit(&edit), right.edit(&edit));
        let revision = 2 + 2 * round;
        assert_eq!((first.clone().unwrap().revision, first), (revision, second));
        let claim = |id: &str| add(&format!("{id}{round}")).expect_revision(revision);
        let claims: [_; 2] = tokio::join!(left.edit(claim("left")), right.edit(claim("right"))).into();
        assert_eq!(Vec::from_iter(claims.into_iter().filter_map(|claim| Some(claim.err()?.code()))), [Code::Aborted]);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn blobs_undos_versions_and_forks_cross_nodes() {
    let (_pair, [left, right]) = pair(&[]).await;
    let blob = left.upload(noise(0, 3_000_000)).await.unwrap();
    assert_eq!(right.find_missing(&[blob]).await.unwrap(), []);
    assert!(right.download(blob).await.unwrap() == noise(0, 3_000_000));

    let ball = |radius| Edit::new().put_mesh(Mesh::new("cube", sphere(radius, 64)));
    left.edit(ball(1.0)).await.unwrap();
    let small = picture(&left).await;
    left.save_version("v", "").await.unwrap();
    let undo = right.edit(ball(2.0).want_undo()).await.unwrap().undo;
    assert!(picture(&right.version("v")).await == small && picture(&left).await != small);
    left.edit(undo).await.unwrap();
    assert!(picture(&right.fork("fork").await.unwrap()).await == small);

    // The version is open on the right, and is saved anew on the left.
    left.delete_version("v").await.unwrap();
    left.edit(ball(0.5)).await.unwrap();
    left.save_version("v", "").await.unwrap();
    assert!(picture(&right.version("v")).await == picture(&left).await);
    right.edit(Edit::new().despawn("cube").restore_version("v")).await.unwrap();
    assert!(picture(&left).await != small);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_world_is_made_once_and_deleted_everywhere() {
    let (_pair, [left, right]) = pair(&[]).await;
    assert_eq!(right.client().create_world("w").await.unwrap_err().code(), Code::AlreadyExists);
    let mut watch = right.watch(1).await.unwrap();
    left.delete().await.unwrap();
    let successor = left.client().create_world("w").await.unwrap();
    assert_eq!(right.info().await.unwrap().uid, successor.uid());
    assert_eq!(watch.next().await.unwrap_err().code(), Code::NotFound);
    assert_eq!(right.edit(add("late")).await.unwrap_err().code(), Code::FailedPrecondition);
    assert_eq!(right.delete().await.unwrap_err().code(), Code::FailedPrecondition);
    for absent in ["other", "a\0b"] {
        assert_eq!(right.client().world(absent).await.unwrap_err().code(), Code::NotFound);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_node_lists_every_durable_world_and_holds_only_those_in_use() {
    let (pair, [left, right]) = pair(&["--limit=worlds=3"]).await;
    let info = left.info().await.unwrap();
    let clients = [impatient(pair.nodes[0].url()).await, impatient(pair.nodes[1].url()).await];
    let temporary = clients[1].create_world_with_ttl("n-007", std::time::Duration::from_secs(600)).await.unwrap();
    for index in 0..300 {
        clients[0].create_world(&format!("n-{index:03}")).await.unwrap();
    }
    let listed = clients[1].worlds().await.unwrap();
    assert_eq!((listed.len(), listed.last(), listed[8].id.as_str()), (302, Some(&info), "n-007@right"));
    assert_eq!(clients[0].worlds().await.unwrap().len(), 301);

    temporary.edit(Edit::new().spawn(Entity::new("only here"))).await.unwrap();
    assert_eq!(clients[1].world("n-007").await.unwrap().info().await.unwrap().entities, 0);
    let _in_use = (right.watch(1).await.unwrap(), clients[1].world("n-001").await.unwrap().watch(0).await.unwrap());
    assert_past("worlds", clients[1].world("n-002").await);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn an_idle_world_is_unloaded_and_comes_back_with_what_it_missed() {
    let (pair, [left, right]) = pair(&["--unload-after=200ms"]).await;
    // A node makes a checkpoint as it lets go of a world whose assets have changed.
    let has_checkpoint = async || pair.database.sql("SELECT checkpoint IS NOT NULL FROM oriel.worlds").await == "t";
    eventually("a checkpoint", async || has_checkpoint().await.then_some(())).await;
    // Only a world that is loaded anew has forgotten the edits before its checkpoint.
    let is_forgotten = async || {
        tokio::time::sleep(std::time::Duration::from_millis(400)).await;
        right.watch(0).await.err().filter(|error| error.code() == Code::OutOfRange)
    };
    eventually("the world is unloaded", is_forgotten).await;
    left.edit(add("missed")).await.unwrap();
    assert_eq!(right.edit(add("missed")).await.unwrap().revision, 2);
    assert_eq!(right.render(view()).await.unwrap().cull().instances, 2);
}
