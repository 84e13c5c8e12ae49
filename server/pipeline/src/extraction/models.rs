//! Keeps every distinct `Instance` component resolved, and wakes it when an asset that it names comes or goes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use oriel_scene::{Changes, ModelKey, Stages, World};

use super::budget::GeometryBudget;
use super::meshes::Meshes;
use super::model::{AssetId, Model};

struct ModelEntry {
    key: ModelKey,
    /// The assets that the model depends on, each listed once.
    needs: Vec<AssetId>,
    /// This is `None` while the model waits for an asset. Otherwise it holds a claim on its mesh.
    model: Option<Arc<Model>>,
    admitted: bool,
}

/// Whether the entities of a model are drawn.
#[derive(Clone, Copy)]
pub(crate) enum Status<'a> {
    Waiting,
    Dropped,
    Ready(&'a Arc<Model>),
}

#[derive(Default)]
pub(super) struct Models {
    /// Each model's entry, indexed by [`ModelKey::index`].
    entries: Vec<Option<ModelEntry>>,
    dependents: BTreeMap<AssetId, BTreeSet<ModelKey>>,
    waiting: BTreeSet<ModelKey>,
    /// The fallback material and the stages that the entries were resolved under.
    settings: Option<(Option<String>, Stages)>,
    pub budget: GeometryBudget,
}

impl Models {
    /// Returns the models that were there before and now draw something else, or have another status.
    pub fn update(&mut self, world: &World, changes: &Changes, meshes: &Meshes, limit: u64) -> BTreeSet<ModelKey> {
        for &key in &changes.models_removed {
            self.take(key);
        }
        let mut changed = BTreeSet::new();
        let mut unplaced = changes.models_added.clone();
        for key in self.affected_by(world, changes) {
            if self.resolve(world, key, meshes) {
                changed.insert(key);
            }
            unplaced.push(key);
        }
        for &key in &changes.models_added {
            self.resolve(world, key, meshes);
        }
        for mesh in self.budget.admit(limit) {
            unplaced.extend(world.models_of_mesh(&mesh));
        }
        for key in unplaced {
            let entry = self.entries[key.index()].as_mut().expect("every model of the world has an entry");
            let admitted = entry.model.as_ref().is_some_and(|model| self.budget.admits(&model.mesh.id));
            if std::mem::replace(&mut entry.admitted, admitted) != admitted {
                changed.insert(key);
            }
        }
        changes.models_added.iter().for_each(|key| _ = changed.remove(key));
        changed
    }

    fn affected_by(&mut self, world: &World, changes: &Changes) -> BTreeSet<ModelKey> {
        if changes.settings || self.settings.is_none() {
            let settings = Some((world.settings().fallback_material.clone(), world.settings().stages));
            if settings != self.settings {
                self.settings = settings;
                return self.entries.iter().flatten().map(|entry| entry.key).collect();
            }
        }
        (changes.meshes.iter().cloned().map(AssetId::Mesh))
            .chain(changes.materials.iter().cloned().map(AssetId::Material))
            .chain(changes.textures.iter().cloned().map(AssetId::Texture))
            .filter_map(|asset| self.dependents.get(&asset))
            .flatten()
            .copied()
            .collect()
    }

    /// Returns whether the outcome differs from the one before.
    fn resolve(&mut self, world: &World, key: ModelKey, meshes: &Meshes) -> bool {
        let instance = world.model(key);
        let mut needs = Vec::new();
        let model = Model::resolve(world, instance, meshes.shapes(instance.mesh()), &mut needs).map(Arc::new);
        needs.sort_unstable();
        needs.dedup();
        // The new claim is made before the old one is released, so that a mesh that stays is not admitted anew.
        if let Some(model) = &model {
            self.budget.claim(&model.mesh.id, model.mesh.bytes);
        }
        let (old, admitted) = self.take(key).map_or((None, false), |entry| (entry.model, entry.admitted));
        let differs = match (&old, &model) {
            (Some(old), Some(new)) => !old.is_same_as(new),
            _ => old.is_some() != model.is_some(),
        };
        for asset in &needs {
            self.dependents.entry(asset.clone()).or_default().insert(key);
        }
        if model.is_none() {
            self.waiting.insert(key);
        }
        if self.entries.len() <= key.index() {
            self.entries.resize_with(key.index() + 1, || None);
        }
        self.entries[key.index()] = Some(ModelEntry { key, needs, model, admitted });
        differs
    }

    /// Removes an entry, with its claim and all that points to it.
    fn take(&mut self, key: ModelKey) -> Option<ModelEntry> {
        let entry = self.entries.get_mut(key.index())?.take()?;
        for asset in &entry.needs {
            if self.dependents.get_mut(asset).is_some_and(|models| models.remove(&key) && models.is_empty()) {
                self.dependents.remove(asset);
            }
        }
        match &entry.model {
            Some(model) => self.budget.release(&model.mesh.id),
            None => _ = self.waiting.remove(&key),
        }
        Some(entry)
    }

    #[inline]
    pub fn status(&self, key: ModelKey) -> Status<'_> {
        match &self.entries[key.index()] {
            Some(ModelEntry { model: Some(model), admitted: true, .. }) => Status::Ready(model),
            Some(ModelEntry { model: Some(_), .. }) => Status::Dropped,
            _ => Status::Waiting,
        }
    }

    pub fn waiting(&self) -> impl Iterator<Item = ModelKey> {
        self.waiting.iter().copied()
    }

    /// The assets that a model waits for.
    pub fn missing<'a>(&'a self, world: &'a World, key: ModelKey) -> impl Iterator<Item = &'a AssetId> {
        self.entries[key.index()].iter().flat_map(|entry| &entry.needs).filter(|asset| !asset.is_in(world))
    }
}
