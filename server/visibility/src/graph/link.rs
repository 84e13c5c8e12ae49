//! Which room a portal leads to, and which way it faces.

use std::cmp::{Ordering, Reverse};

use glam::Vec3;
use oriel_scene::{Aabb, EntityKey};

use super::{Doorway, Graph, Outline, Portal, PortalDirection, Room};
use crate::shape::TOUCH;
use crate::warnings::Fault;

/// Autolinking first looks this many metres beyond a portal, where it prefers the highest priority.
const JUST_BEYOND: f32 = 0.25;
/// If autolinking finds no room just beyond a portal, it looks this many metres beyond it.
pub(super) const REACH: f32 = 1.0;
/// A [`side`] further from 0 than this settles where a room is.
const CLEARLY: f32 = 0.25;

impl Graph {
    pub(super) fn link(&self, portal: &Portal, mut report: impl FnMut(Fault)) -> Option<Doorway> {
        let Some(owner) = portal.owner.and_then(|key| Some((key, self.rooms.get(&key)?))) else {
            report(Fault::PortalWithoutRoom);
            return None;
        };
        let mut outline = portal.outline.clone();
        let other = match &portal.named {
            Some(named) => self.room_named(named).filter(|&room| room != owner.0),
            None => self.autolink(&outline, owner),
        };
        let other = other.map(|key| (key, &self.rooms[&key]));
        if other.is_none() {
            report(Fault::PortalLeadsNowhere { named: portal.named.clone() });
        }
        if outline.width == 0.0 {
            report(Fault::PortalWithoutArea);
        } else if !outline.convex {
            report(Fault::PortalNotConvex);
        }
        if outline.is_bent() {
            report(Fault::PortalBent { metres: outline.depth.1 - outline.depth.0 });
        }
        let facing = facing(&outline, owner.1, other.map(|other| other.1));
        if facing < -CLEARLY && outline.wobble < 1.0 {
            report(Fault::PortalBackwards);
            outline = outline.reversed();
        }
        let doorway = Doorway::new(outline, owner, other, facing.abs() <= CLEARLY)?;
        self.judge_fit(&doorway).into_iter().for_each(report);
        Some(doorway)
    }

    fn judge_fit(&self, doorway: &Doorway) -> Option<Fault> {
        let id = |room: EntityKey| self.rooms[&room].id.clone();
        if doorway.gap.is_finite() {
            let rooms = [id(doorway.owner.room), id(doorway.other?.room)];
            return (doorway.gap > 2.0 * TOUCH).then_some(Fault::HullGap { rooms, metres: doorway.gap });
        }
        let missed = PortalDirection::BOTH.into_iter().filter_map(|way| doorway.end(way)).find(|end| end.distant)?;
        Some(Fault::PortalOffHull { room: id(missed.room) })
    }

    fn autolink(&self, outline: &Outline, (key, owner): (EntityKey, &Room)) -> Option<EntityKey> {
        let probe = |direction| self.probe(outline, direction, key);
        let ahead = probe(outline.normal);
        // A door that faces into its own house also has the outdoors ahead of it.
        let is_outdoors = |room| self.rooms[&room].priority < owner.priority;
        if ahead.is_none_or(is_outdoors) && side(outline, owner) > CLEARLY {
            return probe(-outline.normal);
        }
        ahead.or_else(|| probe(-outline.normal).filter(|room| self.rooms[room].priority > owner.priority))
    }

    fn probe(&self, outline: &Outline, direction: Vec3, owner: EntityKey) -> Option<EntityKey> {
        let (from, mut found) = (outline.center, Vec::new());
        self.rooms_near(&Aabb::from_points([from, from + direction * REACH]), |key, room, hull| {
            if let Some((enters, leaves)) = hull.span(from, direction)
                && key != owner
                && enters <= REACH
                && leaves > 0.5 * TOUCH
            {
                let millimetres = (enters.max(0.0) / TOUCH).round() as u32;
                // A room that only overlaps the portal from behind comes after one that goes on.
                let goes_on = enters + leaves > 0.0 || leaves > JUST_BEYOND;
                // Where hulls overlap, the room that is most nearly all beyond the portal is the one that it was made for.
                let behind = (-100.0 * side(outline, room) * direction.dot(outline.normal)).round() as i32;
                found.push((
                    (!goes_on, enters > JUST_BEYOND, Reverse(room.priority), millimetres, behind, &room.id),
                    key,
                ));
            }
        });
        found.into_iter().min().map(|(_, key)| key)
    }
}

/// Ranges from -1 if the room is all behind the portal to 1 if it is all in front.
fn side(outline: &Outline, room: &Room) -> f32 {
    let Some(hull) = &room.hull else { return 0.0 };
    let (low, high) = hull.extent(outline.center, outline.normal);
    ((low + high) / (high - low).max(f32::MIN_POSITIVE)).clamp(-1.0, 1.0)
}

/// Ranges from -1 if the portal faces its owner to 1 if it faces the other room.
/// A room that surrounds the other has no say.
fn facing(outline: &Outline, owner: &Room, other: Option<&Room>) -> f32 {
    let Some(other) = other else { return -side(outline, owner) };
    match owner.priority.cmp(&other.priority) {
        Ordering::Greater => -side(outline, owner),
        Ordering::Less => side(outline, other),
        Ordering::Equal => 0.5 * (side(outline, other) - side(outline, owner)),
    }
}
