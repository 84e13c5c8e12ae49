//! The part of the picture that each large triangle of an object is certain to cover.
//!
//! Edges come from homogeneous coordinates (Olano and Greer, 1997), so nothing has to be clipped. An edge that two
//! triangles share is watertight on any adapter, and is kept as it is. Any other is moved inwards, by as much as
//! snapping and rounding can move it.

use foldhash::{HashSet, HashSetExt};
use glam::{DVec3, Vec3, Vec3Swizzles};
use oriel_packet::{Draw, Faces, is_sliver};

use super::region::Region;
use super::samples::Samples;
use super::screen::{Placed, Rectangle, Screen};

/// What is behind an occluder by less than this share of its depth may yet win the depth test.
pub(super) const DEPTH_SLACK: f64 = 0.05;
/// A triangle of fewer pixels than this is not worth its time.
const LEAST_AREA: f64 = 24.0;
/// A triangle that is longer than this many times its width is too thin to be relied on.
const MOST_ELONGATION: f64 = 400.0;
/// Shared edges overlap by this many pixels, for the rounding here.
const SEAM: f64 = 3e-4;

/// A triangle, as linear functions of `(x, y, 1)` in pixels.
pub(super) struct Occluder {
    /// The edge functions, which are positive inside.
    pub edges: [DVec3; 3],
    /// See [`Screen::nearness`].
    pub nearness: DVec3,
    pub depths: (f64, f64),
    /// How far its depth can be trusted, in metres.
    pub slack: f64,
    pub rows: (f64, f64),
    /// The corners in object space, in the order that makes `edges` positive. Edge `n` is across from corner `n`.
    corners: [u128; 3],
    /// The corners in image space.
    points: [DVec3; 3],
}

pub(super) fn triangle_count(draw: &Draw) -> usize {
    draw.index_runs().map(<[u32]>::len).sum::<usize>() / 3
}

/// The sign of the turn of a triangle that a one-sided draw shows. With y downwards, a front face turns clockwise.
pub(super) fn front_turn(draw: &Draw) -> f64 {
    if draw.mirrored == (draw.faces == Faces::Back) { -1.0 } else { 1.0 }
}

/// Adds the large triangles of one instance that face the camera.
pub(super) fn collect(screen: &Screen, draw: &Draw, placed: &Placed, occluders: &mut Vec<Occluder>) {
    for &indices in draw.index_runs().flat_map(|run| run.as_chunks::<3>().0) {
        let corners = indices.map(|index| draw.geometry.positions[index as usize]);
        occluders.extend(Occluder::of(screen, draw, corners, corners.map(|at| placed.to_image(at)), placed.error));
    }
}

impl Occluder {
    /// The triangle with these corners, which lie at `points` in image space, if it is large and faces the camera.
    #[inline]
    pub fn of(
        screen: &Screen,
        draw: &Draw,
        mut corners: [Vec3; 3],
        mut points: [DVec3; 3],
        error: f64,
    ) -> Option<Self> {
        let [a, b, c] = points.map(|point| screen.homogeneous(point));
        let turn = a.cross(b).dot(c);
        let is_small = turn.abs() < 2.0 * LEAST_AREA * (a.z * b.z * c.z) && a.z.min(b.z).min(c.z) > 0.0;
        if is_small || (draw.faces != Faces::Both && turn * front_turn(draw) <= 0.0) || is_sliver(corners) {
            return None;
        }
        if turn < 0.0 {
            corners.swap(0, 1);
            points.swap(0, 1);
        }
        Self::new(screen, corners, points, turn.abs(), error)
    }

    fn new(screen: &Screen, corners: [Vec3; 3], points: [DVec3; 3], turn: f64, error: f64) -> Option<Self> {
        let depths = DVec3::from(points.map(|point| point.z));
        let homogeneous @ [a, b, c] = points.map(|point| screen.homogeneous(point));
        let is_off = |height: &dyn Fn(&DVec3) -> f64| homogeneous.iter().all(|point| height(point) < 0.0);
        let is_off_screen =
            (0..2).any(|i| is_off(&|point| point[i]) || is_off(&|point| screen.size[i] * point.z - point[i]));
        if is_off_screen || depths.max_element() <= screen.near || depths.min_element() >= screen.far {
            return None;
        }
        let edges = [b.cross(c), c.cross(a), a.cross(b)].map(|edge| edge / turn);
        let rows = match screen.around(&points) {
            Some(rectangle) => {
                let length = rectangle.min.distance(rectangle.max).min(screen.size.length());
                let width = turn / (a.z * b.z * c.z) / rectangle.min.distance(rectangle.max);
                (width * MOST_ELONGATION > length).then_some((rectangle.min.y - 1.0, rectangle.max.y + 1.0))?
            }
            None => (-1.0, f64::INFINITY),
        };
        let weights = if screen.orthographic { -depths } else { DVec3::ONE };
        let nearness = edges[0] * weights.x + edges[1] * weights.y + edges[2] * weights.z;
        // Seen nearly edge on, its depth changes faster than a sample's place is known.
        let spread = if screen.orthographic { 0.02 * (depths.max_element() - depths.min_element()) } else { 0.0 };
        let is_edge_on = !screen.orthographic && nearness.xy().length() * depths.max_element() > 1.0;
        (nearness.is_finite() && !is_edge_on).then(|| Self {
            edges,
            nearness,
            depths: (depths.min_element(), depths.max_element()),
            slack: spread + 2.0 * error,
            rows,
            points,
            corners: corners.map(|corner| bytemuck::cast((corner + Vec3::ZERO).extend(0.0))),
        })
    }

    /// Returns the triangle's edges, and a fourth side that keeps clear of the near plane.
    pub fn unclipped_sides(&self, screen: &Screen) -> [DVec3; 4] {
        let (near, [a, b, c]) = (screen.near * (1.0 + DEPTH_SLACK) + self.slack, self.edges);
        [a, b, c, if self.depths.0 < near { DVec3::Z * screen.nearness(near) - self.nearness } else { DVec3::Z }]
    }

    /// The part of it that is past the near plane, and no deeper than `reach`.
    pub fn region_up_to(&self, screen: &Screen, reach: f64) -> Region {
        let [a, b, c, near] = self.unclipped_sides(screen);
        let far = if reach < self.depths.1 { self.nearness - DVec3::Z * screen.nearness(reach) } else { DVec3::Z };
        Region::new(&[a, b, c, near, far], self.rows)
    }

    fn directed_edges(&self) -> [(u128, u128); 3] {
        let [a, b, c] = self.corners;
        [(b, c), (c, a), (a, b)]
    }
}

/// Moves the open edges of one object's occluders inwards, by as far as snapping and `error` metres may move them.
pub(super) fn shrink(screen: &Screen, samples: &Samples, occluders: &mut [Occluder], error: f64) {
    let mut directed = HashSet::with_capacity(3 * occluders.len());
    directed.extend(occluders.iter().flat_map(Occluder::directed_edges));
    let is_on_sample = |point: DVec3| {
        let w = screen.w(point.z);
        let (at, margin) = (point.xy() / w, samples.snap + error * screen.zoom / w);
        point.z >= screen.near && samples.any_in(&Rectangle { min: at - margin, max: at + margin })
    };
    for occluder in occluders {
        let per_metre = screen.zoom * if screen.orthographic { DVec3::Z } else { occluder.nearness };
        let margin = DVec3::Z * samples.snap + per_metre * error;
        // A corner may be on the outline even between two shared edges, and then its sample can fall to no triangle.
        let [a, b, c] = occluder.points.map(is_on_sample);
        let edges = occluder.directed_edges().into_iter().zip([b || c, c || a, a || b]);
        for (((from, to), ends_on_sample), edge) in edges.zip(&mut occluder.edges) {
            let is_watertight = !ends_on_sample && directed.contains(&(to, from));
            *edge -= if is_watertight { DVec3::Z * -SEAM } else { margin } * edge.xy().length();
        }
    }
}
