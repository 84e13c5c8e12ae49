//! The graph of rooms and portals, repaired in place as it is edited.

mod doorway;
mod link;
mod membership;
mod outline;
mod repair;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use glam::Vec3;
use oriel_scene::{Aabb, EntityKey};

pub(crate) use self::doorway::{Doorway, PortalDirection};
pub(crate) use self::membership::{Anchor, Rooms};
pub(crate) use self::outline::{Outline, place_loop};
use crate::shape::{BoxTree, Hull, within_reach};

pub(crate) struct Room {
    pub id: Arc<str>,
    /// This is `None` while there is nothing to estimate the hull from.
    pub hull: Option<Hull>,
    pub priority: i32,
    /// The portals that join it, whichever room owns them.
    pub portals: BTreeSet<EntityKey>,
    /// The drawable objects that are in this room alone. They can be counted without being visited.
    pub sole: BoxTree<EntityKey>,
    /// The drawable objects that are in other rooms too.
    pub shared: BoxTree<EntityKey>,
}

pub(crate) struct Portal {
    pub id: Arc<str>,
    pub owner: Option<EntityKey>,
    /// The room that it links to. `None` autolinks.
    pub named: Option<Arc<str>>,
    /// The outline as it was given, in world space.
    pub outline: Outline,
    pub one_way: bool,
    pub closed: bool,
    pub in_bound: bool,
    /// A portal without an owner has no doorway.
    pub doorway: Option<Doorway>,
}

/// One way through a portal.
#[derive(Clone, Copy)]
pub(crate) struct Exit<'a> {
    pub key: EntityKey,
    pub portal: &'a Portal,
    pub doorway: &'a Doorway,
    pub way: PortalDirection,
}

impl Exit<'_> {
    pub fn room(&self) -> Option<EntityKey> {
        self.doorway.end(self.way).map(|end| end.room)
    }

    /// Whether this is the back of a one-way portal.
    pub fn is_barred(&self) -> bool {
        self.portal.one_way && self.way == PortalDirection::Back
    }

    pub fn is_open(&self) -> bool {
        !self.portal.closed && !self.is_barred()
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    pub rooms: HashMap<EntityKey, Room>,
    pub portals: HashMap<EntityKey, Portal>,
    /// Counts the changes to hulls and doorways. Opening or closing a door does not count.
    pub version: u64,
    room_by_id: HashMap<Arc<str>, EntityKey>,
    portals_naming: HashMap<Arc<str>, BTreeSet<EntityKey>>,
    hull_index: BoxTree<EntityKey>,
    /// The hulls that have a volume, by their rooms' priority. No tree is empty.
    peer_index: HashMap<i32, BoxTree<EntityKey>>,
    doorway_index: BoxTree<EntityKey>,
    stale: repair::DirtySet,
}

impl Graph {
    pub fn room_named(&self, id: &str) -> Option<EntityKey> {
        self.room_by_id.get(id).copied()
    }

    /// The portals that link to a room by its id.
    pub fn portals_naming(&self, id: &str) -> impl Iterator<Item = &Portal> {
        self.portals_naming.get(id).into_iter().flatten().filter_map(|portal| self.portals.get(portal))
    }

    pub fn exits(&self, room: EntityKey) -> impl Iterator<Item = Exit<'_>> {
        self.rooms[&room].portals.iter().filter_map(move |&key| {
            let portal = self.portals.get(&key)?;
            let doorway = portal.doorway.as_ref()?;
            Some(Exit { key, portal, doorway, way: doorway.way_from(room) })
        })
    }

    /// Returns a room's exits in id order, for results that depend on the order of a search.
    pub fn sorted_exits(&self, room: EntityKey) -> Vec<Exit<'_>> {
        let mut exits: Vec<Exit> = self.exits(room).collect();
        exits.sort_unstable_by_key(|exit| &exit.portal.id);
        exits
    }

    /// Visits the rooms whose hulls may touch a box.
    pub fn rooms_near<'a>(&'a self, bounds: &Aabb, mut visit: impl FnMut(EntityKey, &'a Room, &'a Hull)) {
        self.hull_index.touching(&within_reach(bounds), |key| {
            if let Some(room @ Room { hull: Some(hull), .. }) = self.rooms.get(&key) {
                visit(key, room, hull);
            }
        });
    }

    /// Visits the doorways that touch a box.
    pub fn doorways_touching<'a>(&'a self, bounds: &Aabb, mut visit: impl FnMut(&'a Doorway)) {
        self.doorway_index.touching(&within_reach(bounds), |key| {
            if let Some(doorway) = self.portals.get(&key).and_then(|portal| portal.doorway.as_ref())
                && doorway.volume.touches(bounds)
            {
                visit(doorway);
            }
        });
    }

    /// The room of the highest priority that contains a point, and of those the one with the lowest id.
    pub fn room_at(&self, point: Vec3) -> Option<EntityKey> {
        let mut found = membership::Choice::new(0);
        self.rooms_near(&Aabb { min: point, max: point }, |key, room, hull| {
            if hull.contains(point) {
                found.offer(key, room);
            }
        });
        found.best()
    }

    pub fn sorted_rooms(&self) -> Vec<(EntityKey, &Room)> {
        let mut rooms: Vec<_> = self.rooms.iter().map(|(&key, room)| (key, room)).collect();
        rooms.sort_unstable_by_key(|(_, room)| &room.id);
        rooms
    }
}
