//! A stream through a proxy that delays both directions.

use std::cell::RefCell;
use std::time::Duration;

use oriel_client::{Camera, Client, StreamOptions, View, World};
use oriel_tests::Tour;
use oriel_tests::bench::{at_least, at_most, figure, median};
use tokio::time::{Instant, interval};

use super::link::distant_link;

const RUN: Duration = Duration::from_secs(5);
/// Frames that fit a round trip at 60 a second, and the two that are under way.
const WINDOW: u32 = 8;

pub async fn far_away(world: &World, tour: &Tour) {
    let walk = super::video::walk(world, tour).await;
    let server = world.client().private_server().unwrap();
    let distant = Client::builder(format!("http://{}", distant_link(server.address(), f64::INFINITY).await))
        .token(server.token().unwrap());
    let distant = distant.connect().await.unwrap().world(world.id()).await.unwrap();
    let (near, far) = (latencies(world, &walk).await, latencies(&distant, &walk).await);
    figure("1280x720 JPEG under cameras at 60 Hz, with no delay", near.len() as f64 / RUN.as_secs_f64(), "fps");
    at_least("frame rate with 50 ms each way / with none", far.len() as f64 / near.len() as f64, "x", 0.8);
    figure("camera to frame with no delay, median", median(&near), "ms");
    figure("camera to frame with 50 ms each way, median", median(&far), "ms");
    let third = far.len() / 3;
    at_most(
        "that latency in the last third / in the first",
        median(&far[far.len() - third..]) / median(&far[..third]),
        "x",
        1.1,
    );
}

/// The milliseconds from camera to frame of every frame of a run.
async fn latencies(world: &World, walk: &[Camera]) -> Vec<f64> {
    let (mut sender, mut receiver) =
        world.open_view(View::new(&walk[0]).jpeg(0), StreamOptions::latest().window(WINDOW)).await.unwrap();
    receiver.next().await.unwrap();
    let sent = RefCell::new(Vec::new());
    let send = async {
        let (mut ticks, end) = (interval(Duration::from_secs(1) / 60), Instant::now() + RUN);
        for camera in walk.iter().chain(walk.iter().rev()).cycle() {
            if ticks.tick().await > end {
                break;
            }
            sent.borrow_mut().push(Instant::now());
            sender.set_camera(camera).await.unwrap();
        }
        drop(sender);
    };
    let receive = async {
        let mut latencies = Vec::new();
        while let Some(frame) = receiver.next().await.unwrap() {
            latencies.push(sent.borrow()[frame.sequence() as usize - 2].elapsed().as_secs_f64() * 1e3);
        }
        latencies
    };
    tokio::join!(send, receive).1
}
