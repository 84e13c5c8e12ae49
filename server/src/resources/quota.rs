//! Counts what is in use against one of the server's limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::config::{Exceeded, Limit, Limits};

/// How much of something is in use.
pub(crate) struct Quota {
    limit: Limit,
    used: Arc<AtomicU64>,
}

/// A part of a [`Quota`], which is given back when dropped.
pub(crate) struct Share {
    amount: u64,
    used: Arc<AtomicU64>,
}

impl Quota {
    pub fn new(limit: Limit) -> Self {
        Self { limit, used: Arc::default() }
    }

    /// Refuses at once what does not fit.
    pub fn take(&self, amount: u64, limits: &Limits) -> Result<Share, Exceeded> {
        let wanted = self.used.fetch_add(amount, Ordering::Relaxed) + amount;
        let share = Share { amount, used: self.used.clone() };
        limits.check(self.limit, wanted).map(|()| share)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.used.fetch_sub(self.amount, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_refusal_nor_a_dropped_share_holds_anything() {
        let (quota, limits) = (Quota::new(Limit::Streams), Limits { streams: 3, ..Limits::default() });
        let share = quota.take(2, &limits).unwrap();
        assert_eq!(quota.take(2, &limits).err(), Some(Exceeded { name: "streams", allowed: 3, wanted: 4 }));
        assert!(quota.take(1, &limits).is_ok());
        drop(share);
        assert!(quota.take(3, &limits).is_ok());
    }
}
