//! Lines that show the level's structure, and what the trace made of it.

use std::f32::consts::TAU;

use glam::Vec3;
use oriel_scene::{Aabb, Camera, Culling, World};

use crate::Visibility;
use crate::graph::PortalDirection;
use crate::occluder::PlacedOccluder;
use crate::shape::flat;
use crate::trace::Trace;
use crate::view::CullCamera;
use crate::warnings::Role;

type Color = [f32; 4];

const SEEN_ROOM: Color = [1.0, 1.0, 1.0, 1.0];
const UNSEEN: Color = [0.15, 0.25, 0.6, 1.0];
const SEEN_PORTAL: Color = [0.05, 1.0, 0.1, 1.0];
const CLOSED_PORTAL: Color = [1.0, 0.03, 0.03, 1.0];
const FAULTY: Color = [1.0, 0.35, 0.0, 1.0];
const OCCLUDER: Color = [0.8, 0.05, 1.0, 1.0];
const BOUNDS: Color = [0.0, 0.8, 1.0, 1.0];
const FRUSTUM: Color = [1.0, 0.9, 0.0, 1.0];
/// How far a frustum without a far plane is drawn, in metres.
const FRUSTUM_LENGTH: f32 = 20.0;

/// What to outline.
#[derive(Clone, Copy, Debug, Default)]
pub struct DebugLayers {
    pub rooms: bool,
    pub portals: bool,
    pub occluders: bool,
    /// The world boxes of what is drawn.
    pub bounds: bool,
    pub frustum: bool,
}

/// A line in world space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DebugLine {
    pub from: Vec3,
    pub to: Vec3,
    /// Linear RGBA.
    pub color: [f32; 4],
}

impl Visibility {
    /// `camera` is the one that culls. The order depends on the world's content alone.
    pub fn debug_lines(&self, world: &World, camera: &Camera, culling: Culling, layers: DebugLayers) -> Vec<DebugLine> {
        let lens = CullCamera::new(camera);
        let trace = self.trace(&lens, self.graph.room_at(camera.eye), culling).ok();
        let mut lines = LineList::default();
        if layers.rooms {
            self.draw_rooms(&mut lines, trace.as_ref());
        }
        if layers.portals {
            self.draw_portals(&mut lines, &lens, trace.as_ref());
        }
        if layers.occluders {
            self.occluders.by_key.values().for_each(|occluder| lines.occluder(occluder));
        }
        if layers.bounds {
            self.cull(world, camera, culling).visible.iter().for_each(|&key| lines.cuboid(&self.objects.bounds(key)));
        }
        if layers.frustum {
            let far = lens.far.min(lens.near + FRUSTUM_LENGTH);
            lines.prism(
                &lens.near_corners(),
                &lens.screen.corners().map(|corner| lens.unproject(corner, far)),
                FRUSTUM,
            );
        }
        // Where lines coincide the last one shows, so what was not seen goes first.
        lines.0.sort_unstable_by_key(|line| {
            let ends = [line.from, line.to].map(|end| end.to_array().map(f32::to_bits));
            (line.color != UNSEEN, line.color.map(f32::to_bits), ends)
        });
        lines.0
    }

    fn draw_rooms(&self, lines: &mut LineList, trace: Option<&Trace>) {
        for (key, room) in self.graph.sorted_rooms() {
            let color = match trace.and_then(|trace| trace.visit(key)) {
                _ if self.warnings.of(key, Role::Room).next().is_some() => FAULTY,
                Some(_) => SEEN_ROOM,
                None => UNSEEN,
            };
            room.hull.iter().flat_map(|hull| &hull.edges).for_each(|&[from, to]| lines.line(from, to, color));
        }
    }

    fn draw_portals(&self, lines: &mut LineList, lens: &CullCamera, trace: Option<&Trace>) {
        self.graph.portals.iter().for_each(|(&key, portal)| {
            let is_seen = |(doorway, trace): (&crate::graph::Doorway, &Trace)| {
                doorway.rooms().filter_map(|room| trace.visit(room)).any(|visit| {
                    let way = doorway.way_from(visit.key);
                    (way == PortalDirection::Out || !portal.one_way)
                        && !visit.window.intersection(&doorway.window(lens, way)).is_empty()
                })
            };
            let color = match () {
                () if portal.closed => CLOSED_PORTAL,
                () if self.warnings.of(key, Role::Portal).next().is_some() => FAULTY,
                () if portal.doorway.as_ref().zip(trace).is_some_and(is_seen) => SEEN_PORTAL,
                () => UNSEEN,
            };
            let outline = &portal.outline;
            lines.polygon(&outline.corners, color);
            lines.line(outline.center, outline.center + outline.normal * (0.3 * outline.width).min(0.5), color);
        });
    }
}

#[derive(Default)]
struct LineList(Vec<DebugLine>);

impl LineList {
    fn line(&mut self, from: Vec3, to: Vec3, color: Color) {
        self.0.push(DebugLine { from, to, color });
    }

    fn polygon(&mut self, corners: &[Vec3], color: Color) {
        flat::edges(corners).for_each(|(from, to)| self.line(from, to, color));
    }

    fn prism(&mut self, back: &[Vec3; 4], front: &[Vec3; 4], color: Color) {
        self.polygon(back, color);
        self.polygon(front, color);
        back.iter().zip(front).for_each(|(&from, &to)| self.line(from, to, color));
    }

    fn cuboid(&mut self, bounds: &Aabb) {
        let [a, b, c, d, e, f, g, h] = bounds.corners();
        self.prism(&[a, b, d, c], &[e, f, h, g], BOUNDS);
    }

    fn occluder(&mut self, occluder: &PlacedOccluder) {
        match occluder {
            PlacedOccluder::Polygon { points, holes, .. } => {
                std::iter::once(points).chain(holes).for_each(|corners| self.polygon(corners, OCCLUDER));
            }
            PlacedOccluder::Sphere { world_from_unit } => flat::edges(&Vec3::AXES).for_each(|(u, v)| {
                let circle: [Vec3; 32] = std::array::from_fn(|step| {
                    let (sin, cos) = libm::sincosf(step as f32 * TAU / 32.0);
                    world_from_unit.transform_point3(u * cos + v * sin)
                });
                self.polygon(&circle, OCCLUDER);
            }),
        }
    }
}
