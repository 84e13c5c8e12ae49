//! How stale frames get on a link that is slower than the server, under each way of holding the server back.

use std::cell::RefCell;
use std::time::Duration;

use oriel_client::v1::{self, render_service_client::RenderServiceClient, stream_view_response::Kind};
use oriel_client::{View, World};
use oriel_tests::Tour;
use oriel_tests::bench::{figure, median};
use tokio::sync::mpsc;
use tokio::time::{Instant, interval, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::{Channel, Endpoint};

use super::link::distant_link;

const RUN: Duration = Duration::from_secs(10);
/// 10 Mbit/s, which is about 21 of these frames a second.
const BYTES_A_SECOND: f64 = 1.25e6;

pub async fn stale_frames(world: &World, tour: &Tour) {
    let link = distant_link(world.client().private_server().unwrap().address(), BYTES_A_SECOND).await;
    let endpoint = Channel::from_shared(format!("http://{link}")).unwrap();
    let fixed = endpoint.clone().initial_stream_window_size(16 << 20).initial_connection_window_size(1 << 30);
    let adaptive = endpoint.http2_adaptive_window(true);
    println!("Frames of 56 KiB under cameras at 60 Hz, over 10 Mbit/s with 50 ms each way:");
    for (name, endpoint, window) in [
        ("a window of 2 frames, as oriel-client has", &fixed, 2),
        ("a window of 4 frames", &fixed, 4),
        ("no window of frames", &fixed, 0),
        ("no window of frames, and HTTP/2's adaptive window", &adaptive, 0),
    ] {
        let latencies = latencies(endpoint, world, tour, window).await;
        figure(&format!("  {name}: camera to frame"), median(&latencies[latencies.len() / 2..]), "ms");
        figure("    frame rate", latencies.len() as f64 / RUN.as_secs_f64(), "fps");
    }
}

async fn latencies(endpoint: &Endpoint, world: &World, tour: &Tour, window: u32) -> Vec<f64> {
    let (sender, requests) = mpsc::channel(1024);
    let view = Some(View::new(tour.camera(0)).size(160, 90).color().into());
    sender.send(v1::StreamViewRequest { world: world.id().into(), window, view, ..Default::default() }).await.unwrap();
    let mut request = tonic::Request::new(ReceiverStream::new(requests));
    let token = world.client().private_server().unwrap().token().unwrap();
    request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    let mut service = RenderServiceClient::new(endpoint.connect().await.unwrap());
    let mut responses = service.stream_view(request).await.unwrap().into_inner();

    let (sent, mut latencies) = (RefCell::new(vec![Instant::now()]), Vec::new());
    let send = async {
        let mut ticks = interval(Duration::from_secs(1) / 60);
        for sequence in 1.. {
            sent.borrow_mut().push(Instant::now());
            let camera = Some(tour.ahead_of(0, (sequence % 50) as f32 * 0.01).into());
            sender.send(v1::StreamViewRequest { sequence, camera, ..Default::default() }).await.unwrap();
            ticks.tick().await;
        }
    };
    let receive = async {
        let mut header = v1::FrameHeader::default();
        while let Some(Kind::Part(part)) = responses.message().await.unwrap().unwrap().kind {
            header = part.header.unwrap_or(header);
            if part.last {
                latencies.push(sent.borrow()[header.sequence as usize].elapsed().as_secs_f64() * 1e3);
                sender.send(v1::StreamViewRequest { ack_frame: header.frame, ..Default::default() }).await.unwrap();
            }
        }
    };
    timeout(RUN, async { tokio::join!(send, receive) }).await.unwrap_err();
    latencies
}
