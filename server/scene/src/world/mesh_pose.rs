//! How one entity's mesh differs from its asset: its joints, its weights and its animated materials.

use std::sync::Arc;

use bytemuck::cast_slice;
use glam::{Affine3A, DAffine3, DMat3, DVec3, Vec3};

use super::placement::fits;
use crate::{Aabb, ContentHash, Geometry, Limits, Material, Mesh};

/// The pose of a mesh. It holds no vertices, so it is quick to make.
/// Vertices are made only for what a frame or a ray needs.
pub struct MeshPose {
    /// The matrices from the bind pose to the posed mesh's space: one for each joint, and one for vertices without any.
    /// A mesh that is not skinned has none.
    joints: Vec<Affine3A>,
    weights: Vec<f32>,
    /// The materials that the clip changes, in ascending order of id.
    materials: Vec<(Box<str>, Arc<Material>)>,
    /// Where a skinned mesh's space is. It lies at a joint, so that equal poses are equal wherever they stand.
    pub(super) rig_from_mesh: Option<DAffine3>,
    /// The box around the posed vertices, in the mesh's space.
    pub(super) bounds: Aabb,
    /// The hash of the joints, the weights and the mesh's geometry.
    deformation: ContentHash,
    /// The hash of the joints, the weights, the mesh's geometry and the materials.
    pub hash: ContentHash,
}

impl MeshPose {
    /// `joints` is empty, or takes the bind pose to the rig's space for each joint and then for vertices without any.
    /// Returns `None` if the pose changes nothing.
    pub(super) fn new(
        mesh: &Mesh,
        joints: &[DAffine3],
        weights: &[f32],
        materials: Vec<(Box<str>, Arc<Material>)>,
    ) -> Option<Self> {
        let weighted = weights.iter().take(mesh.target_bounds.len()).rposition(|&weight| weight != 0.0);
        let weights = &weights[..weighted.map_or(0, |last| last + 1)];
        if joints.is_empty() && weights.is_empty() && materials.is_empty() {
            return None;
        }
        let boxes = || mesh.joints.iter().map(|joint| joint.bounds).chain([mesh.rigid_bounds]);
        let first = joints.iter().zip(boxes()).find(|(_, bounds)| !bounds.is_empty());
        let rig_from_mesh =
            (!joints.is_empty()).then(|| first.map_or(DAffine3::IDENTITY, |(joint, _)| space_at(joint)));
        let mesh_from_rig = rig_from_mesh.unwrap_or_default().inverse();
        let relative = |(joint, bounds): (&DAffine3, Aabb)| {
            let matrix = (!bounds.is_empty()).then(|| (mesh_from_rig * *joint).as_affine3a());
            matrix.filter(fits).unwrap_or(Affine3A::ZERO)
        };
        let joints: Vec<Affine3A> = joints.iter().zip(boxes()).map(relative).collect();

        // A vertex is a weighted mean of the places that its joints give it, so it lies within their boxes together.
        let morphed = mesh.morph_bounds(weights.iter().map(|&weight| (weight, weight)));
        let placed = joints.iter().zip(boxes()).map(|(joint, bounds)| bounds.plus(&morphed).transformed(joint));
        let bounds = placed.reduce(|all, bounds| all.union(&bounds)).unwrap_or(mesh.bounds.plus(&morphed));
        let limit = Vec3::splat(Limits::COORDINATE);
        let bounds = if bounds.is_empty() {
            Aabb::ZERO
        } else {
            Aabb::new(bounds.min.clamp(-limit, limit), bounds.max.clamp(-limit, limit))
        };

        let in_use = joints.iter().zip(boxes()).filter(|(_, bounds)| !bounds.is_empty());
        let numbers: Vec<[f32; 12]> = in_use.map(|(joint, _)| joint.to_cols_array()).collect();
        let deformation = ContentHash::of([cast_slice(&numbers), cast_slice(weights)]);
        let of_materials = materials.iter().flat_map(|(id, material)| [id.as_bytes(), &material.hash.0]);
        let hash = ContentHash::of(of_materials.chain([&deformation.0[..], &mesh.hash.0]));
        // The same numbers mean another pose for a primitive of a mesh that uses other joints.
        let deformation = ContentHash::of([&deformation.0[..], &mesh.hash.0]);
        Some(Self { joints, weights: weights.to_vec(), materials, rig_from_mesh, bounds, deformation, hash })
    }

    /// Whether it moves the vertices of one of its mesh's primitives.
    pub fn deforms(&self, geometry: &Geometry) -> bool {
        geometry.is_deformed_by(&self.joints, &self.weights)
    }

    /// One of its mesh's primitives as it is posed. Equal poses give equal hashes, and no vertex is hashed.
    pub fn deform(&self, geometry: &Geometry) -> Geometry {
        geometry.deformed(&self.joints, &self.weights, ContentHash::of([&geometry.hash.0[..], &self.deformation.0]))
    }

    /// What stands in for the material of this id, if a clip changes it.
    pub fn material(&self, id: &str) -> Option<&Arc<Material>> {
        self.materials.binary_search_by(|(own, _)| (**own).cmp(id)).ok().map(|place| &self.materials[place].1)
    }
}

/// The rig's axes at a joint. They are mirrored with the joint, so that faces keep their sides.
fn space_at(joint: &DAffine3) -> DAffine3 {
    let mirror = DVec3::new(if joint.matrix3.determinant() < 0.0 { -1.0 } else { 1.0 }, 1.0, 1.0);
    let is_sound = joint.translation.abs().cmple(DVec3::splat(Limits::COORDINATE.into())).all();
    DAffine3 {
        matrix3: DMat3::from_diagonal(mirror),
        translation: if is_sound { joint.translation } else { DVec3::ZERO },
    }
}
