//! One glTF primitive, decoded and posed.

mod draco;
mod source;
mod tangents;
mod topology;
mod transform;

use glam::{Affine3A, Vec3};
use oriel_proto::v1::{self, Topology};
use oriel_scene::Limits;

use self::source::Source;
use crate::budget::Budget;
use crate::error::{Locate, Result, require};
use crate::file::schema::{Primitive, Shape};
use crate::file::{Array, File};

/// How a node deforms its mesh.
#[derive(Default)]
pub struct Pose<'a> {
    /// Of the morph targets.
    pub weights: &'a [f32],
    /// From the bind pose to the node's space, by joint. Empty without a skin.
    pub joints: Vec<Affine3A>,
}

/// Vertex arrays in the protocol's layouts. One that is empty is absent.
#[derive(Clone, Default)]
pub struct Geometry {
    pub topology: Topology,
    pub indices: Array<u32>,
    pub positions: Array<f32>,
    pub normals: Array<f32>,
    pub tangents: Array<f32>,
    pub colors: Array<f32>,
    pub uvs: [Array<f32>; 2],
}

impl Geometry {
    /// `uv_sets` are the glTF sets that become the protocol's two. `None`: there is nothing to draw.
    pub fn read(file: &File, primitive: &Primitive, pose: &Pose, uv_sets: [usize; 2]) -> Result<Option<Self>> {
        let Some((source, topology, indices)) = Source::open(file, primitive, pose.weights)? else {
            return Ok(None);
        };
        let uv_set = |set: usize| source.attribute(&format!("TEXCOORD_{}", uv_sets[set]), &[Shape::Vec2]);
        let mut geometry = Self {
            topology,
            indices: indices.into(),
            positions: source.attribute("POSITION", &[Shape::Vec3])?,
            normals: source.attribute("NORMAL", &[Shape::Vec3])?,
            tangents: source.attribute("TANGENT", &[Shape::Vec4])?,
            colors: with_alpha(source.attribute("COLOR_0", &[Shape::Vec4, Shape::Vec3])?, source.vertex_count()),
            uvs: [uv_set(0)?, uv_set(1)?],
        };
        if geometry.normals.is_empty() {
            // The specification has tangents ignored without normals.
            geometry.tangents = Array::default();
        }
        if !pose.joints.is_empty() {
            geometry.skin(&source, &pose.joints, &file.budget).at("skin")?;
        }
        let finite = geometry.positions.iter().all(|value| value.is_finite());
        require!(finite, "POSITION holds a value that is not finite");
        Ok(Some(geometry))
    }

    /// Zeroes shading values that are not finite, which exporters write for degenerate faces. True if there were any.
    pub fn mend(&mut self) -> bool {
        let [uvs, uvs1] = &mut self.uvs;
        let is_sound = |value: &f32| value.abs() <= Limits::COORDINATE;
        let mut mended = false;
        for array in [&mut self.normals, &mut self.tangents, &mut self.colors, uvs, uvs1] {
            if !array.iter().all(is_sound) {
                array.make_mut().iter_mut().filter(|value| !is_sound(value)).for_each(|value| *value = 0.0);
                mended = true;
            }
        }
        mended
    }

    pub fn points(&self) -> &[Vec3] {
        bytemuck::cast_slice(&self.positions)
    }

    /// The position at each index, or each in order without indices.
    pub fn corners(&self) -> Vec<Vec3> {
        let points = self.points();
        if self.indices.is_empty() {
            points.to_vec()
        } else {
            self.indices.iter().map(|&at| points[at as usize]).collect()
        }
    }

    pub fn into_primitive(self, material: String, budget: &Budget) -> Result<v1::Primitive> {
        let buffer = |bytes: bytes::Bytes| {
            budget.emit(bytes.len())?;
            Ok((!bytes.is_empty()).then(|| v1::Buffer::inline(bytes)))
        };
        let [uvs, uvs1] = self.uvs;
        Ok(v1::Primitive {
            user_data: None,
            positions: buffer(self.positions.into_bytes())?,
            normals: buffer(self.normals.into_bytes())?,
            tangents: buffer(self.tangents.into_bytes())?,
            colors: buffer(self.colors.into_bytes())?,
            uvs: buffer(uvs.into_bytes())?,
            uvs1: buffer(uvs1.into_bytes())?,
            indices: buffer(self.indices.into_bytes())?,
            topology: self.topology.into(),
            material,
        })
    }
}

fn with_alpha(colors: Array<f32>, vertex_count: usize) -> Array<f32> {
    if colors.len() != 3 * vertex_count {
        return colors;
    }
    colors.as_chunks().0.iter().flat_map(|&[red, green, blue]| [red, green, blue, 1.0]).collect::<Vec<_>>().into()
}
