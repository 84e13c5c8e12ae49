//! Writes a primitive's buffers as accessors, within the ranges that glTF allows.

use glam::Vec3;
use oriel_proto::v1::{self, Topology};
use serde_json::{Value, json};

use crate::buffers::{bytes_of, floats_of, vertex_count};
use crate::deformation::{Attributes, write_influences, write_targets};
use crate::document::{ARRAY_BUFFER, Document, ELEMENT_ARRAY_BUFFER, UNSIGNED_INT, UNSIGNED_SHORT};

pub(crate) fn draws_something(primitive: &v1::Primitive) -> bool {
    !bytes_of(if primitive.indices.is_some() { &primitive.indices } else { &primitive.positions }).is_empty()
}

/// A primitive's accessors, which every choice of material shares.
pub(crate) struct Accessors {
    attributes: Attributes,
    targets: Vec<Attributes>,
    indices: Option<usize>,
    mode: u32,
    vertex_count: usize,
}

impl Accessors {
    /// Returns `None` for a primitive that draws nothing.
    pub fn write(document: &mut Document, mesh: &v1::Mesh, primitive: &v1::Primitive, targets: usize) -> Option<Self> {
        let (floats, vertex_count) = (floats_of, vertex_count(primitive));
        if !draws_something(primitive) || vertex_count == 0 {
            return None;
        }
        let positions = document.push_floats(&floats(&primitive.positions), 3, Some(ARRAY_BUFFER), true);
        let mut attributes = Attributes::from([("POSITION".into(), positions)]);
        if !mesh.joints.is_empty() {
            write_influences(document, mesh, primitive, &mut attributes);
        }

        // Texture coordinates come last and in order, as the zeros that fill in for them do, so that the file is the
        // same once those have been imported.

        let indices = write_indices(document, bytes_of(&primitive.indices), vertex_count);
        let (mut uvs, uvs1) = (floats(&primitive.uvs), floats(&primitive.uvs1));
        uvs.resize(uvs.len().max(uvs1.len()), 0.0);
        let mut normals = floats(&primitive.normals);
        normals.chunks_exact_mut(3).for_each(make_unit);
        let mut tangents = if normals.is_empty() { Vec::new() } else { floats(&primitive.tangents) };
        for tangent in tangents.chunks_exact_mut(4) {
            make_unit(tangent);
            tangent[3] = tangent[3].signum();
        }
        let colors = floats(&primitive.colors).into_iter().map(|value| value.clamp(0.0, 1.0)).collect();
        let optional = [
            ("NORMAL", normals, 3),
            ("TANGENT", tangents, 4),
            ("COLOR_0", colors, 4),
            ("TEXCOORD_0", uvs, 2),
            ("TEXCOORD_1", uvs1, 2),
        ];
        for (name, values, width) in optional.into_iter().filter(|(_, values, _)| !values.is_empty()) {
            attributes.insert(name.into(), document.push_floats(&values, width, Some(ARRAY_BUFFER), false));
        }
        let targets = write_targets(document, primitive, targets, &attributes);
        let mode = match primitive.topology() {
            Topology::Points => 0,
            Topology::Lines => 1,
            _ => 4,
        };
        Some(Self { attributes, targets, indices, mode, vertex_count })
    }

    /// `uv_sets` is how many the material reads. glTF wants those, so zeros fill in.
    pub fn primitive(&mut self, document: &mut Document, material: Option<usize>, uv_sets: usize) -> Value {
        for name in ["TEXCOORD_0", "TEXCOORD_1"].into_iter().take(uv_sets) {
            self.attributes.entry(name.into()).or_insert_with(|| {
                document.push_floats(&vec![0.0; 2 * self.vertex_count], 2, Some(ARRAY_BUFFER), false)
            });
        }
        let Self { attributes, targets, indices, mode, .. } = self;
        json!({ "attributes": attributes, "targets": targets, "indices": indices, "mode": mode, "material": material })
    }
}

/// Leaves the first three numbers untouched where the validator takes them for a unit vector.
fn make_unit(values: &mut [f32]) {
    let vector = Vec3::from_slice(values);
    if !vector.is_normalized() {
        vector.normalize_or(Vec3::Z).write_to_slice(values);
    }
}

fn write_indices(document: &mut Document, bytes: &[u8], vertex_count: usize) -> Option<usize> {
    let indices = Some(bytes.as_chunks::<4>().0).filter(|indices| !indices.is_empty())?;
    let (view, component_type) = if vertex_count <= usize::from(u16::MAX) {
        let narrow: Vec<u8> = indices.iter().flat_map(|&[low, high, ..]| [low, high]).collect();
        (document.push_view(&narrow, Some(ELEMENT_ARRAY_BUFFER)), UNSIGNED_SHORT)
    } else {
        (document.push_view(bytes, Some(ELEMENT_ARRAY_BUFFER)), UNSIGNED_INT)
    };
    let accessor =
        json!({ "bufferView": view, "componentType": component_type, "count": indices.len(), "type": "SCALAR" });
    Some(document.push("accessors", accessor))
}
