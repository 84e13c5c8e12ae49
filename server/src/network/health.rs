//! Tells `grpc.health.v1` whether the store and the adapter work.

use std::time::{Duration, Instant};

use oriel_proto::v1::{blob_service_server, render_service_server, world_service_server};
use tonic_health::ServingStatus::{NotServing, Serving};
use tonic_health::server::HealthReporter;

use crate::node::Node;
use crate::work::blocking;

const PERIOD: Duration = Duration::from_millis(500);
/// Trying a broken store reads all of it, which must take a small share of the time.
const PAUSE_OVER_COST: u32 = 10;

/// The names under which health is reported. The empty one stands for the whole server.
const NAMES: [&str; 4] =
    ["", world_service_server::SERVICE_NAME, blob_service_server::SERVICE_NAME, render_service_server::SERVICE_NAME];

pub(crate) async fn report(reporter: &HealthReporter, store_works: bool, adapter_works: bool) {
    for (name, works) in NAMES.into_iter().zip([store_works && adapter_works, store_works, store_works, adapter_works])
    {
        reporter.set_service_status(name, if works { Serving } else { NotServing }).await;
    }
}

/// Keeps the report true for as long as it is polled. It tries what is broken itself, since a proxy sends no more calls.
pub(crate) async fn follow(reporter: &HealthReporter, node: &Node) {
    let (mut reported, mut pause) = ((true, true), PERIOD);
    loop {
        tokio::time::sleep(pause).await;
        let (store, started) = (node.store.clone(), Instant::now());
        let (store, adapter) = tokio::join!(blocking(move || Ok(store.check()?)), node.adapter.check());
        pause = PERIOD.max(started.elapsed() * PAUSE_OVER_COST);
        let works = (store.is_ok(), adapter.is_ok());
        if std::mem::replace(&mut reported, works) != works {
            match store.and(adapter) {
                Ok(()) => tracing::info!("the server is healthy again"),
                Err(error) => tracing::error!(%error, "the server is not healthy"),
            }
            report(reporter, works.0, works.1).await;
        }
    }
}

/// Reports that nothing is served any more.
pub(crate) async fn end(reporter: &mut HealthReporter) {
    report(reporter, false, false).await;
    // Forgetting a name ends the health watches on it, once they have told its last status.
    for name in NAMES {
        reporter.clear_service_status(name).await;
    }
}
