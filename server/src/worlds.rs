//! The worlds of one node, by name.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use oriel_store::{Journal, Store};
use parking_lot::Mutex;
use uuid::Uuid;

use crate::config::{self, Config, Limit};
use crate::error::Error;
use crate::telemetry::Metrics;
use crate::work::blocking;
use crate::world::{Lease, Shared, World};

const LONGEST_NAME: usize = 63;
/// The random hex digits of a generated name.
const RANDOM_DIGITS: usize = 12;

/// Checks the name of a world or a version.
pub(crate) fn check_name(field: &str, name: &str) -> Result<(), Error> {
    let refusal = || Error::invalid(field, format!("{name:?} does not match [a-z0-9][a-z0-9._-]{{0,62}}"));
    config::is_name(name).then_some(()).ok_or_else(refusal)
}

pub(crate) struct Worlds {
    shared: Shared,
    by_name: Mutex<BTreeMap<String, Arc<World>>>,
    /// Held from the check of a name to its entry, while the store writes.
    creating: Mutex<()>,
}

impl Worlds {
    pub fn new(config: Arc<Config>, metrics: Metrics, store: Store) -> Self {
        Self { shared: Shared::new(config, metrics, store), by_name: Mutex::default(), creating: Mutex::default() }
    }

    /// Rebuilds the saved worlds. It blocks.
    pub fn reopen(&self, journals: Vec<Journal>) {
        for journal in journals {
            self.insert(World::open(self.id_of(journal.name()), journal, false, &self.shared));
        }
    }

    /// The name in an id, which must be of this node if it says whose it is.
    pub fn name_in<'a>(&self, id: &'a str) -> Result<&'a str, Error> {
        let this = &self.shared.config.node;
        match id.split_once('@') {
            None => Ok(id),
            Some((name, node)) if this.as_deref() == Some(node) => Ok(name),
            Some((_, node)) => Err(Error::WrongNode { wanted: node.into(), this: this.clone() }),
        }
    }

    fn id_of(&self, name: &str) -> String {
        self.shared.config.node.as_ref().map_or_else(|| name.to_owned(), |node| format!("{name}@{node}"))
    }

    pub fn generate_name(prefix: &str) -> String {
        let mut name = format!("{prefix}{}", &Uuid::new_v4().simple().to_string()[..RANDOM_DIGITS]);
        name.truncate(LONGEST_NAME);
        name
    }

    pub async fn create(self: &Arc<Self>, name: String, idle_ttl: Option<Duration>) -> Result<Lease, Error> {
        check_name("name", &name)?;
        let worlds = self.clone();
        blocking(move || {
            let (_creating, limits) = (worlds.creating.lock(), &worlds.shared.config.limits);
            if worlds.by_name.lock().contains_key(&name) {
                return Err(Error::WorldExists(worlds.id_of(&name)));
            }
            limits.check(Limit::Worlds, worlds.by_name.lock().len() as u64 + 1)?;
            limits.check_memory(0)?;
            let journal = worlds.shared.store.create_world(&name, &Uuid::new_v4().to_string(), idle_ttl.is_none())?;
            let world = World::open(worlds.id_of(&name), journal, idle_ttl.is_some(), &worlds.shared);
            let lease = world.lease();
            worlds.insert(world.clone());
            if let Some(ttl) = idle_ttl {
                tokio::spawn(worlds.clone().expire(world, ttl));
            }
            Ok(lease)
        })
        .await
    }

    fn insert(&self, world: Arc<World>) {
        self.by_name.lock().insert(world.name.clone(), world);
        self.shared.metrics.worlds.inc();
    }

    /// Taken under the lock, so that a world cannot expire between being found and being used.
    pub fn lease(&self, name: &str) -> Option<Lease> {
        self.by_name.lock().get(name).map(World::lease)
    }

    pub fn all(&self) -> Vec<Arc<World>> {
        self.by_name.lock().values().cloned().collect()
    }

    /// The first `most` worlds after the name `after` whose names start with `prefix`. Listing does not keep them alive.
    pub fn page(&self, prefix: &str, after: &str, most: usize) -> Vec<Arc<World>> {
        let by_name = self.by_name.lock();
        let later = by_name.range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        later.filter(|(name, _)| name.starts_with(prefix)).take(most).map(|(_, world)| world.clone()).collect()
    }

    pub async fn delete(self: &Arc<Self>, world: &Arc<World>) -> Result<(), Error> {
        let (worlds, deleted) = (self.clone(), world.clone());
        let erase = move |journal: &mut Journal| {
            journal.delete()?;
            worlds.remove_if(&deleted, || true);
            Ok(())
        };
        world.end(Error::Deleted(world.id.clone()), erase).await
    }

    fn remove_if(&self, world: &Arc<World>, condition: impl FnOnce() -> bool) -> bool {
        let mut by_name = self.by_name.lock();
        let goes = by_name.get(&world.name).is_some_and(|listed| Arc::ptr_eq(listed, world)) && condition();
        if goes {
            by_name.remove(&world.name);
            self.shared.metrics.worlds.dec();
        }
        goes
    }

    async fn expire(self: Arc<Self>, world: Arc<World>, ttl: Duration) {
        let idle = async {
            while !self.remove_if(&world, || world.idle_for() >= ttl) {
                tokio::time::sleep(ttl.saturating_sub(world.idle_for())).await;
            }
        };
        tokio::select! {
            _ = world.ended() => {}
            () = idle => {
                tracing::debug!(world = world.id, "expired");
                let _ = world.end(Error::Deleted(world.id.clone()), |_| Ok(())).await;
            }
        }
    }

    /// Lets go of every world, leaving the saved ones saved.
    pub async fn close(&self) {
        let worlds = std::mem::take(&mut *self.by_name.lock());
        for world in worlds.into_values() {
            let _ = world.end(Error::ShuttingDown, |_| Ok(())).await;
        }
    }
}
