//! Tells a stream what enters and leaves the rooms that may be visible from the camera's room.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use glam::Vec3;
use oriel_proto::v1;
use oriel_scene::{Aabb, EntityKey, PortalMode, Presence, World};

use crate::Visibility;
use crate::graph::PortalDirection;
use crate::shape::{BoxTree, within_reach};

/// An eye in the doorways of more rooms than this counts as outside, since each has a PVS to compute.
const MOST_STOOD_IN: usize = 16;

/// What a stream has been told. Events are the difference to it, so frames that are skipped lose none.
#[derive(Clone, Debug, Default)]
pub struct PresenceState {
    /// The ids of the entities that are present, each with the update that spawned it.
    present: BTreeMap<Arc<str>, u64>,
    /// What `present` was computed from.
    inputs: Option<(u64, Presence, BTreeSet<EntityKey>)>,
}

/// The box by which a notifier or a roaming entity is present.
pub(crate) fn watched_box(world: &World, key: EntityKey) -> Option<Aabb> {
    let entity = world.get(key)?;
    let world_from_local = world.world_from_local(key);
    let origin = || Aabb::from_points([world_from_local.translation.into()]);
    let roaming = || (entity.cull().mode == PortalMode::Roaming).then(|| world.bounds(key).unwrap_or_else(origin));
    entity.notifier().map(|bounds| bounds.transformed(world_from_local)).or_else(roaming)
}

impl Visibility {
    /// The events that bring `state` up to date: what left and then what entered, each in id order.
    ///
    /// From outside the rooms anything may be visible, so everything is present.
    pub fn presence(
        &mut self,
        world: &World,
        eye: Vec3,
        mode: Presence,
        state: &mut PresenceState,
    ) -> Vec<v1::PresenceEvent> {
        let mut standing_in: BTreeSet<EntityKey> = self.graph.room_at(eye).into_iter().collect();
        if standing_in.is_empty() {
            self.graph.doorways_touching(&Aabb::new(eye, eye), |doorway| {
                if !PortalDirection::BOTH.into_iter().any(|way| doorway.leaks(way)) {
                    standing_in.extend(doorway.rooms());
                }
            });
        }
        let inputs = Some((self.updates, mode, standing_in.clone()));
        if state.inputs == inputs {
            return Vec::new();
        }
        let mut keys = Vec::new();
        if standing_in.is_empty() || standing_in.len() > MOST_STOOD_IN {
            keys.extend(self.graph.rooms.keys());
            self.add_groups(world, &mut keys);
            self.watchers.for_each(|key, _| keys.push(key));
        } else {
            let rooms = self.rooms_around(&standing_in, mode);
            keys.extend(&rooms);
            self.add_groups(world, &mut keys);
            keys.extend(self.watchers_in(world, &rooms));
        }
        let present = keys.into_iter().map(|key| (world.id(key).clone(), self.lineages.of(key).born)).collect();
        let events = missing(&state.present, &present, false).chain(missing(&present, &state.present, true)).collect();
        *state = PresenceState { present, inputs };
        events
    }

    fn rooms_around(&mut self, standing_in: &BTreeSet<EntityKey>, mode: Presence) -> BTreeSet<EntityKey> {
        let mut rooms = BTreeSet::new();
        for &room in standing_in {
            rooms.extend(self.pvs.of(&self.graph, room));
        }
        if mode == Presence::PvsAndNeighbours {
            let neighbours: Vec<_> =
                rooms.iter().flat_map(|&room| self.graph.exits(room)).filter_map(|exit| exit.room()).collect();
            rooms.extend(neighbours);
        }
        rooms
    }

    fn add_groups(&self, world: &World, rooms: &mut Vec<EntityKey>) {
        let mut groups = BTreeSet::new();
        for &room in rooms.iter() {
            self.lineages.groups(world, room).take_while(|&group| groups.insert(group)).for_each(drop);
        }
        rooms.extend(groups);
    }

    fn watchers_in(&self, world: &World, rooms: &BTreeSet<EntityKey>) -> impl Iterator<Item = EntityKey> {
        let hulls: Vec<_> = rooms.iter().filter_map(|room| self.graph.rooms[room].hull.as_ref()).collect();
        // One search for all the hulls visits a watcher once, however many of them are piled on it.
        let regions = BoxTree::of(&hulls.iter().map(|hull| within_reach(&hull.bounds)).collect::<Vec<_>>());
        let mut touching = Vec::new();
        self.watchers.filter(
            |bounds| regions.any(|region| region.intersects(bounds), |_| true),
            |key, bounds| {
                if regions.any(|region| region.intersects(bounds), |index| hulls[index].touches(bounds)) {
                    touching.push((key, *bounds));
                }
            },
        );
        // A watcher with no home, such as one between two hulls, is present by touching alone.
        touching.into_iter().filter_map(move |(key, bounds)| {
            let (its_rooms, _) = self.graph.place(&bounds, self.anchor(world, key));
            (its_rooms.is_empty() || its_rooms.iter().any(|room| rooms.contains(room))).then_some(key)
        })
    }
}

/// An event for each of `these` that is not among `those`.
fn missing<'a>(
    these: &'a BTreeMap<Arc<str>, u64>,
    those: &'a BTreeMap<Arc<str>, u64>,
    entered: bool,
) -> impl Iterator<Item = v1::PresenceEvent> {
    let missing = these.iter().filter(|&(id, born)| those.get(id) != Some(born));
    missing.map(move |(id, _)| v1::PresenceEvent { entity: id.to_string(), entered })
}
