//! What one connection may do to the server, and to its other connections.

use std::time::Duration;

use oriel_client::{Code, Edit, Entity, Portal, PrivateServer};
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

#[tokio::test]
async fn unread_frames_lose_their_places_to_other_clients() {
    let server = start(&["--allow-unauthenticated", "--limit=queued_frames=3"]).await;
    let world = impatient(server.url()).await.create_world("w").await.unwrap();
    world.edit(cube()).await.unwrap();
    let unread = unread_frames(server.url(), "w", 3).await;
    picture(&world).await;

    let read = async |mut answer: tonic::Streaming<_>| {
        while answer.message().await?.is_some() {}
        Ok::<_, tonic::Status>(())
    };
    let outcomes = futures_util::future::join_all(unread.into_iter().map(read)).await;
    let errors: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert_eq!(errors.len(), 1);
    assert!(errors[0].code() == Code::ResourceExhausted && errors[0].message().contains("queued_frames"));
}

#[tokio::test]
async fn a_room_that_fits_no_message_is_listed_whole() {
    let world = oriel_tests::world().await;
    let ids: Vec<String> = (0..1200).map(|n| format!("{n:04000}")).collect();
    let mut edit = Edit::new().spawn(Entity::new("hall").box_room([0.0, 0.0, 0.0], [1200.0, 1.0, 1.0]));
    for (n, id) in ids.iter().enumerate() {
        let x = n as f32;
        let door = Portal::new([[x, 0.0, 1.0], [x + 1.0, 0.0, 1.0], [x + 1.0, 1.0, 1.0], [x, 1.0, 1.0]]).to(id);
        edit = edit.spawn(Entity::new(id).box_room([x, 0.0, 1.0], [x + 1.0, 1.0, 2.0]));
        edit = edit.spawn(Entity::new(format!("door-{n}")).parent("hall").portal(door));
    }
    world.edit(edit).await.unwrap();
    let rooms = world.rooms().await.unwrap();
    let hall = rooms.last().unwrap();
    assert!((rooms.len(), hall.hull.len()) == (1201, 8) && hall.neighbours == ids);

    // A stock client takes no message of over 4 MiB.
    let url = oriel_tests::server_url().await;
    let mut stock = oriel_client::v1::world_service_client::WorldServiceClient::connect(url).await.unwrap();
    let request = oriel_client::v1::GetRoomsRequest { world: world.id().into() };
    let mut parts = stock.get_rooms(request).await.unwrap().into_inner();
    while parts.message().await.unwrap().is_some() {}
}

/// An HTTP/2 frame, as in RFC 9113.
fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

#[tokio::test]
async fn cancelling_a_burst_of_calls_leaves_the_connection_open() {
    const HEADERS: u8 = 1;
    const RST_STREAM: u8 = 3;
    const SETTINGS: u8 = 4;
    const PING: u8 = 6;
    const GOAWAY: u8 = 7;
    const END_HEADERS: u8 = 4;
    const CANCEL: [u8; 4] = [0, 0, 0, 8];
    // `POST`, `http` and `/`, from HPACK's static table.
    const REQUEST: [u8; 3] = [0x83, 0x86, 0x84];

    let server = start(&[]).await;
    let mut burst = [b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec(), frame(SETTINGS, 0, 0, &[])].concat();
    for stream in (1..1000).step_by(2) {
        burst.extend([frame(HEADERS, END_HEADERS, stream, &REQUEST), frame(RST_STREAM, 0, stream, &CANCEL)].concat());
    }
    burst.extend(frame(PING, 0, 0, &[0; 8]));
    let mut socket = TcpStream::connect(server.address()).await.unwrap();
    socket.write_all(&burst).await.unwrap();
    let mut header = [0; 9];
    while header[3] != PING {
        socket.read_exact(&mut header).await.unwrap();
        assert_ne!(header[3], GOAWAY);
        socket
            .read_exact(&mut vec![0; u32::from_be_bytes([0, header[0], header[1], header[2]]) as usize])
            .await
            .unwrap();
    }
}

#[tokio::test]
#[ignore = "needs prlimit"]
async fn out_of_file_descriptors_the_server_says_so_once_and_rests_and_recovers() {
    let log = NamedTempFile::new().unwrap();
    let server = PrivateServer::builder().env("RUST_LOG", "warn").log(log.reopen().unwrap()).start().await.unwrap();
    let client = impatient(server.url()).await;
    client.info().await.unwrap();
    limit_resource(&server, "nofile", 3);
    let _waiting = TcpStream::connect(server.address()).await.unwrap();
    let complaints = || std::fs::read_to_string(&log).unwrap().matches("Too many open files").count();
    eventually("the log names the cause", async || (complaints() > 0).then_some(())).await;
    eventually("the server is idle", async || {
        let before = ticks(&server);
        tokio::time::sleep(Duration::from_millis(500)).await;
        (ticks(&server) - before <= 1).then_some(())
    })
    .await;
    assert_eq!(complaints(), 1);
    client.info().await.unwrap();

    limit_resource(&server, "nofile", 256);
    impatient(server.url()).await.info().await.unwrap();
}
