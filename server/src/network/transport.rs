//! HTTP/2, health and reflection around the services, and a shutdown that no peer can hold up.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, StreamExt, TryStreamExt};
use oriel_proto::v1::blob_service_server::BlobServiceServer;
use oriel_proto::v1::render_service_server::RenderServiceServer;
use oriel_proto::v1::world_service_server::WorldServiceServer;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::service::Routes;
use tonic::transport::ServerTlsConfig;
use tonic::transport::server::TcpIncoming;
use tonic_health::server::HealthReporter;

use super::connection::Connection;
use super::health;
use crate::admission::{access, intake, offload};
use crate::config::Config;
use crate::node::Node;
use crate::service::Services;

/// Enough for an upload to fill a fast link with a long round trip.
const STREAM_WINDOW: u32 = 4 << 20;
/// Many times a stream's, since h2 closes a connection whose unread small frames outweigh half of this.
const CONNECTION_WINDOW: u32 = 128 << 20;
const FRAME_BYTES: u32 = 1 << 20;
/// The calls that a connection may have in progress beside its streams.
const SHORT_CALLS: u64 = 1024;
/// How long the listener rests when the process or the machine has no room for another connection.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

/// Settings that have been checked, before there is anything to serve.
pub(crate) struct Transport(tonic::transport::Server);

impl Transport {
    /// It fails with the cause if the certificates are unfit.
    pub fn new(config: &Config, tls: Option<ServerTlsConfig>) -> Result<Self, String> {
        let calls = config.limits.streams.saturating_add(SHORT_CALLS);
        let server = tonic::transport::Server::builder()
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(FRAME_BYTES)
            .max_concurrent_streams(u32::try_from(calls).ok())
            // A client may cancel every call that it may open. By default h2 hangs up at the 21st that it has not seen to.
            .http2_max_pending_accept_reset_streams(Some(usize::try_from(calls).unwrap_or(usize::MAX)))
            .http2_keepalive_interval(Some(config.keepalive_interval))
            .http2_keepalive_timeout(Some(config.keepalive_timeout));
        let Some(tls) = tls else { return Ok(Self(server)) };
        let cause = |error: &dyn std::error::Error| error.source().unwrap_or(error).to_string();
        server.tls_config(tls).map(Self).map_err(|error| cause(&error))
    }

    pub async fn serve(self, node: &Arc<Node>, listener: TcpListener) -> Serving {
        let (health, health_service) = tonic_health::server::health_reporter();
        health::report(&health, true, true).await;
        let limits = Arc::new(node.config.limits.clone());
        let router = self
            .0
            .layer(node.metrics.layer())
            .layer(access::layer(&node.config))
            .layer(tower::util::MapRequestLayer::new(move |request| intake::admit(request, &limits)))
            .layer(tower::util::MapFutureLayer::new(offload::reading))
            .add_routes(routes(node).add_service(health_service));
        let (hang_up, stopping) = (CancellationToken::new(), node.stopping.clone().cancelled_owned());
        let silence_timeout = node.config.keepalive_interval.saturating_add(node.config.keepalive_timeout);
        let incoming = accept(listener).map_ok({
            let hang_up = hang_up.clone();
            move |socket| Connection::new(socket, &hang_up, silence_timeout)
        });
        let task = tokio::spawn(async move {
            if let Err(error) = router.serve_with_incoming_shutdown(incoming, stopping).await {
                tracing::error!(%error, "calls are no longer served");
            }
        });
        Serving { health, task, hang_up: hang_up.drop_guard() }
    }
}

/// The listener's connections. Without a file descriptor for the next one, accepting fails at once, again and again.
fn accept(listener: TcpListener) -> impl Stream<Item = io::Result<TcpStream>> {
    let mut was_failing = false;
    TcpIncoming::from(listener).with_nodelay(Some(true)).then(move |accepted| {
        let failure = accepted.as_ref().err().filter(|error| error.kind() != io::ErrorKind::ConnectionAborted);
        let is_failing = failure.is_some();
        match (failure, std::mem::replace(&mut was_failing, is_failing)) {
            (Some(error), false) => tracing::error!(%error, "new connections wait, since they cannot be accepted"),
            (None, true) => tracing::info!("new connections are accepted again"),
            _ => {}
        }
        async move {
            if is_failing {
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
            accepted
        }
    })
}

fn routes(node: &Arc<Node>) -> Routes {
    // `intake` has refused larger messages by the time that tonic sees them.
    let (services, any_size) = (Services(node.clone()), usize::MAX);
    let routes = Routes::new(WorldServiceServer::new(services.clone()).max_decoding_message_size(any_size))
        .add_service(BlobServiceServer::new(services.clone()).max_decoding_message_size(any_size))
        .add_service(RenderServiceServer::new(services).max_decoding_message_size(any_size));
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(oriel_proto::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let built_in = "the descriptors are made by the build";
    routes
        .add_service(reflection().build_v1().expect(built_in))
        .add_service(reflection().build_v1alpha().expect(built_in))
}

/// A listener and its connections. Dropping it closes the connections.
pub(crate) struct Serving {
    health: HealthReporter,
    task: JoinHandle<()>,
    hang_up: DropGuard,
}

impl Serving {
    /// Keeps health up to date for as long as it is polled.
    pub async fn follow_health(&self, node: &Node) {
        health::follow(&self.health, node).await;
    }

    /// Stops listening, and gives connections `grace` to finish their calls.
    pub async fn stop(mut self, node: &Node, grace: Duration) {
        health::end(&mut self.health).await;
        node.stopping.cancel();
        if tokio::time::timeout(grace, &mut self.task).await.is_err() {
            tracing::info!(?grace, "closing the connections that are left");
            drop(self.hang_up);
            let _ = self.task.await;
        }
    }
}
