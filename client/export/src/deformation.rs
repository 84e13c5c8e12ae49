//! Writes a primitive's joints, weights and morph targets, within what glTF allows.

use std::collections::BTreeMap;

use oriel_proto::v1;
use serde_json::json;

use crate::buffers::{bytes_of, floats_of, vertex_count};
use crate::document::{ARRAY_BUFFER, Document, UNSIGNED_SHORT};

/// A sum of weights that is this near to 1 is left as it is.
const WEIGHT_ROUNDING: f32 = 2e-7;

/// The accessor of each attribute, by its semantic.
pub(crate) type Attributes = BTreeMap<String, usize>;

/// glTF wants the same number of morph targets in every primitive.
pub(crate) fn target_count(mesh: &v1::Mesh) -> usize {
    mesh.levels.iter().flat_map(|level| &level.primitives).map(|primitive| primitive.targets.len()).max().unwrap_or(0)
}

/// One weight for each of `count` targets.
pub(crate) fn fitted(weights: &[f32], count: usize) -> Vec<f32> {
    weights.iter().copied().chain(std::iter::repeat(0.0)).take(count).collect()
}

pub(crate) fn has_rigid_vertices(mesh: &v1::Mesh) -> bool {
    mesh.levels
        .iter()
        .flat_map(|level| &level.primitives)
        .any(|primitive| influences(primitive).any(|own| own.is_empty()))
}

/// For each vertex, its distinct joints that have a weight.
fn influences(primitive: &v1::Primitive) -> impl Iterator<Item = Vec<(u32, f32)>> {
    let joints: Vec<u32> = bytemuck::pod_collect_to_vec(bytes_of(&primitive.joints));
    let (weights, vertices) = (floats_of(&primitive.joint_weights), vertex_count(primitive));
    let per_vertex = joints.len().min(weights.len()) / vertices.max(1);
    (0..vertices).map(move |vertex| {
        let mut own: Vec<(u32, f32)> =
            (vertex * per_vertex..(vertex + 1) * per_vertex).map(|at| (joints[at], weights[at])).collect();
        own.retain(|&(_, weight)| weight > 0.0);
        own.sort_by_key(|&(joint, _)| joint);
        own.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|own| own.1).sum())).collect()
    })
}

/// Adds the sets of joints and weights. A vertex without any gets the joint after the mesh's last.
pub(crate) fn write_influences(
    document: &mut Document,
    mesh: &v1::Mesh,
    primitive: &v1::Primitive,
    attributes: &mut Attributes,
) {
    let mut vertices: Vec<_> = influences(primitive).collect();
    for own in &mut vertices {
        own.extend(own.is_empty().then_some((mesh.joints.len() as u32, 1.0)));
        let total: f32 = own.iter().map(|own| own.1).sum();
        if (total - 1.0).abs() > WEIGHT_ROUNDING {
            own.iter_mut().for_each(|own| own.1 /= total);
        }
    }
    for set in 0..vertices.iter().map(|own| own.len().div_ceil(4)).max().unwrap_or(0) {
        let fours =
            vertices.iter().flat_map(|own| (4 * set..4 * set + 4).map(|at| own.get(at).copied().unwrap_or_default()));
        let (joints, weights): (Vec<u16>, Vec<f32>) =
            fours.map(|(joint, weight)| (joint as u16, weight.min(1.0))).unzip();
        let view = document.push_view(bytemuck::cast_slice(&joints), Some(ARRAY_BUFFER));
        let accessor =
            json!({ "bufferView": view, "componentType": UNSIGNED_SHORT, "count": vertices.len(), "type": "VEC4" });
        attributes.insert(format!("JOINTS_{set}"), document.push("accessors", accessor));
        attributes.insert(format!("WEIGHTS_{set}"), document.push_floats(&weights, 4, Some(ARRAY_BUFFER), false));
    }
}

/// `count` targets, which change only the attributes that the primitive has. None is empty.
pub(crate) fn write_targets(
    document: &mut Document,
    primitive: &v1::Primitive,
    count: usize,
    attributes: &Attributes,
) -> Vec<Attributes> {
    let write = |place: usize| {
        let v1::MorphTarget { positions, normals, tangents, colors, uvs, uvs1 } =
            primitive.targets.get(place).cloned().unwrap_or_default();
        let buffers = [
            ("POSITION", positions, 3),
            ("NORMAL", normals, 3),
            ("TANGENT", tangents, 3),
            ("COLOR_0", colors, 4),
            ("TEXCOORD_0", uvs, 2),
            ("TEXCOORD_1", uvs1, 2),
        ];
        let mut changes = Vec::from(buffers.map(|(name, buffer, width)| (name, floats_of(&buffer), width)));
        changes.retain(|(name, values, _)| !values.is_empty() && attributes.contains_key(*name));
        changes.extend(changes.is_empty().then(|| ("POSITION", vec![0.0; 3 * vertex_count(primitive)], 3)));
        let accessor = |(name, values, width): (&str, Vec<f32>, usize)| {
            (name.to_owned(), document.push_floats(&values, width, Some(ARRAY_BUFFER), name == "POSITION"))
        };
        changes.into_iter().map(accessor).collect()
    };
    (0..count).map(write).collect()
}
