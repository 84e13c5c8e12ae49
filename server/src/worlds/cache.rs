//! The worlds of a shared store that this node has loaded. Any of them can be dropped, and loaded again.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use oriel_store::Journal;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use super::table::WorldTable;
use crate::config::{self, Limit};
use crate::error::Error;
use crate::work::blocking;
use crate::world::{HostedWorld, Lease, Shared, check_uid};

/// A world that ends as it is found is loaded again, this many times in all.
const ATTEMPTS: usize = 3;
/// When memory is short, worlds that have been idle for this long make room.
const IDLE_UNDER_PRESSURE: Duration = Duration::from_secs(10);

pub(super) struct WorldCache {
    shared: Shared,
    pub loaded: WorldTable,
    /// Calls for one name take turns at loading it, so that it is loaded once.
    loads: Mutex<BTreeMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl WorldCache {
    pub fn new(shared: &Shared) -> Self {
        Self { shared: shared.clone(), loaded: WorldTable::new(&shared.metrics), loads: Mutex::default() }
    }

    /// The world with all that was acknowledged before the call. One with the uid `written` is given as it is, since a
    /// write catches up by itself.
    pub async fn find(self: &Arc<Self>, name: &str, written: &str) -> Result<Option<Lease>, Error> {
        for _ in 0..ATTEMPTS {
            let Some(world) = self.lease_or_load(name).await? else { return Ok(None) };
            match if world.uid == written { Ok(()) } else { world.sync().await } {
                _ if world.has_ended() => _ = self.loaded.remove_if(&world, || true),
                outcome => return outcome.map(|()| Some(world)),
            }
        }
        Err(Error::Unloaded(name.into()))
    }

    async fn lease_or_load(self: &Arc<Self>, name: &str) -> Result<Option<Lease>, Error> {
        if let Some(world) = self.loaded.lease(name) {
            return Ok(Some(world));
        }
        let turn = self.turn_to_load(name).await;
        if let Some(world) = self.loaded.lease(name) {
            return Ok(Some(world));
        }
        let Some(journal) = self.open(name).await? else { return Ok(None) };
        self.make_room().await?;
        let cache = self.clone();
        blocking(move || cache.load(journal, turn).map(Some)).await
    }

    async fn open(&self, name: &str) -> Result<Option<Journal>, Error> {
        let (store, name) = (self.shared.store.clone(), name.to_owned());
        blocking(move || Ok(if config::is_name(&name) { store.open_world(&name)? } else { None })).await
    }

    pub async fn has(&self, name: &str) -> Result<bool, Error> {
        Ok(self.open(name).await?.is_some())
    }

    pub async fn create(self: &Arc<Self>, name: String, uid: String) -> Result<Lease, Error> {
        let (cache, turn) = (self.clone(), self.turn_to_load(&name).await);
        self.make_room().await?;
        blocking(move || cache.load(cache.shared.store.create_world(&name, &uid, true)?, turn)).await
    }

    /// Says whether there was such a world. It is not loaded, so one that is too large or broken can go too.
    pub async fn delete(self: &Arc<Self>, name: &str, uid: &str) -> Result<bool, Error> {
        let Some(mut journal) = self.open(name).await? else { return Ok(false) };
        check_uid(name, uid, journal.uid())?;
        let journal = blocking(move || Ok(journal.delete().map(|()| journal)?)).await?;
        if let Some(world) = self.loaded.lease(name).filter(|world| world.uid == journal.uid()) {
            let _ = world.end(Error::Deleted(name.into()), |_| Ok(())).await;
        }
        Ok(true)
    }

    async fn turn_to_load(&self, name: &str) -> OwnedMutexGuard<()> {
        let turns = {
            let mut loads = self.loads.lock();
            loads.retain(|_, turns| turns.strong_count() > 0);
            let turns = loads.get(name).and_then(Weak::upgrade).unwrap_or_default();
            loads.insert(name.into(), Arc::downgrade(&turns));
            turns
        };
        turns.lock_owned().await
    }

    /// It blocks. A world that this replaces has been deleted, and ends when it next looks at the store.
    fn load(self: &Arc<Self>, journal: Journal, _turn: OwnedMutexGuard<()>) -> Result<Lease, Error> {
        let world = HostedWorld::load(journal, &self.shared)?.lease();
        self.loaded.insert(world.clone());
        tokio::spawn(self.clone().unload_when_idle(world.clone()));
        Ok(world)
    }

    async fn unload_when_idle(self: Arc<Self>, world: Arc<HostedWorld>) {
        let delay = self.shared.config.unload_after;
        let idle = async {
            while !self.loaded.remove_if(&world, || world.idle_for() >= delay) {
                world.wait_until_idle_for(delay).await;
                // No node might load it for a long time, and only a checkpoint frees its replaced blobs.
                world.checkpoint_if(Journal::may_hold_unused_blobs).await;
            }
            Ok(())
        };
        let _ = world.while_alive(idle).await;
        self.unload(&world).await;
    }

    async fn unload(&self, world: &Arc<HostedWorld>) {
        self.loaded.remove_if(world, || true);
        let _ = world.end(Error::Unloaded(world.id.clone()), |_| Ok(())).await;
    }

    async fn make_room(&self) -> Result<(), Error> {
        let limits = &self.shared.config.limits;
        let has_place = || limits.check(Limit::Worlds, self.shared.metrics.worlds.get().cast_unsigned() + 1);
        while has_place().and_then(|()| limits.check_memory(0)).is_err() && self.evict(Duration::ZERO).await {}
        Ok(has_place().and_then(|()| limits.check_memory(0))?)
    }

    /// Unloads idle worlds while less than a quarter of the memory is free.
    pub async fn relieve_memory(&self) {
        let limits = &self.shared.config.limits;
        while limits.check_memory(limits.memory_bytes / 4).is_err() && self.evict(IDLE_UNDER_PRESSURE).await {}
    }

    /// Unloads the world that has been idle longest, and says whether one has been for longer than `least`.
    async fn evict(&self, least: Duration) -> bool {
        let idlest = self.loaded.all().into_iter().max_by_key(|world| world.idle_for());
        let Some(world) = idlest.filter(|world| self.loaded.remove_if(world, || world.idle_for() > least)) else {
            return false;
        };
        self.unload(&world).await;
        true
    }
}
