//! What stands for a mesh in one level: its triangles, simplified to suit the cell size, in a hierarchy of boxes.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

/// The most triangles in a leaf.
const LEAF_SIZE: usize = 4;

/// A box of the hierarchy. Nodes are in depth-first order, so an inner node's first child follows it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct BvhNode {
    pub(crate) center: Vec3,
    /// The first node after this one's subtree. That of a first child is the second child.
    pub(crate) skip: u32,
    pub(crate) half_size: Vec3,
    /// The first triangle times eight, plus their number, which is zero for an inner node.
    leaf: u32,
}

impl BvhNode {
    pub(crate) fn triangles(&self) -> std::ops::Range<usize> {
        let first = (self.leaf >> 3) as usize;
        first..first + (self.leaf & 7) as usize
    }
}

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
        let mut nodes = Vec::new();
        if !triangles.is_empty() {
            build(&mut nodes, &mut triangles, 0);
        }
        Self { nodes, triangles, solid }
    }
}

fn build(nodes: &mut Vec<BvhNode>, triangles: &mut [[Vec3; 3]], first: usize) {
    let (min, max) = bounds(triangles.iter().flatten().copied());
    let index = nodes.len();
    nodes.push(BvhNode { center: min * 0.5 + max * 0.5, skip: 0, half_size: max * 0.5 - min * 0.5, leaf: 0 });
    if triangles.len() <= LEAF_SIZE {
        nodes[index].leaf = (first << 3 | triangles.len()) as u32;
    } else {
        let middle = split(triangles);
        let (left, right) = triangles.split_at_mut(middle);
        build(nodes, left, first);
        build(nodes, right, first + middle);
    }
    nodes[index].skip = nodes.len() as u32;
}

/// Reorders the triangles into two groups, each of at least a quarter of them, and says where the second starts.
/// Size counts as a fourth axis, which keeps a wall from swelling the boxes of the small things in front of it.
fn split(triangles: &mut [[Vec3; 3]]) -> usize {
    let key = |triangle: &[Vec3; 3]| {
        let (min, max) = bounds(triangle.iter().copied());
        (min + max).extend((max - min).max_element())
    };
    let (low, high) =
        triangles.iter().map(key).fold((glam::Vec4::MAX, glam::Vec4::MIN), |(l, h), k| (l.min(k), h.max(k)));
    let axis = (high - low).max_position();
    let below = triangles.iter().filter(|triangle| key(triangle)[axis] < low[axis].midpoint(high[axis])).count();
    let middle = below.clamp(triangles.len() / 4, triangles.len() - triangles.len() / 4);
    triangles.select_nth_unstable_by(middle, |a, b| key(a)[axis].total_cmp(&key(b)[axis]));
    middle
}

pub(crate) fn bounds(points: impl Iterator<Item = Vec3>) -> (Vec3, Vec3) {
    points.fold((Vec3::MAX, Vec3::MIN), |(min, max), point| (min.min(point), max.max(point)))
}
