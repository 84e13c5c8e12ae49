//! Oriel beside other headless renderers, in alternating rounds. Only ratios within one run mean anything.
//!
//! The Python peers run through `../shared/tools/peers.py`, in the Python that `ORIEL_PEERS_PYTHON` names, and three.js
//! through `three/run.js`. A frame of Oriel's is the whole trip: the camera is sent, and raw colour is received by the
//! client crate, one frame at a time.

#[path = "peers/fidelity.rs"]
mod fidelity;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use glam::Vec3;
use oriel_client::{Edit, Entity, Import, View};
use oriel_tests::bench::{at_least, at_most, figure, median, median_ratio, milliseconds_since, selected, timed};
use oriel_tests::tours::{CAMERAS, Look, time_tour};
use oriel_tests::{Tour, binary, level, repository, shared};
use serde::Deserialize;

const ROUNDS: usize = 5;
/// How far the camera moves between two frames of a walk, in metres.
const STEP: f32 = 0.1;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct PeerRun {
    median_ms: f64,
    first_frame_s: f64,
    peak_mib: f64,
}

/// One way for Oriel to draw a level, and how many times the first peer's frame rate it should reach.
struct Entrant {
    label: &'static str,
    /// What follows the level's name in the name of its file.
    ending: &'static str,
    step: Option<f32>,
    target: Option<f64>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    for (level, plain, finished) in [("library", 5.0, 15.0), ("quake-start", 2.0, 6.0)] {
        if selected(&format!("{level}, plain")) {
            let entrants = [
                Entrant { label: "plain", ending: "", step: None, target: Some(plain) },
                Entrant { label: "plain without rooms", ending: ".plain", step: None, target: None },
            ];
            against_peers(level, Look::Plain, &entrants, &["panda3d", "pygfx", "three.js"]).await;
        }
        if selected(&format!("{level}, finished")) {
            let entrants = [
                Entrant { label: "finished, walking", ending: "", step: Some(STEP), target: Some(finished) },
                Entrant { label: "finished, jumping", ending: "", step: None, target: None },
            ];
            against_peers(level, Look::Finished, &entrants, &["panda3d-pbr", "three.js, antialiased"]).await;
        }
    }
    if selected("fidelity") {
        fidelity::run().await;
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
    let files = ["plain.glb", "tour.json"].map(|ending| shared(&format!("data/levels/{level}.{ending}")));
    let output = if peer.starts_with("three.js") {
        let look = peer.split_once(", ").map_or("plain", |(_, look)| look);
        let script = repository().join("tests/benches/three/run.js");
        Command::new("node").arg(script).args(files).args([&frames.to_string(), look]).output().unwrap()
    } else {
        let mut python = Command::new(std::env::var_os("ORIEL_PEERS_PYTHON").unwrap_or_else(|| "python3".into()));
        python.arg(shared("tools/peers.py")).arg(peer).args(files).arg(format!("--frames={frames}")).output().unwrap()
    };
    assert!(output.status.success(), "{peer} failed: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_str(String::from_utf8_lossy(&output.stdout).lines().last().unwrap()).unwrap()
}

async fn against_peers(name: &str, look: Look, entrants: &[Entrant], peers: &[&str]) {
    let (tour, mut worlds) = (Tour::of(name), Vec::new());
    for entrant in entrants {
        worlds.push(level(&format!("{name}{}", entrant.ending)).await);
    }
    let (mut ours, mut theirs) = (vec![Vec::new(); entrants.len()], vec![Vec::new(); peers.len()]);
    for _ in 0..ROUNDS {
        for ((world, entrant), times) in worlds.iter().zip(entrants).zip(&mut ours) {
            times.push(time_tour(world, &tour, look, entrant.step).await.whole);
        }
        for (peer, times) in peers.iter().zip(&mut theirs) {
            times.push(run_peer(peer, name, CAMERAS).median_ms);
        }
    }
    for (peer, times) in peers.iter().zip(&theirs) {
        figure(&format!("{name}: a frame of {peer}"), median(times), "ms");
    }
    for (Entrant { label, target, .. }, ours) in entrants.iter().zip(&ours) {
        figure(&format!("{name}, {label}: a frame of Oriel"), median(ours), "ms");
        for (n, (peer, theirs)) in peers.iter().zip(&theirs).enumerate() {
            let (label, ratio) = (format!("{name}, {label}: over {peer}"), median_ratio(theirs, ours));
            match target.filter(|_| n == 0) {
                Some(target) => at_least(&label, ratio, "x", target),
                None => figure(&label, ratio, "x"),
            }
        }
    }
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
        one.push(time_tour(&single, &tour, Look::Plain, None).await.whole);
        sixteen.push(time_tour(&tiled, &tour, Look::Plain, None).await.whole);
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
