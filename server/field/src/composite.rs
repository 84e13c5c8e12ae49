//! The CPU composite of one brick: the twin of `field_composite.wesl`.
//!
//! It takes about the logarithm of the triangles of each instance that is binned to it, and at worst all of them.

use glam::{Mat3A, Vec3A};
use oriel_geometry::BvhNode;

use crate::BAND;
use crate::dirty::Brick;
use crate::lanes::{self, Lanes};
use crate::proxy::Proxy;
use crate::update::PlacedSource;

const BRICK_CENTER: Vec3A = Vec3A::splat(1.5);

/// Buffers that are reused from brick to brick.
#[derive(Default)]
pub(crate) struct Compositor {
    nearest_first: Vec<(f32, u32)>,
    stack: Vec<NodeBounds>,
}

impl Compositor {
    /// The signed distance, in cells, from each wanted cell of `brick` to the nearest of the `binned` placements.
    #[allow(unsafe_code)]
    pub fn brick(&mut self, brick: &Brick, placements: &[PlacedSource], binned: &[u32]) -> Lanes {
        if binned.is_empty() {
            return [[BAND; 16]; 4];
        }
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2, which is all that the function asks for.
            return unsafe { self.brick_with_avx2(brick, placements, binned) };
        }
        self.brick_portably(brick, placements, binned)
    }

    /// Does the same operations on wider registers, which gives the same bits in about half of the time.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn brick_with_avx2(&mut self, brick: &Brick, placements: &[PlacedSource], binned: &[u32]) -> Lanes {
        self.brick_portably(brick, placements, binned)
    }

    #[inline(always)]
    fn brick_portably(&mut self, brick: &Brick, placements: &[PlacedSource], binned: &[u32]) -> Lanes {
        self.nearest_first.clear();
        for &index in binned {
            self.nearest_first
                .push((BrickSource::new(&placements[index as usize], brick).locate(0).remoteness(), index));
        }
        self.nearest_first.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

        // Squared distances: to the nearest surface, and to the surface of what a cell is deepest in. A cell that is
        // not wanted, or is inside something, has a `nearest` of zero, for which no search goes on.
        let (mut nearest, mut depth) = ([[0.0f32; 16]; 4], [[0.0f32; 16]; 4]);
        cells_of(brick.wanted).for_each(|cell| nearest.as_flattened_mut()[cell] = BAND * BAND);
        for &(_, index) in &self.nearest_first {
            let placement = &placements[index as usize];
            let instance = BrickSource::new(placement, brick);
            let inside = brick.wanted & instance.cells_inside(placement);
            cells_of(inside).for_each(|cell| nearest.as_flattened_mut()[cell] = BAND * BAND);
            instance.approach(&mut nearest, &mut self.stack);
            for cell in cells_of(inside) {
                let below_surface = std::mem::take(&mut nearest.as_flattened_mut()[cell]);
                depth.as_flattened_mut()[cell] = depth.as_flattened()[cell].max(below_surface);
            }
        }
        for (nearest, depth) in nearest.as_flattened_mut().iter_mut().zip(depth.as_flattened()) {
            *nearest = nearest.sqrt() - depth.sqrt();
        }
        nearest
    }
}

/// The numbers of the set bits.
pub(crate) fn cells_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let cell = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (cell < 64).then_some(cell)
    })
}

/// A node's box, in the cells of a brick.
#[derive(Clone, Copy)]
struct NodeBounds {
    center: Vec3A,
    half_size: Vec3A,
    node: u32,
}

impl NodeBounds {
    /// Ranks boxes, so that the search starts with those likeliest to rule out the rest.
    #[inline(always)]
    fn remoteness(&self) -> f32 {
        let offset = (self.center - BRICK_CENTER).abs();
        (offset - self.half_size).max(Vec3A::ZERO).length_squared() + offset.length_squared() / 64.0
    }

    /// The axes along which the box spans a cell of the brick.
    #[inline(always)]
    fn spans_a_cell(&self) -> glam::BVec3A {
        let first = (self.center - self.half_size).max(Vec3A::ZERO).ceil();
        first.cmple((self.center + self.half_size).min(Vec3A::splat(3.0)))
    }
}

/// A placement as one brick sees it.
struct BrickSource<'a> {
    proxy: &'a Proxy,
    brick_from_local: Mat3A,
    translation: Vec3A,
    /// Takes the half size of a local box to that of a box around it.
    spread: Mat3A,
    slack: f32,
}

impl<'a> BrickSource<'a> {
    #[inline(always)]
    fn new(placement: &'a PlacedSource, brick: &Brick) -> Self {
        Self {
            proxy: &placement.proxy,
            brick_from_local: placement.cells_from_local,
            translation: (placement.origin_cell - brick.corner).as_vec3a() + placement.origin_fraction,
            spread: placement.cells_from_local.abs(),
            slack: placement.slack,
        }
    }

    #[inline(always)]
    fn locate(&self, node: u32) -> NodeBounds {
        let BvhNode { center, half_size, .. } = self.proxy.nodes[node as usize];
        NodeBounds { center: self.point(center), half_size: self.spread * Vec3A::from(half_size) + self.slack, node }
    }

    #[inline(always)]
    fn point(&self, local: glam::Vec3) -> Vec3A {
        self.brick_from_local * Vec3A::from(local) + self.translation
    }

    #[inline(always)]
    fn corners(&self, triangle: usize) -> [Vec3A; 3] {
        let [a, b, c] = self.proxy.triangles[triangle];
        [self.point(a), self.point(b), self.point(c)]
    }

    /// Lowers each of `nearest` to the squared distance to this instance.
    #[inline(always)]
    fn approach(&self, nearest: &mut Lanes, stack: &mut Vec<NodeBounds>) {
        stack.push(self.locate(0));
        while let Some(NodeBounds { center, half_size, node }) = stack.pop() {
            if !lanes::box_is_nearer(center, half_size, nearest) {
                continue;
            }
            let triangles = self.proxy.nodes[node as usize].items();
            if triangles.is_empty() {
                let (first, second) = (self.locate(node + 1), self.locate(self.proxy.nodes[node as usize + 1].skip));
                let (near, far) =
                    if first.remoteness() < second.remoteness() { (first, second) } else { (second, first) };
                stack.push(far);
                stack.push(near);
            }
            for triangle in triangles {
                let corners @ [a, b, c] = self.corners(triangle);
                let (min, max) = (a.min(b).min(c), a.max(b).max(c));
                if lanes::box_is_nearer((min + max) * 0.5, (max - min) * 0.5 + self.slack, nearest) {
                    lanes::approach_triangle(corners, nearest);
                }
            }
        }
    }

    /// The cells with a positive winding number, found by following a ray along +x from each.
    #[inline(always)]
    fn cells_inside(&self, placement: &PlacedSource) -> u64 {
        if !self.proxy.solid || !self.locate(0).spans_a_cell().all() {
            return 0;
        }
        let mut windings = [[0; 16]; 4];
        let mut index = 0;
        while let Some(node) = self.proxy.nodes.get(index as usize) {
            let located = self.locate(index);
            if located.spans_a_cell().bitmask() & 0b110 != 0b110 || located.center.x + located.half_size.x < 0.0 {
                index = node.skip;
                continue;
            }
            for triangle in node.items() {
                lanes::cross_triangle(self.corners(triangle), &mut windings);
            }
            index += 1;
        }
        let orientation = placement.orientation();
        let cells = windings.as_flattened().iter().enumerate();
        cells.fold(0, |inside, (cell, winding)| inside | u64::from(winding * orientation > 0) << cell)
    }
}
