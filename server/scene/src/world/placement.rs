//! What an entity inherits from its ancestors.

use glam::{Affine3A, DAffine3, DMat3, DVec3, Vec3, Vec3A};
use oriel_proto::{NEAR_ORIGIN, v1};

use crate::EntityKey;
use crate::{Aabb, Limits};

#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub world_from_local: Affine3A,
    /// What rounding took from the translation. It is zero near the origin.
    pub offset: Vec3,
    pub bounds: Aabb,
    /// The root of its rig.
    pub rig: Option<EntityKey>,
    /// The nearest entity at or above it that names a variant.
    pub variant: Option<EntityKey>,
    pub hidden: bool,
    /// Whether it or an ancestor in its rig has an animation target.
    pub is_articulated: bool,
}

impl Placement {
    pub const ROOT: Self = Self {
        world_from_local: Affine3A::IDENTITY,
        offset: Vec3::ZERO,
        bounds: Aabb::EMPTY,
        rig: None,
        variant: None,
        hidden: false,
        is_articulated: false,
    };

    #[inline]
    pub fn position(&self) -> DVec3 {
        self.world_from_local.translation.as_dvec3() + self.offset.as_dvec3()
    }

    #[inline]
    pub fn exact(&self) -> DAffine3 {
        DAffine3 { matrix3: self.world_from_local.matrix3.as_dmat3(), translation: self.position() }
    }

    /// The transform and the offset of a child. `exact_axes` gives this one's axes in double precision, which only a
    /// child at a great distance needs.
    #[inline]
    pub fn of_child(&self, local: Option<v1::Transform>, exact_axes: impl FnOnce() -> DMat3) -> (Affine3A, Vec3) {
        let Some(local) = local else { return (self.world_from_local, self.offset) };
        let parent_from_local = Affine3A::from(local);
        let mut matrix = self.world_from_local * parent_from_local;
        let is_distant = is_far(parent_from_local.translation);
        if !fits(&matrix) {
            return (Affine3A::ZERO, Vec3::ZERO);
        }
        if !is_distant && !is_far(matrix.translation) && !is_far(self.world_from_local.translation) {
            return (matrix, Vec3::ZERO);
        }
        let axes = is_distant.then(exact_axes).filter(|_| self.world_from_local != Affine3A::ZERO);
        let position = axes.unwrap_or(self.exact().matrix3) * local.exact_translation() + self.position();
        matrix.translation = position.as_vec3a();
        if fits(&matrix) {
            (matrix, (position - matrix.translation.as_dvec3()).as_vec3())
        } else {
            (Affine3A::ZERO, Vec3::ZERO)
        }
    }

    /// The world box around a local box.
    #[inline]
    pub fn place(&self, local: &Aabb) -> Aabb {
        if is_far(self.world_from_local.translation) {
            placed(local, &self.exact())
        } else {
            local.transformed(&self.world_from_local)
        }
    }
}

/// The box around a transformed box, with the translation in double precision.
pub(super) fn placed(local: &Aabb, matrix: &DAffine3) -> Aabb {
    local.transformed(&Affine3A::from_mat3(matrix.matrix3.as_mat3())).shifted(matrix.translation)
}

#[inline]
fn is_far(point: Vec3A) -> bool {
    point.abs().cmpge(Vec3A::splat(NEAR_ORIGIN)).any()
}

/// Nested scales can overflow. Such an entity collapses to a point, so that no later stage meets an infinity.
#[inline]
pub(super) fn fits(matrix: &Affine3A) -> bool {
    let columns = [matrix.x_axis, matrix.y_axis, matrix.z_axis, matrix.translation];
    columns.iter().all(|column| column.abs().cmple(Vec3A::splat(Limits::COORDINATE)).all())
}
