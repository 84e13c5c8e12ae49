//! The heaviest uses, for a real GPU: frames a second, and where a frame's time goes.
//!
//! Each scenario runs for a few seconds, so this also ends on a software adapter.

#[allow(dead_code)]
#[path = "../tests/extraction/skulls.rs"]
mod skulls;

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use futures_util::future::join_all;
use glam::Vec3;
use oriel_client::{Camera, Edit, Entity, Light, Mesh, Primitive, StreamOptions, View, World, v1};
use oriel_tests::bench::{figure, median, selected};
use oriel_tests::{Tour, client, level, world};
use tokio::process::Command;

const DURATION: Duration = Duration::from_secs(4);
/// Cameras sent ahead of the frames received, so that drawing, readback and sending overlap.
const IN_FLIGHT: usize = 2;

#[tokio::main]
async fn main() {
    let adapter = client().await.info().await.unwrap().adapter.expect("the server has an adapter");
    println!("adapter: {}, {}{}", adapter.name, adapter.driver, if adapter.software { " (software)" } else { "" });
    let (library, tour) = (level("library").await, Tour::of("library"));
    library
        .edit(Edit::new().spawn(Entity::new("sun").light(Light::directional(3.0)).facing([0.3, -0.9, 0.2])))
        .await
        .unwrap();
    let start = tour.cameras[0];
    let walk = |n: usize| {
        let step = Vec3::X * (n as f32 * 0.02).sin();
        View::look_at(Vec3::from(start.eye) + step, Vec3::from(start.target) + step).color()
    };

    if selected("library") {
        let everything = |n| walk(n).size(1920, 1080).ambient_occlusion(true).shadows(true).antialias(true);
        run("library at 1920x1080, everything on", &library, 1, everything).await;
    }
    if selected("skulls") {
        let field = world().await;
        skulls::load_field(&field, 32).await;
        run("1,024 skulls", &field, 1, |_| View::look_at([0.0, 17.0, 31.25], [0.0, 0.0, 7.0]).color()).await;
    }
    if selected("instances") {
        let view = |_| View::new(Camera::look_at([500.0, 60.0, 560.0], [500.0, 0.0, 500.0])).color();
        run("1M instances", &crates().await, 1, view).await;
    }
    if selected("composite") {
        // Every other frame moves the field far away, so that the next has nothing to use again.
        let jump = |n: usize| walk(0).size(64, 64).soft_shadows().field_center(Vec3::X * (n % 2) as f32 * 1e4);
        let frames = run("a jumping field", &library, 1, jump).await;
        let full: Vec<f64> = frames.iter().step_by(2).map(|timings| timings.field_ms.into()).collect();
        figure("a full composite of the distance field", median(&full), "ms");
    }
    if selected("streams") {
        run("32 streams of library", &library, 32, |n| View::new(tour.camera(n % tour.cameras.len())).color()).await;
    }
}

async fn crates() -> World {
    let world = world().await;
    world.edit(Edit::new().put_mesh(Mesh::new("crate", Primitive::cuboid([0.5; 3])))).await.unwrap();
    let spawn = |n: u32| Entity::new(n.to_string()).mesh("crate").at([(n % 1000) as f32, 0.0, (n / 1000) as f32]);
    world.edit_in_batches((0..1_000_000).map(|n| v1::op::Kind::Spawn(spawn(n).into()))).await.unwrap();
    world
}

async fn run(name: &str, world: &World, streams: usize, view: impl Fn(usize) -> View) -> Vec<v1::Timings> {
    // Uploads, cluster hierarchies and pipelines are ready after one frame.
    world.render(view(0)).await.unwrap();
    let (start, busy) = (Instant::now(), tokio::spawn(busy_percent()));
    let frames = join_all((0..streams).map(|_| stream(world, &view))).await.concat();
    figure(&format!("{name}: frames a second"), frames.len() as f64 / start.elapsed().as_secs_f64(), "fps");
    let stages = ["queue", "extraction", "culling", "field", "drawing and readback", "encoding"];
    let times = |t: &v1::Timings| [t.queue_ms, t.extract_ms, t.cull_ms, t.field_ms, t.draw_ms, t.encode_ms];
    for (index, stage) in stages.into_iter().enumerate() {
        let samples: Vec<f64> = frames.iter().map(|timings| times(timings)[index].into()).collect();
        figure(&format!("{name}: {stage}"), median(&samples), "ms");
    }
    let passes: Vec<f64> = frames.iter().map(|timings| timings.gpu_ms.into()).collect();
    figure(&format!("{name}: the passes, by the GPU's clock"), median(&passes), "ms");
    let on_device: f32 = frames.iter().map(|timings| timings.draw_ms).sum();
    let in_all: f32 = frames.iter().flat_map(|timings| times(timings).into_iter().skip(1)).sum();
    figure(&format!("{name}: drawing and readback, of all stages"), f64::from(100.0 * on_device / in_all), "%");
    match busy.await.unwrap() {
        Ok(percent) => figure(&format!("{name}: the GPU is busy"), percent, "%"),
        Err(error) => println!("{name}: the GPU's busy share is not measured: {error:#}"),
    }
    frames
}

/// How much of a scenario's time the busiest NVIDIA GPU works, by its driver's count. The stage times cannot tell:
/// they include the CPU's part, and the wait behind other frames.
async fn busy_percent() -> anyhow::Result<f64> {
    let (start, mut samples) = (tokio::time::Instant::now(), Vec::new());
    // A reading covers up to the last second.
    for second in 1..DURATION.as_secs() {
        tokio::time::sleep_until(start + Duration::from_secs(second)).await;
        let query = ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"];
        let output = Command::new("nvidia-smi").args(query).output().await.context("cannot run nvidia-smi")?;
        let text = String::from_utf8(output.stdout)?;
        ensure!(output.status.success(), "nvidia-smi failed: {}", text.trim());
        let busiest = text.lines().filter_map(|line| line.trim().parse().ok()).reduce(f64::max);
        samples.push(busiest.with_context(|| format!("nvidia-smi answered {:?}", text.trim()))?);
    }
    Ok(median(&samples))
}

/// The timings of the frames of one stream, whose `n`th view is `view(n)`.
async fn stream(world: &World, view: &impl Fn(usize) -> View) -> Vec<v1::Timings> {
    let start = Instant::now();
    let mut stream = world.stream(view(0), StreamOptions::lockstep()).await.unwrap();
    let (mut sent, mut frames) = (1, Vec::new());
    while frames.len() < sent {
        while sent < frames.len() + IN_FLIGHT && start.elapsed() < DURATION {
            stream.set_view(view(sent)).await.unwrap();
            sent += 1;
        }
        frames.push(stream.next().await.unwrap().timings());
    }
    frames
}
