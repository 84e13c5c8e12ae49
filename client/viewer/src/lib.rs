//! The page of `oriel view`, and its bridge to a server. Internal to the `oriel` command.
//!
//! The page in `page/` talks to the bridge over one WebSocket, in the messages of `message.rs`. The bridge holds a view
//! stream, an edit stream and a mirror for each open page. Whole files travel over plain HTTP, in `transfer.rs`.

mod activity;
mod edits;
mod explanation;
mod extent;
mod frames;
mod marquee;
mod message;
mod origin;
mod page;
mod playback;
mod pulse;
mod queries;
mod save;
mod schema;
mod session;
mod space;
mod subject;
mod transfer;
mod tree;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, RawQuery, State, WebSocketUpgrade};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Router, middleware};
use tokio::net::TcpListener;

pub use message::Start;
pub use save::SaveFile;
pub use subject::Subject;

/// The largest message from a page. The ops that undo a large deletion come back this way.
const MESSAGE_BYTES: usize = 32 << 20;

/// A web server on loopback.
pub struct Viewer {
    listener: TcpListener,
    address: SocketAddr,
    /// The first part of every path. Every user of the machine can reach the port, but only its owner is told this.
    secret: Arc<str>,
}

impl Viewer {
    /// Listens on this port of 127.0.0.1, or on a free one for 0.
    pub async fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let secret = uuid::Uuid::new_v4().simple().to_string().into();
        Ok(Self { address: listener.local_addr()?, listener, secret })
    }

    /// The page's address, with the secret that lets a browser in.
    pub fn url(&self) -> String {
        format!("http://{}/{}/", self.address, self.secret)
    }

    /// Serves until the future is dropped.
    pub async fn serve(self, subject: Arc<Subject>) -> io::Result<()> {
        let router = self.router(subject);
        // Cameras and acknowledgements are tiny, and must not wait to be sent with others.
        let listener = axum::serve::ListenerExt::tap_io(self.listener, |socket| drop(socket.set_nodelay(true)));
        axum::serve(listener, router).await
    }

    /// It is not `async`, so the handlers are compiled here, and not in a caller that may not be optimised.
    fn router(&self, subject: Arc<Subject>) -> Router {
        let path = |rest: &str| format!("/{}/{rest}", self.secret);
        Router::new()
            .route(&path(""), get(page::index))
            .route(&path("{*file}"), get(page::file))
            .route(&path("socket"), get(upgrade))
            .route(&path("world.glb"), get(transfer::download))
            // The page holds a file to the server's own limit before it sends it.
            .route(&path("blob"), post(transfer::upload).layer(DefaultBodyLimit::disable()))
            .layer(middleware::from_fn_with_state(self.secret.clone(), origin::guard))
            .with_state(subject)
    }
}

/// A query string is the name of a version, which the page then shows in place of the world.
async fn upgrade(
    State(subject): State<Arc<Subject>>,
    RawQuery(version): RawQuery,
    socket: WebSocketUpgrade,
) -> Response {
    socket.max_message_size(MESSAGE_BYTES).on_upgrade(|socket| session::run(socket, subject, version))
}
