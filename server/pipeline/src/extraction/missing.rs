//! Says what a world or an entity lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use oriel_proto::v1;
use oriel_scene::{EntityKey, EnvironmentSource, World};

use super::model::AssetId;
use super::{EntityState, Extraction, Status};

/// A refusal travels in a header, which proxies and stock clients hold to a few KiB.
const MOST_LISTED_BYTES: usize = 600;

impl Extraction {
    /// Whether nothing waits and nothing is dropped.
    pub fn is_complete(&self, world: &World) -> bool {
        let count = |state: EntityState| self.totals.entities[state as usize];
        count(EntityState::Waiting) == 0
            && count(EntityState::Dropped) == 0
            && missing_environment(world).is_none()
            && world.rigs_without_clips().next().is_none()
    }

    /// Names the assets that are missing, each with an entity that waits for it, and the meshes that do not fit.
    pub fn describe_gaps(&self, world: &World) -> String {
        let mut first_waiters: BTreeMap<&AssetId, &str> = BTreeMap::new();
        for model in self.models.waiting() {
            let Some(waiter) = world.model_users(model).iter().map(|&key| &**world.id(key)).min() else { continue };
            for asset in self.models.missing(world, model) {
                first_waiters.entry(asset).and_modify(|first| *first = waiter.min(first)).or_insert(waiter);
            }
        }
        let clips: BTreeSet<_> = world.rigs_without_clips().map(|(root, clip)| (clip, world.id(root))).collect();
        let missing = (missing_environment(world).map(|id| format!("texture {id:?} for the environment")).into_iter())
            .chain(first_waiters.iter().map(|(asset, waiter)| format!("{asset} for entity {waiter:?}")))
            .chain(clips.iter().map(|(clip, waiter)| format!("clip {clip:?} for entity {waiter:?}")));
        let refused = self.models.budget.refused().map(|(mesh, bytes)| format!("mesh {mesh:?} of {bytes} bytes"));
        let budget = self.models.budget.limit();
        let gaps = [
            list(missing).map(|list| format!("missing: {list}")),
            list(refused).map(|list| format!("dropped, past the geometry budget of {budget} bytes: {list}")),
        ];
        gaps.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }

    /// The first `most` warnings of entities that wait for an asset, and how many there are.
    pub fn warnings(&self, world: &World, most: usize) -> (Vec<v1::Warning>, u32) {
        self.warn_of(world, self.models.waiting().flat_map(|model| world.model_users(model)).copied().collect(), most)
    }

    /// The first `most` warnings of entities that began to wait in the last update, and how many there are.
    pub fn new_warnings(&self, world: &World, most: usize) -> (Vec<v1::Warning>, u32) {
        self.warn_of(world, self.began_to_wait.clone(), most)
    }

    fn warn_of(&self, world: &World, mut waiting: Vec<EntityKey>, most: usize) -> (Vec<v1::Warning>, u32) {
        let count = waiting.len() as u32;
        if waiting.len() > most {
            waiting.select_nth_unstable_by_key(most, |&key| world.id(key));
            waiting.truncate(most);
        }
        waiting.sort_unstable_by_key(|&key| world.id(key));
        let warning = |key| {
            let message = format!(
                "it is not drawn, as the world lacks {}",
                list(self.models.missing(world, world.model_of(key)?))?
            );
            Some(v1::Warning { code: "asset_missing".into(), subject: world.id(key).to_string(), message })
        };
        (waiting.into_iter().filter_map(warning).collect(), count)
    }

    /// Why an entity with an instance is not ready.
    pub fn describe_wait(&self, world: &World, key: EntityKey) -> Option<String> {
        let model = world.model_of(key)?;
        match self.models.status(model) {
            Status::Ready(_) => None,
            Status::Waiting => Some(format!("It waits for {}.", list(self.models.missing(world, model))?)),
            Status::Dropped => {
                let mesh = world.mesh(world.model(model).mesh())?;
                let (id, bytes, budget) = (&mesh.id, mesh.bytes, self.models.budget.limit());
                Some(format!("Its mesh {id:?} of {bytes} bytes does not fit the geometry budget of {budget} bytes."))
            }
        }
    }
}

fn missing_environment(world: &World) -> Option<&str> {
    match &world.settings().environment.source {
        EnvironmentSource::Texture(id) if world.texture(id).is_none() => Some(id),
        _ => None,
    }
}

/// Lists the first items, and says how many more there are. Returns `None` if there are no items.
fn list(mut items: impl Iterator<Item = impl ToString>) -> Option<String> {
    let mut text = items.next()?.to_string();
    while text.len() < MOST_LISTED_BYTES {
        let Some(item) = items.next() else { break };
        text = format!("{text}, {}", item.to_string());
    }
    let more = items.count();
    if more > 0 {
        _ = write!(text, " and {more} more");
    }
    Some(text)
}
