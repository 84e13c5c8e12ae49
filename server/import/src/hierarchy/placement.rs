//! Turns whatever places a glTF node into transforms that an entity can have: a translation, a rotation and a scale.

use glam::{Affine3A, DMat3, DMat4, DQuat, DVec3, Quat, Vec3};
use oriel_proto::v1;

use crate::error::{Result, require};
use crate::file::schema::Node;

/// The cosine between two axes below which they count as perpendicular. Matrices in files have few digits.
const SQUARE: f64 = 1e-4;

#[derive(Clone, Copy, Default)]
pub struct NodePlacement {
    pub transform: Option<v1::Transform>,
    /// A second transform that applies after the first. Only a matrix with shear needs one.
    pub outer: Option<v1::Transform>,
}

impl NodePlacement {
    pub fn of(node: &Node) -> Result<Self> {
        let placement = match &node.matrix {
            Some(matrix) => Self::from_matrix(DMat4::from_cols_array(matrix)),
            None => Self::from_parts(
                node.translation.map(DVec3::from),
                node.rotation.map(Quat::from_array),
                node.scale.map(Vec3::from),
            ),
        };
        require!(placement.parent_from_node().is_finite(), "its transform is not finite");
        Ok(placement)
    }

    pub fn from_parts(translation: Option<DVec3>, rotation: Option<Quat>, scale: Option<Vec3>) -> Self {
        let (translation, translation_offset) = translation.map(v1::Offset::split).unwrap_or_default();
        let transform = v1::Transform {
            translation,
            translation_offset,
            rotation: rotation.filter(|rotation| rotation.length_squared() != 0.0).map(Into::into),
            scale: scale.map(Into::into),
        };
        Self { transform: (transform != v1::Transform::default()).then_some(transform), outer: None }
    }

    fn from_matrix(matrix: DMat4) -> Self {
        let (axes, turn) = square_up(DMat3::from_mat4(matrix));
        let (rotation, scale) = split(axes);
        let main = Self::from_parts(Some(matrix.w_axis.truncate()), Some(rotation.as_quat()), Some(scale.as_vec3()));
        if turn == DMat3::IDENTITY {
            return main;
        }
        let first = v1::Transform {
            rotation: Some(DQuat::from_mat3(&turn.transpose()).as_quat().into()),
            ..Default::default()
        };
        Self { transform: Some(first), outer: main.transform }
    }

    pub fn parent_from_node(&self) -> Affine3A {
        let matrix = |transform: Option<v1::Transform>| transform.map_or(Affine3A::IDENTITY, Affine3A::from);
        self.outer.map_or(matrix(self.transform), |outer| Affine3A::from(outer) * matrix(self.transform))
    }
}

/// What takes points of `from` to those of `to`, when both lead to one space. A space scaled to nothing shows no
/// point, so any will do there.
pub fn relative(to: Affine3A, from: Affine3A) -> Affine3A {
    let matrix = (to.as_daffine3().inverse() * from.as_daffine3()).as_affine3a();
    if matrix.is_finite() { matrix } else { Affine3A::IDENTITY }
}

/// Finds a rotation `turn` that makes the columns of `matrix * turn` square to each other, and returns both. This is
/// the one-sided Jacobi method for the singular value decomposition; a matrix without shear is left as it is.
fn square_up(mut matrix: DMat3) -> (DMat3, DMat3) {
    let mut turn = DMat3::IDENTITY;
    for (p, q) in [(0, 1), (0, 2), (1, 2)].into_iter().cycle().take(30) {
        let (a, b) = (matrix.col(p), matrix.col(q));
        let tolerance = if turn == DMat3::IDENTITY { SQUARE } else { 1e-12 };
        if a.dot(b).abs() <= tolerance * a.length() * b.length() {
            continue;
        }
        let (sin, cos) = libm::sincos(0.5 * libm::atan2(2.0 * a.dot(b), a.length_squared() - b.length_squared()));
        for columns in [&mut matrix, &mut turn] {
            let (a, b) = (columns.col(p), columns.col(q));
            *columns.col_mut(p) = a * cos + b * sin;
            *columns.col_mut(q) = b * cos - a * sin;
        }
    }
    (matrix, turn)
}

/// The rotation and scale of square axes, any of which may have no length.
fn split(axes: DMat3) -> (DQuat, DVec3) {
    let mut by_length = [0, 1, 2];
    by_length.sort_by(|&a, &b| axes.col(b).length_squared().total_cmp(&axes.col(a).length_squared()));
    let [longest, middle, shortest] = by_length;
    let first = axes.col(longest).try_normalize().unwrap_or(DVec3::AXES[longest]);
    let second = axes.col(middle).reject_from_normalized(first);
    let has_length = second.length() > 1e-12 * axes.col(longest).length();

    let mut rotation = DMat3::ZERO;
    *rotation.col_mut(longest) = first;
    *rotation.col_mut(middle) = if has_length { second.normalize() } else { first.any_orthonormal_vector() };
    *rotation.col_mut(shortest) = rotation.col((shortest + 1) % 3).cross(rotation.col((shortest + 2) % 3));
    let scale = DVec3::from_array([0, 1, 2].map(|axis| rotation.col(axis).dot(axes.col(axis))));
    (DQuat::from_mat3(&rotation).normalize(), scale)
}
