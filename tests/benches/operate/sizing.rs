//! What a node costs its database, for sizing a fleet. Times are the processor time of the database's sessions.

use std::time::Duration;

use oriel_client::{Edit, Entity, Import, World};
use oriel_tests::bench::{figure, timed};
use oriel_tests::fleet::{Database, eventually};

use crate::edit_rate;

const NODES: &str = "usename = 'oriel'";
const LISTENERS: &str = "query LIKE 'LISTEN elsewhere%'";
const LISTENER_COUNT: usize = 50;
const CALLS: u32 = 500;

/// The microseconds that the sessions which meet a condition have run for.
async fn processor_time(database: &Database, sessions: &str) -> f64 {
    let time = |pid: &str| {
        let times = std::fs::read_to_string(format!("/proc/{pid}/schedstat")).unwrap();
        times.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e3
    };
    database.sql(&format!("SELECT pid FROM pg_stat_activity WHERE {sessions}")).await.lines().map(time).sum()
}

async fn cost(database: &Database, sessions: &str, work: impl Future<Output = ()>) -> f64 {
    let before = processor_time(database, sessions).await;
    work.await;
    processor_time(database, sessions).await - before
}

async fn number(database: &Database, statement: &str) -> f64 {
    database.sql(statement).await.parse().unwrap()
}

/// Slowly enough for each edit to be committed and announced by itself.
async fn drag(world: &World) {
    for step in 0..CALLS {
        world.edit(Edit::new().put(Entity::new("dragged").at([step as f32; 3]))).await.unwrap();
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

pub async fn run() {
    let database = &Database::start().await;
    let count =
        async |sessions| number(database, &format!("SELECT count(*) FROM pg_stat_activity WHERE {sessions}")).await;
    let node = database.node(&[]).await;
    let world = node.connect().await.unwrap().create_world("w").await.unwrap();
    edit_rate(&[&node], "w", 10).await;
    figure("connections of a node that edits one world", count(NODES).await, "");
    figure(
        "an idle node, each second",
        cost(database, NODES, tokio::time::sleep(Duration::from_secs(5))).await / 5.0,
        "µs",
    );
    let read = async {
        for _ in 0..CALLS {
            world.info().await.unwrap();
        }
    };
    figure("a read or a frame", cost(database, NODES, read).await / f64::from(CALLS), "µs");
    let commit = cost(database, NODES, drag(&world)).await / f64::from(CALLS);
    figure("a commit", commit, "µs");

    let follower = database.node(&[]).await;
    let _watch = follower.connect().await.unwrap().world("w").await.unwrap();
    figure(
        "  more for another node that follows it",
        cost(database, NODES, drag(&world)).await / f64::from(CALLS) - commit,
        "µs",
    );
    let _listeners = Vec::from_iter((0..LISTENER_COUNT).map(|_| database.idle_session("LISTEN elsewhere")));
    eventually("all listen", async || (count(LISTENERS).await == LISTENER_COUNT as f64).then_some(())).await;
    let woken = cost(database, LISTENERS, drag(&world)).await / f64::from(CALLS) / LISTENER_COUNT as f64;
    figure("  and then for each node that follows only other worlds", woken, "µs");

    follower.kill();
    let level = node.connect().await.unwrap().create_world("library").await.unwrap();
    level.import(Import::file(oriel_tests::shared("data/levels/library.glb"))).await.unwrap();
    node.kill();
    let stored = "SELECT (SELECT sum(size) FROM oriel.refs JOIN oriel.blobs ON id = blob)
        + (SELECT sum(octet_length(data)) FROM oriel.log JOIN oriel.worlds ON key = world WHERE name = 'library')";
    figure("loading library: read from the database", number(database, stored).await / f64::from(1 << 20), "MiB");
    let client = database.node(&[]).await.into_client().await.unwrap();
    let load = async { figure("  the node's time", timed(client.world("library")).await.1, "ms") };
    figure("  the database's time", cost(database, NODES, load).await / 1e3, "ms");
}
