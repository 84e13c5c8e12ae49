//! Levels of primitives, with the joints and the weights that deform them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytemuck::cast_slice;
use glam::{Affine3A, Mat4, Vec3};
use oriel_proto::v1;

use super::buffer::ReadBuffer;
use super::{ContentHash, Geometry};
use crate::{Aabb, At, Error, check};

const MOST_JOINTS: usize = u16::MAX as usize;

#[derive(Clone, Debug)]
pub struct Primitive {
    pub geometry: Arc<Geometry>,
    /// `None` takes the fallback material.
    pub material: Option<String>,
    /// The id of its material in each variant, keyed by the variant's name.
    pub(crate) variants: BTreeMap<String, String>,
}

#[derive(Debug)]
pub(crate) struct Joint {
    pub target: Box<str>,
    pub joint_from_mesh: Affine3A,
    /// The box around the vertices that the joint has a weight in, in the mesh's space. It may be empty.
    pub bounds: Aabb,
}

impl Joint {
    fn parse(source: &v1::Joint) -> Result<Self, Error> {
        let numbers = check::each("inverse_bind_matrix", &source.inverse_bind_matrix, |&part| check::coordinate(part))?;
        let joint_from_mesh = match numbers.len() {
            0 => Affine3A::IDENTITY,
            16 => Affine3A::from_mat4(Mat4::from_cols_slice(&numbers)),
            count => {
                return Err(Error::invalid(format_args!("needs 16 numbers, not {count}")).at("inverse_bind_matrix"));
            }
        };
        Ok(Self { target: check::id(&source.target).at("target")?.into(), joint_from_mesh, bounds: Aabb::EMPTY })
    }
}

#[derive(Clone, Debug)]
pub struct MeshLevel {
    pub primitives: Vec<Primitive>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeshDetail {
    BySize,
    AsGiven,
    Virtualized,
}

#[derive(Debug)]
pub struct Mesh {
    pub id: Arc<str>,
    /// The levels of detail, finest first. There is at least one.
    pub levels: Vec<MeshLevel>,
    pub detail: MeshDetail,
    /// Whether primitives that get no material take glTF's default one, and not grey.
    pub gltf_default_material: bool,
    /// The box around all levels, before any morph or skin. A mesh that draws nothing is a point at its origin.
    pub bounds: Aabb,
    /// The hash of the geometry of all levels, without the id and the materials.
    pub hash: ContentHash,
    /// The size of the geometry of all levels.
    pub bytes: u64,
    pub(crate) joints: Vec<Joint>,
    /// The box around the vertices that no joint moves. It may be empty.
    pub(crate) rigid_bounds: Aabb,
    pub(crate) weights: Vec<f32>,
    /// The box around what each morph target adds to any position.
    pub(crate) target_bounds: Vec<Aabb>,
}

impl Mesh {
    pub(crate) fn parse(source: &v1::Mesh, read: ReadBuffer<'_>) -> Result<Self, Error> {
        Self::assemble(source, |primitive| Geometry::parse(primitive, read).map(Arc::new))
    }

    /// The mesh of a message that differs from this one's in anything but its geometry, which is shared.
    pub(crate) fn with_same_geometry(&self, source: &v1::Mesh) -> Result<Self, Error> {
        let mut own = self.levels.iter().flat_map(|level| &level.primitives);
        Self::assemble(source, |_| Ok(own.next().expect("both have the same primitives").geometry.clone()))
    }

    fn assemble(
        source: &v1::Mesh,
        mut geometry_of: impl FnMut(&v1::Primitive) -> Result<Arc<Geometry>, Error>,
    ) -> Result<Self, Error> {
        if source.levels.is_empty() {
            return Err(Error::invalid("a mesh needs at least one level").at("levels"));
        }
        let detail = match check::known(source.detail).at("detail")? {
            v1::MeshDetail::Unspecified => MeshDetail::BySize,
            v1::MeshDetail::AsGiven => MeshDetail::AsGiven,
            v1::MeshDetail::Virtualized => MeshDetail::Virtualized,
        };
        let levels = check::each("levels", &source.levels, |level| {
            let primitives = check::each("primitives", &level.primitives, |primitive| {
                let material = check::reference(&primitive.material).at("material")?;
                check::user_data(primitive.user_data.as_ref()).at("user_data")?;
                let material = (!material.is_empty()).then(|| material.to_owned());
                for (name, id) in &primitive.variants {
                    check::id(name).and(check::id(id)).at("variants")?;
                }
                let geometry = geometry_of(primitive)?;
                let joints = source.joints.len();
                if let Some((joint, _)) =
                    geometry.skin.joint_bounds.last().filter(|last| joints > 0 && last.0 as usize >= joints)
                {
                    return Err(
                        Error::invalid(format_args!("joint {joint} is past the mesh's {joints} joints")).at("joints")
                    );
                }
                Ok(Primitive { geometry, material, variants: primitive.variants.clone() })
            })?;
            Ok(MeshLevel { primitives })
        })?;
        let parts = || levels.iter().flat_map(|level| &level.primitives).map(|primitive| &primitive.geometry);
        let bounds = parts().fold(Aabb::EMPTY, |bounds, part| bounds.union(&part.bounds));
        let counts: Vec<u64> = levels.iter().map(|level| level.primitives.len() as u64).collect();
        check::within(source.joints.len(), 0..=MOST_JOINTS).at("joints")?;
        let mut joints = check::each("joints", &source.joints, Joint::parse)?;
        let (mut rigid_bounds, mut target_bounds) = (Aabb::EMPTY, Vec::new());
        for part in parts() {
            for (joint, bounds) in &part.skin.joint_bounds {
                joints.get_mut(*joint as usize).into_iter().for_each(|joint| joint.bounds = joint.bounds.union(bounds));
            }
            rigid_bounds = rigid_bounds.union(&part.skin.rigid_bounds.unwrap_or(part.bounds));
            target_bounds.resize(target_bounds.len().max(part.targets.len()), Aabb::ZERO);
            target_bounds.iter_mut().zip(&part.targets).for_each(|(all, target)| *all = all.union(&target.bounds));
        }
        Ok(Self {
            id: source.id.as_str().into(),
            joints,
            rigid_bounds,
            target_bounds,
            weights: check::each("weights", &source.weights, |&weight| check::coordinate(weight))?,
            detail,
            gltf_default_material: source.gltf_default_material,
            bounds: if bounds.is_empty() { Aabb::ZERO } else { bounds },
            hash: ContentHash::of(parts().map(|part| &part.hash.0[..]).chain([cast_slice(&counts)])),
            bytes: parts().map(|part| part.bytes() + part.deforming_bytes()).sum(),
            levels,
        })
    }

    pub fn is_skinned(&self) -> bool {
        !self.joints.is_empty()
    }

    pub(crate) fn is_deformable(&self) -> bool {
        self.is_skinned() || !self.target_bounds.is_empty()
    }

    /// The box around what morphing adds to any position, given the least and the greatest weight of each target.
    pub(crate) fn morph_bounds(&self, weights: impl IntoIterator<Item = (f32, f32)>) -> Aabb {
        let weights = weights.into_iter().map(|(least, most)| Aabb::new(Vec3::splat(least), Vec3::splat(most)));
        self.target_bounds
            .iter()
            .zip(weights)
            .fold(Aabb::ZERO, |sum, (target, weight)| sum.plus(&target.times(&weight)))
    }

    /// The names of its material variants.
    pub(crate) fn variants(&self) -> BTreeSet<&str> {
        let primitives = self.levels.iter().flat_map(|level| &level.primitives);
        primitives.flat_map(|primitive| primitive.variants.keys()).map(String::as_str).collect()
    }
}
