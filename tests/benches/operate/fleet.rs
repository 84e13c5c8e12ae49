//! Nodes that share a PostgreSQL, all on this machine. The embedded store lies beside the database, on the same disk.

use std::time::{Duration, Instant};

use oriel_client::{Client, Edit, Entity, Import, StreamOptions, View};
use oriel_tests::Tour;
use oriel_tests::bench::{at_least, at_most, figure, median, median_ratio, milliseconds_since, percentile};
use oriel_tests::fleet::{Database, Fleet};

use crate::{cube_mesh, edit_rate, start_in};

pub async fn run() {
    let database = Database::start().await;
    editing(&database).await;
    watching(&database).await;
    failover(&database).await;
}

async fn editing(database: &Database) {
    let folder = tempfile::tempdir().unwrap();
    let (embedded, left, right) = (start_in(&folder).await, database.node(&[]).await, database.node(&[]).await);
    for server in [&embedded, &left] {
        server.connect().await.unwrap().create_world("w").await.unwrap().edit(cube_mesh()).await.unwrap();
    }
    for editors in [10, 1] {
        let (mut alone, mut shared) = (Vec::new(), Vec::new());
        for _ in 0..3 {
            alone.push(edit_rate(&[&embedded], "w", editors).await);
            shared.push(edit_rate(&[&left], "w", editors).await);
        }
        figure(&format!("edits of one world by {editors} at a time, on the embedded store"), median(&alone), "/s");
        figure("  on PostgreSQL", median(&shared), "/s");
        at_least("  over the embedded store", median_ratio(&shared, &alone), "x", 0.5);
    }
    figure(
        "edits of one world by 10 at a time, spread over two nodes",
        edit_rate(&[&left, &right], "w", 10).await,
        "/s",
    );
}

async fn watching(database: &Database) {
    let (left, right) = (database.node(&[]).await, database.node(&[]).await);
    let world = left.connect().await.unwrap().create_world("watched").await.unwrap();
    let mut watch = right.connect().await.unwrap().world("watched").await.unwrap().watch(0).await.unwrap();
    let (mut ticks, mut delays) = (tokio::time::interval(Duration::from_secs(1) / 60), Vec::new());
    for step in 0..300 {
        ticks.tick().await;
        world.edit(Edit::new().put(Entity::new("dragged").at([step as f32; 3]))).await.unwrap();
        let acknowledged = Instant::now();
        watch.next().await.unwrap();
        delays.push(milliseconds_since(acknowledged));
    }
    at_most("from an acknowledgement to a watcher on another node, median", median(&delays), "ms", 10.0);
    figure("  p99", percentile(&delays, 0.99), "ms");
}

/// Each time, the viewer lands on a node that has never loaded the level.
async fn failover(database: &Database) {
    let mut fleet = Fleet::sharing(database.url(), &["a", "b", "c", "d"]).await;
    let world = Client::connect(fleet.url()).await.unwrap().create_world("library").await.unwrap();
    world.import(Import::file(oriel_tests::shared("data/levels/library.glb"))).await.unwrap();
    let tour = Tour::of("library");
    let mut stream = world.stream(View::new(tour.camera(0)).jpeg(0), StreamOptions::latest()).await.unwrap();
    let mut times = Vec::new();
    for step in 1..=3 {
        // The node finishes preparing meshes first, which takes the cores that it shares with the next.
        world.render(View::new(tour.camera(0))).await.unwrap();
        tokio::time::sleep(Duration::from_secs(3)).await;
        let home = Fleet::home_of(&world).await;
        let died = Instant::now();
        fleet.kill_node(&home);
        assert!(stream.render(tour.ahead_of(0, step as f32 * 0.1)).await.unwrap().cull().visible > 0);
        times.push(milliseconds_since(died));
    }
    at_most(
        "from a node's death to the next 1280x720 frame of library, worst of 3",
        percentile(&times, 1.0),
        "ms",
        2000.0,
    );
}
