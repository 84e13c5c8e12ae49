//! The portal trace: which part of the picture each room can show in.
//!
//! Each room has one window, which grows until it holds every neighbour's window narrowed by the portal between them.
//! That fixed point is the same in any order. A window's eight bounds only ever take values from portals and starting
//! windows, so a room is revisited at most eight times for each of those, whatever the loops. Taking the nearest room
//! first makes it about once.

mod start;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use foldhash::HashMap;
use oriel_scene::EntityKey;
use smallvec::SmallVec;

use crate::graph::{Exit, Graph, Room};
use crate::view::{CullCamera, Window};

pub(crate) struct Visit<'a> {
    pub key: EntityKey,
    pub room: &'a Room,
    pub window: Window,
    /// Whether rays start in it.
    pub is_start: bool,
    queued: bool,
    /// The room's range in `Trace::openings`, once that is known.
    openings: Option<Range<usize>>,
}

/// A portal that is in view, as seen from one of its rooms.
#[derive(Clone, Copy)]
struct Opening {
    window: Window,
    room: Option<EntityKey>,
    leaks: bool,
}

pub(crate) struct Trace<'a> {
    pub visits: Vec<Visit<'a>>,
    /// Where the view leaves the rooms. Everything in it may be seen.
    pub beyond: Window,
    pub portals_tested: u32,
    graph: &'a Graph,
    lens: &'a CullCamera,
    visit_of: HashMap<EntityKey, usize>,
    openings: Vec<Opening>,
    /// The pending visits, ordered by the bits of their squared distance.
    queue: BinaryHeap<Reverse<(u32, usize)>>,
}

impl<'a> Trace<'a> {
    pub fn new(graph: &'a Graph, lens: &'a CullCamera, camera_room: EntityKey) -> Self {
        let mut trace = Self {
            visits: Vec::new(),
            beyond: Window::EMPTY,
            portals_tested: 0,
            graph,
            lens,
            visit_of: HashMap::default(),
            openings: Vec::new(),
            queue: BinaryHeap::new(),
        };
        trace.start(camera_room);
        while let Some(Reverse((_, index))) = trace.queue.pop() {
            trace.look_out_of(index);
        }
        trace
    }

    pub fn visit(&self, room: EntityKey) -> Option<&Visit<'a>> {
        self.visit_of.get(&room).map(|&index| &self.visits[index])
    }

    fn widen(&mut self, key: EntityKey, window: &Window) -> &mut Visit<'a> {
        let index = *self.visit_of.entry(key).or_insert_with(|| {
            let room = &self.graph.rooms[&key];
            self.visits.push(Visit {
                key,
                room,
                window: Window::EMPTY,
                is_start: false,
                queued: false,
                openings: None,
            });
            self.visits.len() - 1
        });
        let visit = &mut self.visits[index];
        if !visit.window.contains(window) {
            visit.window = visit.window.union(window);
            if !std::mem::replace(&mut visit.queued, true) {
                let distance =
                    visit.room.hull.as_ref().map_or(0.0, |hull| hull.bounds.center().distance_squared(self.lens.eye));
                self.queue.push(Reverse((distance.to_bits(), index)));
            }
        }
        visit
    }

    fn look_out_of(&mut self, index: usize) {
        let visit = &mut self.visits[index];
        visit.queued = false;
        let (key, window) = (visit.key, visit.window);
        let openings = visit.openings.clone().unwrap_or_else(|| self.find_openings(key));
        self.visits[index].openings = Some(openings.clone());
        for position in openings {
            let opening = self.openings[position];
            let narrowed = window.intersection(&opening.window);
            if narrowed.is_empty() {
                continue;
            }
            if opening.leaks {
                self.beyond = self.beyond.union(&narrowed);
            }
            if let Some(room) = opening.room {
                self.widen(room, &narrowed);
            }
        }
    }

    fn find_openings(&mut self, room: EntityKey) -> Range<usize> {
        let first = self.openings.len();
        // The exits are looked up together, so that their cache misses overlap.
        let exits: SmallVec<[Exit; 8]> = self.graph.exits(room).filter(|exit| exit.is_open()).collect();
        for exit in exits {
            self.portals_tested += 1;
            let window = exit.doorway.window(self.lens, exit.way);
            if !window.is_empty() {
                self.openings.push(Opening { window, room: exit.room(), leaks: exit.doorway.leaks(exit.way) });
            }
        }
        first..self.openings.len()
    }
}
