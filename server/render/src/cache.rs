//! Keeps what was built from an asset for as long as something holds the asset.

use std::any::Any;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use oriel_packet::Surface;
use parking_lot::Mutex;

use crate::RenderError;

/// How long what was built from an asset that a world still holds is kept without being drawn.
pub const ASSET_IDLE: Duration = Duration::from_secs(600);

/// A cache this small is left to [`Cache::trim`].
const FEWEST_TO_SWEEP: usize = 256;

/// An asset that a cached value was built from.
pub type WeakAsset = Weak<dyn Any + Send + Sync>;

pub fn source<T: Any + Send + Sync>(asset: &Arc<T>) -> WeakAsset {
    Arc::downgrade(asset) as WeakAsset
}

pub fn sources(surface: &Surface) -> Vec<WeakAsset> {
    surface.textures().map(source).chain([source(&surface.material)]).collect()
}

/// Values by content. A slow build holds up only those who want the same key.
pub struct Cache<K, V> {
    entries: Mutex<HashMap<K, Entry<V>>>,
    /// The size at which orphans are next dropped. It keeps their number in proportion however fast assets come and go.
    sweep_at: AtomicUsize,
}

struct Entry<V> {
    slot: Arc<Mutex<Option<Arc<V>>>>,
    sources: Vec<WeakAsset>,
    used: Instant,
}

impl<V> Entry<V> {
    fn is_orphaned(&self) -> bool {
        self.sources.iter().any(|source| source.strong_count() == 0)
    }

    fn is_in_use(&self) -> bool {
        self.slot.try_lock().is_none_or(|value| value.as_ref().is_some_and(|value| Arc::strong_count(value) > 1))
    }
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self { entries: Mutex::default(), sweep_at: FEWEST_TO_SWEEP.into() }
    }
}

impl<K: Eq + Hash, V> Cache<K, V> {
    /// The value for `key`, built now if there is none. A failure is not kept.
    pub fn get_or_build(
        &self,
        key: K,
        sources: impl FnOnce() -> Vec<WeakAsset>,
        build: impl FnOnce() -> Result<V, RenderError>,
    ) -> Result<Arc<V>, RenderError> {
        let slot = {
            let used = Instant::now();
            let mut entries = self.entries.lock();
            let entry = entries.entry(key).or_insert_with(|| Entry { slot: Arc::default(), sources: Vec::new(), used });
            entry.used = used;
            if entry.sources.is_empty() || entry.is_orphaned() {
                entry.sources = sources();
            }
            let slot = entry.slot.clone();
            if entries.len() >= self.sweep_at.load(Relaxed) {
                entries.retain(|_, entry| !entry.is_orphaned());
                self.sweep_at.store(FEWEST_TO_SWEEP.max(2 * entries.len()), Relaxed);
            }
            slot
        };
        let mut slot = slot.lock();
        match &*slot {
            Some(value) => Ok(value.clone()),
            None => Ok(slot.insert(Arc::new(build()?)).clone()),
        }
    }

    /// Drops the values whose assets are gone, and those that nothing has used for `max_idle`.
    pub fn trim(&self, max_idle: Duration) {
        self.trim_with_grace(max_idle, Duration::ZERO);
    }

    /// Works like [`Self::trim`], but a value whose assets are gone may be idle for `grace`, in case another wants it.
    pub fn trim_with_grace(&self, max_idle: Duration, grace: Duration) {
        let now = Instant::now();
        let mut entries = self.entries.lock();
        entries.retain(|_, entry| match now.saturating_duration_since(entry.used) {
            idle if entry.is_orphaned() => idle < grace.min(max_idle),
            idle => idle < max_idle || entry.is_in_use(),
        });
        self.sweep_at.store(FEWEST_TO_SWEEP.max(2 * entries.len()), Relaxed);
    }

    /// How many values there are.
    pub fn count(&self) -> usize {
        self.entries.lock().len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get(cache: &Cache<u8, u32>, asset: &Arc<u32>) -> Arc<u32> {
        cache.get_or_build(0, || vec![source(asset)], || Ok(**asset)).unwrap()
    }

    #[test]
    fn a_value_goes_with_its_asset() {
        let (cache, asset) = (Cache::default(), Arc::new(1));
        get(&cache, &asset);
        cache.trim(Duration::MAX);
        assert_eq!(cache.count(), 1);
        drop(asset);
        cache.trim(Duration::MAX);
        assert_eq!(cache.count(), 0);
    }

    #[test]
    fn orphans_do_not_pile_up_between_trims() {
        let (cache, kept) = (Cache::default(), Arc::new(0));
        cache.get_or_build(0, || vec![source(&kept)], || Ok(0)).unwrap();
        for key in 1..10_000 {
            let asset = Arc::new(key);
            cache.get_or_build(key, || vec![source(&asset)], || Ok(key)).unwrap();
            assert!(cache.count() < FEWEST_TO_SWEEP);
        }
        assert_eq!(*cache.get_or_build(0, Vec::new, || Ok(1)).unwrap(), 0);
    }

    #[test]
    fn an_equal_asset_adopts_an_orphaned_value() {
        let cache = Cache::default();
        get(&cache, &Arc::new(1));
        let heir = Arc::new(2);
        assert_eq!(*get(&cache, &heir), 1);
        cache.trim(Duration::MAX);
        assert_eq!(cache.count(), 1);
    }

    #[test]
    fn an_idle_value_stays_only_while_it_is_held() {
        let (cache, asset) = (Cache::default(), Arc::new(1));
        let held = get(&cache, &asset);
        cache.trim(Duration::ZERO);
        assert_eq!(cache.count(), 1);
        drop(held);
        cache.trim(Duration::ZERO);
        assert_eq!(cache.count(), 0);
    }

    #[test]
    fn a_failed_build_is_tried_again() {
        let cache = Cache::default();
        assert!(cache.get_or_build(0, Vec::new, || Err(RenderError::OutOfMemory)).is_err());
        assert_eq!(*get(&cache, &Arc::new(7)), 7);
    }
}
