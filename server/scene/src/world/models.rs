//! Interns `Instance` components, so that later stages resolve assets once a model and not once an entity.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;

use crate::{Changes, EntityKey};
use crate::{Instance, ModelKey};

struct SharedInstance {
    instance: Arc<Instance>,
    users: Vec<EntityKey>,
}

#[derive(Clone, Copy)]
struct ModelUse {
    model: ModelKey,
    /// Where the entity is in the model's users.
    position: u32,
}

#[derive(Default)]
pub(super) struct Models {
    slots: Vec<Option<SharedInstance>>,
    free: Vec<ModelKey>,
    keys: HashMap<Arc<Instance>, ModelKey>,
    by_mesh: HashMap<String, BTreeSet<ModelKey>>,
    uses: Vec<Option<ModelUse>>,
    emptied: BTreeSet<ModelKey>,
}

impl Models {
    #[inline]
    pub fn of(&self, key: EntityKey) -> Option<ModelKey> {
        Some((*self.uses.get(key.index())?)?.model)
    }

    fn get(&self, model: ModelKey) -> &SharedInstance {
        self.slots[model.index()].as_ref().expect("the model is in use")
    }

    fn users_mut(&mut self, model: ModelKey) -> &mut Vec<EntityKey> {
        &mut self.slots[model.index()].as_mut().expect("the model is in use").users
    }

    pub fn instance(&self, model: ModelKey) -> &Instance {
        &self.get(model).instance
    }

    pub fn users(&self, model: ModelKey) -> &[EntityKey] {
        &self.get(model).users
    }

    pub fn of_mesh(&self, id: &str) -> impl Iterator<Item = ModelKey> + use<'_> {
        self.by_mesh.get(id).into_iter().flatten().copied()
    }

    /// Moves an entity to the model of `instance`, or out of any.
    pub fn assign(&mut self, key: EntityKey, instance: Option<&Arc<Instance>>, changes: &mut Changes) {
        if self.uses.len() <= key.index() {
            self.uses.resize(key.index() + 1, None);
        }
        if let Some(old) = self.uses[key.index()].take() {
            let users = self.users_mut(old.model);
            users.swap_remove(old.position as usize);
            match users.get(old.position as usize).copied() {
                Some(moved) => self.uses[moved.index()] = Some(old),
                None if users.is_empty() => _ = self.emptied.insert(old.model),
                None => {}
            }
        }
        let Some(instance) = instance else { return };
        let model = self.keys.get(instance).copied().unwrap_or_else(|| self.add(instance, changes));
        let users = self.users_mut(model);
        let position = users.len() as u32;
        users.push(key);
        self.uses[key.index()] = Some(ModelUse { model, position });
    }

    fn add(&mut self, instance: &Arc<Instance>, changes: &mut Changes) -> ModelKey {
        let model = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            ModelKey(self.slots.len() as u32 - 1)
        });
        self.slots[model.index()] = Some(SharedInstance { instance: instance.clone(), users: Vec::new() });
        self.keys.insert(instance.clone(), model);
        self.by_mesh.entry(instance.mesh().to_owned()).or_default().insert(model);
        changes.models_added.push(model);
        model
    }

    /// Frees the models that were left without users.
    pub fn sweep(&mut self, changes: &mut Changes) {
        while let Some(model) = self.emptied.pop_first() {
            let Some(unused) = self.slots[model.index()].take_if(|model| model.users.is_empty()) else { continue };
            self.keys.remove(&unused.instance);
            let mesh = unused.instance.mesh();
            if self.by_mesh.get_mut(mesh).is_some_and(|models| models.remove(&model) && models.is_empty()) {
                self.by_mesh.remove(mesh);
            }
            self.free.push(model);
            changes.models_removed.push(model);
        }
    }
}
