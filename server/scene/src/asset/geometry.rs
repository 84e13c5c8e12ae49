//! The vertices and indices of a primitive, as given and as posed.

use bytemuck::{cast_slice, cast_slice_mut};
use glam::{Affine3A, Vec2, Vec3, Vec3A, Vec4};
use oriel_proto::v1;

use super::ContentHash;
use super::buffer::{ReadBuffer, attribute, elements, floats};
use super::deformation::{MorphTarget, Skin, normal_matrix};
use crate::{Aabb, At, Error, Limits, check};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topology {
    #[default]
    Triangles,
    Lines,
    Points,
}

impl Topology {
    /// The number of indices in one triangle, line or point.
    pub const fn corners(self) -> usize {
        match self {
            Self::Triangles => 3,
            Self::Lines => 2,
            Self::Points => 1,
        }
    }
}

/// The vertices and indices of a primitive. All values are finite and all indices in range. An absent attribute is
/// empty; normals and tangents may have any length, zero included.
#[derive(Debug)]
pub struct Geometry {
    pub topology: Topology,
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub tangents: Vec<[f32; 4]>,
    pub colors: Vec<[f32; 4]>,
    pub uvs: [Vec<Vec2>; 2],
    /// The indices are always present, and make a whole number of triangles, lines or points.
    pub indices: Vec<u32>,
    /// The box around the vertices that are indexed.
    pub bounds: Aabb,
    pub hash: ContentHash,
    pub(super) skin: Skin,
    pub(super) targets: Vec<MorphTarget>,
}

impl Geometry {
    /// Triangles without other attributes, validated as any others are.
    pub fn from_triangles(positions: &[Vec3], indices: &[u32]) -> Result<Self, Error> {
        let buffer = |bytes: &[u8]| Some(v1::Buffer::inline(bytes.to_vec()));
        let (positions, indices) = (buffer(cast_slice(positions)), buffer(cast_slice(indices)));
        Self::from_inline(&v1::Primitive { positions, indices, ..Default::default() })
    }

    /// Parses a primitive that names no blob.
    pub fn from_inline(source: &v1::Primitive) -> Result<Self, Error> {
        Self::parse(source, &mut |buffer| match &buffer.source {
            Some(v1::buffer::Source::Data(data)) => Ok(data.clone()),
            _ => Err(Error::invalid("is not inline")),
        })
    }

    pub(super) fn parse(source: &v1::Primitive, read: ReadBuffer<'_>) -> Result<Self, Error> {
        let topology = match check::known(source.topology).at("topology")? {
            v1::Topology::Unspecified | v1::Topology::Triangles => Topology::Triangles,
            v1::Topology::Lines => Topology::Lines,
            v1::Topology::Points => Topology::Points,
        };
        let positions: Vec<Vec3> = floats(&source.positions, "vertex", read).at("positions")?;
        let count = positions.len();
        let normals = attribute(&source.normals, count, read).at("normals")?;
        let tangents = attribute(&source.tangents, count, read).at("tangents")?;
        let colors = attribute(&source.colors, count, read).at("colors")?;
        let uvs = [attribute(&source.uvs, count, read).at("uvs")?, attribute(&source.uvs1, count, read).at("uvs1")?];
        let indices = match &source.indices {
            Some(buffer) => elements(buffer, read).and_then(|list| check_indices(list, count, topology)).at("indices"),
            None => check_indices((0..count as u32).collect(), count, topology).at("positions"),
        }?;
        let skin = Skin::parse(source, &positions, read)?;
        let targets = check::each("targets", &source.targets, |target| MorphTarget::parse(target, count, read))?;
        let (bounds, hash) = (indexed_bounds(&positions, &indices), ContentHash([0; 32]));
        let mut geometry =
            Self { topology, positions, normals, tangents, colors, uvs, indices, bounds, hash, skin, targets };
        let (drawn, topology) = (geometry.buffers().into_iter(), [topology as u8]);
        geometry.hash = ContentHash::of(drawn.chain([&topology[..]]).chain(geometry.deforming_buffers()));
        Ok(geometry)
    }

    fn buffers(&self) -> [&[u8]; 7] {
        [
            cast_slice(&self.positions),
            cast_slice(&self.normals),
            cast_slice(&self.tangents),
            cast_slice(&self.colors),
            cast_slice(&self.uvs[0]),
            cast_slice(&self.uvs[1]),
            cast_slice(&self.indices),
        ]
    }

    fn deforming_buffers(&self) -> impl Iterator<Item = &[u8]> {
        self.skin.buffers().chain(self.targets.iter().flat_map(MorphTarget::buffers))
    }

    /// Its size in bytes, without its skin and its morph targets.
    pub fn bytes(&self) -> u64 {
        self.buffers().iter().map(|buffer| buffer.len() as u64).sum()
    }

    pub(super) fn deforming_bytes(&self) -> u64 {
        self.deforming_buffers().map(|buffer| buffer.len() as u64).sum()
    }

    /// Returns the indices of each triangle. Lines and points have none.
    pub fn triangles(&self) -> &[[u32; 3]] {
        if self.topology == Topology::Triangles { self.indices.as_chunks().0 } else { &[] }
    }

    /// Whether these joints and weights would change it.
    pub(crate) fn is_deformed_by(&self, joints: &[Affine3A], weights: &[f32]) -> bool {
        !joints.is_empty() || weights.iter().take(self.targets.len()).any(|&weight| weight != 0.0)
    }

    /// A copy that is morphed and then skinned. `joints` is empty, or has a matrix for each of the mesh's joints and
    /// one for vertices without any. It takes time for each vertex times its joints and the targets that have a weight.
    pub(crate) fn deformed(&self, joints: &[Affine3A], weights: &[f32], hash: ContentHash) -> Self {
        let mut posed = Self {
            topology: self.topology,
            positions: self.positions.clone(),
            normals: self.normals.clone(),
            tangents: self.tangents.clone(),
            colors: self.colors.clone(),
            uvs: self.uvs.clone(),
            indices: self.indices.clone(),
            bounds: self.bounds,
            hash,
            skin: Skin::default(),
            targets: Vec::new(),
        };
        for (target, &weight) in self.targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
            posed.add(target, weight);
        }
        if !joints.is_empty() {
            (0..self.positions.len()).for_each(|vertex| posed.transform(vertex, &self.skin.blend(vertex, joints)));
        }
        let limit = Vec3::splat(Limits::COORDINATE);
        posed.positions.iter_mut().for_each(|position| *position = position.clamp(-limit, limit));
        posed.bounds = indexed_bounds(&posed.positions, &posed.indices);
        posed
    }

    fn add(&mut self, target: &MorphTarget, weight: f32) {
        let add = |values: &mut [f32], changes: &[f32]| {
            for (value, change) in values.iter_mut().zip(changes) {
                *value = (*value + weight * change).clamp(-Limits::COORDINATE, Limits::COORDINATE);
            }
        };
        add(cast_slice_mut(&mut self.positions), cast_slice(&target.positions));
        add(cast_slice_mut(&mut self.normals), cast_slice(&target.normals));
        add(cast_slice_mut(&mut self.colors), cast_slice::<Vec4, f32>(&target.colors));
        self.uvs.iter_mut().zip(&target.uvs).for_each(|(uvs, changes)| add(cast_slice_mut(uvs), cast_slice(changes)));
        self.tangents.iter_mut().zip(&target.tangents).for_each(|(tangent, change)| add(tangent, &change.to_array()));
    }

    #[inline]
    fn transform(&mut self, vertex: usize, matrix: &Affine3A) {
        self.positions[vertex] = matrix.transform_point3(self.positions[vertex]);
        let (for_normals, handedness) = normal_matrix(matrix.matrix3);
        if let Some(normal) = self.normals.get_mut(vertex) {
            *normal = (for_normals * Vec3A::from(*normal)).normalize_or_zero().into();
        }
        if let Some(tangent) = self.tangents.get_mut(vertex) {
            let along = matrix.transform_vector3(Vec3::from_slice(tangent)).normalize_or_zero();
            *tangent = along.extend(tangent[3] * handedness).to_array();
        }
    }
}

fn indexed_bounds(positions: &[Vec3], indices: &[u32]) -> Aabb {
    Aabb::from_points(indices.iter().map(|&index| positions[index as usize]))
}

fn check_indices(indices: Vec<u32>, vertices: usize, topology: Topology) -> Result<Vec<u32>, Error> {
    let corners = topology.corners();
    if !indices.len().is_multiple_of(corners) {
        return Err(Error::invalid(format_args!("{} corners are not a multiple of {corners}", indices.len())));
    }
    match indices.iter().position(|&index| index as usize >= vertices) {
        Some(at) => Err(Error::invalid(format_args!("index {at} is {}, past the {vertices} vertices", indices[at]))),
        None => Ok(indices),
    }
}
