//! Bakes matrices into vertices: a skin's joints, or one placement.

use glam::{Affine3A, Mat3A, Vec3, Vec3A};
use oriel_proto::v1::Topology;

use super::{Geometry, Source};
use crate::budget::Budget;
use crate::error::{Result, invalid};
use crate::file::schema::Shape;

impl Geometry {
    pub(super) fn skin(&mut self, source: &Source, joints: &[Affine3A], budget: &Budget) -> Result<()> {
        let mut influences = Vec::new();
        for set in 0.. {
            let numbers = source.attribute(&format!("JOINTS_{set}"), &[Shape::Vec4])?;
            let weights = source.attribute(&format!("WEIGHTS_{set}"), &[Shape::Vec4])?;
            if numbers.is_empty() || weights.is_empty() {
                break;
            }
            budget.charge(weights.len(), size_of::<f32>())?;
            influences.push((numbers, weights));
        }
        for vertex in 0..self.points().len() {
            let (mut linear, mut translation, mut total) = (Mat3A::ZERO, Vec3A::ZERO, 0.0);
            let four = 4 * vertex..4 * vertex + 4;
            let pairs = influences
                .iter()
                .flat_map(|(numbers, weights)| numbers[four.clone()].iter().zip(&weights[four.clone()]));
            for (&number, &weight) in pairs.filter(|(_, weight)| **weight > 0.0) {
                let joint = joints.get(number as usize);
                let joint = joint.ok_or_else(|| invalid!("joint {number} is past the {} joints", joints.len()))?;
                linear += joint.matrix3 * weight;
                translation += joint.translation * weight;
                total += weight;
            }
            // Quantized weights seldom add up to exactly 1.
            if total > 0.0 {
                self.move_vertex(vertex, Affine3A { matrix3: linear / total, translation: translation / total });
            }
        }
        Ok(())
    }

    /// A mirroring matrix keeps the faces' sides.
    pub fn place(&mut self, matrix: Affine3A) {
        let count = self.points().len();
        (0..count).for_each(|vertex| self.move_vertex(vertex, matrix));
        if matrix.matrix3.determinant() < 0.0 && self.topology == Topology::Triangles {
            if self.indices.is_empty() {
                self.indices = (0..count as u32).collect::<Vec<_>>().into();
            }
            self.indices.make_mut().chunks_exact_mut(3).for_each(|triangle| triangle.swap(1, 2));
        }
    }

    fn move_vertex(&mut self, vertex: usize, matrix: Affine3A) {
        let position = &mut self.positions.make_mut()[3 * vertex..];
        matrix.transform_point3(Vec3::from_slice(position)).write_to_slice(position);

        let Mat3A { x_axis, y_axis, z_axis, .. } = matrix.matrix3;
        let handedness = matrix.matrix3.determinant().signum();
        if !self.normals.is_empty() {
            // Cofactors turn normals as the inverse transpose does, and exist for a matrix that flattens.
            let cofactors = Mat3A::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis));
            let normal = &mut self.normals.make_mut()[3 * vertex..];
            (cofactors.mul_vec3(Vec3::from_slice(normal)).normalize_or_zero() * handedness).write_to_slice(normal);
        }
        if !self.tangents.is_empty() {
            let tangent = &mut self.tangents.make_mut()[4 * vertex..];
            matrix.transform_vector3(Vec3::from_slice(tangent)).normalize_or_zero().write_to_slice(tangent);
            tangent[3] *= handedness;
        }
    }
}
