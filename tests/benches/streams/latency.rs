//! One request in flight.

use std::time::Instant;

use oriel_client::{StreamOptions, View, World};
use oriel_tests::Tour;
use oriel_tests::bench::{at_most, figure, median, milliseconds_since, percentile, timed};

pub async fn statistics(world: &World, tour: &Tour) {
    let mut stream = world.stream(View::new(tour.camera(0)), StreamOptions::lockstep()).await.unwrap();
    let (mut health, mut streamed, mut rendered) = (Vec::new(), Vec::new(), Vec::new());
    for camera in (0..50).flat_map(|_| tour.iter()) {
        health.push(timed(async { assert!(world.client().is_serving().await.unwrap()) }).await.1);
        streamed.push(timed(async { stream.render(&camera).await.unwrap() }).await.1);
        rendered.push(timed(async { world.render(View::new(camera)).await.unwrap() }).await.1);
    }
    figure("health check, median", median(&health), "ms");
    at_most("statistics round trip in a stream / health check", median(&streamed) / median(&health), "x", 3.0);
    at_most("statistics round trip by Render / health check", median(&rendered) / median(&health), "x", 3.0);
}

pub async fn pictures(world: &World, tour: &Tour) {
    let view = View::new(tour.camera(0));
    let (trips, draws) = trips_and_draws(world, tour, view.clone().color(), 1).await;
    let overheads: Vec<f64> = trips.iter().zip(&draws).map(|(trip, draw)| trip - draw).collect();
    figure("1280x720: the server's draw time, median", median(&draws), "ms");
    figure("1280x720: camera to raw frame beyond the draw time, median", median(&overheads), "ms");

    let (trips, draws) = trips_and_draws(world, tour, view.jpeg(0), 3).await;
    let ratios: Vec<f64> = trips.iter().zip(&draws).map(|(trip, draw)| trip / draw).collect();
    figure("1280x720: camera to decoded JPEG, median", median(&trips), "ms");
    at_most("camera to decoded JPEG / draw time, median", median(&ratios), "x", 1.5);
    at_most("camera to decoded JPEG / draw time, p99", percentile(&ratios, 0.99), "x", 2.5);
}

/// Milliseconds from each camera to its pixels, and those of them that the server spent drawing. A first lap warms up.
async fn trips_and_draws(world: &World, tour: &Tour, view: View, laps: usize) -> (Vec<f64>, Vec<f64>) {
    let mut stream = world.stream(view, StreamOptions::latest().max_fps(f32::INFINITY)).await.unwrap();
    let mut samples = Vec::new();
    for camera in (0..=laps).flat_map(|_| tour.iter()) {
        let start = Instant::now();
        let frame = stream.render(camera).await.unwrap();
        std::hint::black_box(frame.color().unwrap());
        samples.push((milliseconds_since(start), f64::from(frame.timings().draw_ms)));
    }
    samples.into_iter().skip(tour.cameras.len()).unzip()
}
