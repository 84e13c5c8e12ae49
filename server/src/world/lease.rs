//! Tells whether a world is in use, for `idle_ttl` and for unloading.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use oriel_pipeline::Pipeline;
use tokio::time::Instant;

use super::HostedWorld;
use crate::error::Error;

pub(super) struct Usage {
    leases: usize,
    last_returned: Instant,
}

impl Default for Usage {
    fn default() -> Self {
        Self { leases: 0, last_returned: Instant::now() }
    }
}

/// A world that a call or a stream is using, and that therefore does not expire.
pub(crate) struct Lease(Arc<HostedWorld>);

impl HostedWorld {
    pub fn lease(self: &Arc<Self>) -> Lease {
        self.usage.lock().leases += 1;
        Lease(self.clone())
    }

    /// How long it has had no call and no open stream.
    pub fn idle_for(&self) -> Duration {
        let usage = self.usage.lock();
        if usage.leases == 0 { usage.last_returned.elapsed() } else { Duration::ZERO }
    }

    pub async fn wait_until_idle_for(&self, time: Duration) {
        while let Some(left) = time.checked_sub(self.idle_for()) {
            tokio::time::sleep(left).await;
        }
    }
}

impl Lease {
    /// Works as [`HostedWorld::turn`] does, but does not ask a shared store again: finding the world did that.
    pub async fn turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Pipeline) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.0.local_turn(work).await
    }
}

impl Deref for Lease {
    type Target = Arc<HostedWorld>;

    fn deref(&self) -> &Arc<HostedWorld> {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut usage = self.0.usage.lock();
        *usage = Usage { leases: usage.leases - 1, last_returned: Instant::now() };
    }
}
