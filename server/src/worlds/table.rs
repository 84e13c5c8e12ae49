//! Worlds in memory, by name.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;

use crate::telemetry::Metrics;
use crate::world::{HostedWorld, Lease};

pub(super) struct WorldTable {
    by_name: Mutex<BTreeMap<String, Arc<HostedWorld>>>,
    /// The worlds of all of the node's tables.
    count: Gauge,
}

impl WorldTable {
    pub fn new(metrics: &Metrics) -> Self {
        Self { by_name: Mutex::default(), count: metrics.worlds.clone() }
    }

    pub fn insert(&self, world: Arc<HostedWorld>) {
        if self.by_name.lock().insert(world.name.clone(), world).is_none() {
            self.count.inc();
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.by_name.lock().contains_key(name)
    }

    /// Taken under the lock, so that a world cannot expire between being found and being used.
    pub fn lease(&self, name: &str) -> Option<Lease> {
        self.by_name.lock().get(name).map(HostedWorld::lease)
    }

    pub fn all(&self) -> Vec<Arc<HostedWorld>> {
        self.by_name.lock().values().cloned().collect()
    }

    /// The first `most` worlds after the name `after` whose names start with `prefix`. Listing does not keep them alive.
    pub fn page(&self, prefix: &str, after: &str, most: usize) -> Vec<Arc<HostedWorld>> {
        let by_name = self.by_name.lock();
        let later = by_name.range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        later.filter(|(name, _)| name.starts_with(prefix)).take(most).map(|(_, world)| world.clone()).collect()
    }

    /// Says whether it removed the world. `condition` is asked while no call can find it.
    pub fn remove_if(&self, world: &Arc<HostedWorld>, condition: impl FnOnce() -> bool) -> bool {
        let mut by_name = self.by_name.lock();
        let goes = by_name.get(&world.name).is_some_and(|listed| Arc::ptr_eq(listed, world)) && condition();
        if goes {
            by_name.remove(&world.name);
            self.count.dec();
        }
        goes
    }
}
