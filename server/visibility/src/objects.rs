//! Entities with an instance: their state, their rooms, and the indexes that they are filed in.

use oriel_scene::{Aabb, EntityKey, World};

use crate::graph::{Anchor, Graph, Rooms};
use crate::shape::BoxTree;
use crate::warnings::{Role, Warnings};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    Hidden,
    NotReady,
    Drawable,
}

/// What the world says of an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ObjectState {
    pub status: Status,
    /// This is `None` while the object's mesh is absent.
    pub bounds: Option<Aabb>,
    pub anchor: Anchor,
    /// The room whose hull it counts towards, if that is estimated.
    pub shapes: Option<EntityKey>,
}

#[derive(Default)]
pub(crate) struct Object {
    /// This is `None` for an entity without an instance.
    pub state: Option<ObjectState>,
    pub rooms: Rooms,
    index_kind: Option<IndexKind>,
    stale: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum IndexKind {
    Housed,
    Loose,
    Idle,
}

#[derive(Default)]
pub(crate) struct Objects {
    /// The objects that are drawable and in some room.
    pub housed: BoxTree<EntityKey>,
    /// The objects that are drawable and in no room.
    pub loose: BoxTree<EntityKey>,
    /// The objects that are not drawable.
    idle: BoxTree<EntityKey>,
    slots: Vec<Object>,
    /// The number of objects with each status.
    counts: [u32; 3],
    stale: Vec<EntityKey>,
}

impl Objects {
    pub fn get(&self, key: EntityKey) -> Option<&Object> {
        self.slots.get(key.index())
    }

    pub fn state(&self, key: EntityKey) -> Option<&ObjectState> {
        self.get(key)?.state.as_ref()
    }

    pub fn bounds(&self, key: EntityKey) -> Aabb {
        self.state(key).and_then(|state| state.bounds).unwrap_or(Aabb::EMPTY)
    }

    pub fn count(&self, status: Status) -> u32 {
        self.counts[status as usize]
    }

    /// Each object that has a box is in one of these trees.
    pub fn trees(&self) -> [&BoxTree<EntityKey>; 3] {
        [&self.housed, &self.loose, &self.idle]
    }

    /// Records new facts, which the next [`Objects::place`] acts on, and returns the old ones.
    pub fn set(&mut self, key: EntityKey, state: Option<ObjectState>) -> Option<ObjectState> {
        if key.index() >= self.slots.len() {
            self.slots.resize_with(key.index() + 1, Object::default);
        }
        let old = std::mem::replace(&mut self.slots[key.index()].state, state);
        if old != state {
            old.inspect(|old| self.counts[old.status as usize] -= 1);
            state.inspect(|new| self.counts[new.status as usize] += 1);
            mark(&mut self.slots, &mut self.stale, key);
        }
        old
    }

    /// Has the next [`Objects::place`] look again at all that touches one of the regions.
    pub fn disturb(&mut self, regions: &[Aabb]) {
        if regions.is_empty() {
            return;
        }
        // One search for them all visits an object once, however many regions are piled on it.
        let regions = BoxTree::of(regions);
        let is_disturbed = |bounds: &Aabb| regions.any(|region| region.intersects(bounds), |_| true);
        for tree in [&self.housed, &self.loose, &self.idle] {
            tree.filter(is_disturbed, |key, _| mark(&mut self.slots, &mut self.stale, key));
        }
    }

    /// Finds the rooms of the objects that changed or were disturbed.
    pub fn place(&mut self, world: &World, graph: &mut Graph, warnings: &mut Warnings) {
        let stale = std::mem::take(&mut self.stale);
        // A removed entity's warnings go first, since a new one may have taken its id.
        for &key in &stale {
            warnings.clear(key, Role::Object);
        }
        let mut changed_rooms = Vec::new();
        for key in stale {
            let state = self.slots[key.index()].state;
            let placed = state.and_then(|state| Some(graph.place(&state.bounds?, state.anchor)));
            let (rooms, fault) = placed.unwrap_or_default();
            if let Some(fault) = fault {
                warnings.add(key, Role::Object, world.id(key), fault);
            }
            changed_rooms.extend(self.slots[key.index()].rooms.iter().chain(&rooms));
            self.file(key, rooms, graph);
        }
        changed_rooms.dedup();
        for room in changed_rooms {
            if let Some(room) = graph.rooms.get_mut(&room) {
                room.sole.tidy();
                room.shared.tidy();
            }
        }
        [&mut self.housed, &mut self.loose, &mut self.idle].into_iter().for_each(BoxTree::tidy);
    }

    fn file(&mut self, key: EntityKey, rooms: Rooms, graph: &mut Graph) {
        let object = &mut self.slots[key.index()];
        let bounds = object.state.and_then(|state| state.bounds);
        let index_kind = object.state.filter(|_| bounds.is_some()).map(|state| match state.status {
            Status::Drawable if rooms.is_empty() => IndexKind::Loose,
            Status::Drawable => IndexKind::Housed,
            Status::Hidden | Status::NotReady => IndexKind::Idle,
        });
        let trees = [&mut self.housed, &mut self.loose, &mut self.idle];
        if let Some(old) = object.index_kind {
            if index_kind != Some(old) {
                trees[old as usize].remove(key);
            }
            if old == IndexKind::Housed && (index_kind != Some(old) || rooms != object.rooms) {
                in_each_room(graph, &object.rooms, |tree| tree.remove(key));
            }
        }
        if let Some((index_kind, bounds)) = index_kind.zip(bounds) {
            trees[index_kind as usize].set(key, bounds);
            if index_kind == IndexKind::Housed {
                in_each_room(graph, &rooms, |tree| tree.set(key, bounds));
            }
        }
        (object.rooms, object.index_kind, object.stale) = (rooms, index_kind, false);
    }
}

fn mark(slots: &mut [Object], stale: &mut Vec<EntityKey>, key: EntityKey) {
    if !std::mem::replace(&mut slots[key.index()].stale, true) {
        stale.push(key);
    }
}

fn in_each_room(graph: &mut Graph, rooms: &[EntityKey], mut change: impl FnMut(&mut BoxTree<EntityKey>)) {
    for key in rooms {
        if let Some(room) = graph.rooms.get_mut(key) {
            change(if rooms.len() == 1 { &mut room.sole } else { &mut room.shared });
        }
    }
}
