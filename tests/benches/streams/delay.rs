//! A stream through a proxy that delays both directions.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::time::Duration;

use oriel_client::{Camera, Client, StreamOptions, View, World};
use oriel_tests::Tour;
use oriel_tests::bench::{at_least, at_most, figure, median};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, interval, sleep_until};

const DELAY: Duration = Duration::from_millis(50);
const RUN: Duration = Duration::from_secs(5);
/// Frames that fit a round trip at 60 a second, and the two that are under way.
const WINDOW: u32 = 8;

pub async fn far_away(world: &World, tour: &Tour) {
    let walk = super::video::walk(world, tour).await;
    let server = world.client().private_server().unwrap();
    let distant = Client::builder(format!("http://{}", proxy(server.address()).await)).token(server.token().unwrap());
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

async fn proxy(server: SocketAddr) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((near, _)) = listener.accept().await {
            let sockets = [near, TcpStream::connect(server).await.unwrap()];
            sockets.iter().for_each(|socket| socket.set_nodelay(true).unwrap());
            let [(near_in, near_out), (far_in, far_out)] = sockets.map(TcpStream::into_split);
            tokio::spawn(delayed(near_in, far_out));
            tokio::spawn(delayed(far_in, near_out));
        }
    });
    address
}

async fn delayed(mut from: OwnedReadHalf, mut to: OwnedWriteHalf) {
    let (sender, mut in_flight) = mpsc::channel(4096);
    let read = async move {
        let mut buffer = vec![0; 1 << 18];
        while let Ok(length @ 1..) = from.read(&mut buffer).await
            && sender.send((Instant::now() + DELAY, buffer[..length].to_vec())).await.is_ok()
        {}
    };
    let write = async move {
        while let Some((due, bytes)) = in_flight.recv().await {
            sleep_until(due).await;
            if to.write_all(&bytes).await.is_err() {
                break;
            }
        }
    };
    tokio::join!(read, write);
}
