//! The page of `oriel view`, and its bridge to a server. Internal to the `oriel` command.
//!
//! The page in `page/` talks to the bridge over one WebSocket, in the messages of [`message`]. The bridge holds a view
//! stream, an edit stream and a mirror for each open page.

mod edits;
mod extent;
mod frames;
mod message;
mod origin;
mod pulse;
mod queries;
mod session;
mod tree;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::{State, WebSocketUpgrade};
use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use axum::routing::get;
use axum::{Router, middleware};
use oriel_client::{World, v1};
use tokio::net::TcpListener;

/// The largest message from a page. The ops that undo a large deletion come back this way.
const MESSAGE_BYTES: usize = 32 << 20;

macro_rules! page {
    ($($type:literal: $($file:literal)+;)+) => {
        &[$($((concat!("/", $file), $type, include_str!(concat!("../page/", $file))),)+)+]
    };
}

/// The path, type and text of each file of the page.
const FILES: &[(&str, &str, &str)] = page! {
    "text/html; charset=utf-8": "index.html";
    "text/css; charset=utf-8": "layout.css" "controls.css" "panels.css";
    "image/svg+xml": "icons.svg" "logo.svg";
    "text/javascript; charset=utf-8":
        "main.js" "bridge.js" "camera.js" "dom.js" "editor.js" "field.js" "figures.js" "flags.js" "gizmo.js"
        "inspector.js" "navigation.js" "picture.js" "selection.js" "toolbar.js" "tree.js" "vector.js";
};

/// What a page shows when it opens.
pub struct Subject {
    /// The world. A page follows its name, should another world take it.
    pub world: World,
    /// What to call it.
    pub title: String,
    /// The render options to begin with.
    pub options: v1::RenderOptions,
    /// The flags of `oriel render` that import and light the file in the same way.
    pub model_flags: Vec<String>,
    /// The camera to begin with.
    pub start: Start,
}

pub use message::Start;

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
    pub async fn serve(self, subject: Subject) -> io::Result<()> {
        let mut router = Router::new().route(&format!("/{}/socket", self.secret), get(upgrade));
        for &(path, content_type, text) in FILES {
            let path = format!("/{}{}", self.secret, path.trim_end_matches("index.html"));
            router = router.route(&path, get(move || async move { ([(CONTENT_TYPE, content_type)], text) }));
        }
        let router =
            router.layer(middleware::from_fn_with_state(self.secret, origin::guard)).with_state(Arc::new(subject));
        // Cameras and acknowledgements are tiny, and must not wait for company.
        let listener = axum::serve::ListenerExt::tap_io(self.listener, |socket| drop(socket.set_nodelay(true)));
        axum::serve(listener, router).await
    }
}

async fn upgrade(State(subject): State<Arc<Subject>>, socket: WebSocketUpgrade) -> Response {
    socket.max_message_size(MESSAGE_BYTES).on_upgrade(|socket| session::run(socket, subject))
}
