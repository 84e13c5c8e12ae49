//! Internal to oriel-server: frustum, portal and occluder culling. Its API can change in any release.
//!
//! [`Visibility`] follows a world through its changes, and holds what a fresh one would hold. Every result depends on
//! the world's content alone, except for the order of lists of keys.

mod cull;
mod debug;
mod explain;
mod graph;
mod lights;
mod lineage;
mod objects;
mod occluder;
mod presence;
mod pvs;
mod region;
mod rigs;
mod shadows;
mod shape;
mod trace;
mod update;
mod view;
mod warnings;

use glam::Vec3;
use oriel_proto::v1;
use oriel_scene::{EntityKey, Stages};

pub use crate::cull::Culled;
pub use crate::debug::{DebugLayers, DebugLine};
pub use crate::presence::PresenceState;
use crate::shape::meets_ray;

/// The room graph and the spatial indexes of one world.
#[derive(Default)]
pub struct Visibility {
    lineages: lineage::Lineages,
    graph: graph::Graph,
    objects: objects::Objects,
    lights: lights::Lights,
    occluders: occluder::Occluders,
    rigs: rigs::PlayingRigs,
    /// Roaming entities and notifiers.
    watchers: shape::BoxTree<EntityKey>,
    pvs: pvs::PvsCache,
    warnings: warnings::Warnings,
    /// The stages that instances inherited at the last update.
    stages: Option<Stages>,
    /// How many updates changed something.
    updates: u64,
}

impl Visibility {
    /// How many lights that cast shadows may reach a light's place, itself included. No view has a say in it.
    pub fn crowding(&self, world: &oriel_scene::World, light: oriel_scene::EntityKey) -> u32 {
        self.lights.crowding(world, light)
    }

    /// Forgets the world. It goes on counting updates, since streams remember the count.
    pub fn clear(&mut self) {
        *self = Self { updates: self.updates, ..Self::default() };
    }

    /// The first `limit` warnings about the level as it is now, and how many there are.
    pub fn warnings(&self, limit: usize) -> (Vec<v1::Warning>, u32) {
        self.warnings.all(limit)
    }

    /// The first `limit` warnings that are new since the last [`Visibility::update`] began, and how many there are.
    pub fn new_warnings(&self, limit: usize) -> (Vec<v1::Warning>, u32) {
        self.warnings.raised(limit)
    }

    /// The room that an entity with an instance belongs to above all.
    pub fn home_room(&self, entity: EntityKey) -> Option<EntityKey> {
        self.objects.get(entity)?.rooms.first().copied()
    }

    /// The rooms that have a hull, in id order.
    pub fn rooms(&self) -> Vec<v1::RoomInfo> {
        let describe = |(key, room): (EntityKey, &graph::Room)| {
            let neighbours = self.graph.exits(key).filter_map(|exit| exit.room());
            let mut neighbours: Vec<String> = neighbours.map(|room| self.graph.rooms[&room].id.to_string()).collect();
            neighbours.sort_unstable();
            neighbours.dedup();
            let hull = room.hull.as_ref()?.corners.iter().map(|&corner| corner.into()).collect();
            Some(v1::RoomInfo { entity: room.id.to_string(), hull, priority: room.priority, neighbours })
        };
        self.graph.sorted_rooms().into_iter().filter_map(describe).collect()
    }

    /// Visits every instance whose world box a ray meets, hidden or not.
    pub fn along_ray(&self, origin: Vec3, direction: Vec3, mut visit: impl FnMut(EntityKey)) {
        let meets = meets_ray(origin, direction);
        for tree in self.objects.trees() {
            tree.filter(&meets, |key, _| visit(key));
        }
    }
}
