//! Which rooms a box is in.

use std::cmp::Reverse;

use oriel_scene::{Aabb, EntityKey};
use smallvec::SmallVec;

use super::{Graph, PortalDirection, Room};
use crate::shape::within_reach;
use crate::warnings::Fault;

/// An object in more rooms than this is filed in none, so that memory never grows as objects times rooms.
/// A real level that is cut into small cells has objects in over 64.
pub(super) const MOST_ROOMS: usize = 256;

/// An object's rooms, its home first. The list is empty if only the frustum culls the object.
pub(crate) type Rooms = SmallVec<[EntityKey; 2]>;

/// How an object finds its home room.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Anchor {
    Ancestor(EntityKey),
    /// The object is placed by its centre, and prefers rooms of this priority unless that is 0.
    Autoplaced(i32),
    Roaming,
    Global,
}

/// The best of the rooms that contain a point.
pub(super) struct Choice<'a> {
    wanted: i32,
    best: Option<(bool, Reverse<i32>, &'a str, EntityKey)>,
}

impl<'a> Choice<'a> {
    pub fn new(wanted: i32) -> Self {
        Self { wanted, best: None }
    }

    pub fn offer(&mut self, key: EntityKey, room: &'a Room) {
        let offer = (self.wanted == 0 || room.priority != self.wanted, Reverse(room.priority), &*room.id, key);
        self.best = Some(self.best.map_or(offer, |best| best.min(offer)));
    }

    pub fn best(&self) -> Option<EntityKey> {
        self.best.map(|best| best.3)
    }
}

impl Graph {
    pub fn place(&self, bounds: &Aabb, anchor: Anchor) -> (Rooms, Option<Fault>) {
        let mut rooms = Rooms::new();
        if self.rooms.is_empty() || anchor == Anchor::Global {
            return (rooms, None);
        }
        let mut touched: SmallVec<[(EntityKey, i32); 8]> = SmallVec::new();
        let mut choice = Choice::new(if let Anchor::Autoplaced(priority) = anchor { priority } else { 0 });
        let reach = within_reach(bounds);
        let is_crowded = self.hull_index.any(
            |hull| hull.intersects(&reach),
            |key| {
                if let Some(room @ Room { hull: Some(hull), .. }) = self.rooms.get(&key)
                    && hull.touches(bounds)
                {
                    touched.push((key, room.priority));
                    if !matches!(anchor, Anchor::Ancestor(_)) && hull.contains(bounds.center()) {
                        choice.offer(key, room);
                    }
                }
                touched.len() > MOST_ROOMS
            },
        );
        if is_crowded {
            return (rooms, Some(Fault::InTooManyRooms { most: MOST_ROOMS }));
        }
        let home = if let Anchor::Ancestor(room) = anchor { Some(room) } else { choice.best() };
        let home = home.and_then(|key| Some((key, self.rooms.get(&key)?)));
        let fault = if touched.is_empty() {
            Some(Fault::OutsideHulls { home: home.map(|(_, room)| room.id.clone()) })
        } else {
            (home.is_none() && anchor != Anchor::Roaming).then_some(Fault::NotAutoplaced)
        };
        let Some((key, home)) = home else { return (rooms, fault) };

        // The outer walls of a house show from outdoors, even with no door.
        let is_exterior = touched.iter().any(|room| room.1 < home.priority)
            && home.hull.as_ref().is_some_and(|hull| hull.exposes(bounds));
        rooms.extend(touched.iter().filter(|room| room.1 >= home.priority || is_exterior).map(|room| room.0));
        self.doorways_touching(bounds, |doorway| {
            for way in PortalDirection::BOTH {
                let end =
                    doorway.end(way).filter(|end| end.priority >= home.priority || doorway.is_crossed(way, bounds));
                rooms.extend(end.map(|end| end.room));
            }
        });
        rooms.push(key);
        rooms.sort_unstable_by_key(|&room| (room != key, room));
        rooms.dedup();
        if rooms.len() > MOST_ROOMS {
            return (Rooms::new(), Some(Fault::InTooManyRooms { most: MOST_ROOMS }));
        }
        rooms.shrink_to_fit();
        (rooms, fault)
    }
}
