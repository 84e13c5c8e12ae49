//! Why an entity is drawn, or is not.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::fmt::Write;

use foldhash::HashMap;
use oriel_proto::v1::{self, PortalFallback, Verdict};
use oriel_scene::{Aabb, Camera, Culling, EntityKey, PortalMode, World};

use crate::Visibility;
use crate::graph::Exit;
use crate::objects::{ObjectState, Status};
use crate::shadows::Shadows;
use crate::trace::Trace;
use crate::view::{CullCamera, ViewVolume, Window};
use crate::warnings::Role;

impl Visibility {
    /// Leaves `level` at 0. An entity without an instance is judged as the light, room, portal or group that it is.
    pub fn explain(&self, world: &World, camera: &Camera, culling: Culling, entity: EntityKey) -> v1::ExplainResponse {
        let lens = CullCamera::new(camera);
        let trace = self.trace(&lens, self.graph.room_at(camera.eye), culling);
        let shadows = Shadows::new(world, &lens, &self.occluders);
        let occluder_of = &|bounds: &Aabb| shadows.hiding(bounds).min_by_key(|&key| world.id(key));
        let explainer =
            Explainer { visibility: self, world, lens: &lens, trace: trace.as_ref().ok(), culling, occluder_of };
        let state = self.objects.state(entity);
        let doorway = self.graph.portals.get(&entity).and_then(|portal| portal.doorway.as_ref());
        let rooms: Vec<EntityKey> = match (state, doorway) {
            (Some(_), _) => explainer.rooms_of(entity).to_vec(),
            (None, Some(doorway)) => doorway.rooms().collect(),
            (None, None) => self.graph.rooms.contains_key(&entity).then_some(entity).into_iter().collect(),
        };
        let (verdict, mut detail) = match state {
            Some(state) => explainer.explain_object(entity, state),
            None if world.is_hidden(entity) => (Verdict::Hidden, explainer.why_hidden(entity)),
            None => {
                let own = match world.entity(entity).light() {
                    Some(_) => explainer.judge_light(entity, camera),
                    None => explainer.judge_structure(&rooms),
                };
                explainer
                    .judge_descendants(entity)
                    .filter(|below| below.0 > own.0 || own.0 == Verdict::Hidden)
                    .unwrap_or(own)
            }
        };
        if matches!(trace, Err(PortalFallback::CameraOutside)) {
            detail.push_str("; the camera is in no room, so portals are not used");
        }
        for fault in
            [Role::Object, Role::Room, Role::Portal].into_iter().flat_map(|role| self.warnings.of(entity, role))
        {
            _ = write!(detail, "; {fault}");
        }
        let path = explainer.path(&rooms, state.and_then(|state| state.bounds.as_ref()));
        let mut rooms: Vec<String> = rooms.iter().map(|&room| world.id(room).to_string()).collect();
        rooms.sort_unstable();
        v1::ExplainResponse { verdict: verdict.into(), detail, rooms, portal_path: path, ..Default::default() }
    }
}

struct Explainer<'a> {
    visibility: &'a Visibility,
    world: &'a World,
    lens: &'a CullCamera,
    trace: Option<&'a Trace<'a>>,
    culling: Culling,
    /// An occluder that a box is wholly behind.
    occluder_of: &'a dyn Fn(&Aabb) -> Option<EntityKey>,
}

impl Explainer<'_> {
    fn rooms_of(&self, key: EntityKey) -> &[EntityKey] {
        self.visibility.objects.get(key).map_or(&[], |object| &object.rooms)
    }

    /// The best verdict among the instances below an entity, if it has any.
    fn judge_descendants(&self, top: EntityKey) -> Option<(Verdict, String)> {
        let instances =
            self.world.subtree(top).into_iter().filter_map(|key| Some((key, self.visibility.objects.state(key)?)));
        let judged: Vec<_> = instances.map(|(key, state)| (self.judge_object(key, state).0, key, state)).collect();
        let &(verdict, best, state) =
            judged.iter().min_by_key(|&&(verdict, key, _)| (Reverse(verdict), self.world.id(key)))?;
        let drawn = judged.iter().filter(|(verdict, ..)| *verdict == Verdict::Visible).count();
        let (all, id, why) = (judged.len(), self.world.id(best), self.explain_object(best, state).1);
        Some((
            verdict,
            format!(
                "it draws nothing itself, and {drawn} of the {all} instances below it are drawn; as for {id:?}, {why}"
            ),
        ))
    }

    fn explain_object(&self, key: EntityKey, state: &ObjectState) -> (Verdict, String) {
        match (self.judge_object(key, state), self.trace) {
            ((Verdict::Unreached, _), Some(trace)) => {
                (Verdict::Unreached, self.why_unreached(trace, self.rooms_of(key)))
            }
            (judgement, _) => judgement,
        }
    }

    /// It does not say why a room is unreached, which takes a search of the level.
    fn judge_object(&self, key: EntityKey, state: &ObjectState) -> (Verdict, String) {
        let bounds = match (state.status, &state.bounds) {
            (Status::Hidden, _) => return (Verdict::Hidden, self.why_hidden(key)),
            (Status::Drawable, Some(bounds)) => bounds,
            _ => return (Verdict::NotReady, "it is waiting for an asset, or does not fit the geometry budget".into()),
        };
        if self.culling == Culling::None {
            return (Verdict::Visible, "culling is switched off".into());
        }
        let (verdict, detail) = self.judge_box(bounds, self.rooms_of(key));
        if verdict == Verdict::Visible
            && self.culling == Culling::Full
            && let Some(occluder) = (self.occluder_of)(bounds)
        {
            return (Verdict::Occluded, format!("it is wholly behind the occluder {:?}", self.world.id(occluder)));
        }
        (verdict, detail)
    }

    fn judge_box(&self, bounds: &Aabb, rooms: &[EntityKey]) -> (Verdict, String) {
        let in_frustum = self.shows(bounds, &self.lens.whole());
        let outside_frustum = || (Verdict::Outside, "its box is outside the frustum".into());
        let Some(trace) = self.trace.filter(|_| !rooms.is_empty()) else {
            return if in_frustum { (Verdict::Visible, "its box is in the frustum".into()) } else { outside_frustum() };
        };
        let visits = || rooms.iter().filter_map(|&room| trace.visit(room));
        if let Some(room) = visits().filter(|visit| self.shows(bounds, &visit.window)).map(|visit| &visit.room.id).min()
        {
            (Verdict::Visible, format!("its box is in the view of {room:?}"))
        } else if self.shows(bounds, &trace.beyond) {
            (Verdict::Visible, "its box is where the view leaves the rooms, and everything there is drawn".into())
        } else if visits().next().is_none() {
            (Verdict::Unreached, String::new())
        } else if in_frustum {
            (Verdict::Outside, "its room is seen, but its box is outside the view through the portals".into())
        } else {
            outside_frustum()
        }
    }

    fn judge_light(&self, key: EntityKey, camera: &Camera) -> (Verdict, String) {
        if self.visibility.cull(self.world, camera, self.culling).lights.contains(&key) {
            (Verdict::Visible, "the light may touch something visible".into())
        } else {
            (Verdict::Outside, "the light can touch nothing visible".into())
        }
    }

    fn judge_structure(&self, rooms: &[EntityKey]) -> (Verdict, String) {
        match self.trace.filter(|_| !rooms.is_empty()) {
            None => (Verdict::Hidden, "it has no instance, so it draws nothing itself".into()),
            Some(trace) if rooms.iter().any(|&room| trace.visit(room).is_some()) => {
                (Verdict::Visible, "it draws nothing itself, but the view enters its room".into())
            }
            Some(trace) => (Verdict::Unreached, self.why_unreached(trace, rooms)),
        }
    }

    fn why_hidden(&self, key: EntityKey) -> String {
        let entity = self.world.entity(key);
        match self.world.ancestors(key).find(|&above| self.world.hides(above)) {
            _ if self.world.hides(key) => "it is hidden".into(),
            Some(above) => format!("its ancestor {:?} is hidden", self.world.id(above)),
            None if entity.cull().mode == PortalMode::Ignore => "its portal mode is Ignore".into(),
            None => "it is not in the camera stage".into(),
        }
    }

    fn why_unreached(&self, trace: &Trace, rooms: &[EntityKey]) -> String {
        let graph = &self.visibility.graph;
        let mut visited: Vec<_> = trace.visits.iter().map(|visit| (&visit.room.id, visit.key)).collect();
        visited.sort_unstable();
        // Searching on from the rooms that were entered finds the nearest way to its room, and where that way is cut.
        let mut cut_at: HashMap<EntityKey, Option<Exit>> = visited.iter().map(|&(_, room)| (room, None)).collect();
        let mut queue: VecDeque<EntityKey> = visited.iter().map(|&(_, room)| room).collect();
        while let Some(room) = queue.pop_front() {
            let mut exits = graph.sorted_exits(room);
            exits.sort_by_key(|exit| exit.is_open());
            for (exit, next) in exits.into_iter().filter_map(|exit| Some((exit, exit.room()?))) {
                let cut = cut_at[&room].unwrap_or(exit);
                if rooms.contains(&next) {
                    let reason = match () {
                        () if cut.portal.closed => "is closed",
                        () if cut.is_barred() => "is one-way, and seen from the back",
                        () => "is out of view",
                    };
                    let (room, portal) = (self.world.id(next), &cut.portal.id);
                    return format!(
                        "the view does not reach {room:?}: on the nearest way there, the portal {portal:?} {reason}"
                    );
                }
                cut_at.entry(next).or_insert_with(|| {
                    queue.push_back(next);
                    Some(cut)
                });
            }
        }
        "no portals join its room to the camera's".into()
    }

    fn shows(&self, bounds: &Aabb, window: &Window) -> bool {
        !window.is_empty() && ViewVolume::new(self.lens, window).meets(bounds)
    }

    /// The fewest portals to one of the rooms, if possible by a way along which the box stays in view.
    fn path(&self, rooms: &[EntityKey], bounds: Option<&Aabb>) -> Vec<String> {
        let showing = bounds.and_then(|bounds| self.search(rooms, |window| self.shows(bounds, window)));
        showing.or_else(|| self.search(rooms, |window| !window.is_empty())).unwrap_or_default()
    }

    fn search(&self, goals: &[EntityKey], accepts: impl Fn(&Window) -> bool) -> Option<Vec<String>> {
        let trace = self.trace?;
        let mut starts: Vec<_> = trace.visits.iter().filter(|visit| visit.is_start && accepts(&visit.window)).collect();
        starts.sort_unstable_by_key(|visit| &visit.room.id);
        let mut came_by: HashMap<EntityKey, Option<(EntityKey, EntityKey)>> =
            starts.iter().map(|visit| (visit.key, None)).collect();
        let mut queue: VecDeque<EntityKey> = starts.iter().map(|visit| visit.key).collect();
        while let Some(room) = queue.pop_front() {
            if goals.contains(&room) {
                let steps = std::iter::successors(came_by[&room], |(before, _)| came_by[before]);
                let mut path: Vec<String> = steps.map(|(_, portal)| self.world.id(portal).to_string()).collect();
                path.reverse();
                return Some(path);
            }
            let window = trace.visit(room)?.window;
            for exit in self.visibility.graph.sorted_exits(room).into_iter().filter(Exit::is_open) {
                if let Some(next) = exit.room().filter(|next| !came_by.contains_key(next))
                    && accepts(&window.intersection(&exit.doorway.window(self.lens, exit.way)))
                {
                    came_by.insert(next, Some((room, exit.key)));
                    queue.push_back(next);
                }
            }
        }
        None
    }
}
