//! Prometheus metrics.

mod calls;
pub(crate) mod memory;

use std::sync::Arc;
use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use oriel_proto::v1;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use tokio::net::TcpListener;

use calls::Calls;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Histograms of seconds, told apart by one label.
type Durations<Value> = Family<[(&'static str, Value); 1], Histogram, fn() -> Histogram>;

/// A histogram whose buckets go from 0.1 ms to 13 s.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(1e-4, 2.0, 18))
}

fn register<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// The figures of one server. Clones share them.
#[derive(Clone)]
pub(crate) struct Metrics {
    pub worlds: Gauge,
    pub streams: Gauge,
    pub device_losses: Counter,
    pub panics: Counter,
    calls: Calls,
    frames: Counter,
    superseded: Counter,
    stages: Durations<&'static str>,
    edits: Counter,
    commits: Histogram,
    resident: Gauge,
    registry: Arc<Registry>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("oriel");
        let all = &mut registry;
        let stages = Durations::new_with_constructor(seconds);
        Self {
            worlds: register(all, "worlds", "Worlds in this server's memory", Gauge::default()),
            streams: register(all, "streams", "Open streams", Gauge::default()),
            device_losses: register(all, "device_losses", "Times that the GPU device was lost", Counter::default()),
            panics: register(all, "panics", "Panics that were caught", Counter::default()),
            calls: Calls::new(all),
            frames: register(all, "frames", "Frames made", Counter::default()),
            superseded: register(all, "views_superseded", "Views skipped for a newer one", Counter::default()),
            stages: register(all, "frame_stage_seconds", "Time that frames spent in each stage", stages),
            edits: register(all, "edits", "Edits applied", Counter::default()),
            commits: register(all, "commit_seconds", "Time to commit a group of edits", seconds()),
            resident: register(all, "resident_memory_bytes", "Resident memory of the process", Gauge::default()),
            registry: Arc::new(registry),
        }
    }

    /// The layer that counts and times calls, and gives each a span.
    pub fn layer(&self) -> Calls {
        self.calls.clone()
    }

    pub fn frame(&self, timings: &v1::Timings, superseded: u32) {
        self.frames.inc();
        self.superseded.inc_by(superseded.into());
        for (stage, milliseconds) in [
            ("queue", timings.queue_ms),
            ("extract", timings.extract_ms),
            ("cull", timings.cull_ms),
            ("field", timings.field_ms),
            ("draw", timings.draw_ms),
            ("encode", timings.encode_ms),
        ] {
            self.stages.get_or_create(&[("stage", stage)]).observe(f64::from(milliseconds) / 1e3);
        }
    }

    pub fn commit(&self, edits: usize, took: Duration) {
        self.edits.inc_by(edits as u64);
        self.commits.observe(took.as_secs_f64());
    }

    /// Answers `GET /metrics` until it is dropped.
    pub fn serve(&self, listener: TcpListener) -> impl Future<Output = ()> + use<> {
        let metrics = self.clone();
        let routes =
            axum::Router::new().route("/metrics", axum::routing::get(move || std::future::ready(metrics.page())));
        async move {
            if let Err(error) = axum::serve(listener, routes).await {
                tracing::error!(%error, "metrics are no longer served");
            }
        }
    }

    fn page(&self) -> Response {
        self.resident.set(memory::resident().unwrap_or(0).cast_signed());
        let mut page = String::new();
        match text::encode(&mut page, &self.registry) {
            Ok(()) => ([(header::CONTENT_TYPE, OPEN_METRICS)], page).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    }
}
