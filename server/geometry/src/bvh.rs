//! A bounding volume hierarchy over things that do not move, in an array that a GPU can read too.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};

/// The most items in a leaf.
const LEAF_SIZE: usize = 4;

/// A box of the hierarchy. Nodes are in depth-first order, so an inner node's first child follows it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct BvhNode {
    pub center: Vec3,
    /// The first node after this one's subtree. That of a first child is the second child.
    pub skip: u32,
    pub half_size: Vec3,
    /// The first item times eight, plus their number, which is zero for an inner node.
    leaf: u32,
}

impl BvhNode {
    /// The places of a leaf's items. An inner node has none.
    #[inline]
    pub fn items(&self) -> Range<usize> {
        let first = (self.leaf >> 3) as usize;
        first..first + (self.leaf & 7) as usize
    }
}

/// Puts `items` in the order of the leaves, in O(n log n) time. `corners` gives the least and the greatest of an item.
pub fn build_bvh<T>(items: &mut [T], corners: impl Fn(&T) -> (Vec3, Vec3)) -> Vec<BvhNode> {
    let mut nodes = Vec::new();
    if !items.is_empty() {
        add_subtree(&mut nodes, items, 0, &corners);
    }
    nodes
}

fn add_subtree<T>(nodes: &mut Vec<BvhNode>, items: &mut [T], first: usize, corners: &impl Fn(&T) -> (Vec3, Vec3)) {
    let (min, max) = items.iter().map(corners).fold((Vec3::MAX, Vec3::MIN), |a, b| (a.0.min(b.0), a.1.max(b.1)));
    let index = nodes.len();
    nodes.push(BvhNode { center: min * 0.5 + max * 0.5, skip: 0, half_size: max * 0.5 - min * 0.5, leaf: 0 });
    if items.len() <= LEAF_SIZE {
        nodes[index].leaf = (first << 3 | items.len()) as u32;
    } else {
        let middle = split(items, corners);
        let (left, right) = items.split_at_mut(middle);
        add_subtree(nodes, left, first, corners);
        add_subtree(nodes, right, first + middle, corners);
    }
    nodes[index].skip = nodes.len() as u32;
}

/// Reorders the items into two groups, each of at least a quarter of them, and says where the second starts.
/// Size counts as a fourth axis, which keeps a wall from swelling the boxes of the small things in front of it.
fn split<T>(items: &mut [T], corners: &impl Fn(&T) -> (Vec3, Vec3)) -> usize {
    let key = |item: &T| {
        let (min, max) = corners(item);
        (min + max).extend((max - min).max_element())
    };
    let (low, high) = items.iter().map(key).fold((Vec4::MAX, Vec4::MIN), |(l, h), k| (l.min(k), h.max(k)));
    let axis = (high - low).max_position();
    let below = items.iter().filter(|item| key(item)[axis] < low[axis].midpoint(high[axis])).count();
    let middle = below.clamp(items.len() / 4, items.len() - items.len() / 4);
    items.select_nth_unstable_by(middle, |a, b| key(a)[axis].total_cmp(&key(b)[axis]));
    middle
}
