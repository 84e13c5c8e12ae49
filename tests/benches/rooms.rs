//! How tightly the real levels are culled, and what automatic occlusion culling saves. It needs `../shared/data`.
//!
//! The costs of culling itself are measured by the `culling` benchmark of `oriel-visibility`.

use std::collections::BTreeMap;

use oriel_client::v1::{Culling, Presence};
use oriel_client::{StreamOptions, View};
use oriel_tests::bench::{at_most, figure, median, selected, timed};
use oriel_tests::{Tour, level, shared};

async fn tightness(name: &str) {
    let (world, tour) = (level(name).await, Tour::of(name));
    let (mut visible, mut owners, mut times) = (0.0, 0.0, Vec::new());
    for camera in tour.iter() {
        let frame = world.render(View::new(camera).ids()).await.unwrap();
        visible += f64::from(frame.cull().visible);
        owners += frame.ids().len() as f64;
        times.push(f64::from(frame.timings().cull_ms));
    }
    figure(&format!("{name}: entities drawn, mean"), visible / times.len() as f64, "");
    at_most(&format!("{name}: entities drawn, to those that own a pixel"), visible / owners, "x", 2.75);
    figure(&format!("{name}: culling and level of detail, median"), median(&times), "ms");
}

async fn beside_the_map_compiler() {
    let (world, tour) = (level("quake-start").await, Tour::of("quake-start"));
    let text = std::fs::read_to_string(shared("data/levels/quake-start.pvs.json")).unwrap();
    let compiled: BTreeMap<String, Vec<String>> = serde_json::from_str(&text).unwrap();
    let short = |id: &str| id.trim_start_matches("level/").trim_end_matches("-room").to_owned();
    let (mut sums, mut times) = ([0; 4], Vec::new());
    for camera in tour.iter() {
        let mut stream =
            world.stream(View::new(camera).presence(Presence::Pvs), StreamOptions::lockstep()).await.unwrap();
        let (frame, milliseconds) = timed(stream.next()).await;
        let frame = frame.unwrap();
        let ours: Vec<String> = frame.events().iter().map(|event| short(&event.entity)).collect();
        let theirs = &compiled[&short(&frame.cull().camera_room)];
        let counts = [
            frame.cull().rooms_visited as usize,
            theirs.len(),
            ours.len(),
            theirs.iter().filter(|room| !ours.contains(room)).count(),
        ];
        sums = std::array::from_fn(|i| sums[i] + counts[i]);
        times.push(milliseconds);
    }
    let names = ["visited by the trace", "in the map compiler's PVS", "in our PVS", "in its PVS and not in ours"];
    for (name, sum) in names.iter().zip(sums) {
        figure(&format!("quake-start: rooms {name}, mean"), sum as f64 / times.len() as f64, "");
    }
    figure("quake-start: the first frame with presence, slowest", times.iter().copied().fold(0.0, f64::max), "ms");
}

async fn occlusion() {
    let (world, tour) = (level("library.plain").await, Tour::of("library"));
    let (mut times, mut triangles) = ([Vec::new(), Vec::new()], [0.0; 2]);
    for camera in tour.iter() {
        for (side, culling) in [Culling::FrustumOnly, Culling::Full].into_iter().enumerate() {
            let (frame, milliseconds) = timed(world.render(View::new(&camera).color().culling(culling))).await;
            triangles[side] += frame.unwrap().draw().triangles as f64;
            times[side].push(milliseconds);
        }
    }
    for (side, name) in ["frustum culling alone", "automatic occlusion culling"].into_iter().enumerate() {
        figure(&format!("library.plain, {name}: frame, median"), median(&times[side]), "ms");
        figure(&format!("library.plain, {name}: triangles, mean"), triangles[side] / times[side].len() as f64, "");
    }
}

#[tokio::main]
async fn main() {
    if selected("tightness") {
        for name in ["library", "quake-start", "quake-dm13"] {
            tightness(name).await;
        }
    }
    if selected("pvs") {
        beside_the_map_compiler().await;
    }
    if selected("occlusion") {
        occlusion().await;
    }
}
