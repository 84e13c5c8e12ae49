//! A mesh as the field sees it, prepared on first use.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use glam::Vec3;
use parking_lot::Mutex;

use crate::proxy::{self, Proxy};
use crate::weld::WeldedMesh;

/// How far simplifying may move a surface, in cells. Filtering can be wrong by half a cell's diagonal, 0.87 cells,
/// and the two together must stay under one.
const TOLERANCE: f64 = 0.12;

/// Where a shape gets its triangles from, if it is ever composited.
pub(crate) trait Triangles: Send + Sync {
    fn corners(&self) -> Box<dyn Iterator<Item = [Vec3; 3]> + '_>;
}

impl Triangles for Vec<[Vec3; 3]> {
    fn corners(&self) -> Box<dyn Iterator<Item = [Vec3; 3]> + '_> {
        Box::new(self.iter().copied())
    }
}

/// The triangles of a mesh, and the proxies that have been made of them.
pub struct Shape {
    pub(crate) min: Vec3,
    pub(crate) max: Vec3,
    pub(crate) triangle_count: usize,
    triangles: Box<dyn Triangles>,
    welded: OnceLock<WeldedMesh>,
    /// The proxies are keyed by the power of two of the cell size that they suit.
    proxies: Mutex<BTreeMap<i32, Arc<OnceLock<Arc<Proxy>>>>>,
}

impl Shape {
    /// A shape of counter-clockwise triangles.
    pub fn from_triangles(triangles: Vec<[Vec3; 3]>) -> Arc<Self> {
        let (min, max) = proxy::bounds(triangles.iter().flatten().copied());
        Self::new(triangles.len(), Box::new(triangles), min, max)
    }

    pub(crate) fn new(triangle_count: usize, triangles: Box<dyn Triangles>, min: Vec3, max: Vec3) -> Arc<Self> {
        Arc::new(Self { min, max, triangle_count, triangles, welded: OnceLock::new(), proxies: Mutex::default() })
    }

    /// The proxy for cells that are at least `cell_size` wide in the shape's own units. Slow the first time.
    pub(crate) fn proxy(&self, cell_size: f64) -> Arc<Proxy> {
        // The allowance keeps a rotation's rounding error from halving the tolerance. The limits bound the number
        // of proxies: below them nothing is left to gain, and above them the shape is a point.
        let size = f64::from((self.max - self.min).length()).max(f64::from(f32::MIN_POSITIVE));
        let exponent = libm::ilogb((cell_size * 1.001).clamp(size * 1e-6, size * 32.0));
        let slot = Arc::clone(self.proxies.lock().entry(exponent).or_default());
        Arc::clone(slot.get_or_init(|| {
            let welded = self.welded.get_or_init(|| WeldedMesh::new(self.triangles.corners()));
            Arc::new(Proxy::new(welded.simplified(libm::ldexp(TOLERANCE, exponent) as f32), welded.solid))
        }))
    }
}
