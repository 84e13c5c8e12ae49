//! A primitive's skin and morph targets, and the arithmetic of both.

use bytemuck::cast_slice;
use glam::{Affine3A, Mat3A, Vec2, Vec3, Vec3A, Vec4};
use oriel_proto::v1;

use super::buffer::{ReadBuffer, attribute, elements, floats};
use crate::{Aabb, At, Error, check};

/// The joints that move each vertex.
#[derive(Debug, Default)]
pub(super) struct Skin {
    /// How many joints each vertex lists. It is 0 without a skin.
    per_vertex: usize,
    joints: Vec<u32>,
    /// The weights of one vertex add up to 1, or are all 0.
    weights: Vec<f32>,
    /// Each joint, in ascending order, with the box around the vertices that it has a weight in.
    pub joint_bounds: Vec<(u32, Aabb)>,
    /// The box around the vertices that no joint has a weight in, if there is a skin.
    pub rigid_bounds: Option<Aabb>,
}

impl Skin {
    pub fn parse(source: &v1::Primitive, positions: &[Vec3], read: ReadBuffer<'_>) -> Result<Self, Error> {
        if source.joints.is_none() && source.joint_weights.is_none() {
            return Ok(Self::default());
        }
        let joints = source.joints.as_ref().ok_or_else(check::missing);
        let joints: Vec<u32> = joints.and_then(|buffer| elements(buffer, read)).at("joints")?;
        let mut weights: Vec<f32> = floats(&source.joint_weights, "weight", read).at("joint_weights")?;
        let (count, vertices) = (joints.len(), positions.len());
        if count == 0 || !count.is_multiple_of(vertices) {
            return Err(Error::invalid(format_args!(
                "{count} are not the same number for each of {vertices} vertices"
            ))
            .at("joints"));
        }
        if weights.len() != count {
            return Err(Error::invalid(format_args!("has {} elements, but `joints` has {count}", weights.len()))
                .at("joint_weights"));
        }
        let per_vertex = count / vertices;
        let (mut by_joint, mut rigid) = (foldhash::HashMap::<u32, Aabb>::default(), Aabb::EMPTY);
        for ((joints, weights), &at) in joints.chunks(per_vertex).zip(weights.chunks_mut(per_vertex)).zip(positions) {
            let (total, point) = (weights.iter().map(|weight| weight.max(0.0)).sum::<f32>(), Aabb::new(at, at));
            weights.iter_mut().for_each(|weight| *weight = if *weight > 0.0 { *weight / total } else { 0.0 });
            for (&joint, _) in joints.iter().zip(&*weights).filter(|(_, weight)| **weight > 0.0) {
                by_joint.entry(joint).and_modify(|bounds| *bounds = bounds.union(&point)).or_insert(point);
            }
            if total == 0.0 {
                rigid = rigid.union(&point);
            }
        }
        let mut joint_bounds = Vec::from_iter(by_joint);
        joint_bounds.sort_unstable_by_key(|&(joint, _)| joint);
        Ok(Self { per_vertex, joints, weights, joint_bounds, rigid_bounds: Some(rigid) })
    }

    pub fn buffers(&self) -> impl Iterator<Item = &[u8]> {
        [cast_slice(&self.joints), cast_slice(&self.weights)].into_iter().filter(|_| self.per_vertex > 0)
    }

    /// The weighted mean of a vertex's joints. The last of `joints` is for a vertex that has none.
    #[inline]
    pub fn blend(&self, vertex: usize, joints: &[Affine3A]) -> Affine3A {
        let own = vertex * self.per_vertex..(vertex + 1) * self.per_vertex;
        let (mut mean, mut is_weighted) = (Affine3A::ZERO, false);
        for (&joint, &weight) in self.joints[own.clone()].iter().zip(&self.weights[own]) {
            if weight > 0.0 {
                let joint = &joints[joint as usize];
                mean.matrix3 += joint.matrix3 * weight;
                mean.translation += joint.translation * weight;
                is_weighted = true;
            }
        }
        if is_weighted { mean } else { joints[joints.len() - 1] }
    }
}

/// Turns normals as the inverse transpose does, and exists for a matrix that flattens. Lengths are lost.
#[inline]
pub(super) fn normal_matrix(Mat3A { x_axis, y_axis, z_axis }: Mat3A) -> (Mat3A, f32) {
    let across = y_axis.cross(z_axis);
    let handedness = Vec3A::dot(x_axis, across).signum();
    (Mat3A::from_cols(across, z_axis.cross(x_axis), x_axis.cross(y_axis)) * handedness, handedness)
}

/// What is added to each vertex. An attribute that does not change is empty.
#[derive(Debug)]
pub(super) struct MorphTarget {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub tangents: Vec<Vec3>,
    pub colors: Vec<Vec4>,
    pub uvs: [Vec<Vec2>; 2],
    /// The box around `positions` and the origin.
    pub bounds: Aabb,
}

impl MorphTarget {
    pub fn parse(source: &v1::MorphTarget, count: usize, read: ReadBuffer<'_>) -> Result<Self, Error> {
        let positions: Vec<Vec3> = attribute(&source.positions, count, read).at("positions")?;
        Ok(Self {
            bounds: Aabb::from_points(positions.iter().copied()).union(&Aabb::ZERO),
            positions,
            normals: attribute(&source.normals, count, read).at("normals")?,
            tangents: attribute(&source.tangents, count, read).at("tangents")?,
            colors: attribute(&source.colors, count, read).at("colors")?,
            uvs: [attribute(&source.uvs, count, read).at("uvs")?, attribute(&source.uvs1, count, read).at("uvs1")?],
        })
    }

    pub fn buffers(&self) -> [&[u8]; 6] {
        [
            cast_slice(&self.positions),
            cast_slice(&self.normals),
            cast_slice(&self.tangents),
            cast_slice(&self.colors),
            cast_slice(&self.uvs[0]),
            cast_slice(&self.uvs[1]),
        ]
    }
}
