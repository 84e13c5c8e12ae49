//! One camera's view of the world.

use foldhash::HashMap;
use oriel_proto::v1::{self, PortalFallback};
use oriel_scene::{Camera, Culling, EntityKey, World};

use crate::Visibility;
use crate::objects::Status;
use crate::shadows::Shadows;
use crate::trace::Trace;
use crate::view::{CullCamera, ViewVolume, Window};

const WHOLE_PICTURE: [f32; 4] = [-1.0, -1.0, 1.0, 1.0];

/// What survived culling. The lists hold each entity once, in an order that depends on history.
#[derive(Clone, Debug, Default)]
pub struct Culled {
    pub visible: Vec<EntityKey>,
    /// The lights that may touch something visible.
    pub lights: Vec<EntityKey>,
    pub stats: v1::CullStats,
    /// The regions of the first entries of `visible`. The rest may show anywhere.
    regions: Vec<[f32; 4]>,
}

impl Culled {
    /// Where `visible[index]` may show, in normalised device coordinates: left, bottom, right and top.
    pub fn region(&self, index: usize) -> [f32; 4] {
        self.regions.get(index).copied().unwrap_or(WHOLE_PICTURE)
    }

    fn push(&mut self, key: EntityKey, region: [f32; 4]) {
        self.visible.push(key);
        self.regions.push(region);
    }
}

impl Visibility {
    pub fn cull(&self, world: &World, camera: &Camera, culling: Culling) -> Culled {
        let lens = CullCamera::new(camera);
        let (objects, view) = (&self.objects, ViewVolume::whole(&lens));
        let camera_room = self.graph.room_at(camera.eye);
        let mut culled = Culled::default();
        let mut unreached = 0;
        match self.trace(&lens, camera_room, culling) {
            Ok(trace) => {
                unreached = objects.housed.len() - self.gather(&lens, &trace, &mut culled);
                culled.stats.rooms_visited = trace.visits.len() as u32;
                culled.stats.portals_tested = trace.portals_tested;
                view.search(&objects.loose, |key, _| culled.visible.push(key));
            }
            Err(fallback) => {
                culled.stats.set_fallback(fallback);
                for tree in [&objects.housed, &objects.loose] {
                    match culling {
                        Culling::None => tree.for_each(|key, _| culled.visible.push(key)),
                        _ => view.search(tree, |key, _| culled.visible.push(key)),
                    }
                }
            }
        }
        let in_view = culled.visible.len() as u32;
        if culling == Culling::Full {
            self.remove_occluded(world, &lens, &mut culled);
        }
        culled.lights = match culling {
            Culling::None => self.lights.all(),
            _ => self.lights.touching(world, &view, &culled.visible, objects),
        };
        let [hidden, not_ready, drawable] =
            [Status::Hidden, Status::NotReady, Status::Drawable].map(|status| objects.count(status));
        culled.stats = v1::CullStats {
            instances: hidden + not_ready + drawable,
            hidden,
            not_ready,
            unreached: unreached as u32,
            outside: drawable - unreached as u32 - in_view,
            occluded: in_view - culled.visible.len() as u32,
            visible: culled.visible.len() as u32,
            camera_room: camera_room.map(|room| world.id(room).to_string()).unwrap_or_default(),
            lights: culled.lights.len() as u32,
            ..culled.stats
        };
        culled
    }

    pub(crate) fn trace<'a>(
        &'a self,
        lens: &'a CullCamera,
        camera_room: Option<EntityKey>,
        culling: Culling,
    ) -> Result<Trace<'a>, PortalFallback> {
        match camera_room {
            _ if culling != Culling::Full => Err(PortalFallback::SwitchedOff),
            Some(room) => Ok(Trace::new(&self.graph, lens, room)),
            None if self.graph.rooms.is_empty() => Err(PortalFallback::NoRooms),
            None => Err(PortalFallback::CameraOutside),
        }
    }

    /// Adds the housed objects that show in the trace's windows, and returns how many it reached.
    fn gather(&self, lens: &CullCamera, trace: &Trace, culled: &mut Culled) -> usize {
        let leaks = !trace.beyond.is_empty();
        let mut repeats = RepeatedObjects::default();
        let mut reached = 0;
        for visit in trace.visits.iter().filter(|visit| visit.room.sole.len() + visit.room.shared.len() > 0) {
            let (volume, region) = (ViewVolume::new(lens, &visit.window), lens.to_device(&visit.window));
            reached += visit.room.sole.len();
            volume.search(&visit.room.sole, |key, _| match leaks {
                true => _ = repeats.show(key, &visit.window),
                false => culled.push(key, region),
            });
            visit.room.shared.for_each(|key, bounds| {
                reached +=
                    usize::from(repeats.show(key, if volume.meets(bounds) { &visit.window } else { &Window::EMPTY }));
            });
        }
        if leaks {
            ViewVolume::new(lens, &trace.beyond).search(&self.objects.housed, |key, _| {
                let rooms = self.objects.get(key).map_or(&[][..], |object| &object.rooms);
                reached += usize::from(rooms.iter().all(|&room| trace.visit(room).is_none()));
                repeats.show(key, &trace.beyond);
            });
        }
        for (key, window) in repeats.windows.iter().filter(|(_, window)| !window.is_empty()) {
            culled.push(*key, lens.to_device(window));
        }
        reached
    }

    fn remove_occluded(&self, world: &World, lens: &CullCamera, culled: &mut Culled) {
        let shadows = Shadows::new(world, lens, &self.occluders);
        if shadows.is_empty() {
            return;
        }
        let before = std::mem::take(culled);
        for (index, &key) in before.visible.iter().enumerate() {
            let bounds = self.objects.bounds(key);
            if shadows.hiding(&bounds).next().is_none() {
                culled.push(key, before.region(index));
            }
        }
        culled.stats = before.stats;
    }
}

/// The objects that can be met more than once, and where each has shown so far.
#[derive(Default)]
struct RepeatedObjects {
    windows: Vec<(EntityKey, Window)>,
    positions: HashMap<EntityKey, usize>,
}

impl RepeatedObjects {
    /// Returns whether the object is new.
    fn show(&mut self, key: EntityKey, window: &Window) -> bool {
        let position = *self.positions.entry(key).or_insert(self.windows.len());
        let is_new = position == self.windows.len();
        match self.windows.get_mut(position) {
            Some((_, shown)) => *shown = shown.union(window),
            None => self.windows.push((key, *window)),
        }
        is_new
    }
}
