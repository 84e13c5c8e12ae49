//! Writes a skin for each placement of a skinned mesh.

use std::collections::{HashMap, HashSet};

use glam::{Affine3A, Mat4};
use oriel_proto::v1;
use serde_json::json;

use crate::deformation::has_rigid_vertices;
use crate::document::Document;
use crate::rigs::Rigs;

pub(crate) struct Skins<'a> {
    /// The index of the first node that is no entity's.
    first_helper: usize,
    /// The parents of the nodes that stand in for joints. glTF wants a node of its own for each joint.
    pub helpers: Vec<usize>,
    /// Whether each mesh needs one more joint, for the vertices that have none.
    has_rigid_vertices: HashMap<&'a str, bool>,
    /// The accessors of inverse bind matrices, by mesh and by which of its joints were found.
    matrices: HashMap<(&'a str, Vec<bool>), usize>,
    written: HashMap<(usize, Vec<usize>), usize>,
}

impl<'a> Skins<'a> {
    pub fn new(entities: usize) -> Self {
        Self {
            first_helper: entities,
            helpers: Vec::new(),
            has_rigid_vertices: HashMap::new(),
            matrices: HashMap::new(),
            written: HashMap::new(),
        }
    }

    /// Returns the index of the skin, or `None` if the mesh is drawn unskinned at this node.
    pub fn write(&mut self, document: &mut Document, rigs: &Rigs, node: usize, mesh: &'a v1::Mesh) -> Option<usize> {
        if mesh.joints.is_empty() || !rigs.is_in_rig(node) {
            return None;
        }
        let mut found: Vec<_> = mesh.joints.iter().map(|joint| rigs.joint(node, &joint.target)).collect();
        found.extend(
            self.has_rigid_vertices.entry(&mesh.id).or_insert_with(|| has_rigid_vertices(mesh)).then_some(None),
        );
        let key = (mesh.id.as_str(), found.iter().map(Option::is_some).collect());
        let matrices = *self.matrices.entry(key).or_insert_with(|| {
            let matrix = |(place, found): (usize, &Option<usize>)| match found
                .map(|_| &mesh.joints[place].inverse_bind_matrix)
            {
                Some(given) if given.len() == 16 => Mat4::from(Affine3A::from_mat4(Mat4::from_cols_slice(given))),
                _ => Mat4::IDENTITY,
            };
            let numbers: Vec<f32> =
                found.iter().enumerate().map(matrix).flat_map(|matrix| matrix.to_cols_array()).collect();
            document.push_floats(&numbers, 16, None, false)
        });
        let mut taken = HashSet::new();
        let joint = |found: Option<usize>| {
            found.filter(|&joint| taken.insert(joint)).unwrap_or_else(|| {
                self.helpers.push(found.unwrap_or(node));
                self.first_helper + self.helpers.len() - 1
            })
        };
        let joints: Vec<usize> = found.into_iter().map(joint).collect();
        let skin = json!({ "joints": joints, "inverseBindMatrices": matrices });
        Some(*self.written.entry((matrices, joints)).or_insert_with(|| document.push("skins", skin)))
    }
}
