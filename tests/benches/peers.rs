//! Oriel beside other headless renderers, in alternating rounds. Only ratios within one run mean anything.
//!
//! The peers run through `../shared/tools/peers.py`, in the Python that `ORIEL_PEERS_PYTHON` names. A frame of Oriel's
//! is the whole trip: the camera is sent, and raw colour is received by the client crate, one frame at a time.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use glam::Vec3;
use oriel_client::{Edit, Entity, Import, StreamOptions, View, World};
use oriel_tests::bench::{at_least, at_most, figure, median, milliseconds_since, selected, timed};
use oriel_tests::{Tour, binary, level, shared};
use serde::Deserialize;

const CAMERAS: usize = 16;
const ROUNDS: usize = 7;

#[derive(Clone, Copy, Deserialize)]
struct PeerRun {
    median_ms: f64,
    first_frame_s: f64,
    peak_mib: f64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    if selected("library") {
        against_peers("library", &[("library", [Some(3.0), Some(10.0)]), ("library.plain", [Some(1.5), None])]).await;
    }
    if selected("quake-start") {
        against_peers("quake-start", &[("quake-start", [Some(1.0), Some(4.0)])]).await;
    }
    if selected("tiled") {
        tiled().await;
    }
    if selected("first-frame") {
        first_frame();
    }
    if selected("statistics") {
        statistics().await;
    }
}

fn run_peer(peer: &str, level: &str, frames: usize) -> PeerRun {
    let python = std::env::var_os("ORIEL_PEERS_PYTHON").unwrap_or_else(|| "python3".into());
    let files = ["plain.glb", "tour.json"].map(|ending| shared(&format!("data/levels/{level}.{ending}")));
    let mut command = Command::new(python);
    let output =
        command.arg(shared("tools/peers.py")).arg(peer).args(files).arg(format!("--frames={frames}")).output().unwrap();
    assert!(output.status.success(), "{peer} failed: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_str(String::from_utf8_lossy(&output.stdout).lines().last().unwrap()).unwrap()
}

/// The median over the tour's first cameras, after one frame that is not timed, as `peers.py` takes it.
async fn frame_ms(world: &World, tour: &Tour) -> f64 {
    let view = View::new(tour.camera(0)).size(1280, 720).color();
    let mut stream = world.stream(view, StreamOptions::lockstep()).await.unwrap();
    stream.next().await.unwrap();
    let mut times = Vec::new();
    for camera in tour.iter().take(CAMERAS) {
        let (frame, milliseconds) = timed(stream.render(camera)).await;
        assert_eq!(frame.unwrap().color().unwrap().len(), 1280 * 720);
        times.push(milliseconds);
    }
    median(&times)
}

/// Each of Oriel's files comes with how many times Panda3D's and pygfx's frame rate it should reach.
async fn against_peers(name: &str, files: &[(&str, [Option<f64>; 2])]) {
    const PEERS: [&str; 2] = ["panda3d", "pygfx"];
    let tour = Tour::of(name);
    let mut worlds = Vec::new();
    for (file, _) in files {
        worlds.push(level(file).await);
    }
    let (mut ours, mut theirs) = (vec![Vec::new(); files.len()], [Vec::new(), Vec::new()]);
    for _ in 0..ROUNDS {
        for (world, times) in worlds.iter().zip(&mut ours) {
            times.push(frame_ms(world, &tour).await);
        }
        for (peer, times) in PEERS.iter().zip(&mut theirs) {
            times.push(run_peer(peer, name, CAMERAS).median_ms);
        }
    }
    for (peer, times) in PEERS.iter().zip(&theirs) {
        figure(&format!("{name}: a frame of {peer}"), median(times), "ms");
    }
    for ((file, targets), ours) in files.iter().zip(&ours) {
        figure(&format!("{file}: a frame of Oriel"), median(ours), "ms");
        for ((peer, theirs), target) in PEERS.iter().zip(&theirs).zip(targets) {
            let (label, ratio) = (format!("{file}: frame rate over {peer}'s"), median_ratio(theirs, ours));
            match target {
                Some(target) => at_least(&label, ratio, "x", *target),
                None => figure(&label, ratio, "x"),
            }
        }
    }
}

/// Round by round, so that a drift in the machine's speed cancels.
fn median_ratio(above: &[f64], below: &[f64]) -> f64 {
    median(&above.iter().zip(below).map(|(above, below)| above / below).collect::<Vec<_>>())
}

async fn tiled() {
    let (tour, single, tiled) = (Tour::of("library"), level("library").await, level("library").await);
    let (min, max) = single.bounds().await.unwrap().unwrap();
    for tile in 1..16 {
        let root = format!("tile {tile}");
        tiled.import(Import::file(shared("data/levels/library.glb")).root(&root)).await.unwrap();
        let place = (max - min + 1.0) * Vec3::new((tile % 4) as f32, 0.0, (tile / 4) as f32);
        tiled.edit(Edit::new().update(Entity::new(root).at(place))).await.unwrap();
    }
    let (mut one, mut sixteen) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        one.push(frame_ms(&single, &tour).await);
        sixteen.push(frame_ms(&tiled, &tour).await);
    }
    at_most("library tiled 16 times: frame time over one library's", median_ratio(&sixteen, &one), "x", 1.2);
}

fn first_frame() {
    let (folder, camera) = (tempfile::tempdir().unwrap(), Tour::of("library").cameras[0]);
    let point = |[x, y, z]: [f32; 3]| format!("{x},{y},{z}");
    let mut command = binary("oriel");
    command.arg("render").arg(shared("data/levels/library.glb")).arg("-o").arg(folder.path().join("out.png"));
    command.args([format!("--eye={}", point(camera.eye)), format!("--target={}", point(camera.target))]);
    command.arg("--no-ambient-occlusion").stdout(Stdio::null()).stderr(Stdio::null());

    let (mut ours, mut theirs, mut their_mib) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let start = Instant::now();
        assert!(command.status().unwrap().success());
        ours.push(milliseconds_since(start));
        let panda = run_peer("panda3d", "library", 1);
        theirs.push(panda.first_frame_s * 1e3);
        their_mib.push(panda.peak_mib);
    }
    let our_mib = peak_mib(&mut command);
    figure("library: from starting `oriel render` to its PNG", median(&ours), "ms");
    figure("library: panda3d's first frame", median(&theirs), "ms");
    at_most("library: time to the first frame over panda3d's", median_ratio(&ours, &theirs), "x", 1.0);
    figure("library: peak memory of `oriel render` and its server", our_mib, "MiB");
    at_most("library: peak memory over panda3d's", our_mib / median(&their_mib), "x", 1.0);
}

/// The sum of the peaks of a command and of its children, which are read until each ends.
fn peak_mib(command: &mut Command) -> f64 {
    let mut child = command.spawn().unwrap();
    let mut peaks = std::collections::BTreeMap::new();
    while child.try_wait().unwrap().is_none() {
        let threads = std::fs::read_dir(format!("/proc/{}/task", child.id())).into_iter().flatten().flatten();
        let lists: String =
            threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
        for pid in lists.split_whitespace().map(|pid| pid.parse().unwrap()).chain([child.id()]) {
            let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
            if let Some(kib) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
                peaks.insert(pid, kib.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0);
            }
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(peaks.len(), 2, "the command and its server were both seen");
    peaks.values().sum()
}

async fn statistics() {
    let (world, tour) = (level("library").await, Tour::of("library"));
    let (mut ours, mut health) = (Vec::new(), Vec::new());
    for camera in (0..2000).map(|n| tour.camera(n % CAMERAS)) {
        let (frame, milliseconds) = timed(world.render(View::new(camera))).await;
        assert!(frame.unwrap().cull().visible > 0);
        ours.push(milliseconds);
        let (serving, milliseconds) = timed(world.client().is_serving()).await;
        assert!(serving.unwrap());
        health.push(milliseconds);
    }
    figure("library: a statistics-only round trip", median(&ours), "ms");
    at_most("library: that over a health check", median(&ours) / median(&health), "x", 3.0);
}
