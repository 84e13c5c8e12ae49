//! Decides whether work is worth a trip to another thread, which takes longer than culling a small world does.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use crate::error::Error;
use crate::work::{blocking, guarded};

/// Work that takes less may run on a tokio worker.
const QUICK_MICROSECONDS: u64 = 400;
/// Only in a world of this size is even a surprise over in a moment.
const SMALL_WORLD_ENTITIES: usize = 20_000;

pub(super) fn is_small(world: &oriel_scene::World) -> bool {
    world.entity_count() <= SMALL_WORLD_ENTITIES
}

/// How long one kind of work has lately taken, in microseconds: at worst, with each run halving the past.
#[derive(Clone)]
pub(super) struct Pace(Arc<AtomicU64>);

impl Default for Pace {
    fn default() -> Self {
        Self(Arc::new(QUICK_MICROSECONDS.into()))
    }
}

impl Pace {
    /// Sends the next run to another thread, whatever the last ones took.
    pub fn expect_slow(&self) {
        self.0.fetch_max(QUICK_MICROSECONDS, Ordering::Relaxed);
    }

    /// Runs `work` here if it `may_be_quick` and has lately been so, and otherwise on another thread.
    pub async fn run<T: Send + 'static>(
        &self,
        may_be_quick: bool,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (pace, lately) = (self.clone(), self.0.load(Ordering::Relaxed));
        let timed = move || {
            let started = Instant::now();
            let outcome = work();
            pace.0.store((started.elapsed().as_micros() as u64).max(lately / 2), Ordering::Relaxed);
            outcome
        };
        if may_be_quick && lately < QUICK_MICROSECONDS { guarded(timed) } else { blocking(timed).await }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;

    async fn stays_here(pace: &Pace, may_be_quick: bool, takes: Duration) -> bool {
        let work = move || {
            thread::sleep(takes);
            Ok(thread::current().id())
        };
        pace.run(may_be_quick, work).await.unwrap() == thread::current().id()
    }

    #[tokio::test]
    async fn only_work_that_may_be_quick_and_has_been_stays_on_the_thread() {
        let quick = || Pace(Arc::default());
        assert!(!stays_here(&Pace::default(), true, Duration::ZERO).await);
        assert!(!stays_here(&quick(), false, Duration::ZERO).await);
        let pace = quick();
        assert!(stays_here(&pace, true, Duration::from_millis(2)).await);
        assert!(!stays_here(&pace, true, Duration::ZERO).await);
        assert!(!stays_here(&pace, true, Duration::ZERO).await);
    }
}
