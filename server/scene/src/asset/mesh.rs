use std::sync::Arc;

use bytemuck::{Pod, cast_slice};
use glam::{Vec2, Vec3};
use oriel_proto::v1;

use super::{ContentHash, ReadBuffer};
use crate::{Aabb, At, Error, Limits, check};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topology {
    #[default]
    Triangles,
    Lines,
    Points,
}

impl Topology {
    /// Indices in one triangle, line or point.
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
    /// Always present, and a whole number of triangles, lines or points.
    pub indices: Vec<u32>,
    /// Around the vertices that are indexed.
    pub bounds: Aabb,
    pub hash: ContentHash,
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

    fn parse(source: &v1::Primitive, read: ReadBuffer<'_>) -> Result<Self, Error> {
        let topology = match check::known(source.topology).at("topology")? {
            v1::Topology::Unspecified | v1::Topology::Triangles => Topology::Triangles,
            v1::Topology::Lines => Topology::Lines,
            v1::Topology::Points => Topology::Points,
        };
        let positions = source.positions.as_ref().ok_or_else(check::missing);
        let positions: Vec<Vec3> = positions.and_then(|buffer| floats(buffer, read)).at("positions")?;
        let count = positions.len();
        let normals = attribute(&source.normals, count, read).at("normals")?;
        let tangents = attribute(&source.tangents, count, read).at("tangents")?;
        let colors = attribute(&source.colors, count, read).at("colors")?;
        let uvs = [attribute(&source.uvs, count, read).at("uvs")?, attribute(&source.uvs1, count, read).at("uvs1")?];
        let indices = match &source.indices {
            Some(buffer) => elements(buffer, read).and_then(|list| check_indices(list, count, topology)).at("indices"),
            None => check_indices((0..count as u32).collect(), count, topology).at("positions"),
        }?;
        let bounds = Aabb::from_points(indices.iter().map(|&index| positions[index as usize]));
        let hash = ContentHash([0; 32]);
        let mut geometry = Self { topology, positions, normals, tangents, colors, uvs, indices, bounds, hash };
        geometry.hash = ContentHash::of(geometry.buffers().into_iter().chain([&[topology as u8][..]]));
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

    /// Element counts times element sizes.
    pub fn bytes(&self) -> u64 {
        self.buffers().iter().map(|buffer| buffer.len() as u64).sum()
    }

    /// Empty for lines and points.
    pub fn triangles(&self) -> &[[u32; 3]] {
        if self.topology == Topology::Triangles { self.indices.as_chunks().0 } else { &[] }
    }
}

fn elements<T: Pod>(buffer: &v1::Buffer, read: ReadBuffer<'_>) -> Result<Vec<T>, Error> {
    let (bytes, size) = (read(buffer)?, size_of::<T>());
    if bytes.len() % size != 0 {
        return Err(Error::invalid(format_args!("{} bytes are no whole number of {size}-byte elements", bytes.len())));
    }
    Ok(bytemuck::pod_collect_to_vec(&bytes))
}

fn floats<T: Pod>(buffer: &v1::Buffer, read: ReadBuffer<'_>) -> Result<Vec<T>, Error> {
    let list: Vec<T> = elements(buffer, read)?;
    let values: &[f32] = cast_slice(&list);
    if let Some(bad) = values.iter().position(|value| value.is_nan() || value.abs() > Limits::COORDINATE) {
        let vertex = bad * size_of::<f32>() / size_of::<T>();
        check::coordinate(values[bad]).map_err(|error| Error::invalid(format_args!("vertex {vertex}: {error}")))?;
    }
    Ok(list)
}

fn attribute<T: Pod>(buffer: &Option<v1::Buffer>, count: usize, read: ReadBuffer<'_>) -> Result<Vec<T>, Error> {
    let Some(buffer) = buffer else { return Ok(Vec::new()) };
    let list = floats(buffer, read)?;
    if list.len() != count {
        return Err(Error::invalid(format_args!("has {} elements, but there are {count} positions", list.len())));
    }
    Ok(list)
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

#[derive(Clone, Debug)]
pub struct Primitive {
    pub geometry: Arc<Geometry>,
    /// `None` takes the fallback material.
    pub material: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Level {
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
    /// At least one, finest first.
    pub levels: Vec<Level>,
    pub detail: MeshDetail,
    /// Whether primitives that get no material take glTF's default one, and not grey.
    pub gltf_default_material: bool,
    /// Around all levels. A mesh that draws nothing is a point at its origin.
    pub bounds: Aabb,
    /// Of the geometry of all levels, without the id and the materials.
    pub hash: ContentHash,
    /// [`Geometry::bytes`] over all levels.
    pub bytes: u64,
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
                Ok(Primitive { geometry: geometry_of(primitive)?, material })
            })?;
            Ok(Level { primitives })
        })?;
        let parts = || levels.iter().flat_map(|level| &level.primitives).map(|primitive| &primitive.geometry);
        let bounds = parts().fold(Aabb::EMPTY, |bounds, part| bounds.union(&part.bounds));
        let counts: Vec<u64> = levels.iter().map(|level| level.primitives.len() as u64).collect();
        Ok(Self {
            id: source.id.as_str().into(),
            detail,
            gltf_default_material: source.gltf_default_material,
            bounds: if bounds.is_empty() { Aabb::new(Vec3::ZERO, Vec3::ZERO) } else { bounds },
            hash: ContentHash::of(parts().map(|part| &part.hash.0[..]).chain([cast_slice(&counts)])),
            bytes: parts().map(|part| part.bytes()).sum(),
            levels,
        })
    }
}
