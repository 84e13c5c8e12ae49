//! Edits to the graph. Each notes what it made stale, and [`Graph::repair`] mends just that.

use std::collections::BTreeSet;
use std::sync::Arc;

use oriel_scene::{Aabb, EntityKey};

use super::membership::MOST_ROOMS;
use super::{Doorway, Graph, Portal, Room, link};
use crate::shape::{BoxTree, Hull, within_reach};
use crate::warnings::{Fault, Role, Warnings};

/// Hulls that overlap by less than this many metres are neighbours.
const LEAST_OVERLAP: f32 = 0.01;

#[derive(Default)]
pub(super) struct DirtySet {
    rooms: BTreeSet<EntityKey>,
    portals: BTreeSet<EntityKey>,
    /// Where hulls were, or now are.
    hull_regions: Vec<Aabb>,
    doorway_regions: Vec<Aabb>,
}

impl Graph {
    pub fn set_room(&mut self, key: EntityKey, id: &Arc<str>, hull: Option<Hull>, priority: i32) {
        if self.rooms.get(&key).is_some_and(|room| room.hull == hull && room.priority == priority) {
            return;
        }
        self.vacate(key);
        self.room_by_id.insert(id.clone(), key);
        if let Some(hull) = &hull {
            self.hull_index.set(key, hull.bounds);
            if !hull.flat {
                self.peer_index.entry(priority).or_default().set(key, hull.bounds);
            }
            self.stale.hull_regions.push(hull.bounds);
        }
        let room = self.rooms.entry(key).or_insert_with(|| Room {
            id: id.clone(),
            hull: None,
            priority,
            portals: BTreeSet::new(),
            sole: BoxTree::default(),
            shared: BoxTree::default(),
        });
        (room.hull, room.priority) = (hull, priority);
        self.stale.rooms.insert(key);
        self.stale.portals.extend(self.portals_naming.get(id).into_iter().flatten());
    }

    pub fn remove_room(&mut self, key: EntityKey, warnings: &mut Warnings) {
        let Some(room) = self.rooms.get(&key) else { return };
        let (id, portals) = (room.id.clone(), room.portals.clone());
        self.vacate(key);
        for portal in portals {
            self.set_doorway(portal, None);
        }
        self.rooms.remove(&key);
        self.stale.rooms.remove(&key);
        self.room_by_id.remove(&id);
        warnings.clear(key, Role::Room);
    }

    /// Takes back all that a room's hull implied.
    fn vacate(&mut self, key: EntityKey) {
        self.version += 1;
        let Some(room) = self.rooms.get(&key) else { return };
        self.hull_index.remove(key);
        if let Some(peers) = self.peer_index.get_mut(&room.priority) {
            peers.remove(key);
            if peers.len() == 0 {
                self.peer_index.remove(&room.priority);
            }
        }
        self.stale.hull_regions.extend(room.hull.as_ref().map(|hull| hull.bounds));
        self.stale.portals.extend(&room.portals);
    }

    /// Its doorway is fitted by the next repair.
    pub fn set_portal(&mut self, key: EntityKey, mut portal: Portal) {
        if let Some(old) = self.take_portal(key) {
            self.version += u64::from(old.one_way != portal.one_way);
            portal.doorway = old.doorway;
        }
        if let Some(named) = &portal.named {
            self.portals_naming.entry(named.clone()).or_default().insert(key);
        }
        self.portals.insert(key, portal);
        self.stale.portals.insert(key);
    }

    pub fn remove_portal(&mut self, key: EntityKey, warnings: &mut Warnings) {
        self.set_doorway(key, None);
        if self.take_portal(key).is_some() {
            warnings.clear(key, Role::Portal);
        }
    }

    fn take_portal(&mut self, key: EntityKey) -> Option<Portal> {
        let portal = self.portals.remove(&key)?;
        if let Some(named) = &portal.named
            && let Some(portals) = self.portals_naming.get_mut(named)
            && portals.remove(&key)
            && portals.is_empty()
        {
            self.portals_naming.remove(named);
        }
        Some(portal)
    }

    fn set_doorway(&mut self, key: EntityKey, doorway: Option<Doorway>) {
        let Some(portal) = self.portals.get_mut(&key).filter(|portal| portal.doorway != doorway) else { return };
        self.version += 1;
        if let Some(old) = std::mem::replace(&mut portal.doorway, doorway) {
            self.doorway_index.remove(key);
            self.stale.doorway_regions.push(old.volume.bounds);
            for room in old.rooms() {
                self.rooms.entry(room).and_modify(|room| _ = room.portals.remove(&key));
            }
        }
        if let Some(new) = &portal.doorway {
            self.doorway_index.set(key, new.volume.bounds);
            self.stale.doorway_regions.push(new.volume.bounds);
            for room in new.rooms() {
                self.rooms.entry(room).and_modify(|room| _ = room.portals.insert(key));
            }
        }
    }

    /// Relinks what the edits touched, and returns the regions in which objects may have changed rooms.
    pub fn repair(&mut self, warnings: &mut Warnings) -> Vec<Aabb> {
        self.hull_index.tidy();
        let (mut rooms, mut portals) = (std::mem::take(&mut self.stale.rooms), std::mem::take(&mut self.stale.portals));
        for room in rooms.iter().filter_map(|key| self.rooms.get(key)) {
            self.peer_index.get_mut(&room.priority).into_iter().for_each(BoxTree::tidy);
        }
        // One search for all the regions visits a room or a portal once, however many of them are piled on it.
        let regions = BoxTree::of(&Vec::from_iter(self.stale.hull_regions.iter().map(within_reach)));
        let is_disturbed = |bounds: &Aabb| regions.any(|region| region.intersects(bounds), |_| true);
        self.hull_index.filter(is_disturbed, |room, _| _ = rooms.insert(room));
        self.doorway_index
            .filter(|bounds| is_disturbed(&bounds.grown(link::REACH)), |portal, _| _ = portals.insert(portal));
        for key in rooms {
            self.judge_room(key, warnings);
        }
        for key in portals {
            let Some(portal) = self.portals.get(&key) else { continue };
            warnings.clear(key, Role::Portal);
            let doorway = self.link(portal, |fault| warnings.add(key, Role::Portal, &portal.id, fault));
            self.set_doorway(key, doorway);
        }
        self.doorway_index.tidy();
        let stale = std::mem::take(&mut self.stale);
        stale.hull_regions.iter().chain(&stale.doorway_regions).map(within_reach).collect()
    }

    /// It compares a room with a bounded number of others, so a pile of n rooms takes n log n.
    fn judge_room(&self, key: EntityKey, warnings: &mut Warnings) {
        let Some(room) = self.rooms.get(&key) else { return };
        warnings.clear(key, Role::Room);
        let Some(hull) = room.hull.as_ref().filter(|hull| !hull.flat) else {
            return warnings.add(key, Role::Room, &room.id, Fault::RoomWithoutVolume);
        };
        let mut peers = Vec::new();
        let is_crowded = self.peer_index[&room.priority].any(
            |bounds| bounds.intersects(&hull.bounds),
            |other| {
                peers.extend((other != key).then(|| &self.rooms[&other]));
                peers.len() > MOST_ROOMS
            },
        );
        if is_crowded {
            return warnings.add(key, Role::Room, &room.id, Fault::HullsCrowded { most: MOST_ROOMS });
        }
        peers.sort_unstable_by_key(|&other| &other.id);
        let overlaps = |other: &&Room| other.hull.as_ref().is_some_and(|theirs| hull.overlaps(theirs, LEAST_OVERLAP));
        if let Some(other) = peers.into_iter().find(overlaps) {
            warnings.add(key, Role::Room, &room.id, Fault::HullsOverlap { other: other.id.clone() });
        }
    }
}
