//! Where the trace starts. Rays start on the near plane, not at the eye, and the near plane can reach through a
//! portal, through a wall or, in an orthographic view, across the whole level.

use glam::{Vec2, Vec3};
use oriel_scene::{Aabb, EntityKey};

use super::Trace;
use crate::shape::flat::{self, Polygon};
use crate::shape::{Hull, TOUCH};
use crate::view::{CullCamera, Window};

/// Once the part of the near plane that is in no room is in this many pieces, it is not whittled down any further.
const MOST_PIECES: usize = 256;

impl Trace<'_> {
    pub(super) fn start(&mut self, camera_room: EntityKey) {
        let (graph, lens) = (self.graph, self.lens);
        let (whole, corners) = (lens.whole(), lens.near_corners());
        let mut rooms = Vec::new();
        graph.rooms_near(&Aabb::from_points(corners), |key, room, hull| rooms.push((key, room, hull)));
        rooms.sort_unstable_by_key(|(_, room, _)| &room.id);
        let is_deep_in =
            |hull: &Hull| corners.iter().all(|&corner| hull.heights(corner).all(|(_, height)| height < -TOUCH));
        let innermost = rooms.iter().filter(|(_, _, hull)| is_deep_in(hull)).map(|(_, room, _)| room.priority).max();

        let screen = Polygon::from_slice(&lens.screen.corners());
        let (mut starts, mut uncovered) = (vec![(camera_room, whole)], vec![screen.clone()]);
        for (key, _, hull) in rooms.into_iter().filter(|(_, room, _)| Some(room.priority) >= innermost) {
            let inside = cross_section(lens, hull, TOUCH)
                .iter()
                .fold(screen.clone(), |part, &side| flat::clip(&part, |at| height(side, at)));
            if !inside.is_empty() {
                starts.push((key, window_around(lens, &inside)));
                if uncovered.len() < MOST_PIECES {
                    let sides = cross_section(lens, hull, 0.0);
                    uncovered = uncovered.into_iter().flat_map(|piece| subtract(piece, &sides)).collect();
                }
            }
        }
        self.beyond = uncovered.iter().fold(Window::EMPTY, |all, piece| all.union(&window_around(lens, piece)));

        for (key, window) in starts {
            self.widen(key, &window).is_start = true;
            for exit in graph.exits(key).filter(|exit| exit.doorway.is_passed(exit.way, &corners)) {
                if exit.doorway.leaks(exit.way) {
                    self.beyond = self.beyond.union(&window);
                }
                if let Some(room) = exit.room() {
                    self.widen(room, &window).is_start = true;
                }
            }
        }
    }
}

fn window_around(lens: &CullCamera, polygon: &[Vec2]) -> Window {
    Window::around(polygon.iter().copied()).grown(lens.margin_at(lens.near)).intersection(&lens.whole())
}

/// The lines in which the faces of a hull, grown by `metres` and by half the margin, cut the near plane. See [`height`].
fn cross_section(lens: &CullCamera, hull: &Hull, metres: f32) -> Vec<Vec3> {
    let (spread, reach) = (lens.spread(lens.near), metres + 0.5 * lens.margin_metres);
    let line = |(normal, height): (Vec3, f32)| {
        let offset = reach - height - normal.dot(lens.ahead) * lens.near;
        Vec3::new(-normal.dot(lens.right) * spread, -normal.dot(lens.up) * spread, offset)
    };
    hull.heights(lens.eye).map(line).collect()
}

/// A point's height is positive on the inner side of a line.
fn height(line: Vec3, at: Vec2) -> f32 {
    line.dot(at.extend(1.0))
}

/// The parts of a polygon that are outside any of the lines.
fn subtract(whole: Polygon<Vec2>, lines: &[Vec3]) -> Vec<Polygon<Vec2>> {
    let (mut rest, mut pieces) = (whole.clone(), Vec::new());
    for &line in lines {
        if rest.iter().any(|&at| height(line, at) < 0.0) {
            pieces.push(flat::clip(&rest, |at| -height(line, at)));
            rest = flat::clip(&rest, |at| height(line, at));
        }
    }
    if rest.is_empty() { vec![whole] } else { pieces }
}
