//! The part of the picture that each large triangle of an object is certain to cover.
//!
//! Edges come from homogeneous coordinates (Olano and Greer, 1997), so nothing has to be clipped. An edge that two
//! triangles share is watertight on any adapter, and is kept as it is. Any other is moved inwards, by as much as
//! snapping and rounding can move it.

use foldhash::HashSet;
use glam::{DVec3, Vec3, Vec3Swizzles};
use oriel_packet::{Draw, Faces, is_sliver};

use crate::screen::{Placed, Screen};

/// A triangle of fewer pixels than this is not worth its time,
const LEAST_AREA: f64 = 24.0;
/// and one that is longer than this many times its width is too thin to be relied on.
const MOST_ELONGATION: f64 = 400.0;
/// Shared edges overlap by this many pixels, for the rounding here.
const SEAM: f64 = 1e-7;

/// A triangle, as linear functions of `(x, y, 1)` in pixels.
pub(crate) struct Occluder {
    /// Positive inside.
    pub edges: [DVec3; 3],
    /// See [`Screen::nearness`].
    pub nearness: DVec3,
    pub depths: (f64, f64),
    /// How far its depth can be trusted, in metres.
    pub slack: f64,
    pub rows: (f64, f64),
    /// In object space, in the order that makes `edges` positive. Edge `n` is across from corner `n`.
    corners: [[u32; 3]; 3],
}

/// The triangles that the renderer is given for a draw.
pub(crate) fn index_runs(draw: &Draw) -> impl Iterator<Item = &[u32]> {
    let clusters = draw
        .cut
        .iter()
        .flat_map(|cut| cut.clusters.iter().map(|&cluster| &cut.hierarchy.indices()[cut.hierarchy.range(cluster)]));
    clusters.chain(draw.cut.is_none().then_some(&draw.geometry.indices[..]))
}

/// Adds the large triangles of one instance that face the camera.
pub(crate) fn collect(screen: &Screen, draw: &Draw, placed: &Placed, occluders: &mut Vec<Occluder>) {
    // With y downwards, a front face turns clockwise.
    let front = if draw.mirrored == (draw.faces == Faces::Back) { -1.0 } else { 1.0 };
    for &indices in index_runs(draw).flat_map(|run| run.as_chunks::<3>().0) {
        let mut corners = indices.map(|index| draw.geometry.positions[index as usize]);
        let mut points = corners.map(|corner| placed.to_image(corner));
        let [a, b, c] = points.map(|point| screen.homogeneous(point));
        let turn = a.cross(b).dot(c);
        let is_small = turn.abs() < 2.0 * LEAST_AREA * (a.z * b.z * c.z) && a.z.min(b.z).min(c.z) > 0.0;
        if is_small || (draw.faces != Faces::Both && turn * front <= 0.0) || is_sliver(corners) {
            continue;
        }
        if turn < 0.0 {
            corners.swap(0, 1);
            points.swap(0, 1);
        }
        occluders.extend(Occluder::new(screen, corners, points, turn.abs(), placed.error));
    }
}

impl Occluder {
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
            corners: corners.map(|corner| (corner + Vec3::ZERO).to_array().map(f32::to_bits)),
        })
    }

    fn directed_edges(&self) -> [[[u32; 3]; 2]; 3] {
        let [a, b, c] = self.corners;
        [[b, c], [c, a], [a, b]]
    }
}

/// Moves the open edges of one object's occluders inwards, by `snap` pixels and `error` metres.
pub(crate) fn shrink(screen: &Screen, occluders: &mut [Occluder], snap: f64, error: f64) {
    let directed: HashSet<_> = occluders.iter().flat_map(Occluder::directed_edges).collect();
    for occluder in occluders {
        let per_metre = screen.zoom * if screen.orthographic { DVec3::Z } else { occluder.nearness };
        let margin = DVec3::Z * snap + per_metre * error;
        for ([from, to], edge) in occluder.directed_edges().into_iter().zip(&mut occluder.edges) {
            let inwards = if directed.contains(&[to, from]) { DVec3::Z * -SEAM } else { margin };
            *edge -= inwards * edge.xy().length();
        }
    }
}
