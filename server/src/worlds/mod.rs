//! Finds, makes, lists and deletes the worlds that one node serves.

mod cache;
mod table;

use std::sync::Arc;
use std::time::Duration;

use oriel_proto::v1;
use oriel_store::{Journal, Store};
use parking_lot::Mutex;
use uuid::Uuid;

use self::cache::WorldCache;
use self::table::WorldTable;
use crate::config::{Config, Limit};
use crate::error::Error;
use crate::telemetry::Metrics;
use crate::work::blocking;
use crate::world::{HostedWorld, Lease, Shared, check_name, check_uid};

const LONGEST_NAME: usize = 63;
/// The random hex digits of a generated name.
const RANDOM_DIGITS: usize = 12;

/// The parts of `NAME/VERSION@NODE`, where the node is this one.
#[derive(Clone, Copy)]
pub(crate) struct WorldId<'a> {
    pub text: &'a str,
    pub name: &'a str,
    pub version: Option<&'a str>,
    /// Whether it has the form of the ids of this node's own worlds, which then come before a shared one of the name.
    is_local: bool,
}

pub(crate) struct Worlds {
    shared: Shared,
    /// The worlds that no other node has: the temporary ones, and those of an embedded store.
    own: WorldTable,
    /// Only a shared store has a cache.
    cache: Option<Arc<WorldCache>>,
    /// Held from the check of a name to its entry in `own`, while the store writes.
    creating: Mutex<()>,
}

impl Worlds {
    pub fn new(config: Arc<Config>, metrics: Metrics, store: Store) -> Self {
        let shared = Shared::new(config, metrics, store);
        let cache = shared.store.is_shared().then(|| Arc::new(WorldCache::new(&shared)));
        Self { own: WorldTable::new(&shared.metrics), shared, cache, creating: Mutex::default() }
    }

    /// Rebuilds the worlds of an embedded store. It blocks.
    pub fn reopen(&self) -> Result<(), Error> {
        let store = &self.shared.store;
        let saved = if store.is_shared() { Vec::new() } else { store.list_worlds("", "", usize::MAX)? };
        for v1::World { id: name, .. } in saved {
            if let Some(journal) = store.open_world(&name)? {
                self.own.insert(HostedWorld::open(self.id_of(&name), journal, false, &self.shared));
            }
        }
        Ok(())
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

    pub fn parse<'a>(&self, text: &'a str) -> Result<WorldId<'a>, Error> {
        let name = self.name_in(text)?;
        let is_local = name != text || self.shared.config.node.is_none();
        let (name, version) = name.split_once('/').map_or((name, None), |(name, version)| (name, Some(version)));
        Ok(WorldId { text, name, version, is_local })
    }

    fn id_of(&self, name: &str) -> String {
        self.shared.config.node.as_ref().map_or_else(|| name.to_owned(), |node| format!("{name}@{node}"))
    }

    pub fn generate_name(prefix: &str) -> String {
        let mut name = format!("{prefix}{}", &Uuid::new_v4().simple().to_string()[..RANDOM_DIGITS]);
        name.truncate(LONGEST_NAME);
        name
    }

    /// The cache, if that is the first place to look for this world.
    fn cache_for(&self, id: WorldId) -> Option<&Arc<WorldCache>> {
        self.cache.as_ref().filter(|_| !(id.is_local && self.own.contains(id.name)))
    }

    /// The world as of the call, unless it has the uid `written`: a write catches up by itself.
    pub async fn find(&self, id: WorldId<'_>, written: &str) -> Result<Lease, Error> {
        let cached = match self.cache_for(id) {
            Some(cache) => cache.find(id.name, written).await?,
            None => None,
        };
        cached.or_else(|| self.own.lease(id.name)).ok_or_else(|| Error::NoWorld(id.text.into()))
    }

    pub async fn create(self: &Arc<Self>, name: String, idle_ttl: Option<Duration>) -> Result<Lease, Error> {
        check_name("name", &name)?;
        let (worlds, uid) = (self.clone(), Uuid::new_v4().to_string());
        match (self.cache.as_ref().filter(|_| !self.own.contains(&name)), idle_ttl) {
            (Some(cache), None) => return cache.create(name, uid).await,
            // A temporary world needs no database, so it is made even while that cannot be asked.
            (Some(cache), Some(_)) if cache.has(&name).await.unwrap_or(false) => return Err(Error::WorldExists(name)),
            (None, None) if self.cache.is_some() => return Err(Error::WorldExists(self.id_of(&name))),
            _ => {}
        }
        blocking(move || {
            let (_creating, shared) = (worlds.creating.lock(), &worlds.shared);
            if worlds.own.contains(&name) {
                return Err(Error::WorldExists(worlds.id_of(&name)));
            }
            shared.config.limits.check(Limit::Worlds, shared.metrics.worlds.get().cast_unsigned() + 1)?;
            shared.config.limits.check_memory(0)?;
            let journal = shared.store.create_world(&name, &uid, idle_ttl.is_none())?;
            let world = HostedWorld::open(worlds.id_of(&name), journal, idle_ttl.is_some(), shared).lease();
            worlds.own.insert(world.clone());
            if let Some(ttl) = idle_ttl {
                tokio::spawn(worlds.clone().expire(world.clone(), ttl));
            }
            Ok(world)
        })
        .await
    }

    /// Every world in memory.
    pub fn all(&self) -> Vec<Arc<HostedWorld>> {
        self.own.all().into_iter().chain(self.cache.iter().flat_map(|cache| cache.loaded.all())).collect()
    }

    /// Describes about `most` worlds after the name `after` whose names start with `prefix`, and gives the name to go
    /// on from if there are more. It neither waits for a world nor keeps one alive.
    pub async fn list(&self, prefix: &str, after: &str, most: usize) -> Result<(Vec<v1::World>, String), Error> {
        let (own, store) = (self.own.page(prefix, after, most + 1), self.shared.store.clone());
        let (prefix, after) = (prefix.to_owned(), after.to_owned());
        let describe = blocking(move || {
            let mut worlds = if store.is_shared() { store.list_worlds(&prefix, &after, most + 1)? } else { Vec::new() };
            worlds.extend(own.iter().map(|world| world.describe_at_once()));
            Ok(worlds)
        });
        let mut worlds = describe.await?;
        let name = |world: &v1::World| world.id.split('@').next().unwrap_or_default().to_owned();
        worlds.sort_by_cached_key(|world| (name(world), world.temporary));
        let Some(last) = worlds.get(most - 1).filter(|_| worlds.len() > most).map(name) else {
            return Ok((worlds, String::new()));
        };
        // A temporary world and a shared one may have one name, and a page cannot end between them.
        worlds.retain(|world| name(world) <= last);
        Ok((worlds, last))
    }

    /// A `uid` that is not empty must be the world's.
    pub async fn delete(self: &Arc<Self>, id: WorldId<'_>, uid: &str) -> Result<(), Error> {
        if let Some(cache) = self.cache_for(id)
            && cache.delete(id.name, uid).await?
        {
            return Ok(());
        }
        let world = self.own.lease(id.name).ok_or_else(|| Error::NoWorld(id.text.into()))?;
        check_uid(id.text, uid, &world.uid)?;
        let (worlds, deleted) = (self.clone(), world.clone());
        let erase = move |journal: &mut Journal| {
            journal.delete()?;
            worlds.own.remove_if(&deleted, || true);
            Ok(())
        };
        world.end(Error::Deleted(world.id.clone()), erase).await
    }

    async fn expire(self: Arc<Self>, world: Arc<HostedWorld>, ttl: Duration) {
        let idle = async {
            while !self.own.remove_if(&world, || world.idle_for() >= ttl) {
                world.wait_until_idle_for(ttl).await;
            }
            Ok(())
        };
        if world.while_alive(idle).await.is_ok() {
            tracing::debug!(world = world.id, "expired");
            let _ = world.end(Error::Deleted(world.id.clone()), |_| Ok(())).await;
        }
    }

    /// Unloads idle worlds of a shared store if memory is short.
    pub async fn relieve_memory(&self) {
        if let Some(cache) = &self.cache {
            cache.relieve_memory().await;
        }
    }

    /// Lets go of every world, leaving the saved ones saved.
    pub async fn close(&self) {
        for world in self.all() {
            let _ = world.end(Error::ShuttingDown, |_| Ok(())).await;
            self.own.remove_if(&world, || true);
        }
    }
}
