//! Starting and stopping a server.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use oriel_store::Store;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::adapter::Adapter;
use crate::admission::access;
use crate::config::{Config, ConfigError};
use crate::error::Error;
use crate::network::transport::Transport;
use crate::node::Node;
use crate::telemetry::Metrics;
use crate::work::blocking;

/// A running server. Dropping it starts a shutdown without waiting for it.
pub struct Server {
    local_addr: SocketAddr,
    metrics_addr: Option<SocketAddr>,
    stop: DropGuard,
    task: JoinHandle<()>,
}

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The configuration is unsafe or cannot work.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// An address is taken, or is not this machine's.
    #[error("cannot listen on {address}: {error}")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// What the system said.
        error: std::io::Error,
    },
    /// The certificates or the key are unfit.
    #[error("cannot set up TLS: {0}")]
    Tls(String),
    /// The data folder, a world in it, or the database cannot be opened.
    #[error("{0}")]
    Data(String),
    /// The configuration asks for an adapter that is not there.
    #[error("{0}")]
    Adapter(String),
}

impl Server {
    /// Reopens the saved worlds and starts to serve, on the current tokio runtime.
    ///
    /// Unless `config` asks for a particular adapter, one is opened in the background: a GPU if there is one, and else
    /// the native renderer.
    pub async fn start(config: Config) -> Result<Self, StartError> {
        config.validate()?;
        let (config, metrics) = (Arc::new(config), Metrics::new());
        let transport = Transport::new(&config, access::tls(&config)?).map_err(StartError::Tls)?;
        let (listener, local_addr) = listen(config.listen).await?;
        let (metrics_listener, metrics_addr) = match config.metrics_listen {
            Some(address) => Some(listen(address).await?),
            None => None,
        }
        .unzip();
        let adapter = Adapter::open(&config, &metrics);
        if config.require_hardware || config.adapter.is_some() {
            adapter.renderer().await.map_err(|error| StartError::Adapter(error.to_string()))?;
        }
        let (released, is_released) = oneshot::channel();
        let node = blocking(move || reopen(config, metrics, adapter, released)).await;
        let node = node.map_err(|error| StartError::Data(error.to_string()))?;
        let stop = CancellationToken::new();
        let task = tokio::spawn(run(node, transport, listener, metrics_listener, stop.clone(), is_released));
        Ok(Self { local_addr, metrics_addr, stop: stop.drop_guard(), task })
    }

    /// Where gRPC is served.
    pub fn local_addr(&self) -> SocketAddr {
        self.local_addr
    }

    /// Where `GET /metrics` is served, if anywhere.
    pub fn metrics_addr(&self) -> Option<SocketAddr> {
        self.metrics_addr
    }

    /// Turns health off, ends streams with UNAVAILABLE, lets calls in progress finish, and releases the data folder.
    ///
    /// It returns within [`Config::shutdown_timeout`], by closing the connections that are left.
    pub async fn shutdown(self) {
        drop(self.stop);
        if let Err(error) = self.task.await {
            tracing::error!(%error, "the server did not stop cleanly");
        }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("local_addr", &self.local_addr).finish_non_exhaustive()
    }
}

async fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), StartError> {
    let bound =
        TcpListener::bind(address).await.and_then(|listener| listener.local_addr().map(|local| (listener, local)));
    bound.map_err(|error| StartError::Listen { address, error })
}

fn reopen(
    config: Arc<Config>,
    metrics: Metrics,
    adapter: Arc<Adapter>,
    released: oneshot::Sender<()>,
) -> Result<Arc<Node>, Error> {
    let blob_memory_bytes = config.limits.blob_memory_bytes;
    let store = match (&config.store, &config.data_dir) {
        (Some(url), _) => Store::connect(&url.0, blob_memory_bytes)?,
        (None, Some(folder)) => Store::open(folder, blob_memory_bytes)?,
        (None, None) => Store::in_memory(blob_memory_bytes),
    };
    let node = Node::new(config, metrics, store, adapter, released);
    node.worlds.reopen()?;
    Ok(Arc::new(node))
}

async fn run(
    node: Arc<Node>,
    transport: Transport,
    listener: TcpListener,
    metrics_listener: Option<TcpListener>,
    stop: CancellationToken,
    is_released: oneshot::Receiver<()>,
) {
    let serving = transport.serve(&node, listener).await;
    let metrics = metrics_listener.map(|listener| tokio::spawn(node.metrics.serve(listener)));
    stop.run_until_cancelled(async { tokio::join!(node.run_maintenance(), serving.follow_health(&node)) }).await;

    let timeout = node.config.shutdown_timeout;
    let wind_down = async move {
        // The last part of the time is kept for closing the store.
        serving.stop(&node, timeout.mul_f32(0.8)).await;
        node.worlds.close().await;
        drop(node);
        let _ = is_released.await;
    };
    if tokio::time::timeout(timeout, wind_down).await.is_err() {
        tracing::warn!(?timeout, "work was still running at the end of the shutdown");
    }
    if let Some(metrics) = metrics {
        metrics.abort();
        let _ = metrics.await;
    }
}

#[cfg(test)]
mod tests {
    use oriel_proto::v1::{self, world_service_client::WorldServiceClient};

    use super::*;

    #[tokio::test]
    async fn a_shutdown_releases_the_port_and_the_data_folder_to_the_same_process() {
        let folder = tempfile::tempdir().unwrap();
        let mut config = Config { data_dir: Some(folder.path().into()), ..Config::default() };
        for worlds_before in 0..2 {
            let server = Server::start(config.clone()).await.unwrap();
            config.listen = server.local_addr();
            assert!(matches!(Server::start(config.clone()).await, Err(StartError::Listen { .. })));
            let mut client = WorldServiceClient::connect(format!("http://{}", server.local_addr())).await.unwrap();
            let listed = client.list_worlds(v1::ListWorldsRequest::default()).await.unwrap().into_inner();
            assert_eq!(listed.worlds.len(), worlds_before);
            let world =
                client.create_world(v1::CreateWorldRequest::default()).await.unwrap().into_inner().world.unwrap();
            let _open = client.watch(v1::WatchRequest { world: world.id, ..Default::default() }).await.unwrap();
            server.shutdown().await;
        }
    }
}
