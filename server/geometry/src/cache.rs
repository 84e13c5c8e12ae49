//! Values that are slow to make, shared by key for as long as somebody holds them.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

type Slots<K, V> = Mutex<BTreeMap<K, Weak<Slot<K, V>>>>;

/// Hands out one [`Slot`] a key. It keeps nothing alive: a value goes with the last holder of its slot.
pub struct Cache<K: Ord, V>(Arc<Slots<K, V>>);

impl<K: Ord + Clone, V> Cache<K, V> {
    /// The slot of `key`, which is empty unless another holder has filled it.
    pub fn slot(&self, key: K) -> Arc<Slot<K, V>> {
        let mut slots = self.0.lock();
        if let Some(slot) = slots.get(&key).and_then(Weak::upgrade) {
            return slot;
        }
        let slot = Arc::new(Slot { key: key.clone(), value: OnceLock::new(), cache: Arc::clone(&self.0) });
        slots.insert(key, Arc::downgrade(&slot));
        slot
    }
}

impl<K: Ord, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Ord, V> Clone for Cache<K, V> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// The place of one value, which is made at most once.
pub struct Slot<K: Ord, V> {
    key: K,
    value: OnceLock<Arc<V>>,
    cache: Arc<Slots<K, V>>,
}

impl<K: Ord, V> Slot<K, V> {
    /// The value, if it has been made. Never blocks.
    pub fn get(&self) -> Option<&Arc<V>> {
        self.value.get()
    }

    /// Returns the value. If there is none yet, makes it or waits for the thread that is making it.
    pub fn get_or_make(&self, make: impl FnOnce() -> V) -> &Arc<V> {
        self.value.get_or_init(|| Arc::new(make()))
    }
}

impl<K: Ord, V> Drop for Slot<K, V> {
    fn drop(&mut self) {
        let mut slots = self.cache.lock();
        // Another thread may have put a new slot under this key since the last holder let go.
        if slots.get(&self.key).is_some_and(|slot| slot.strong_count() == 0) {
            slots.remove(&self.key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holders_of_one_key_share_a_value_that_goes_with_the_last_of_them() {
        let cache = Cache::<u8, &str>::default();
        let (first, second, other) = (cache.slot(1), cache.slot(1), cache.slot(2));
        first.get_or_make(|| "made");
        assert_eq!(**second.get_or_make(|| "made again"), "made");
        assert!(other.get().is_none());

        drop((first, second, other));
        assert!(cache.0.lock().is_empty());
        assert!(cache.slot(1).get().is_none());
    }
}
