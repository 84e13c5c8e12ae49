//! Bakes a placement into vertices.

use glam::{Affine3A, Mat3A, Vec3};
use oriel_proto::v1::Topology;

use super::Geometry;

impl Geometry {
    /// A mirroring matrix keeps the faces' sides.
    pub fn place(&mut self, matrix: Affine3A) {
        let Mat3A { x_axis, y_axis, z_axis, .. } = matrix.matrix3;
        let handedness = matrix.matrix3.determinant().signum();
        // Cofactors turn normals as the inverse transpose does, and exist for a matrix that flattens.
        let cofactors = Mat3A::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis));
        for position in self.positions.make_mut().chunks_exact_mut(3) {
            matrix.transform_point3(Vec3::from_slice(position)).write_to_slice(position);
        }
        for normal in self.normals.make_mut().chunks_exact_mut(3) {
            (cofactors.mul_vec3(Vec3::from_slice(normal)).normalize_or_zero() * handedness).write_to_slice(normal);
        }
        for tangent in self.tangents.make_mut().chunks_exact_mut(4) {
            matrix.transform_vector3(Vec3::from_slice(tangent)).normalize_or_zero().write_to_slice(tangent);
            tangent[3] *= handedness;
        }
        if matrix.matrix3.determinant() < 0.0 && self.topology == Topology::Triangles {
            if self.indices.is_empty() {
                self.indices = (0..self.points().len() as u32).collect::<Vec<_>>().into();
            }
            self.indices.make_mut().chunks_exact_mut(3).for_each(|triangle| triangle.swap(1, 2));
        }
    }
}
