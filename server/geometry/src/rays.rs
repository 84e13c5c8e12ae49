//! Nearest-hit ray casts against boxes and triangles. Trees are in single precision and tests in double.
//!
//! A ray takes about the logarithm of the leaves, and at worst visits all that it passes through the boxes of.

use std::ops::RangeInclusive;

use glam::{DVec3, Vec3};

use crate::bvh::{BvhNode, build_bvh};

/// How far boxes and triangles are grown, relative to their size, so that no ray slips between neighbours.
const BOX_SLACK: f32 = 1e-6;
const EDGE_SLACK: f64 = 1e-9;

/// The points `origin + t * direction` for `t` in `span`. The direction need not have unit length.
#[derive(Clone, Debug)]
pub struct Ray {
    pub origin: DVec3,
    pub direction: DVec3,
    pub span: RangeInclusive<f64>,
}

impl Ray {
    /// The `t` at which the ray enters a box.
    #[inline]
    fn enters(&self, min: Vec3, max: Vec3) -> Option<f64> {
        let (mut enter, mut leave) = (*self.span.start(), *self.span.end());
        let (to_min, to_max) = (min.as_dvec3() - self.origin, max.as_dvec3() - self.origin);
        for axis in 0..3 {
            if self.direction[axis] != 0.0 {
                let (a, b) = (to_min[axis] / self.direction[axis], to_max[axis] / self.direction[axis]);
                enter = enter.max(a.min(b));
                leave = leave.min(a.max(b));
            } else if to_min[axis] > 0.0 || to_max[axis] < 0.0 {
                return None;
            }
        }
        (enter <= leave).then_some(enter)
    }
}

/// A bounding volume hierarchy over numbered boxes.
pub struct BoxTree {
    nodes: Vec<BvhNode>,
    boxes: Vec<NumberedBox>,
}

struct NumberedBox {
    min: Vec3,
    max: Vec3,
    number: u32,
}

/// A box's number, the `t` at which its content is hit, and what else is known of that.
type Nearest<T> = Option<(usize, f64, T)>;

impl BoxTree {
    /// Each box is its least and its greatest corner.
    pub fn new(boxes: impl Iterator<Item = (Vec3, Vec3)>) -> Self {
        let numbered = boxes.zip(0..).map(|(corners, number)| {
            let (min, max) = grown(corners);
            NumberedBox { min, max, number }
        });
        let mut boxes: Vec<_> = numbered.collect();
        Self { nodes: build_bvh(&mut boxes, |item| (item.min, item.max)), boxes }
    }

    /// The box whose content the ray hits first, and what `hit` said of it. Ties go to the lowest number.
    pub fn nearest<T: Copy>(&self, ray: &Ray, hit: impl Fn(usize) -> Option<(f64, T)>) -> Nearest<T> {
        let mut best = None;
        if !self.nodes.is_empty() {
            self.search(0, ray, &hit, &mut best);
        }
        best
    }

    fn search<T: Copy>(&self, node: usize, ray: &Ray, hit: &impl Fn(usize) -> Option<(f64, T)>, best: &mut Nearest<T>) {
        let may_win = |enter: f64, best: &Nearest<T>| best.is_none_or(|(_, t, _)| enter <= t);
        if self.nodes[node].items().is_empty() {
            let mut children = [node + 1, self.nodes[node + 1].skip as usize].map(|child| {
                let (min, max) = self.corners_of(child);
                (ray.enters(min, max), child)
            });
            if children[1].0 < children[0].0 {
                children.swap(0, 1);
            }
            for (enter, child) in children {
                if enter.is_some_and(|enter| may_win(enter, best)) {
                    self.search(child, ray, hit, best);
                }
            }
        }
        for item in &self.boxes[self.nodes[node].items()] {
            let number = item.number as usize;
            if ray.enters(item.min, item.max).is_some_and(|enter| may_win(enter, best))
                && let Some((t, found)) = hit(number)
                && best.is_none_or(|(best_number, best_t, _)| (t, number) < (best_t, best_number))
            {
                *best = Some((number, t, found));
            }
        }
    }

    /// The numbers of the boxes that `meets` accepts.
    fn within(&self, meets: impl Fn(Vec3, Vec3) -> bool) -> Vec<u32> {
        let (mut numbers, mut next) = (Vec::new(), 0);
        while let Some(node) = self.nodes.get(next) {
            let (min, max) = self.corners_of(next);
            if meets(min, max) {
                let items = self.boxes[node.items()].iter().filter(|item| meets(item.min, item.max));
                numbers.extend(items.map(|item| item.number));
                next += 1;
            } else {
                next = node.skip as usize;
            }
        }
        numbers
    }

    /// They are grown, since the node's centre and size are rounded.
    #[inline]
    fn corners_of(&self, node: usize) -> (Vec3, Vec3) {
        let BvhNode { center, half_size, .. } = self.nodes[node];
        grown((center - half_size, center + half_size))
    }
}

#[inline]
fn grown((min, max): (Vec3, Vec3)) -> (Vec3, Vec3) {
    let slack = min.abs().max(max.abs()).max_element() * BOX_SLACK;
    (min - slack, max + slack)
}

/// Which sides of a triangle stop a ray. The front is the side from which its corners run counter-clockwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Faces {
    Front,
    Both,
}

/// Where a ray meets a triangle.
#[derive(Clone, Copy, Debug)]
pub struct TriangleHit {
    pub t: f64,
    /// Perpendicular to the triangle, on the ray's side of it. Not of unit length.
    pub normal: DVec3,
}

/// A bounding volume hierarchy over the triangles of a mesh, which it does not copy.
pub struct TriangleTree(BoxTree);

impl TriangleTree {
    /// Takes O(n log n) time. `indices` holds three a triangle, all within `positions`.
    pub fn build(positions: &[Vec3], indices: &[u32]) -> Self {
        Self(BoxTree::new((0..indices.len() / 3).map(|triangle| {
            let [a, b, c] = corners(positions, indices, triangle);
            (a.min(b).min(c), a.max(b).max(c))
        })))
    }

    /// The triangles whose boxes `meets` accepts, in ascending order. It gets the least and the greatest corner.
    pub fn within(&self, meets: impl Fn(Vec3, Vec3) -> bool) -> Vec<u32> {
        let mut triangles = self.0.within(meets);
        triangles.sort_unstable();
        triangles
    }

    /// The nearest hit. `positions` and `indices` are those that the tree was built from.
    pub fn cast(&self, positions: &[Vec3], indices: &[u32], ray: &Ray, faces: Faces) -> Option<TriangleHit> {
        self.cast_where(positions, indices, ray, faces, |_, _| true)
    }

    /// The nearest hit that `is_solid` accepts, given the triangle's number and the weights of its corners there.
    pub fn cast_where(
        &self,
        positions: &[Vec3],
        indices: &[u32],
        ray: &Ray,
        faces: Faces,
        is_solid: impl Fn(usize, DVec3) -> bool,
    ) -> Option<TriangleHit> {
        let hit = |triangle| {
            let (t, normal, weights) = intersect(corners(positions, indices, triangle), ray, faces)?;
            is_solid(triangle, weights).then_some((t, normal))
        };
        self.0.nearest(ray, hit).map(|(_, t, normal)| TriangleHit { t, normal })
    }
}

fn corners(positions: &[Vec3], indices: &[u32], triangle: usize) -> [Vec3; 3] {
    [0, 1, 2].map(|corner| positions[indices[3 * triangle + corner] as usize])
}

/// Solves `origin + t * direction = a + u * ab + v * ac` by Cramer's rule.
fn intersect(corners: [Vec3; 3], ray: &Ray, faces: Faces) -> Option<(f64, DVec3, DVec3)> {
    let [a, b, c] = corners.map(|corner| corner.as_dvec3());
    let (ab, ac, from_a) = (b - a, c - a, ray.origin - a);
    let normal = ab.cross(ac);
    let facing = -ray.direction.dot(normal);
    if facing == 0.0 || (facing < 0.0 && faces == Faces::Front) {
        return None;
    }
    let swept = from_a.cross(ray.direction);
    let (t, u, v) = (from_a.dot(normal) / facing, ac.dot(swept) / facing, -ab.dot(swept) / facing);
    let inside = u >= -EDGE_SLACK && v >= -EDGE_SLACK && u + v <= 1.0 + EDGE_SLACK;
    (inside && ray.span.contains(&t)).then(|| (t, normal * facing.signum(), DVec3::new(1.0 - u - v, u, v)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shapes::TestMesh;

    fn ray(origin: DVec3, direction: DVec3) -> Ray {
        Ray { origin, direction, span: 0.0..=f64::INFINITY }
    }

    fn caster(shape: TestMesh) -> impl Fn(&Ray, Faces) -> Option<TriangleHit> {
        let tree = TriangleTree::build(&shape.positions, &shape.indices);
        move |ray, faces| tree.cast(&shape.positions, &shape.indices, ray, faces)
    }

    #[test]
    fn rays_meet_a_unit_sphere_where_the_closed_form_says() {
        let cast = caster(TestMesh::ball(32, 0.0));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (x, y) = (random.f64() - 0.5, random.f64() - 0.5);
            let hit = cast(&ray(DVec3::new(x, y, 5.0), DVec3::NEG_Z), Faces::Front).unwrap();
            let z = (1.0 - x * x - y * y).sqrt();
            assert!((hit.t - (5.0 - z)).abs() < 0.003, "{x}, {y}: {}", hit.t);
            assert!(hit.normal.normalize().dot(DVec3::new(x, y, z)) > 0.99);
        }
    }

    #[test]
    fn no_ray_slips_through_a_vertex() {
        let shape = TestMesh::ball(12, 0.1);
        let vertices = shape.positions.clone();
        let cast = caster(shape);
        for vertex in vertices {
            let hit = cast(&ray(DVec3::ZERO, vertex.as_dvec3()), Faces::Both).unwrap();
            assert!((hit.t - 1.0).abs() < 1e-6);
        }
    }

    #[test]
    fn back_faces_stop_a_ray_only_when_asked_and_spans_clip() {
        let cast = caster(TestMesh::ball(8, 0.0));
        let outward = ray(DVec3::ZERO, DVec3::X);
        assert!(cast(&outward, Faces::Front).is_none());
        assert!(cast(&outward, Faces::Both).unwrap().normal.x < 0.0);
        assert!(cast(&Ray { span: 0.0..=0.9, ..outward.clone() }, Faces::Both).is_none());
        assert!(cast(&Ray { span: 1.1..=9.0, ..outward }, Faces::Both).is_none());
    }

    #[test]
    fn the_tree_finds_what_a_look_at_every_box_does() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut point = || Vec3::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0;
        for count in [1, 5, 700] {
            let boxes: Vec<_> = (0..count).map(|_| (point() * 9.0, point().abs().powf(4.0) * 3.0)).collect();
            let boxes: Vec<_> = boxes.into_iter().map(|(center, half)| (center - half, center + half)).collect();
            let tree = BoxTree::new(boxes.iter().copied());
            for _ in 0..200 {
                let ray = ray(point().as_dvec3() * 9.0, point().as_dvec3());
                let hit = |number: usize| ray.enters(boxes[number].0, boxes[number].1).map(|t| (t, ()));
                let hits = || (0..count).filter_map(|number| Some((number, hit(number)?.0, ())));
                assert_eq!(tree.nearest(&ray, hit), hits().min_by(|a, b| a.1.total_cmp(&b.1)));
                let met = tree.within(|min, max| ray.enters(min, max).is_some());
                assert!(hits().all(|(number, ..)| met.contains(&(number as u32))));
            }
        }
    }

    #[test]
    fn a_tie_goes_to_the_lowest_number() {
        for count in [0, 1, 2, 9] {
            let tree = BoxTree::new((0..count).map(|n| (Vec3::new(-1.0, -1.0, -1.0), Vec3::new(1.0, 1.0, n as f32))));
            let nearest = tree.nearest(&ray(DVec3::Z * 20.0, DVec3::NEG_Z), |_| Some((20.0, ())));
            assert_eq!(nearest.map(|(number, ..)| number), (count > 0).then_some(0));
        }
    }
}
