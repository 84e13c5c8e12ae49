//! One glTF primitive, decoded.

mod deformation;
mod draco;
mod source;
mod tangents;
mod topology;
mod transform;

use std::ops::Range;

use glam::Vec3;
use oriel_proto::v1::{self, Topology};
use oriel_scene::Limits;

use self::deformation::{Influences, MorphTarget, TARGET_WIDTHS};
use self::source::AttributeReader;
use crate::budget::Budget;
use crate::error::{Locate, Result, require};
use crate::file::schema::{AccessorType, Primitive};
use crate::file::{Array, File};

/// What becomes of a primitive's morph targets and joints.
pub struct Deformers<'a> {
    /// The weights at which its targets are baked into it. `None` keeps them as targets.
    pub baked_weights: Option<&'a [f32]>,
    /// The places of its skin's joints among the mesh's. `None` leaves its joints out.
    pub joints: Option<Range<u32>>,
}

impl Deformers<'_> {
    pub const NONE: Self = Self { baked_weights: Some(&[]), joints: None };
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
    influences: Influences,
    targets: Vec<MorphTarget>,
}

impl Geometry {
    /// `uv_sets` are the glTF sets that become the protocol's two. Returns `None` if there is nothing to draw.
    pub fn read(
        file: &File,
        primitive: &Primitive,
        deformers: &Deformers,
        uv_sets: [usize; 2],
    ) -> Result<Option<Self>> {
        let Some((source, topology, indices)) =
            AttributeReader::open(file, primitive, deformers.baked_weights.unwrap_or_default())?
        else {
            return Ok(None);
        };
        let uv_set = |set: usize| source.attribute(&format!("TEXCOORD_{}", uv_sets[set]), &[AccessorType::Vec2]);
        let mut geometry = Self {
            topology,
            indices: indices.into(),
            positions: source.attribute("POSITION", &[AccessorType::Vec3])?,
            normals: source.attribute("NORMAL", &[AccessorType::Vec3])?,
            tangents: source.attribute("TANGENT", &[AccessorType::Vec4])?,
            colors: with_alpha(
                source.attribute("COLOR_0", &[AccessorType::Vec4, AccessorType::Vec3])?,
                source.vertex_count(),
            ),
            uvs: [uv_set(0)?, uv_set(1)?],
            ..Self::default()
        };
        if geometry.normals.is_empty() {
            // The specification has tangents ignored without normals.
            geometry.tangents = Array::default();
        }
        if let Some(joints) = &deformers.joints {
            geometry.influences = Influences::read(&source, joints.clone(), &file.budget).at("skin")?;
        }
        if deformers.baked_weights.is_none() {
            let targets = (0..primitive.targets.len()).map(|target| geometry.read_target(&source, target, uv_sets));
            geometry.targets = targets.collect::<Result<_>>()?;
        }
        let is_finite = |positions: &Array<f32>| positions.iter().all(|value| value.is_finite());
        let finite = is_finite(&geometry.positions) && geometry.targets.iter().all(|target| is_finite(&target[0]));
        require!(finite, "POSITION holds a value that is not finite");
        Ok(Some(geometry))
    }

    /// Reads a morph target, for only the attributes that the primitive has.
    fn read_target(&self, source: &AttributeReader, target: usize, uv_sets: [usize; 2]) -> Result<MorphTarget> {
        let [uvs, uvs1] = uv_sets.map(|set| format!("TEXCOORD_{set}"));
        let names = ["POSITION", "NORMAL", "TANGENT", "COLOR_0", &uvs, &uvs1];
        let own = [&self.positions, &self.normals, &self.tangents, &self.colors, &self.uvs[0], &self.uvs[1]];
        let mut changes = MorphTarget::default();
        for place in (0..names.len()).filter(|&place| !own[place].is_empty()) {
            changes[place] = source.displacement(target, names[place], TARGET_WIDTHS[place])?;
        }
        Ok(changes)
    }

    /// Zeroes shading values that are not finite, which exporters write for degenerate faces.
    /// Returns whether there were any.
    pub fn mend(&mut self) -> bool {
        let [uvs, uvs1] = &mut self.uvs;
        let is_sound = |value: &f32| value.abs() <= Limits::COORDINATE;
        let mut mended = false;
        let of_targets = self.targets.iter_mut().flat_map(|target| &mut target[1..]);
        for array in [&mut self.normals, &mut self.tangents, &mut self.colors, uvs, uvs1].into_iter().chain(of_targets)
        {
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

    /// Returns the position at each index, or all positions in order if there are no indices.
    pub fn corners(&self) -> Vec<Vec3> {
        let points = self.points();
        if self.indices.is_empty() {
            points.to_vec()
        } else {
            self.indices.iter().map(|&at| points[at as usize]).collect()
        }
    }

    pub fn into_primitive(self, material: String, budget: &Budget) -> Result<v1::Primitive> {
        let buffer = |bytes: bytes::Bytes| -> Result<_> {
            budget.emit(bytes.len())?;
            Ok((!bytes.is_empty()).then(|| v1::Buffer::inline(bytes)))
        };
        let target = |target: MorphTarget| {
            budget.emit(size_of::<v1::MorphTarget>())?;
            let [positions, normals, tangents, colors, uvs, uvs1] = target.map(|array| buffer(array.into_bytes()));
            Ok(v1::MorphTarget {
                positions: positions?,
                normals: normals?,
                tangents: tangents?,
                colors: colors?,
                uvs: uvs?,
                uvs1: uvs1?,
            })
        };
        let [uvs, uvs1] = self.uvs;
        Ok(v1::Primitive {
            joints: buffer(self.influences.joints.into_bytes())?,
            joint_weights: buffer(self.influences.weights.into_bytes())?,
            targets: self.targets.into_iter().map(target).collect::<Result<_>>()?,
            positions: buffer(self.positions.into_bytes())?,
            normals: buffer(self.normals.into_bytes())?,
            tangents: buffer(self.tangents.into_bytes())?,
            colors: buffer(self.colors.into_bytes())?,
            uvs: buffer(uvs.into_bytes())?,
            uvs1: buffer(uvs1.into_bytes())?,
            indices: buffer(self.indices.into_bytes())?,
            topology: self.topology.into(),
            material,
            ..Default::default()
        })
    }
}

fn with_alpha(colors: Array<f32>, vertex_count: usize) -> Array<f32> {
    if colors.len() != 3 * vertex_count {
        return colors;
    }
    colors.as_chunks().0.iter().flat_map(|&[red, green, blue]| [red, green, blue, 1.0]).collect::<Vec<_>>().into()
}
