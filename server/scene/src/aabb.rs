use glam::{Affine3A, DVec3, Vec3};
use oriel_proto::v1;

/// An axis-aligned box, which may be flat.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aabb {
    pub min: Vec3,
    pub max: Vec3,
}

impl Aabb {
    /// Holds no point, and is the identity of [`Aabb::union`].
    pub const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };

    /// Holds only the origin.
    pub const ZERO: Self = Self { min: Vec3::ZERO, max: Vec3::ZERO };

    #[inline]
    pub const fn new(min: Vec3, max: Vec3) -> Self {
        Self { min, max }
    }

    pub fn from_points(points: impl IntoIterator<Item = Vec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, point| bounds.union(&Self::new(point, point)))
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.min.cmpgt(self.max).any()
    }

    #[inline]
    pub fn center(&self) -> Vec3 {
        (self.min + self.max) * 0.5
    }

    #[inline]
    pub fn half_extent(&self) -> Vec3 {
        (self.max - self.min) * 0.5
    }

    /// The length of its longest side, which is 0 if it is empty.
    #[inline]
    pub fn size(&self) -> f32 {
        (self.max - self.min).max_element().max(0.0)
    }

    /// Whether it is level and has next to no height, as ground is.
    #[inline]
    pub fn is_level_sheet(&self) -> bool {
        let sides = self.max - self.min;
        sides.y <= 0.02 * sides.x.min(sides.z)
    }

    #[inline]
    pub fn union(&self, other: &Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    #[inline]
    pub fn grown(&self, margin: f32) -> Self {
        Self::new(self.min - margin, self.max + margin)
    }

    /// The box around this one when it is moved, however the move rounds.
    pub fn shifted(&self, by: DVec3) -> Self {
        let (min, max) = (self.min.as_dvec3() + by, self.max.as_dvec3() + by);
        let (low, high) = (min.as_vec3(), max.as_vec3());
        Self::new(
            Vec3::select(low.as_dvec3().cmpgt(min), low.map(f32::next_down), low),
            Vec3::select(high.as_dvec3().cmplt(max), high.map(f32::next_up), high),
        )
    }

    /// The box around the sum of any point of this box and any point of the other.
    pub(crate) fn plus(&self, other: &Self) -> Self {
        Self::new(self.min + other.min, self.max + other.max)
    }

    /// The box around the product, axis by axis, of any point of this box and any of the other. Neither may be empty.
    pub(crate) fn times(&self, other: &Self) -> Self {
        Self::from_points([self.min * other.min, self.min * other.max, self.max * other.min, self.max * other.max])
    }

    /// Boxes that only touch intersect.
    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }

    #[inline]
    pub fn contains(&self, point: Vec3) -> bool {
        (self.min.cmple(point) & point.cmple(self.max)).all()
    }

    /// The distance to a point, which is zero inside the box.
    #[inline]
    pub fn distance(&self, point: Vec3) -> f32 {
        (self.min - point).max(point - self.max).max(Vec3::ZERO).length()
    }

    /// Bit 0 of a corner's index picks the high side in X, bit 1 in Y and bit 2 in Z.
    pub fn corners(&self) -> [Vec3; 8] {
        std::array::from_fn(|i| Vec3::select([i & 1 != 0, i & 2 != 0, i & 4 != 0].into(), self.max, self.min))
    }

    /// The tightest box around the transformed box, also under mirroring and shear.
    pub fn transformed(&self, matrix: &Affine3A) -> Self {
        if self.is_empty() {
            return Self::EMPTY;
        }
        let (mut min, mut max) = (matrix.translation, matrix.translation);
        for axis in 0..3 {
            let column = matrix.matrix3.col(axis);
            let (a, b) = (column * self.min[axis], column * self.max[axis]);
            min += a.min(b);
            max += a.max(b);
        }
        Self::new(min.into(), max.into())
    }
}

impl From<Aabb> for v1::Bounds {
    fn from(bounds: Aabb) -> Self {
        Self { min: Some(bounds.min.into()), max: Some(bounds.max.into()) }
    }
}
