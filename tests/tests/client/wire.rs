//! A network between a client and a server that a test can break.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use oriel_client::{Client, World};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq)]
pub enum Condition {
    Sound,
    /// Requests arrive, and answers vanish.
    Deaf,
    /// Connections stay open, and nothing passes.
    Silent,
    /// Connections close as soon as they open.
    Down,
}

#[derive(Clone, Copy)]
struct WireState {
    server: SocketAddr,
    condition: Condition,
    cuts: u32,
}

pub struct Wire {
    address: SocketAddr,
    state: watch::Sender<WireState>,
    sent: Arc<AtomicUsize>,
}

impl Wire {
    pub async fn to(server_url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = server_url.trim_start_matches("http://").parse().unwrap();
        let (state, watched) = watch::channel(WireState { server, condition: Condition::Sound, cuts: 0 });
        let wire = Self { address: listener.local_addr().unwrap(), state, sent: Arc::default() };
        let sent = wire.sent.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, watched.clone(), sent.clone()));
            }
        });
        wire
    }

    /// A second handle on a world, whose calls go over a new wire.
    pub async fn into(world: &World) -> (Self, World) {
        let wire = Self::to(world.client().url()).await;
        let world = Client::connect(wire.url()).await.unwrap().world(world.id()).await.unwrap();
        (wire, world)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The bytes that have gone to the server.
    pub fn sent(&self) -> usize {
        self.sent.load(Ordering::Relaxed)
    }

    pub fn set(&self, condition: Condition) {
        self.state.send_modify(|state| state.condition = condition);
    }

    /// Closes every connection, and leaves the wire in this condition.
    pub fn cut(&self, condition: Condition) {
        self.state.send_modify(|state| (state.cuts, state.condition) = (state.cuts + 1, condition));
    }

    pub fn move_to(&self, server: SocketAddr) {
        self.state.send_modify(|state| (state.server, state.condition) = (server, Condition::Sound));
    }
}

async fn carry(
    mut client: TcpStream,
    state: watch::Receiver<WireState>,
    sent: Arc<AtomicUsize>,
) -> std::io::Result<()> {
    let WireState { server, condition, cuts } = *state.borrow();
    if condition == Condition::Down {
        return Ok(());
    }
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    let is = |condition| state.borrow().condition == condition && state.borrow().cuts == cuts;
    let upstream = pump(from_client, to_server, |bytes| {
        sent.fetch_add(bytes, Ordering::Relaxed);
        is(Condition::Sound) || is(Condition::Deaf)
    });
    let mut watched = state.clone();
    tokio::select! {
        end = upstream => end,
        end = pump(from_server, to_client, |_| is(Condition::Sound)) => end,
        _ = watched.wait_for(|state| state.cuts != cuts) => Ok(()),
    }
}

async fn pump(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, passes: impl Fn(usize) -> bool) -> std::io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let bytes @ 1.. = from.read(&mut buffer).await? {
        if passes(bytes) {
            to.write_all(&buffer[..bytes]).await?;
        }
    }
    Ok(())
}
