//! What stands for a mesh in one level: its triangles, simplified to suit the cell size, in a hierarchy of boxes.

use glam::Vec3;
use oriel_geometry::{BvhNode, build_bvh};

/// Triangles in the mesh's own space, ready for nearest-point queries.
pub struct Proxy {
    pub nodes: Vec<BvhNode>,
    pub triangles: Vec<[Vec3; 3]>,
    /// Whether the triangles enclose something.
    pub solid: bool,
}

impl Proxy {
    /// Takes O(n log n) time.
    pub(crate) fn new(mut triangles: Vec<[Vec3; 3]>, solid: bool) -> Self {
        let nodes = build_bvh(&mut triangles, |triangle| bounds(triangle.iter().copied()));
        Self { nodes, triangles, solid }
    }
}

pub(crate) fn bounds(points: impl Iterator<Item = Vec3>) -> (Vec3, Vec3) {
    points.fold((Vec3::MAX, Vec3::MIN), |(min, max), point| (min.min(point), max.max(point)))
}
