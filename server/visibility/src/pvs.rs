//! The rooms that may be visible from anywhere in a room, with every door open.
//!
//! For each way out of the room, a flood follows the lines through that portal. Each portal that it meets keeps one
//! rectangle, around the part of it that such lines may cross, and the next portals are clipped to the shadow of light
//! from the first through that rectangle (Teller's antipenumbra). Rectangles only grow, on a coarse grid, so the flood
//! returns to a portal a bounded number of times however many paths lead there.
//!
//! That is still cubic in the portals of a room, so the floods share a budget. Past it, the answer is every room that
//! portals lead to, which takes linear time.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;
use glam::{Vec2, Vec3, vec2};
use oriel_scene::EntityKey;

use crate::graph::{Exit, Graph, PortalDirection};
use crate::shape::flat::{self, Polygon};
use crate::shape::{TOUCH, rounding_at};

/// Rectangles snap outwards to this many steps across their portal.
const STEPS: f32 = 8.0;
/// How many corners of portals, or hulls beyond a leak, may be looked at for one room.
const BUDGET: usize = 4 << 20;
const MOST_CACHED: usize = 256;

#[derive(Default)]
pub(crate) struct PvsCache {
    version: u64,
    sets: HashMap<EntityKey, BTreeSet<EntityKey>>,
}

impl PvsCache {
    pub fn of(&mut self, graph: &Graph, room: EntityKey) -> &BTreeSet<EntityKey> {
        if std::mem::replace(&mut self.version, graph.version) != graph.version || self.sets.len() > MOST_CACHED {
            self.sets.clear();
        }
        self.sets
            .entry(room)
            .or_insert_with(|| potentially_visible(graph, room).unwrap_or_else(|| connected(graph, room)))
    }
}

/// The rooms that portals lead to, however indirectly. If one of those leaks, it is all of them.
fn connected(graph: &Graph, room: EntityKey) -> BTreeSet<EntityKey> {
    let (mut rooms, mut pending) = (BTreeSet::from([room]), vec![room]);
    while let Some(room) = pending.pop() {
        for exit in graph.exits(room).filter(|exit| !exit.is_barred()) {
            if exit.doorway.leaks(exit.way) {
                return graph.rooms.keys().copied().collect();
            }
            pending.extend(exit.room().filter(|&next| rooms.insert(next)));
        }
    }
    rooms
}

/// Returns `None` if the search takes more than the budget.
fn potentially_visible(graph: &Graph, room: EntityKey) -> Option<BTreeSet<EntityKey>> {
    let mut flood =
        Flood { graph, panes: Vec::new(), panes_of: HashMap::default(), passed: BTreeSet::new(), budget: BUDGET };
    for source in flood.panes_out_of(room) {
        flood.run(source)?;
    }
    let mut rooms = BTreeSet::from([room]);
    for pane in flood.passed.iter().map(|&pane| &flood.panes[pane]) {
        rooms.extend(pane.exit.room());
        if pane.exit.doorway.leaks(pane.exit.way) {
            flood.budget = flood.budget.checked_sub(graph.rooms.len())?;
            let hulls = graph.rooms.iter().filter_map(|(&key, room)| Some((key, room.hull.as_ref()?)));
            rooms.extend(hulls.filter(|(_, hull)| hull.extent(pane.center, pane.normal).1 > TOUCH).map(|(key, _)| key));
        }
    }
    Some(rooms)
}

/// Part of a pane, in steps from its lowest corner.
#[derive(Clone, Copy, PartialEq)]
struct Rectangle {
    min: Vec2,
    max: Vec2,
}

/// One way through a portal, with a grid laid over it.
struct Pane<'a> {
    exit: Exit<'a>,
    center: Vec3,
    /// The way that lines go.
    normal: Vec3,
    /// Whether `normal` can be trusted.
    firm: bool,
    /// How far from its plane lines may really pass it.
    slack: f32,
    axes: [Vec3; 2],
    corner: Vec2,
    step: Vec2,
}

impl<'a> Pane<'a> {
    fn new(exit: Exit<'a>) -> Self {
        let (doorway, outline) = (exit.doorway, &exit.doorway.outline);
        let edges = flat::edges(&outline.corners).map(|(from, to)| (to - from).reject_from_normalized(outline.normal));
        let longest = edges.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared())).unwrap_or_default();
        let u = longest.normalize_or(outline.normal.any_orthonormal_vector());
        let axes = [u, outline.normal.cross(u)];
        let flattened =
            outline.corners.iter().map(|&corner| Vec2::from(axes.map(|axis| axis.dot(corner - outline.center))));
        let (min, max) = flattened.fold((Vec2::ZERO, Vec2::ZERO), |(min, max), at| (min.min(at), max.max(at)));
        let slack = TOUCH + rounding_at(outline.center) + doorway.depth.1 - doorway.depth.0;
        Self {
            exit,
            center: outline.center,
            normal: outline.normal * if exit.way == PortalDirection::Out { 1.0 } else { -1.0 },
            firm: !doorway.ambiguous && outline.wobble < 1e-3,
            slack,
            axes,
            corner: min - slack,
            step: (max - min + 2.0 * slack) / STEPS,
        }
    }

    /// The corners of a part, relative to `origin`.
    fn quad(&self, Rectangle { min, max }: Rectangle, origin: Vec3) -> [Vec3; 4] {
        [min, vec2(max.x, min.y), max, vec2(min.x, max.y)].map(|steps| {
            let at = self.corner + steps * self.step;
            self.center - origin + self.axes[0] * at.x + self.axes[1] * at.y
        })
    }

    /// The part around some points, which are relative to `origin`.
    fn around(&self, points: &[Vec3], origin: Vec3) -> Rectangle {
        let start = Rectangle { min: Vec2::INFINITY, max: Vec2::NEG_INFINITY };
        points.iter().fold(start, |part, &point| {
            let at = Vec2::from(self.axes.map(|axis| axis.dot(point - (self.center - origin)))) - self.corner;
            let [low, high] =
                [-self.slack, self.slack].map(|slack| ((at + slack) / self.step).clamp(Vec2::ZERO, Vec2::splat(STEPS)));
            Rectangle { min: part.min.min(low.floor()), max: part.max.max(high.ceil()) }
        })
    }

    /// The greatest height of `other` in front of it, and the least.
    fn heights(&self, other: &Self) -> (f32, f32) {
        let heights = other.exit.doorway.outline.corners.iter().map(|&corner| self.normal.dot(corner - self.center));
        heights.fold((f32::NEG_INFINITY, f32::INFINITY), |(high, low), height| (high.max(height), low.min(height)))
    }

    /// Whether, by their planes alone, a line may pass it and then `next`.
    fn may_precede(&self, next: &Self) -> bool {
        if !(self.firm && next.firm) {
            return true;
        }
        // Doors in one wall do not see each other, but both sides of a room a millimetre thick do.
        let slack = self.slack + next.slack + self.center.distance(next.center) * 1e-3;
        let least = if self.normal.dot(next.normal) < -0.999 { TOUCH } else { -slack };
        self.heights(next).0 > least && -next.heights(self).1 > least
    }
}

struct Flood<'a> {
    graph: &'a Graph,
    panes: Vec<Pane<'a>>,
    panes_of: HashMap<EntityKey, std::ops::Range<usize>>,
    passed: BTreeSet<usize>,
    budget: usize,
}

impl Flood<'_> {
    fn panes_out_of(&mut self, room: EntityKey) -> std::ops::Range<usize> {
        let panes = self.panes_of.entry(room).or_insert_with(|| {
            let first = self.panes.len();
            self.panes
                .extend(self.graph.sorted_exits(room).into_iter().filter(|exit| !exit.is_barred()).map(Pane::new));
            first..self.panes.len()
        });
        panes.clone()
    }

    fn run(&mut self, source: usize) -> Option<()> {
        let whole = Rectangle { min: Vec2::ZERO, max: Vec2::splat(STEPS) };
        let origin = self.panes[source].center;
        let light = self.panes[source].quad(whole, origin);
        // Each pane's lit part, and whether it is in the queue.
        let mut lit: HashMap<usize, (Rectangle, bool)> = HashMap::from_iter([(source, (whole, true))]);
        let mut queue = VecDeque::from([source]);
        while let Some(pass) = queue.pop_front() {
            self.passed.insert(pass);
            lit.entry(pass).and_modify(|(_, queued)| *queued = false);
            let Some(room) = self.panes[pass].exit.room() else { continue };
            let nexts = self.panes_out_of(room);
            let (first, last) = (&self.panes[source], &self.panes[pass]);
            let planes = if pass == source { Vec::new() } else { separators(&light, &last.quad(lit[&pass].0, origin)) };
            for (index, next) in nexts.clone().zip(&self.panes[nexts]) {
                let corners = [first, last, next].map(|pane| pane.exit.doorway.outline.corners.len());
                self.budget = self.budget.checked_sub(corners.into_iter().max()?)?;
                let is_done = lit.get(&index).is_some_and(|(part, _)| *part == whole);
                if is_done || next.exit.key == last.exit.key || !first.may_precede(next) || !last.may_precede(next) {
                    continue;
                }
                let mut polygon: Polygon<Vec3> =
                    next.exit.doorway.outline.corners.iter().map(|corner| corner - origin).collect();
                for &(normal, offset) in &planes {
                    polygon = flat::clip(&polygon, |point| normal.dot(point) - offset + next.slack);
                }
                if polygon.is_empty() {
                    continue;
                }
                let part = next.around(&polygon, origin);
                let is_new = !lit.contains_key(&index);
                let (known, queued) = lit.entry(index).or_insert((part, false));
                let grown = Rectangle { min: known.min.min(part.min), max: known.max.max(part.max) };
                if (std::mem::replace(known, grown) != grown || is_new) && !std::mem::replace(queued, true) {
                    queue.push_back(index);
                }
            }
        }
        Some(())
    }
}

/// Planes through an edge of one quad and a corner of the other, with `light` behind and `pass` in front.
fn separators(light: &[Vec3; 4], pass: &[Vec3; 4]) -> Vec<(Vec3, f32)> {
    let mut planes = Vec::new();
    for (edges, corners) in [(light, pass), (pass, light)] {
        for ((from, to), &corner) in
            flat::edges(edges).flat_map(|edge| corners.iter().map(move |corner| (edge, corner)))
        {
            let Some(normal) = (to - from).cross(corner - from).try_normalize() else { continue };
            let range = |quad: &[Vec3; 4]| {
                let heights = glam::Vec4::from(quad.map(|point| normal.dot(point - from)));
                (heights.min_element(), heights.max_element())
            };
            let (behind, ahead, noise) =
                (range(light), range(pass), 1e-5 + 4.0 * rounding_at(corner.abs().max(from.abs())));
            let offset = normal.dot(from);
            if behind.1 <= noise && ahead.0 >= -noise && ahead.1 - behind.0 > TOUCH {
                planes.push((normal, offset));
                continue;
            }
            if behind.0 >= -noise && ahead.1 <= noise && behind.1 - ahead.0 > TOUCH {
                planes.push((-normal, -offset));
            }
        }
    }
    planes
}
