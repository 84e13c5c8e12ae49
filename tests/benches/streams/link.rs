//! A link with 50 ms of delay each way, and a limited rate.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

const DELAY: Duration = Duration::from_millis(50);
/// What waits in front of a narrow link, as in a router. The rest backs up into the sender.
const QUEUE_BYTES: u32 = 32 << 10;

/// The address of the link's near end.
pub async fn distant_link(server: SocketAddr, bytes_a_second: f64) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((near, _)) = listener.accept().await {
            let far = TcpSocket::new_v4().unwrap();
            if bytes_a_second.is_finite() {
                far.set_recv_buffer_size(QUEUE_BYTES).unwrap();
            }
            let sockets = [near, far.connect(server).await.unwrap()];
            sockets.iter().for_each(|socket| socket.set_nodelay(true).unwrap());
            let [(near_in, near_out), (far_in, far_out)] = sockets.map(TcpStream::into_split);
            tokio::spawn(carry(near_in, far_out, bytes_a_second));
            tokio::spawn(carry(far_in, near_out, bytes_a_second));
        }
    });
    address
}

async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, bytes_a_second: f64) {
    let (sender, mut in_flight) = mpsc::channel(4096);
    let read = async move {
        let mut buffer = vec![0; 1 << 18];
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            let sent = Instant::now() + Duration::from_secs_f64(length as f64 / bytes_a_second);
            if sender.send((sent + DELAY, buffer[..length].to_vec())).await.is_err() {
                break;
            }
            if bytes_a_second.is_finite() {
                sleep_until(sent).await;
            }
        }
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
