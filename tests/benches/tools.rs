//! The golden and load tools, on the `library` level.

use std::{
    fmt::Write,
    fs,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use oriel_client::{Client, PrivateServer, View};
use oriel_golden::{ErrorMap, Suite};
use oriel_load::{CameraPath, Editors, Images, Report, Scenario, Threshold, Viewers};
use oriel_tests::{
    Tour,
    bench::{at_least, at_most, figure, median, milliseconds_since, resident_mib, selected, timed},
    shared,
};

const LEVEL: &str = "data/levels/library.glb";

#[tokio::main]
async fn main() {
    if selected("golden") {
        golden().await;
    }
    if selected("compare") {
        compare().await;
    }
    if selected("capacity") {
        capacity().await;
    }
    if selected("overload") {
        overload().await;
    }
    if selected("soak") {
        soak().await;
    }
}

/// Each side starts on a fresh server, so both pay for one import and for compiling pipelines.
async fn golden() {
    let (tour, folder) = (Tour::of("library"), tempfile::tempdir().unwrap());
    let mut text = String::new();
    for (n, camera) in tour.cameras.iter().cycle().take(100).enumerate() {
        let (scene, eye, target) = (shared(LEVEL), camera.eye, camera.target);
        writeln!(
            text,
            "[[case]]\nname = '{n}'\nscene = {scene:?}\neye = {eye:?}\ntarget = {target:?}\nsize = [640, 360]"
        )
        .unwrap();
    }
    let path = folder.path().join("suite.toml");
    fs::write(&path, text).unwrap();
    Suite::open(&path).unwrap().update().await.unwrap().assert_passed();

    let (mut suites, mut floors) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        let client = Client::private().await.unwrap();
        let (report, suite_ms) = timed(Suite::open(&path).unwrap().client(client).check()).await;
        report.unwrap().assert_passed();
        suites.push(suite_ms);

        let world = Client::private().await.unwrap().temporary_world().await.unwrap();
        let (imported, mut floor_ms) = timed(world.import(shared(LEVEL))).await;
        imported.unwrap();
        for n in 0..100 {
            let frame = world.render(View::new(tour.camera(n % tour.cameras.len())).size(640, 360).color()).await;
            floor_ms += f64::from(frame.unwrap().timings().draw_ms);
        }
        floors.push(floor_ms);
    }
    figure("golden: 100 cases at 640x360", median(&suites), "ms");
    at_most("golden: over their draw time plus one import", median(&suites) / median(&floors), "x", 1.5);
}

/// A change of exposure touches every pixel, which is the comparison's worst case.
async fn compare() {
    let (tour, world) = (Tour::of("library"), oriel_tests::level("library").await);
    let (mut draws, mut comparisons) = (Vec::new(), Vec::new());
    for camera in tour.iter() {
        let mut pictures = Vec::new();
        for exposure in [1.0, 1.1] {
            let frame =
                world.render(View::new(camera.clone()).size(640, 360).color().exposure(exposure)).await.unwrap();
            draws.push(f64::from(frame.timings().draw_ms));
            pictures.extend(image::RgbaImage::from_raw(640, 360, frame.color().unwrap().into_vec().into_flattened()));
        }
        let start = Instant::now();
        assert!(ErrorMap::of_color(&pictures[0], &pictures[1]).unwrap().score().mean > 0.0);
        comparisons.push(milliseconds_since(start));
    }
    figure("compare: a 640x360 picture that differs everywhere", median(&comparisons), "ms");
    at_most("compare: over drawing it", median(&comparisons) / median(&draws), "x", 2.0);
}

async fn capacity() {
    let server = PrivateServer::start().await.unwrap();
    let scenario = Scenario::in_scene(shared(LEVEL)).viewers(on_tour(1, 10.0).size(640, 360));
    let scenario = scenario.duration(Duration::from_secs(5)).threshold(Threshold::FrameP99Ms, 250.0);
    let report = scenario.find_capacity(Client::builder(server.url()), 1000, std::future::pending()).await.unwrap();
    figure("capacity: viewers at 640x360 and 10 Hz, within a p99 of 250 ms", report.capacity.unwrap().users.into(), "");
    let report = scenario.editors(Editors::new(1)).run(Client::builder(server.url())).await.unwrap();
    figure("capacity: edit to pixel for one such viewer, p50", report.edit_to_pixel_ms.unwrap().p50, "ms");
}

fn on_tour(count: u32, rate: f64) -> Viewers {
    Viewers::new(count).rate(rate).path(CameraPath::tour(shared("data/levels/library.tour.json")).unwrap())
}

async fn overload() {
    let server = PrivateServer::start().await.unwrap();
    let run = async |scenario: Scenario| -> Report {
        scenario.duration(Duration::from_secs(6)).run(Client::builder(server.url())).await.unwrap()
    };
    // Sixteen users cover the tour evenly at any rate.
    let users = |total: f64| on_tour(16, total / 16.0).size(640, 360).images(Images::Raw);
    let streams = |total| Scenario::in_scene(shared(LEVEL)).viewers(users(total));
    let calls = |total| Scenario::in_scene(shared(LEVEL)).renders(users(total));
    let mut peak = run(streams(480.0)).await.frames.per_second;
    for share in [1.0, 1.25] {
        peak = peak.max(run(calls(peak * share)).await.renders.per_second);
    }
    figure("overload: peak at 640x360", peak, "fps");
    for (name, scenario) in [("streams", streams(4.0 * peak)), ("renders", calls(4.0 * peak))] {
        let report = run(scenario).await;
        let kept = (report.frames.per_second + report.renders.per_second) / peak;
        let others: u64 = report.errors.iter().filter(|(code, _)| *code != "ResourceExhausted").map(|(_, n)| n).sum();
        at_least(&format!("overload: throughput of {name} at four times the peak"), 100.0 * kept, "%", 80.0);
        at_most(&format!("overload: {name} failed other than RESOURCE_EXHAUSTED"), others as f64, "", 0.0);
    }
}

async fn soak() {
    let server = PrivateServer::start().await.unwrap();
    let memory = Arc::new(Mutex::new(Vec::new()));
    let (samples, pid) = (memory.clone(), server.pid());
    let report = Scenario::in_scene(shared(LEVEL))
        .viewers(on_tour(200, 30.0).images(Images::None))
        .editors(Editors::new(10).rate(60.0))
        .duration(Duration::from_secs(300))
        .on_second(move |_| samples.lock().unwrap().push(resident_mib(pid).0))
        .run(Client::builder(server.url()))
        .await
        .unwrap();
    let memory = memory.lock().unwrap();
    at_most(
        "soak: errors of 200 streams and 10 editors in 5 minutes",
        report.errors.values().sum::<u64>() as f64,
        "",
        0.0,
    );
    figure("soak: frames a second, of 6000 cameras", report.frames.per_second, "");
    figure("soak: camera to frame, p99", report.frames.latency_ms.unwrap().p99, "ms");
    figure("soak: edit, p99", report.edits.latency_ms.unwrap().p99, "ms");
    for minute in [1, 3, 5] {
        figure(
            &format!("soak: server memory in minute {minute}"),
            median(&memory[(minute - 1) * 60..minute * 60]),
            "MiB",
        );
    }
}
