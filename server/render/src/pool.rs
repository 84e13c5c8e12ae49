//! Lends scratch resources, so that frames of one size allocate nothing.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::RenderError;

/// How long spare targets and buffers are kept.
pub const SCRATCH_IDLE: Duration = Duration::from_secs(5);

/// Beyond either bound, the resources that have lain longest are freed.
const MAX_SPARES: usize = 64;
const MAX_SPARE_BYTES: u64 = 512 << 20;

/// Spare resources by description.
pub struct Pool<K, T> {
    spares: Arc<Mutex<VecDeque<Spare<K, T>>>>,
}

struct Spare<K, T> {
    key: K,
    item: T,
    bytes: u64,
    returned: Instant,
}

/// A resource that goes back to its pool when dropped.
pub struct Lease<K, T> {
    spare: Option<Spare<K, T>>,
    spares: Arc<Mutex<VecDeque<Spare<K, T>>>>,
}

impl<K, T> Default for Pool<K, T> {
    fn default() -> Self {
        Self { spares: Arc::default() }
    }
}

impl<K: PartialEq, T> Pool<K, T> {
    /// The most recently returned resource with this key, else a new one that takes `bytes`.
    pub fn lease(
        &self,
        key: K,
        bytes: u64,
        create: impl FnOnce() -> Result<T, RenderError>,
    ) -> Result<Lease<K, T>, RenderError> {
        let found = {
            let mut spares = self.spares.lock();
            spares.iter().position(|spare| spare.key == key).and_then(|index| spares.remove(index))
        };
        let spare = match found {
            Some(spare) => spare,
            None => Spare { key, item: create()?, bytes, returned: Instant::now() },
        };
        Ok(Lease { spare: Some(spare), spares: self.spares.clone() })
    }

    pub fn trim(&self, max_idle: Duration) {
        self.spares.lock().retain(|spare| spare.returned.elapsed() < max_idle);
    }
}

impl<K, T> Deref for Lease<K, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.spare.as_ref().expect("taken only by drop").item
    }
}

impl<K, T> DerefMut for Lease<K, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.spare.as_mut().expect("taken only by drop").item
    }
}

impl<K, T> Drop for Lease<K, T> {
    fn drop(&mut self) {
        let Some(spare) = self.spare.take() else { return };
        let mut spares = self.spares.lock();
        spares.push_front(Spare { returned: Instant::now(), ..spare });
        let mut bytes = 0;
        let fits = |spare: &&Spare<K, T>| {
            bytes += spare.bytes;
            bytes <= MAX_SPARE_BYTES
        };
        let kept = spares.iter().take(MAX_SPARES).take_while(fits).count();
        spares.truncate(kept);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_is_lent_to_one_at_a_time_and_then_again() {
        let pool = Pool::default();
        let first = pool.lease("small", 1, || Ok(1)).unwrap();
        assert_eq!(*pool.lease("large", 1, || Ok(2)).unwrap(), 2);
        assert_eq!(*pool.lease("small", 1, || Ok(3)).unwrap(), 3);
        drop(first);
        assert_eq!(*pool.lease("small", 1, || Ok(4)).unwrap(), 1);
    }

    #[test]
    fn spares_are_bounded_in_count_and_bytes() {
        let pool = Pool::default();
        (0..1000).for_each(|size| drop(pool.lease(size, 1, || Ok(()))));
        assert_eq!(pool.spares.lock().len(), MAX_SPARES);
        (0..10).for_each(|size| drop(pool.lease(size, MAX_SPARE_BYTES / 2, || Ok(()))));
        assert_eq!(pool.spares.lock().len(), 2);
    }
}
