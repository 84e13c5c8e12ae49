//! Edits to the graph. Each notes what it made stale, and [`Graph::repair`] mends just that.

use std::collections::BTreeSet;
use std::sync::Arc;

use oriel_scene::{Aabb, EntityKey};

use super::{Doorway, Graph, Portal, Room, link, within_reach};
use crate::shape::{BoxTree, Hull};
use crate::warnings::{Fault, Role, Warnings};

/// Hulls that overlap by less than this many metres are neighbours.
const LEAST_OVERLAP: f32 = 0.01;

#[derive(Default)]
pub(super) struct Stale {
    /// Rooms with a new hull or priority.
    rooms: BTreeSet<EntityKey>,
    /// Rooms whose warnings may have changed.
    judged: BTreeSet<EntityKey>,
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
            self.stale.hull_regions.push(hull.bounds);
        }
        let room = self.rooms.entry(key).or_insert_with(|| Room {
            id: id.clone(),
            hull: None,
            priority,
            portals: BTreeSet::new(),
            sole: BoxTree::default(),
            shared: BoxTree::default(),
            overlapped: BTreeSet::new(),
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
        self.room_by_id.remove(&id);
        warnings.clear(key, Role::Room);
    }

    /// Takes back all that a room's hull implied.
    fn vacate(&mut self, key: EntityKey) {
        self.version += 1;
        let Some(room) = self.rooms.get_mut(&key) else { return };
        self.hull_index.remove(key);
        self.stale.hull_regions.extend(room.hull.as_ref().map(|hull| hull.bounds));
        self.stale.portals.extend(&room.portals);
        let id = room.id.clone();
        for other in std::mem::take(&mut room.overlapped) {
            if let Some(&other) = self.room_by_id.get(&other)
                && let Some(room) = self.rooms.get_mut(&other)
            {
                room.overlapped.remove(&id);
                self.stale.judged.insert(other);
            }
        }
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
        for key in std::mem::take(&mut self.stale.rooms) {
            self.find_overlaps(key);
        }
        for key in std::mem::take(&mut self.stale.judged) {
            self.judge_room(key, warnings);
        }
        let mut portals = std::mem::take(&mut self.stale.portals);
        for region in &self.stale.hull_regions {
            self.doorway_index.touching(&within_reach(region).grown(link::REACH), |portal| _ = portals.insert(portal));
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

    fn find_overlaps(&mut self, key: EntityKey) {
        self.stale.judged.insert(key);
        let Some(Room { hull: Some(hull), priority, id, .. }) = self.rooms.get(&key) else { return };
        let (id, mut others) = (id.clone(), Vec::new());
        self.rooms_near(&hull.bounds, |other, room, theirs| {
            // Asked in id order, since rounding makes the question lopsided.
            let (first, second) = if id < room.id { (hull, theirs) } else { (theirs, hull) };
            if other != key && room.priority == *priority && first.overlaps(second, LEAST_OVERLAP) {
                others.push((other, room.id.clone()));
            }
        });
        for (other, other_id) in others {
            self.rooms.entry(key).and_modify(|room| _ = room.overlapped.insert(other_id));
            self.rooms.entry(other).and_modify(|room| _ = room.overlapped.insert(id.clone()));
            self.stale.judged.insert(other);
        }
    }

    fn judge_room(&self, key: EntityKey, warnings: &mut Warnings) {
        let Some(room) = self.rooms.get(&key) else { return };
        warnings.clear(key, Role::Room);
        if room.hull.as_ref().is_none_or(|hull| hull.flat) {
            warnings.add(key, Role::Room, &room.id, Fault::RoomWithoutVolume);
        }
        if let Some(first) = room.overlapped.first() {
            let fault = Fault::HullsOverlap { first: first.clone(), count: room.overlapped.len() };
            warnings.add(key, Role::Room, &room.id, fault);
        }
    }
}
