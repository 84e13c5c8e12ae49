//! Convex hulls, and what touches them.

use foldhash::HashMap;
use glam::{DVec3, I64Vec3, Vec2, Vec2Swizzles, Vec3};
use oriel_scene::Aabb;

use super::quickhull::{self, Face, to_lattice, to_metres};
use super::{TOUCH, flat, rounding_at};

/// A point this far outside a hull, in metres, is still in it: neighbouring hulls must leave no crack.
const SKIN: f32 = 5e-5;
/// With more pairs of edges than this, the depth of an overlap is judged by the faces alone.
const MOST_EDGE_PAIRS: usize = 16384;

/// Points `p` with `normal.dot(p - origin) <= offset` are inside, where `origin` is the hull's lowest corner.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Plane {
    normal: Vec3,
    offset: f32,
}

/// The convex hull of some points. Two hulls are equal if they enclose the same space.
#[derive(Clone, Debug)]
pub(crate) struct Hull {
    pub bounds: Aabb,
    pub corners: Vec<Vec3>,
    pub edges: Vec<[Vec3; 2]>,
    /// Whether the points lie in one plane, so that the hull had to be given a thickness.
    pub flat: bool,
    planes: Vec<Plane>,
    /// The outlines along the three axes. With `bounds` and `planes`, these are all that can separate a box from it.
    bevels: Vec<Plane>,
    faces: Vec<Face>,
    rounding: f32,
}

impl PartialEq for Hull {
    fn eq(&self, other: &Self) -> bool {
        self.bounds == other.bounds && self.planes == other.planes
    }
}

impl Hull {
    /// Returns `None` only if there is no finite point.
    pub fn new(points: impl IntoIterator<Item = Vec3>) -> Option<Self> {
        let mut lattice: Vec<I64Vec3> = points.into_iter().filter(|point| point.is_finite()).map(to_lattice).collect();
        lattice.sort_unstable_by_key(I64Vec3::to_array);
        lattice.dedup();
        if let Some(faces) = quickhull::faces(&lattice) {
            return Some(Self::from_faces(faces, false));
        }
        let steps = [-I64Vec3::X, I64Vec3::Y, -I64Vec3::Y, I64Vec3::Z, -I64Vec3::Z, I64Vec3::X];
        let thick: Vec<I64Vec3> = lattice.iter().flat_map(|&point| steps.map(|step| point + step)).collect();
        Some(Self::from_faces(quickhull::faces(&thick)?, true))
    }

    fn from_faces(faces: Vec<Face>, flat: bool) -> Self {
        let mut lattice: Vec<I64Vec3> = faces.iter().flat_map(|face| face.corners).collect();
        lattice.sort_unstable_by_key(I64Vec3::to_array);
        lattice.dedup();
        let corners: Vec<Vec3> = lattice.iter().map(|&corner| to_metres(corner).as_vec3()).collect();
        let bounds = Aabb::from_points(corners.iter().copied());
        let origin = bounds.min.as_dvec3();
        let planes = faces.iter().map(|face| plane(face.unit_normal(), to_metres(face.corners[0]) - origin));
        let local: Vec<Vec3> = lattice.iter().map(|&corner| (to_metres(corner) - origin).as_vec3()).collect();
        Self {
            bounds,
            corners,
            edges: creases(&faces),
            flat,
            planes: distinct(planes.collect()),
            bevels: distinct(bevels(&local)),
            faces,
            rounding: rounding_at(bounds.min.abs().max(bounds.max.abs())),
        }
    }

    pub fn contains(&self, point: Vec3) -> bool {
        self.is_within(&Aabb { min: point, max: point }, SKIN + self.rounding)
    }

    /// Whether the box comes within a millimetre of it.
    pub fn touches(&self, bounds: &Aabb) -> bool {
        self.is_within(bounds, TOUCH + self.rounding)
    }

    /// Whether a box may show from outside: it pokes through a face, or lies flush with one. What merely stands on the
    /// floor does not, though the floor itself does.
    pub fn exposes(&self, bounds: &Aabb) -> bool {
        let (low, high, reach) = (bounds.min - self.bounds.min, bounds.max - self.bounds.min, TOUCH + self.rounding);
        self.planes.iter().any(|plane| {
            let is_stood_on = plane.normal.y < -0.7 && !bounds.is_level_sheet();
            let beyond = (plane.normal * low).max(plane.normal * high).element_sum() - plane.offset;
            beyond > if is_stood_on { reach } else { -reach }
        })
    }

    fn is_within(&self, bounds: &Aabb, reach: f32) -> bool {
        let (low, high) = (bounds.min - self.bounds.min - reach, bounds.max - self.bounds.min + reach);
        let reaches = |plane: &Plane| (plane.normal * low).min(plane.normal * high).element_sum() <= plane.offset;
        self.bounds.intersects(&bounds.grown(reach)) && self.planes.iter().chain(&self.bevels).all(reaches)
    }

    /// Whether the hull would be exactly the same without the points that it has in `before`, and with those in `after`.
    pub fn is_unmoved_by(&self, before: Option<&Aabb>, after: Option<&Aabb>) -> bool {
        let bears_a_corner = |bounds: &Aabb| {
            let bounds = bounds.grown(SKIN + self.rounding);
            self.corners.iter().any(|&corner| bounds.contains(corner))
        };
        let fits = |bounds: &Aabb| {
            let corners = bounds.corners().map(to_lattice);
            self.faces.iter().all(|face| corners.iter().all(|&corner| face.height(corner) <= 0))
        };
        !self.flat && !before.is_some_and(bears_a_corner) && after.is_none_or(fits)
    }

    /// Each face's outward normal, and how far `point` is outside that face.
    pub fn heights(&self, point: Vec3) -> impl Iterator<Item = (Vec3, f32)> {
        let local = point - self.bounds.min;
        self.planes.iter().map(move |plane| (plane.normal, plane.normal.dot(local) - plane.offset))
    }

    /// Where the whole line through `origin` enters and leaves it. A line that grazes it within a millimetre counts.
    pub fn span(&self, origin: Vec3, direction: Vec3) -> Option<(f32, f32)> {
        let (mut enters, mut leaves) = (f32::NEG_INFINITY, f32::INFINITY);
        for (normal, height) in self.heights(origin) {
            let slope = normal.dot(direction);
            let depth = (TOUCH + self.rounding) * (1.0 - slope.abs()) - height;
            if slope > 0.0 {
                leaves = leaves.min(depth / slope);
            } else if slope < 0.0 {
                enters = enters.max(depth / slope);
            } else if depth < 0.0 {
                return None;
            }
        }
        (enters <= leaves + TOUCH).then_some((enters, leaves))
    }

    /// The least and the greatest of `direction.dot(p - origin)` over its points.
    pub fn extent(&self, origin: Vec3, direction: Vec3) -> (f32, f32) {
        let along = self.corners.iter().map(|&corner| direction.dot(corner - origin));
        along.fold((f32::INFINITY, f32::NEG_INFINITY), |(low, high), at| (low.min(at), high.max(at)))
    }

    /// Whether no move of `depth` metres would part the two.
    pub fn overlaps(&self, other: &Self, depth: f32) -> bool {
        let overlap_along = |axis: Vec3| {
            let (ours, theirs) = (self.extent(self.bounds.min, axis), other.extent(self.bounds.min, axis));
            (ours.1 - theirs.0).min(theirs.1 - ours.0) > depth
        };
        let faces = self.planes.iter().chain(&other.planes).map(|plane| plane.normal);
        let crossings = self
            .edges
            .iter()
            .flat_map(|[a, b]| other.edges.iter().filter_map(move |[c, d]| (b - a).cross(d - c).try_normalize()));
        let crossings =
            crossings.take(if self.edges.len() * other.edges.len() > MOST_EDGE_PAIRS { 0 } else { usize::MAX });
        Vec3::AXES.into_iter().chain(faces).chain(crossings).all(overlap_along)
    }
}

fn plane(normal: DVec3, through: DVec3) -> Plane {
    // Adding zero turns -0 into 0, so that equal planes sort together.
    Plane { normal: normal.as_vec3() + Vec3::ZERO, offset: normal.dot(through) as f32 + 0.0 }
}

fn distinct(mut planes: Vec<Plane>) -> Vec<Plane> {
    planes.sort_unstable_by_key(|plane| plane.normal.extend(plane.offset).to_array().map(f32::to_bits));
    planes.dedup_by_key(|plane| plane.normal);
    planes
}

fn bevels(corners: &[Vec3]) -> Vec<Plane> {
    let mut bevels = Vec::new();
    for (u, v) in [(0, 1), (1, 2), (2, 0)] {
        let shadow: Vec<Vec2> = corners.iter().map(|corner| Vec2::new(corner[u], corner[v])).collect();
        for (from, to) in flat::edges(&flat::convex_corners(&shadow)) {
            let along = (shadow[to].as_dvec2() - shadow[from].as_dvec2()).yx().normalize_or_zero();
            if along.x != 0.0 && along.y != 0.0 {
                bevels.push(plane(DVec3::AXES[u] * along.x - DVec3::AXES[v] * along.y, corners[from].as_dvec3()));
            }
        }
    }
    bevels
}

/// The edges between faces that are not in one plane.
fn creases(faces: &[Face]) -> Vec<[Vec3; 2]> {
    const COS_ONE_MILLIRADIAN: f64 = 1.0 - 5e-7;
    let mut first_normal: HashMap<_, DVec3> = HashMap::default();
    let mut creases = Vec::new();
    for face in faces {
        let normal = face.unit_normal();
        for (from, to) in face.edges() {
            match first_normal.remove(&(to, from)) {
                Some(other) if other.dot(normal) < COS_ONE_MILLIRADIAN => {
                    creases.push([from, to].map(|end| to_metres(end).as_vec3()));
                }
                Some(_) => {}
                None => drop(first_normal.insert((from, to), normal)),
            }
        }
    }
    creases
}

#[cfg(test)]
mod tests {
    use glam::{Quat, vec3};
    use parry3d::math::Pose;
    use parry3d::shape::{ConvexPolyhedron, Cuboid};

    use super::*;

    fn scatter(rng: &mut fastrand::Rng) -> Vec3 {
        vec3(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0
    }

    fn cuboid(min: Vec3, max: Vec3) -> Hull {
        Hull::new(Aabb { min, max }.corners()).unwrap()
    }

    #[test]
    fn a_box_has_six_planes_and_twelve_edges() {
        let hull = cuboid(Vec3::ZERO, vec3(4.0, 3.0, 2.0));
        assert_eq!((hull.planes.len(), hull.bevels.len(), hull.edges.len(), hull.flat), (6, 0, 12, false));
        assert_eq!(hull.span(Vec3::ONE, Vec3::X), Some((-1.0, 3.0)));
        assert_eq!(hull.span(vec3(1.0, 3.01, 1.0), Vec3::X), None);
    }

    #[test]
    fn touching_agrees_with_the_distance_by_gjk() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut outcomes = [0; 2];
        for _ in 0..200 {
            let points: Vec<Vec3> = (0..rng.usize(5..30)).map(|_| scatter(&mut rng)).collect();
            let (hull, twin) =
                (Hull::new(points.clone()).unwrap(), ConvexPolyhedron::from_convex_hull(&points).unwrap());
            assert!(points.iter().all(|&point| hull.contains(point)));
            for _ in 0..30 {
                let (centre, half) = (scatter(&mut rng) * 1.5, scatter(&mut rng).abs() * 0.7);
                let pose = Pose::from_translation(centre);
                let meets = |half| {
                    parry3d::query::intersection_test(&Pose::IDENTITY, &twin, &pose, &Cuboid::new(half))
                        .unwrap()
                        .intersecting
                };
                let touches = hull.touches(&Aabb { min: centre - half, max: centre + half });
                assert!(if touches { meets(half + 2.0 * TOUCH) } else { !meets(half + 0.5 * TOUCH) });
                outcomes[usize::from(touches)] += 1;
            }
        }
        assert!(outcomes.iter().all(|&count| count > 1000), "{outcomes:?}");
    }

    #[test]
    fn order_and_inner_points_change_nothing() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..100 {
            // A coarse grid makes many points coplanar and collinear.
            let mut points: Vec<Vec3> = (0..40).map(|_| (scatter(&mut rng) * 2.0).round()).collect();
            let hull = Hull::new(points.clone()).unwrap();
            assert!(points.iter().all(|&point| hull.contains(point)));
            let middles: Vec<Vec3> = points.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
            points.extend(middles);
            rng.shuffle(&mut points);
            let other = Hull::new(points).unwrap();
            assert_eq!(hull.planes.len(), other.planes.len());
            for (ours, theirs) in hull.planes.iter().zip(&other.planes) {
                assert!(ours.normal == theirs.normal && (ours.offset - theirs.offset).abs() < 1e-12);
            }
        }
    }

    #[test]
    fn a_tilted_slab_a_millimetre_thick_keeps_its_sides() {
        let turn = Quat::from_axis_angle(vec3(1.0, 2.0, 3.0).normalize(), 0.7);
        let slab = Aabb { min: Vec3::ZERO, max: vec3(30.0, 0.001, 20.0) };
        let hull = Hull::new(slab.corners().map(|corner| turn * corner)).unwrap();
        assert!(!hull.flat && hull.contains(turn * vec3(15.0, 0.0005, 10.0)));
        assert!(!hull.contains(turn * vec3(15.0, 0.002, 10.0)) && !hull.contains(turn * vec3(30.01, 0.0005, 10.0)));
    }

    #[test]
    fn a_polygon_a_segment_and_a_point_are_flat_hulls() {
        let triangle = [Vec3::ZERO, vec3(2.0, 0.0, 2.0), vec3(0.0, 2.0, 0.0)];
        for count in 1..=3 {
            let hull = Hull::new(triangle[..count].iter().copied()).unwrap();
            assert!(hull.flat && triangle[..count].iter().all(|&point| hull.contains(point)));
            assert!(!hull.contains(vec3(1.5, 1.5, 1.5)) && !hull.contains(vec3(0.5, 0.5, 0.51)));
        }
        assert!(Hull::new([]).is_none());
    }

    #[test]
    fn neighbours_do_not_overlap() {
        let hull = cuboid(Vec3::ZERO, Vec3::ONE);
        assert!(!hull.overlaps(&cuboid(Vec3::X * 0.995, vec3(2.0, 1.0, 1.0)), 0.01));
        assert!(hull.overlaps(&cuboid(Vec3::X * 0.98, vec3(2.0, 1.0, 1.0)), 0.01) && hull.overlaps(&hull, 0.01));
    }
}
