//! What all calls to one server share.

use std::sync::Arc;
use std::time::Duration;

use oriel_proto::v1;
use oriel_store::{Journal, Store};
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;

use crate::adapter::Adapter;
use crate::config::{Config, Limit};
use crate::error::Error;
use crate::resources::quota::Quota;
use crate::resources::render_queue::RenderQueue;
use crate::telemetry::Metrics;
use crate::work::blocking;
use crate::worlds::Worlds;

/// How often memory that nothing uses is freed.
const TRIM_PERIOD: Duration = Duration::from_secs(5);
/// How often checkpoints that fell due without an edit are made, and unused blobs removed.
const COLLECT_PERIOD: Duration = Duration::from_secs(30);
/// The downloads and snapshots that run when there is no memory, so that a full server can still be backed up.
const SPARE_READERS: usize = 8;

pub(crate) struct Node {
    pub config: Arc<Config>,
    pub metrics: Metrics,
    pub store: Store,
    pub adapter: Arc<Adapter>,
    pub worlds: Arc<Worlds>,
    pub streams: Quota,
    pub spare_readers: Arc<Semaphore>,
    pub renders: RenderQueue<v1::FramePart>,
    /// Cancelled when a shutdown begins.
    pub stopping: CancellationToken,
    /// This field is dropped last, so its receiver learns when all of the above has been released.
    _released: oneshot::Sender<()>,
}

impl Node {
    pub fn new(
        config: Arc<Config>,
        metrics: Metrics,
        store: Store,
        adapter: Arc<Adapter>,
        released: oneshot::Sender<()>,
    ) -> Self {
        Self {
            worlds: Arc::new(Worlds::new(config.clone(), metrics.clone(), store.clone())),
            streams: Quota::new(Limit::Streams),
            spare_readers: Arc::new(Semaphore::new(SPARE_READERS)),
            renders: RenderQueue::new(),
            stopping: CancellationToken::new(),
            config,
            metrics,
            store,
            adapter,
            _released: released,
        }
    }

    /// Logs and counts an error on its way to a client, if it is the server's fault.
    pub fn noted(&self, error: Error) -> Error {
        if matches!(error, Error::Panicked(_)) {
            self.metrics.panics.inc();
        }
        if error.code() == tonic::Code::Internal {
            tracing::error!(%error, "a request failed");
        }
        error
    }

    pub fn count_frame(&self, header: &v1::FrameHeader) {
        let timings = header.stats.as_ref().and_then(|stats| stats.timings).unwrap_or_default();
        self.metrics.frame(&timings, header.superseded);
    }

    /// Frees what has fallen out of use, for as long as it is polled.
    pub async fn run_maintenance(&self) {
        let trim = async {
            loop {
                tokio::time::sleep(TRIM_PERIOD).await;
                self.worlds.relieve_memory().await;
                self.adapter.trim();
            }
        };
        let collect = async {
            loop {
                tokio::time::sleep(COLLECT_PERIOD).await;
                for world in self.worlds.all() {
                    world.close_idle_versions();
                    world.checkpoint_if(Journal::wants_checkpoint).await;
                }
                let store = self.store.clone();
                if let Err(error) = blocking(move || Ok(store.blobs().collect(Duration::ZERO)?)).await {
                    tracing::warn!(%error, "unused blobs were not removed");
                }
            }
        };
        tokio::join!(trim, collect);
    }
}
