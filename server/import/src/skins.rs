//! Skins become the joints of meshes.

use std::collections::{BTreeMap, btree_map::Entry};

use oriel_proto::v1;
use oriel_scene::Limits;

use crate::context::Context;
use crate::error::{Locate, Result, item, require};
use crate::file::schema::{AccessorType, Skin};
use crate::targets::Targets;

/// The skins that nodes use.
#[derive(Default)]
pub struct Skins {
    /// Maps each skin to the first that has the same joints. The copies of one character then share their meshes.
    first_alike: BTreeMap<usize, usize>,
    joints: BTreeMap<usize, Vec<v1::Joint>>,
}

impl Skins {
    pub fn read(context: &Context, targets: &mut Targets) -> Result<Self> {
        let (document, mut skins, mut seen) = (context.document(), Self::default(), BTreeMap::new());
        for (node, index) in document.nodes.iter().enumerate().filter_map(|(node, own)| Some((node, own.skin?.0))) {
            let skin = item(&document.skins, "skins", index).at_item("nodes", node)?;
            if let Entry::Vacant(first_alike) = skins.first_alike.entry(index) {
                let joints = joints(context, skin, targets).at_item("skins", index)?;
                let names: Vec<String> = joints.iter().map(|joint| joint.target.clone()).collect();
                let first = *seen.entry((skin.inverse_bind_matrices, names)).or_insert(index);
                first_alike.insert(first);
                skins.joints.entry(first).or_insert(joints);
            }
        }
        Ok(skins)
    }

    pub fn is_empty(&self) -> bool {
        self.joints.is_empty()
    }

    /// The skin that stands for one which a node uses.
    pub fn first_alike(&self, skin: usize) -> usize {
        self.first_alike[&skin]
    }

    pub fn joints(&self, first_alike: usize) -> &[v1::Joint] {
        &self.joints[&first_alike]
    }
}

fn joints(context: &Context, skin: &Skin, targets: &mut Targets) -> Result<Vec<v1::Joint>> {
    let (file, count) = (&context.file, skin.joints.len());
    require!(count > 0, "it has no joints");
    let binds = skin.inverse_bind_matrices.map(|accessor| file.floats(accessor, &[AccessorType::Mat4]));
    let binds = binds.transpose().at("inverseBindMatrices")?;
    let binds = binds.as_ref().map(|binds| binds.as_chunks::<16>().0);
    require!(
        binds.is_none_or(|binds| binds.len() >= count),
        "it has fewer inverse bind matrices than its {count} joints"
    );
    let mut joints = Vec::new();
    for (place, node) in skin.joints.iter().enumerate() {
        item(&file.document.nodes, "nodes", node.0).at_item("joints", place)?;
        let inverse_bind_matrix = binds.map_or(Vec::new(), |binds| binds[place].to_vec());
        let is_sound = inverse_bind_matrix.iter().all(|value| value.abs() <= Limits::COORDINATE);
        require!(is_sound, "inverse bind matrix {place} holds a value that is not finite, or is past 1e9");
        let target = targets.of(node.0);
        file.budget.charge(2, size_of::<v1::Joint>() + size_of::<[f32; 16]>() + target.len())?;
        joints.push(v1::Joint { target: target.into(), inverse_bind_matrix });
    }
    Ok(joints)
}
