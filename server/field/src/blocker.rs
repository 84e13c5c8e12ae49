//! The primitives that block light, and the shapes that are made of them.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use glam::Vec3;
use oriel_scene::{Aabb, ContentHash, Geometry};
use parking_lot::Mutex;

use crate::shape::{Shape, Triangles};

/// A cut-out is judged at about this many points, and at four or more in each triangle.
const CUTOUT_SAMPLES: usize = 16_384;
const MOST_DIVISIONS: usize = 32;

/// A primitive of triangles.
pub struct Blocker {
    pub geometry: Arc<Geometry>,
    /// `None` if it is solid all over.
    pub cutout: Option<Cutout>,
}

/// Whether light is stopped at the point of a triangle whose corners have these weights.
type Blocks = dyn Fn(&Geometry, usize, Vec3) -> bool + Send + Sync;

/// Where a primitive has holes.
pub struct Cutout {
    /// The hash of all that `blocks` depends on, besides the geometry.
    pub hash: ContentHash,
    pub blocks: Box<Blocks>,
}

impl Blocker {
    /// A triangle, or the pieces of it that are left between its holes.
    fn pieces(&self, triangle: usize) -> impl Iterator<Item = [Vec3; 3]> {
        let Self { geometry, cutout } = self;
        let [a, b, c] = geometry.triangles()[triangle].map(|vertex| geometry.positions[vertex as usize]);
        let with_holes = cutout.as_ref().and_then(|cutout| {
            let divisions = (CUTOUT_SAMPLES / geometry.triangles().len()).isqrt().clamp(2, MOST_DIVISIONS);
            let is_solid = |[p, q, r]: &[Vec3; 3]| (cutout.blocks)(geometry, triangle, (p + q + r) / 3.0);
            let solid: Vec<_> = subdivision(divisions).filter(is_solid).collect();
            (solid.len() < divisions * divisions).then_some(solid)
        });
        let whole = with_holes.is_none().then_some([a, b, c]);
        let place = move |weights: Vec3| a * weights.x + b * weights.y + c * weights.z;
        whole.into_iter().chain(with_holes.into_iter().flatten().map(move |piece| piece.map(place)))
    }
}

/// The `n * n` equal triangles of a triangle, by the weights of their corners.
fn subdivision(n: usize) -> impl Iterator<Item = [Vec3; 3]> {
    let at = move |(i, j): (usize, usize)| Vec3::new((n - i - j) as f32, i as f32, j as f32) / n as f32;
    (0..n).flat_map(move |i| (0..n - i).map(move |j| (i, j))).flat_map(move |(i, j)| {
        let inverted = (i + j + 1 < n).then_some([(i + 1, j), (i + 1, j + 1), (i, j + 1)]);
        [[(i, j), (i + 1, j), (i, j + 1)]].into_iter().chain(inverted).map(move |corners| corners.map(at))
    })
}

impl Triangles for Vec<Blocker> {
    fn corners(&self) -> Box<dyn Iterator<Item = [Vec3; 3]> + '_> {
        Box::new(
            self.iter().flat_map(|blocker| {
                (0..blocker.geometry.triangles().len()).flat_map(|triangle| blocker.pieces(triangle))
            }),
        )
    }
}

impl Shape {
    /// Blockers of equal content share a shape, and so its preparation, in every world and for as long as one is in
    /// use. `None` if there are none.
    pub fn shared(blockers: Vec<Blocker>) -> Option<Arc<Self>> {
        static SHAPES: Mutex<Shapes> = Mutex::new(Shapes { by_content: BTreeMap::new(), sweep_at: 0 });
        if blockers.is_empty() {
            return None;
        }
        let hash = ContentHash::of(blockers.iter().flat_map(|Blocker { geometry, cutout }| {
            [&geometry.hash.0[..], cutout.as_ref().map_or(&[0; 32], |cutout| &cutout.hash.0)]
        }));
        let mut shapes = SHAPES.lock();
        if let Some(shape) = shapes.by_content.get(&hash.0).and_then(Weak::upgrade) {
            return Some(shape);
        }
        if shapes.by_content.len() >= shapes.sweep_at {
            shapes.by_content.retain(|_, shape| shape.strong_count() > 0);
            shapes.sweep_at = 2 * shapes.by_content.len() + 64;
        }
        let bounds = blockers.iter().fold(Aabb::EMPTY, |bounds, blocker| bounds.union(&blocker.geometry.bounds));
        let triangle_count = blockers.iter().map(|blocker| blocker.geometry.triangles().len()).sum();
        let shape = Self::new(triangle_count, Box::new(blockers), bounds.min, bounds.max);
        shapes.by_content.insert(hash.0, Arc::downgrade(&shape));
        Some(shape)
    }
}

struct Shapes {
    by_content: BTreeMap<[u8; 32], Weak<Shape>>,
    /// The number of entries at which the dead ones are next removed.
    sweep_at: usize,
}
