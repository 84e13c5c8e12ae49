//! Follows the world: first portals and objects, then the hulls that they shape, then links, then membership.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::Vec3;
use oriel_scene::{Aabb, Changed, Changes, EntityKey, PortalMode, Stages, World};

use crate::Visibility;
use crate::graph::{Anchor, Outline, Portal, place_loop};
use crate::objects::{ObjectState, Status};
use crate::shape::Hull;

/// A mesh with more vertices than this adds the corners of its own box to an estimated hull, in place of its vertices.
const MOST_VERTICES: usize = 1024;
/// An estimate drops its inner points whenever it has gathered this many more.
const POINTS_A_ROUND: usize = 8192;

/// Rooms whose hull or priority may have changed.
type Reshaped = BTreeSet<EntityKey>;

impl Visibility {
    /// Catches up with a world that was just settled.
    ///
    /// `is_ready` says whether an instance is neither waiting nor dropped, and `readiness_changed` lists the entities
    /// for which that changed.
    pub fn update(
        &mut self,
        world: &World,
        changes: &Changes,
        readiness_changed: &[EntityKey],
        is_ready: impl Fn(EntityKey) -> bool,
    ) {
        self.warnings.start_round();
        self.rigs.follow(world, &changes.rigs);
        let stages_changed = self.stages.replace(world.settings().stages) != Some(world.settings().stages);
        if changes.entities.is_empty() && readiness_changed.is_empty() && !stages_changed {
            return;
        }
        self.updates += 1;
        self.lineages.update(world, changes, self.updates);
        let (had_rooms, mut reshaped) = (!self.graph.rooms.is_empty(), Reshaped::new());
        for &(key, changed) in &changes.entities {
            self.follow_fixtures(world, key, changed, &mut reshaped);
            self.follow_object(world, key, changed, &is_ready, &mut reshaped);
        }
        for key in readiness_changed.iter().copied().chain(stages_changed.then(|| world.keys()).into_iter().flatten()) {
            self.follow_object(world, key, Changed::empty(), &is_ready, &mut reshaped);
        }
        for room in reshaped {
            self.reshape(world, room);
        }
        self.objects.disturb(&self.graph.repair(&mut self.warnings));
        if had_rooms == self.graph.rooms.is_empty() {
            // Being in no room is worth a warning only in a world with rooms.
            self.objects.disturb(&[Aabb::new(Vec3::NEG_INFINITY, Vec3::INFINITY)]);
        }
        self.objects.place(world, &mut self.graph, &mut self.warnings);
        self.watchers.tidy();
        self.lights.tidy();
        self.occluders.tidy();
    }

    /// Follows the changes to every component of an entity but its instance.
    fn follow_fixtures(&mut self, world: &World, key: EntityKey, changed: Changed, reshaped: &mut Reshaped) {
        let affects = |flags| changed.intersects(flags | Changed::TRANSFORM | Changed::REMOVED);
        if affects(Changed::ROOM | Changed::ANCESTRY) {
            match world.get(key).and_then(|entity| entity.room()) {
                Some(_) => _ = reshaped.insert(key),
                None => self.graph.remove_room(key, &mut self.warnings),
            }
        }
        if affects(Changed::PORTAL | Changed::ANCESTRY) {
            self.follow_portal(world, key, reshaped);
        }
        if affects(Changed::LIGHT | Changed::HIDDEN) {
            self.lights.follow(world, key);
        }
        if affects(Changed::OCCLUDER | Changed::HIDDEN) {
            self.occluders.follow(world, key);
        }
        if affects(Changed::NOTIFIER | Changed::CULL | Changed::BOUNDS) {
            match crate::presence::watched_box(world, key) {
                Some(bounds) => self.watchers.set(key, bounds),
                None => self.watchers.remove(key),
            }
        }
    }

    fn follow_portal(&mut self, world: &World, key: EntityKey, reshaped: &mut Reshaped) {
        let new = world.get(key).and_then(|entity| entity.portal()).and_then(|source| {
            Some(Portal {
                id: world.id(key).clone(),
                owner: self.lineages.of(key).room,
                named: source.linked_room.as_deref().map(Arc::from),
                outline: Outline::new(&place_loop(&source.points, world.world_from_local(key)))?,
                one_way: source.one_way,
                closed: source.closed,
                in_bound: source.include_in_bound,
                doorway: None,
            })
        });
        let shapes = [self.graph.portals.get(&key), new.as_ref()].map(|portal| {
            portal.filter(|portal| portal.in_bound).map(|portal| (portal.owner, &portal.named, &portal.outline))
        });
        if shapes[0] != shapes[1] {
            for (owner, named, _) in shapes.into_iter().flatten() {
                let rooms = owner.into_iter().chain(named.as_ref().and_then(|named| world.key(named)));
                reshaped.extend(rooms.filter(|&room| is_estimated(world, room)));
            }
        }
        match new {
            Some(portal) => self.graph.set_portal(key, portal),
            None => self.graph.remove_portal(key, &mut self.warnings),
        }
    }

    fn follow_object(
        &mut self,
        world: &World,
        key: EntityKey,
        changed: Changed,
        is_ready: &impl Fn(EntityKey) -> bool,
        reshaped: &mut Reshaped,
    ) {
        let new = self.read_state(world, key, is_ready);
        let old = self.objects.set(key, new);
        let [before, after] = [old, new].map(|state| state.and_then(|state| state.shapes.zip(state.bounds)));
        if before == after && !changed.contains(Changed::BOUNDS) {
            return;
        }
        let mut check = |room: EntityKey, before: Option<&Aabb>, after: Option<&Aabb>| {
            if is_estimated(world, room) && !reshaped.contains(&room) {
                let hull = self.graph.rooms.get(&room).and_then(|room| room.hull.as_ref());
                if !hull.is_some_and(|hull| hull.is_unmoved_by(before, after)) {
                    reshaped.insert(room);
                }
            }
        };
        before.inspect(|(room, bounds)| check(*room, Some(bounds), None));
        after.inspect(|(room, bounds)| check(*room, None, Some(bounds)));
    }

    fn read_state(&self, world: &World, key: EntityKey, is_ready: &impl Fn(EntityKey) -> bool) -> Option<ObjectState> {
        let entity = world.get(key)?;
        let (instance, cull) = (entity.instance()?, entity.cull());
        let in_camera_stage = instance.stages(world.settings().stages).contains(Stages::CAMERA);
        let status = match () {
            () if world.is_hidden(key) || cull.mode == PortalMode::Ignore || !in_camera_stage => Status::Hidden,
            () if is_ready(key) => Status::Drawable,
            () => Status::NotReady,
        };
        let (anchor, bounds) = (self.anchor(world, key), world.bounds(key));
        let shapes = match anchor {
            Anchor::Ancestor(room) if cull.include_in_bound && bounds.is_some() => Some(room),
            _ => None,
        };
        // A mesh with no primitives is still counted, as a point.
        let origin = || Aabb::from_points([world.world_from_local(key).translation.into()]);
        Some(ObjectState {
            status,
            bounds: bounds.or_else(|| (status == Status::Drawable).then(origin)),
            anchor,
            shapes,
        })
    }

    pub(crate) fn anchor(&self, world: &World, key: EntityKey) -> Anchor {
        let cull = world.entity(key).cull();
        match cull.mode {
            PortalMode::Static | PortalMode::Dynamic => {
                self.lineages.of(key).room.map_or(Anchor::Autoplaced(cull.autoplace_priority), Anchor::Ancestor)
            }
            PortalMode::Roaming => Anchor::Roaming,
            PortalMode::Global | PortalMode::Ignore => Anchor::Global,
        }
    }

    fn reshape(&mut self, world: &World, key: EntityKey) {
        let Some(room) = world.entity(key).room() else { return };
        let hull = if room.points.is_empty() {
            self.estimate_hull(world, key)
        } else {
            Hull::new(place_loop(&room.points, world.world_from_local(key)))
        };
        self.graph.set_room(key, world.id(key), hull, self.lineages.priority(world, key));
    }

    fn estimate_hull(&self, world: &World, room: EntityKey) -> Option<Hull> {
        let corners = |portal: &Portal| if portal.in_bound { portal.outline.corners.to_vec() } else { Vec::new() };
        let mut points: Vec<Vec3> = self.graph.portals_naming(world.id(room)).flat_map(corners).collect();
        let (mut pending, mut so_far, mut most_points) = (vec![room], None::<Hull>, POINTS_A_ROUND);
        while let Some(key) = pending.pop() {
            pending.extend(world.children(key).filter(|&child| world.entity(child).room().is_none()));
            points.extend(self.graph.portals.get(&key).into_iter().flat_map(corners));
            if let Some(ObjectState { shapes: Some(_), bounds, .. }) = self.objects.state(key)
                && !so_far.as_ref().is_some_and(|hull| hull.is_unmoved_by(None, bounds.as_ref()))
            {
                add_points(world, key, &mut points);
            }
            if points.len() > most_points {
                so_far = Hull::new(points.iter().copied()).filter(|hull| !hull.flat);
                so_far.iter().for_each(|hull| points.clone_from(&hull.corners));
                most_points = 2 * points.len() + POINTS_A_ROUND;
            }
        }
        Hull::new(points)
    }
}

fn is_estimated(world: &World, room: EntityKey) -> bool {
    world.get(room).and_then(|entity| entity.room()).is_some_and(|room| room.points.is_empty())
}

fn add_points(world: &World, key: EntityKey, points: &mut Vec<Vec3>) {
    let Some(mesh) = world.entity(key).instance().and_then(|instance| world.mesh(instance.mesh())) else { return };
    if world.mesh_pose(key).is_some() {
        return points.extend(world.bounds(key).iter().flat_map(Aabb::corners));
    }
    let parts =
        || mesh.levels.iter().flat_map(|level| &level.primitives).map(|primitive| &primitive.geometry.positions);
    let to_world = |&point: &Vec3| world.world_from_local(key).transform_point3(point);
    if parts().map(Vec::len).sum::<usize>() <= MOST_VERTICES {
        points.extend(parts().flatten().filter(|&&point| mesh.bounds.contains(point)).map(to_world));
    } else {
        points.extend(mesh.bounds.corners().iter().map(to_world));
    }
}
