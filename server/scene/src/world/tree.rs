//! Entities in flat slots, linked into a hierarchy.
//!
//! In the middle of an edit a parent may not exist yet and parents may form a cycle; the edit checks both at its end.

use std::{hash::BuildHasher, iter, mem, sync::Arc};

use foldhash::{HashMap, fast::RandomState};
use hashbrown::HashTable;

use super::index::Index;
use crate::Changed;
use crate::{Entity, EntityKey};

#[derive(Default)]
struct EntityNode {
    entity: Option<Arc<Entity>>,
    parent: Option<EntityKey>,
    first_child: Option<EntityKey>,
    previous: Option<EntityKey>,
    next: Option<EntityKey>,
    changed: Changed,
}

#[derive(Default)]
pub(crate) struct Tree {
    nodes: Vec<EntityNode>,
    /// Each key is stored with the hash of its id, so that growing the table reads no id.
    keys: HashTable<(u64, EntityKey)>,
    hasher: RandomState,
    /// Maps the id of a parent that does not exist to the first of its children.
    orphans: HashMap<Arc<str>, EntityKey>,
    free: Vec<EntityKey>,
    changed: Vec<EntityKey>,
    /// The index is built when it is first asked for, so that a world which nobody queries does not pay for it.
    index: Option<Index>,
}

impl Tree {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn capacity(&self) -> usize {
        self.nodes.len()
    }

    pub fn key(&self, id: &str) -> Option<EntityKey> {
        let hash = self.hasher.hash_one(id);
        self.keys.find(hash, |&(other, key)| other == hash && *self.entity(key).id == *id).map(|&(_, key)| key)
    }

    pub fn keys(&self) -> impl Iterator<Item = EntityKey> + '_ {
        (0..self.nodes.len()).filter(|&index| self.nodes[index].entity.is_some()).map(EntityKey::from_index)
    }

    #[inline]
    pub fn get(&self, key: EntityKey) -> Option<&Arc<Entity>> {
        self.nodes.get(key.index())?.entity.as_ref()
    }

    #[inline]
    pub fn entity(&self, key: EntityKey) -> &Arc<Entity> {
        self.get(key).expect("the key is a live entity's")
    }

    pub fn parent(&self, key: EntityKey) -> Option<EntityKey> {
        self.nodes[key.index()].parent
    }

    /// Walks up from an entity's parent. The walk never ends within a cycle.
    pub fn ancestors(&self, key: EntityKey) -> impl Iterator<Item = EntityKey> + '_ {
        iter::successors(self.parent(key), |&above| self.parent(above))
    }

    pub fn children(&self, key: EntityKey) -> impl Iterator<Item = EntityKey> + '_ {
        iter::successors(self.nodes[key.index()].first_child, |child| self.nodes[child.index()].next)
    }

    /// Lists a subtree breadth first. A cycle can only lead back to `root`, and is cut there.
    pub fn subtree(&self, root: EntityKey) -> Vec<EntityKey> {
        let mut keys = vec![root];
        let mut visited = 0;
        while let Some(&key) = keys.get(visited) {
            keys.extend(self.children(key).filter(|&child| child != root));
            visited += 1;
        }
        keys
    }

    /// Takes time for the whole tree the first time, and none after that.
    pub fn build_index(&mut self) {
        if self.index.is_none() {
            self.index = Some(self.nodes.iter().filter_map(|node| node.entity.as_deref()).collect());
        }
    }

    pub(super) fn index(&self) -> &Index {
        self.index.as_ref().expect("the index has been built")
    }

    /// Creates or replaces an entity, and returns the one that was there.
    pub fn put(&mut self, entity: Arc<Entity>) -> (EntityKey, Option<Arc<Entity>>) {
        let key = self.key(&entity.id);
        if let Some(index) = &mut self.index {
            index.replace(key.and_then(|key| self.nodes[key.index()].entity.as_deref()), Some(&entity));
        }
        let Some(key) = key else { return (self.insert(entity), None) };
        let changed = entity.differences(self.entity(key));
        let moves = changed.contains(Changed::PARENT);
        if moves {
            self.unlink(key);
        }
        let old = self.nodes[key.index()].entity.replace(entity);
        if moves {
            self.link(key);
        }
        self.mark(key, if moves { changed | Changed::INHERITED } else { changed });
        (key, old)
    }

    fn insert(&mut self, entity: Arc<Entity>) -> EntityKey {
        let key = self.free.pop().unwrap_or_else(|| {
            self.nodes.push(EntityNode::default());
            EntityKey::from_index(self.nodes.len() - 1)
        });
        let hash = self.hasher.hash_one(&*entity.id);
        self.keys.insert_unique(hash, (hash, key), |&(hash, _)| hash);
        let first_child = self.orphans.remove(&entity.id);
        self.nodes[key.index()] = EntityNode { entity: Some(entity), first_child, ..EntityNode::default() };
        self.set_parent_of_siblings(first_child, Some(key));
        self.link(key);
        self.mark(key, Changed::REMOVED.complement());
        key
    }

    /// Removes one entity. Its children wait for another of the same id.
    pub fn remove(&mut self, key: EntityKey) -> Arc<Entity> {
        self.unlink(key);
        self.mark(key, Changed::REMOVED);
        let entity = self.entity(key).clone();
        if let Some(index) = &mut self.index {
            index.replace(Some(&entity), None);
        }
        let node = mem::replace(
            &mut self.nodes[key.index()],
            EntityNode { changed: Changed::REMOVED, ..EntityNode::default() },
        );
        if let Ok(entry) = self.keys.find_entry(self.hasher.hash_one(&*entity.id), |&(_, other)| other == key) {
            entry.remove();
        }
        self.set_parent_of_siblings(node.first_child, None);
        self.orphans.extend(node.first_child.map(|child| (entity.id.clone(), child)));
        entity
    }

    fn set_parent_of_siblings(&mut self, mut next: Option<EntityKey>, parent: Option<EntityKey>) {
        while let Some(key) = next {
            self.nodes[key.index()].parent = parent;
            self.mark(key, Changed::PARENT | Changed::INHERITED);
            next = self.nodes[key.index()].next;
        }
    }

    fn link(&mut self, key: EntityKey) {
        let Some(parent_id) = self.entity(key).parent() else { return };
        let parent = self.key(parent_id);
        let next = match parent {
            Some(parent) => self.nodes[parent.index()].first_child.replace(key),
            None => self.orphans.insert(parent_id.clone(), key),
        };
        if let Some(next) = next {
            self.nodes[next.index()].previous = Some(key);
        }
        let node = &mut self.nodes[key.index()];
        (node.parent, node.next) = (parent, next);
    }

    fn unlink(&mut self, key: EntityKey) {
        let Some(parent_id) = self.entity(key).parent().cloned() else { return };
        let node = &mut self.nodes[key.index()];
        let (parent, previous, next) = (node.parent.take(), node.previous.take(), node.next.take());
        if let Some(next) = next {
            self.nodes[next.index()].previous = previous;
        }
        match (previous, parent, next) {
            (Some(previous), ..) => self.nodes[previous.index()].next = next,
            (None, Some(parent), _) => self.nodes[parent.index()].first_child = next,
            (None, None, Some(next)) => _ = self.orphans.insert(parent_id, next),
            (None, None, None) => _ = self.orphans.remove(&parent_id),
        }
    }

    pub(super) fn mark(&mut self, key: EntityKey, changed: Changed) {
        let node = &mut self.nodes[key.index()];
        if node.changed.is_empty() && !changed.is_empty() {
            self.changed.push(key);
        }
        node.changed |= changed;
    }

    pub(super) fn changes_of(&self, key: EntityKey) -> Changed {
        self.nodes[key.index()].changed
    }

    pub(super) fn changed(&self) -> &[EntityKey] {
        &self.changed
    }

    /// Only now are the slots of removed entities free, so no key stands for two entities in one set of changes.
    pub(super) fn take_changed(&mut self) -> Vec<(EntityKey, Changed)> {
        let keys = mem::take(&mut self.changed);
        self.free.extend(keys.iter().filter(|key| self.nodes[key.index()].entity.is_none()));
        keys.into_iter().map(|key| (key, mem::take(&mut self.nodes[key.index()].changed))).collect()
    }
}
