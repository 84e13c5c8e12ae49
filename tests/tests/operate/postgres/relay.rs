//! Stands between nodes and their database, and breaks connections at chosen moments.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

/// What happens to the next `COMMIT`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interruption {
    /// The connection is closed instead.
    Before,
    /// It is passed on, and the connection is closed instead of the answer.
    After,
    /// It and all that follows are swallowed, as if the node had stopped running with the world's lock in hand.
    Stall,
}

#[derive(Default)]
struct Orders {
    cut: Mutex<Option<Interruption>>,
    is_silent: AtomicBool,
}

pub struct Relay {
    pub address: SocketAddr,
    orders: Arc<Orders>,
}

impl Relay {
    pub async fn to(database: SocketAddr) -> Self {
        let (listener, orders) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<Orders>::default());
        let relay = Self { address: listener.local_addr().unwrap(), orders: orders.clone() };
        tokio::spawn(async move {
            while let Ok((node, _)) = listener.accept().await {
                tokio::spawn(pass_on(node, database, orders.clone()));
            }
        });
        relay
    }

    pub fn arm(&self, cut: Interruption) {
        *self.orders.cut.lock().unwrap() = Some(cut);
    }

    pub fn has_fired(&self) -> bool {
        self.orders.cut.lock().unwrap().is_none()
    }

    /// Holds up everything, with every connection open.
    pub fn set_silent(&self, is_silent: bool) {
        self.orders.is_silent.store(is_silent, Ordering::Relaxed);
    }
}

async fn pass_on(mut node: TcpStream, database: SocketAddr, orders: Arc<Orders>) -> io::Result<()> {
    let mut database = TcpStream::connect(database).await?;
    node.set_nodelay(true).and(database.set_nodelay(true))?;
    let (mut request, mut answer) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        let (length, is_request) = tokio::select! {
            length = node.read(&mut request) => (length?, true),
            length = database.read(&mut answer) => (length?, false),
        };
        while orders.is_silent.load(Ordering::Relaxed) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        match (length, is_request) {
            (0, _) => return Ok(()),
            (_, false) => node.write_all(&answer[..length]).await?,
            (_, true) => {
                let request = &request[..length];
                let cut = orders.cut.lock().unwrap().take_if(|_| request.ends_with(b"COMMIT\0"));
                match cut {
                    None => database.write_all(request).await?,
                    Some(Interruption::Before) => return Ok(()),
                    Some(Interruption::After) => {
                        database.write_all(request).await?;
                        database.shutdown().await?;
                        return io::copy(&mut database, &mut io::sink()).await.map(drop);
                    }
                    Some(Interruption::Stall) => return io::copy(&mut database, &mut io::sink()).await.map(drop),
                }
            }
        }
    }
}
