//! Panics, a lost device, dead peers and shutdown.

use std::process::Command;

use oriel_client::{Client, Code, PrivateServer, StreamOptions, v1};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tonic::transport::Channel;
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus};

use crate::stage::*;

/// How an HTTP/2 client opens: the preface, then an empty SETTINGS frame.
const HANDSHAKE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

async fn inject(client: &Client, fault: &'static str) -> Result<(), tonic::Status> {
    let mut request = tonic::Request::new(v1::GetServerInfoRequest {});
    request.metadata_mut().insert("oriel-fault", fault.parse().unwrap());
    client.render_service().get_server_info(request).await.map(drop)
}

/// A peer that says this much, and then nothing.
async fn silent_peer(server: &PrivateServer, opening: &[u8]) -> TcpStream {
    let mut socket = TcpStream::connect(server.address()).await.unwrap();
    socket.write_all(opening).await.unwrap();
    socket
}

#[tokio::test]
async fn a_panic_fails_one_request_and_its_world_carries_on() {
    let (_server, client) = server(&["--fault-injection"]).await;
    let world = cube_world_on(&client).await;
    let (_sender, mut receiver, _) = open(&world, view(), StreamOptions::latest()).await;
    // The panic comes first in a handler, and then during a turn at the world.
    for client in [&client, world.client()] {
        let status = inject(client, "panic").await.unwrap_err();
        assert!(status.code() == Code::Internal && status.message().contains("an injected fault"), "{status}");
    }
    world.edit(move_to("cube", 0.1)).await.unwrap();
    assert_eq!(frame(&mut receiver).await.revision(), 2);
}

#[tokio::test]
async fn an_ordinary_server_takes_no_notice_of_injected_faults() {
    inject(&oriel_tests::client().await, "panic").await.unwrap();
}

#[tokio::test]
async fn a_stream_carries_on_with_the_same_picture_when_the_device_is_destroyed_under_it() {
    let (_server, client) = server(&["--fault-injection", "--adapter=llvmpipe"]).await;
    let world = cube_world_on(&client).await;
    let view = view().size(200, 150).color().depth().ambient_occlusion(true);
    let (mut sender, mut receiver, first) = open(&world, view.clone(), StreamOptions::lockstep()).await;
    assert!(first.depth().unwrap().at(100, 75).is_finite());
    for frames_under_way in [0, 8] {
        for _ in 0..frames_under_way {
            sender.set_camera(camera(3.0)).await.unwrap();
        }
        inject(&client, "lose-device").await.unwrap();
        let last = sender.set_camera(camera(3.0)).await.unwrap();
        for frame in frames_until(&mut receiver, |frame| frame.sequence() == last).await {
            assert!(
                frame.color().unwrap()[..] == first.color().unwrap()[..]
                    && frame.depth().unwrap()[..] == first.depth().unwrap()[..]
            );
        }
    }
    assert!(world.render(view).await.unwrap().color().unwrap()[..] == first.color().unwrap()[..]);
}

#[tokio::test]
async fn keepalives_reap_dead_peers_and_spare_idle_ones() {
    let (server, client) = server(&["--keepalive-interval", "200ms", "--keepalive-timeout", "2s"]).await;
    let world = cube_world_on(&client).await;
    let (mut sender, mut receiver, _) = open(&world, view(), StreamOptions::latest()).await;
    for mut dead in [silent_peer(&server, b"").await, silent_peer(&server, HANDSHAKE).await] {
        // A reset is as good as an orderly close.
        let _ = in_time(dead.read_to_end(&mut Vec::new())).await;
    }
    let sequence = sender.set_camera(camera(4.0)).await.unwrap();
    assert_eq!(frame(&mut receiver).await.sequence(), sequence);
}

#[tokio::test]
async fn sigterm_turns_health_off_ends_streams_and_exits_despite_silent_connections() {
    let (mut server, client) = server(&["--shutdown-timeout", "3s", "--keepalive-interval", "1h"]).await;
    let world = cube_world_on(&client).await;
    let (_sender, mut frames, _) = open(&world, view().color(), StreamOptions::latest()).await;
    let (_edits, mut answers) = world.open_edits().await.unwrap();
    let mut changes = world.watch(1).await.unwrap();
    let _silent = [silent_peer(&server, b"").await, silent_peer(&server, HANDSHAKE).await];
    let channel = Channel::from_shared(server.url()).unwrap().connect().await.unwrap();
    let mut health = HealthClient::new(channel).watch(HealthCheckRequest::default()).await.unwrap().into_inner();
    assert_eq!(health.message().await.unwrap().unwrap().status(), ServingStatus::Serving);

    assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", server.pid())]).status().unwrap().success());
    assert_eq!(in_time(health.message()).await.unwrap().unwrap().status(), ServingStatus::NotServing);
    for error in [
        error(&mut frames).await,
        in_time(answers.next()).await.unwrap_err(),
        in_time(changes.next()).await.unwrap_err(),
    ] {
        assert!(error.code() == Code::Unavailable && error.message().contains("shutting down"), "{error}");
    }
    eventually(async || server.exit_status().is_some()).await;
    assert!(server.exit_status().unwrap().success());
}

#[tokio::test]
async fn a_second_sigterm_ends_a_shutdown_that_is_held_up() {
    let (mut server, _) = server(&["--shutdown-timeout", "1h", "--keepalive-interval", "1h"]).await;
    let mut silent = silent_peer(&server, HANDSHAKE).await;
    silent.read_u8().await.unwrap();
    let command = format!("kill -TERM {}", server.pid());
    let terminate = || assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
    terminate();
    // Signals that come together count as one, so the second waits for the frame that the first brings.
    const GOAWAY: [u8; 4] = [0, 0, 8, 7];
    let mut heard = Vec::new();
    while !heard.ends_with(&GOAWAY) {
        heard.push(in_time(silent.read_u8()).await.unwrap());
    }
    assert!(server.exit_status().is_none());
    terminate();
    eventually(async || server.exit_status().is_some()).await;
}
