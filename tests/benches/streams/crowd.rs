//! Many streams and many edits.

use std::time::Duration;

use futures_util::future::join_all;
use oriel_client::v1::PortalMode;
use oriel_client::{Client, Edit, Entity, Mesh, Primitive, StreamOptions, View, World};
use oriel_tests::Tour;
use oriel_tests::bench::{at_least, at_most, figure, median, percentile, resident_mib};
use tokio::time::{Instant, interval_at, sleep};

const RUN: Duration = Duration::from_secs(10);

fn pid(client: &Client) -> u32 {
    client.private_server().unwrap().pid()
}

/// User and system time. Linux counts it in hundredths of a second.
fn cpu_seconds(pid: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let after_name = stat.rsplit_once(") ").unwrap().1;
    after_name.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

pub async fn idle(world: &World, tour: &Tour) {
    let mut streams = Vec::new();
    for camera in tour.iter() {
        let mut stream = world.stream(View::new(camera).size(64, 36).color(), StreamOptions::latest()).await.unwrap();
        stream.next_where(|frame| frame.is_complete()).await.unwrap();
        streams.push(stream);
    }
    let (before, rest) = (cpu_seconds(pid(world.client())), Duration::from_secs(3));
    sleep(rest).await;
    let share = (cpu_seconds(pid(world.client())) - before) / rest.as_secs_f64();
    at_most(&format!("the server's CPU with {} settled views", streams.len()), 100.0 * share, "%", 1.0);
}

/// Does `work` on a fixed schedule, and returns the milliseconds from when each was due to its end.
async fn on_schedule(start: Instant, hertz: u32, mut work: impl AsyncFnMut(usize)) -> Vec<f64> {
    let (mut ticks, mut latencies) = (interval_at(start, Duration::from_secs(1) / hertz), Vec::new());
    for step in 0..(RUN.as_secs() * u64::from(hertz)) as usize {
        let due = ticks.tick().await;
        work(step).await;
        latencies.push(due.elapsed().as_secs_f64() * 1e3);
    }
    latencies
}

pub async fn viewers_and_editors(world: &World, tour: &Tour) {
    let place = |editor: usize, step: usize| {
        let [x, y, z] = tour.cameras[editor].eye;
        Entity::new(format!("prop {editor}")).at([x + (step as f32 / 30.0).sin(), y, z])
    };
    let props = (0..10).map(|editor| place(editor, 0).mesh("prop").portal_mode(PortalMode::Roaming));
    world.edit(Edit::new().put_mesh(Mesh::new("prop", Primitive::cuboid([0.3; 3]))).spawn_all(props)).await.unwrap();
    let server = pid(world.client());
    let (start, cpu_before) = (Instant::now() + Duration::from_millis(500), cpu_seconds(server));
    let viewer = async |number: usize| {
        let mut stream = world.stream(View::new(tour.camera(0)), StreamOptions::lockstep()).await.unwrap();
        let look =
            async |step| _ = stream.render(tour.camera((number + step / 30) % tour.cameras.len())).await.unwrap();
        on_schedule(start + Duration::from_secs(1) * number as u32 / (30 * 200), 30, look).await
    };
    let editor = async |number: usize| {
        let drag = async |step| _ = world.edit(Edit::new().update(place(number, step))).await.unwrap();
        on_schedule(start + Duration::from_secs(1) * number as u32 / (60 * 10), 60, drag).await
    };
    let (frames, edits) = tokio::join!(join_all((0..200).map(viewer)), join_all((0..10).map(editor)));
    let (frames, edits) = (frames.concat(), edits.concat());
    figure("200 statistics streams at 30 Hz, 10 editors at 60 Hz: frame, median", median(&frames), "ms");
    figure("the same: frame, p99", percentile(&frames, 0.99), "ms");
    figure("the same: edit, p99", percentile(&edits, 0.99), "ms");
    figure("the same: the server's cores in use", (cpu_seconds(server) - cpu_before) / RUN.as_secs_f64(), "");
    figure("the same: the server's memory", resident_mib(server).0, "MiB");
}

pub async fn transforms(client: &Client) {
    const ENTITIES: usize = 10_000;
    let world = client.temporary_world().await.unwrap();
    let place = |n: usize| Entity::new(format!("e{}", n % ENTITIES)).at([(n % 101) as f32, 0.0, (n % 97) as f32]);
    let entities = (0..ENTITIES).map(|n| place(n).mesh("box"));
    world.edit(Edit::new().put_mesh(Mesh::new("box", Primitive::cuboid([0.5; 3]))).spawn_all(entities)).await.unwrap();
    let mut stream = world.stream(View::look_at([50.0, 5.0, 50.0], [0.0; 3]), StreamOptions::latest()).await.unwrap();
    for (ops_an_edit, edits) in [(1000, 600), (1, 100_000)] {
        let (mut sender, mut answers) = world.open_edits().await.unwrap();
        let (start, last) = (Instant::now(), world.info().await.unwrap().revision + edits as u64);
        let send = async move {
            for edit in 0..edits {
                let moves = (edit * ops_an_edit..).take(ops_an_edit).map(place);
                sender.send(moves.fold(Edit::new(), Edit::update)).await.unwrap();
            }
        };
        let receive = async { while answers.next().await.unwrap().is_some() {} };
        tokio::join!(send, receive, async { stream.next_where(|frame| frame.revision() == last).await.unwrap() });
        let rate = (ops_an_edit * edits) as f64 / start.elapsed().as_secs_f64();
        match ops_an_edit {
            1 => figure("pipelined edits of one transform each, watched by a stream", rate, "/s"),
            _ => at_least("transform updates in edits of 1000, watched by a stream", rate, "/s", 100_000.0),
        }
    }
}
