//! What durability and a shared database cost, how fast a world reopens, what work on a level and each call cost, what
//! one client costs the others, and whether memory stays flat.
//!
//! Data goes under the target folder, since the temporary folder may be in memory. `ORIEL_SOAK_FRAMES` shortens the
//! soak, which takes minutes.

use std::time::{Duration, Instant};

use oriel_client::{Camera, Edit, Entity, Mesh, Primitive, PrivateServer, StreamOptions, View};
use oriel_tests::bench::{at_least, at_most, figure, median, resident_mib, selected, timed};
use tempfile::TempDir;

#[path = "operate/abuse.rs"]
mod abuse;
#[path = "operate/calls.rs"]
mod calls;
#[path = "operate/editing.rs"]
mod editing;
#[path = "operate/fleet.rs"]
mod fleet;
#[path = "operate/isolation.rs"]
mod isolation;
#[path = "operate/sizing.rs"]
mod sizing;

#[tokio::main]
async fn main() {
    if selected("editors") {
        editors().await;
    }
    if selected("reopen") {
        reopen().await;
    }
    if selected("level") {
        editing::run().await;
    }
    if selected("isolation") {
        isolation::run().await;
    }
    if selected("fleet") {
        fleet::run().await;
    }
    if selected("sizing") {
        sizing::run().await;
    }
    if selected("calls") {
        calls::run().await;
    }
    if selected("abuse") {
        abuse::run().await;
    }
    if selected("soak") {
        soak().await;
    }
}

fn data_folder() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

async fn start_in(folder: &TempDir) -> PrivateServer {
    PrivateServer::builder().arg("--data-dir").arg(folder.path()).start().await.unwrap()
}

fn cube_mesh() -> Edit {
    Edit::new().put_mesh(Mesh::new("cube", Primitive::cuboid([0.5; 3])))
}

/// Edits a second of editors who each have a connection of their own to one of `servers`, and wait for each answer.
async fn edit_rate(servers: &[&PrivateServer], world: &str, count: usize) -> f64 {
    const TIME: Duration = Duration::from_secs(2);
    let mut editors = tokio::task::JoinSet::new();
    for (editor, server) in (0..count).zip(servers.iter().cycle()) {
        let world = server.connect().await.unwrap().world(world).await.unwrap();
        editors.spawn(async move {
            let (start, mut edits) = (Instant::now(), 0.0);
            while start.elapsed() < TIME {
                let moved = Entity::new(editor.to_string()).mesh("cube").at([editor as f32, edits, 0.0]);
                world.edit(Edit::new().put(moved)).await.unwrap();
                edits += 1.0;
            }
            f64::from(edits) / start.elapsed().as_secs_f64()
        });
    }
    editors.join_all().await.into_iter().sum()
}

async fn editors() {
    let folder = data_folder();
    let server = start_in(&folder).await;
    let client = server.connect().await.unwrap();
    let worlds = [client.temporary_world().await.unwrap(), client.create_world("durable").await.unwrap()];
    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..3 {
        for (world, rates) in worlds.iter().zip(&mut rates) {
            world.edit(cube_mesh()).await.unwrap();
            rates.push(edit_rate(&[&server], world.id(), 10).await);
        }
    }
    let [in_memory, durable] = rates.map(|rates| median(&rates));
    figure("ten editors, a world in memory", in_memory, "/s");
    figure("ten editors, a durable world", durable, "/s");
    at_least("durable edit rate over that in memory", durable / in_memory, "x", 0.334);
}

/// Both times run until the first frame's statistics have come.
async fn reopen() {
    const INSTANCES: u32 = 1_000_000;
    let folder = data_folder();
    let view = View::look_at([500.0, 20.0, 500.0], [520.0, 0.0, 520.0]).size(64, 64);
    let instance = |index: u32| {
        Entity::new(format!("prop/{index}")).mesh("cube").at([(index % 1000) as f32, 0.0, (index / 1000) as f32])
    };
    let edits: Vec<_> = (0..INSTANCES)
        .step_by(20_000)
        .map(|first| Edit::new().spawn_all((first..first + 20_000).map(instance)))
        .collect();

    let server = start_in(&folder).await;
    let world = server.connect().await.unwrap().create_world("large").await.unwrap();
    let (loaded, load_ms) = timed(async {
        for edit in [cube_mesh()].into_iter().chain(edits) {
            world.edit(edit).await.unwrap();
        }
        world.render(view.clone()).await.unwrap()
    })
    .await;
    server.kill();
    let (reopened, reopen_ms) = timed(async {
        let client = start_in(&folder).await.into_client().await.unwrap();
        (client.world("large").await.unwrap().render(view).await.unwrap(), client)
    })
    .await;
    assert_eq!((reopened.0.cull(), loaded.cull().instances), (loaded.cull(), INSTANCES));
    figure("1M instances, loaded into a durable world", load_ms, "ms");
    figure("1M instances, reopened after kill -9", reopen_ms, "ms");
    at_most("reopening over loading", reopen_ms / load_ms, "x", 1.0);
}

const FRAMES_PER_EDIT: u32 = 10;

/// Replaces ten entities, and every tenth time their mesh, always under new ids.
fn churn(step: u32) -> Edit {
    let (mesh, mut edit) = (step / 10, Edit::new());
    if step.is_multiple_of(10) {
        edit = edit.put_mesh(Mesh::new(mesh.to_string(), Primitive::cuboid([0.1 + step as f32 * 1e-5; 3])));
    }
    if step.is_multiple_of(10) && mesh > 0 {
        edit = edit.remove_mesh((mesh - 1).to_string());
    }
    if step > 0 {
        edit = edit.despawn((step - 1).to_string());
    }
    let child = |index: u32| {
        let entity = Entity::new(format!("{step}/{index}")).parent(step.to_string()).mesh(mesh.to_string());
        entity.at([index as f32 * 0.15 - 0.7, 0.5, 0.0])
    };
    edit.spawn(Entity::new(step.to_string())).spawn_all((1..10).map(child))
}

async fn soak() {
    let frames: u32 = std::env::var("ORIEL_SOAK_FRAMES").map_or(200_000, |frames| frames.parse().unwrap());
    let (steps, folder) = (frames / FRAMES_PER_EDIT, data_folder());
    // At its default size, the history for Watch would still be filling at the end.
    let server = PrivateServer::builder().args(["--limit=watch_history_bytes=1MiB", "--data-dir"]).arg(folder.path());
    let server = server.start().await.unwrap();
    let world = server.connect().await.unwrap().create_world("soak").await.unwrap();
    world.edit(cube_mesh().spawn(Entity::new("first").mesh("cube"))).await.unwrap();
    let camera = Camera::look_at([1.0, 1.0, 2.0], [0.0; 3]);
    let view = View::new(camera.clone()).size(16, 16).color();
    let (mut cameras, mut stream) = world.open_view(view, StreamOptions::lockstep()).await.unwrap();
    let mut next_pixels = async || stream.next().await.unwrap().unwrap().color().unwrap().into_vec();
    let first = next_pixels().await;

    let (start, mut resident) = (Instant::now(), Vec::new());
    for step in 0..steps {
        world.edit(churn(step)).await.unwrap();
        for _ in 0..FRAMES_PER_EDIT {
            cameras.set_camera(camera.clone()).await.unwrap();
        }
        for _ in 0..FRAMES_PER_EDIT {
            assert!(next_pixels().await != first, "the churn is in view");
        }
        if step % (steps / 100) == 0 {
            resident.push(resident_mib(server.pid()).0);
        }
    }
    world.edit(Edit::new().despawn((steps - 1).to_string())).await.unwrap();
    cameras.set_camera(camera).await.unwrap();
    let last = next_pixels().await;

    figure(
        &format!("{frames} frames and as many entities spawned and despawned, durably"),
        start.elapsed().as_secs_f64(),
        "s",
    );
    let quarters: Vec<f64> = resident.chunks(25).map(median).collect();
    for (quarter, mib) in (1..).zip(&quarters) {
        figure(&format!("resident memory in quarter {quarter}"), *mib, "MiB");
    }
    at_most("memory in the last quarter over that in the third", quarters[3] / quarters[2], "x", 1.02);
    let changed = first.iter().zip(&last).filter(|(before, after)| before != after).count();
    at_most("pixels of the first scene that differ afterwards", changed as f64, "", 0.0);
}
