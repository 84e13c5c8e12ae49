//! Quickhull (Barber, Dobkin and Huhdanpaa, 1996) on a lattice of 15 micrometres, in exact integer arithmetic.
//!
//! Exactness is what lets a room be a millimetre thick and 30 metres wide, and what makes its planes independent of
//! the order of the points and of the points inside. Expected time is O(n log n), and the worst is quadratic.

use foldhash::HashMap;
use glam::{DVec3, I64Vec3, Vec3};

const STEPS_PER_METRE: f64 = 65536.0;
/// Lattice coordinates up to this size (8,000 km) keep a determinant within `i128`.
const LIMIT: f64 = (1u64 << 39) as f64;

pub(super) fn to_lattice(point: Vec3) -> I64Vec3 {
    (point.as_dvec3() * STEPS_PER_METRE).round().clamp(DVec3::splat(-LIMIT), DVec3::splat(LIMIT)).as_i64vec3()
}

pub(super) fn to_metres(point: I64Vec3) -> DVec3 {
    point.as_dvec3() / STEPS_PER_METRE
}

/// A triangle of a hull, counter-clockwise from outside.
#[derive(Clone, Copy, Debug)]
pub(super) struct Face {
    pub corners: [I64Vec3; 3],
    normal: [i128; 3],
}

impl Face {
    fn new(corners: [I64Vec3; 3]) -> Self {
        let [u, v] = [1, 2].map(|corner| (corners[corner] - corners[0]).to_array().map(i128::from));
        Self { corners, normal: [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]] }
    }

    /// A point's height is positive outside the face, and proportional to its distance.
    pub fn height(&self, point: I64Vec3) -> i128 {
        let offset = point - self.corners[0];
        (0..3).map(|axis| self.normal[axis] * i128::from(offset[axis])).sum()
    }

    pub fn unit_normal(&self) -> DVec3 {
        DVec3::from_array(self.normal.map(|part| part as f64)).normalize_or_zero()
    }

    pub fn edges(&self) -> [(I64Vec3, I64Vec3); 3] {
        let [a, b, c] = self.corners;
        [(a, b), (b, c), (c, a)]
    }
}

/// The faces of the points' hull, or `None` if they all lie in one plane.
pub(super) fn faces(points: &[I64Vec3]) -> Option<Vec<Face>> {
    let [a, b, c, d] = tetrahedron(points)?;
    let mut surface = HullSurface::default();
    surface.add([[a, b, c], [a, d, b], [b, d, c], [c, d, a]], points);
    let mut next = 0;
    while let Some(facet) = surface.facets.get(next) {
        if let Some(&apex) = facet.outside.iter().max_by_key(|&&point| facet.face.height(point)) {
            surface.raise(next, apex);
        }
        next += 1;
    }
    Some(surface.facets.into_iter().filter(|facet| facet.alive).map(|facet| facet.face).collect())
}

/// Four points that span a volume, the last of them below the first three.
fn tetrahedron(points: &[I64Vec3]) -> Option<[I64Vec3; 4]> {
    let (&a, &b) = (points.first()?, points.last()?);
    let area = |c| Face::new([a, b, c]).normal.iter().map(|part| part.abs()).sum::<i128>();
    let c = points.iter().copied().max_by_key(|&c| area(c))?;
    let base = Face::new([a, b, c]);
    let d = points.iter().copied().max_by_key(|&d| base.height(d).abs())?;
    match base.height(d).signum() {
        0 => None,
        -1 => Some([a, b, c, d]),
        _ => Some([a, c, b, d]),
    }
}

struct Facet {
    face: Face,
    /// Points above it that no other facet has claimed.
    outside: Vec<I64Vec3>,
    alive: bool,
}

#[derive(Default)]
struct HullSurface {
    facets: Vec<Facet>,
    facet_left_of: HashMap<(I64Vec3, I64Vec3), usize>,
}

impl HullSurface {
    fn add(&mut self, triangles: impl IntoIterator<Item = [I64Vec3; 3]>, points: &[I64Vec3]) {
        let first = self.facets.len();
        for face in triangles.into_iter().map(Face::new) {
            self.facet_left_of.extend(face.edges().map(|edge| (edge, self.facets.len())));
            self.facets.push(Facet { face, outside: Vec::new(), alive: true });
        }
        for &point in points {
            if let Some(facet) = self.facets[first..].iter_mut().find(|facet| facet.face.height(point) > 0) {
                facet.outside.push(point);
            }
        }
    }

    /// Replaces the facets that `apex` is above, of which `start` is one, with a cone to their rim.
    fn raise(&mut self, start: usize, apex: I64Vec3) {
        let (mut cone, mut orphans, mut buried) = (Vec::new(), Vec::new(), vec![start]);
        self.facets[start].alive = false;
        while let Some(index) = buried.pop() {
            orphans.append(&mut self.facets[index].outside);
            for (from, to) in self.facets[index].face.edges() {
                let across = self.facet_left_of[&(to, from)];
                let neighbour = &mut self.facets[across];
                if neighbour.face.height(apex) <= 0 {
                    cone.push([from, to, apex]);
                } else if std::mem::take(&mut neighbour.alive) {
                    buried.push(across);
                }
            }
        }
        self.add(cone, &orphans);
    }
}
