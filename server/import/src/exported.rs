//! What lets an export come back as it left: the ids that things had, and the overrides written into its meshes.

use std::collections::{BTreeMap, HashSet};

use oriel_proto::{Reference, v1};

use crate::error::{Locate, Result, item};
use crate::extras::AssetNotes;
use crate::file::schema::{Document, Int};
use crate::ids::Root;

/// A mesh that stands for another under an instance's overrides.
pub struct OverriddenMesh {
    pub plain: usize,
    pub overrides: Vec<String>,
}

/// Finds the meshes that have an instance's overrides written into them, keyed by mesh index.
pub fn overridden_meshes(document: &Document, root: Root) -> Result<BTreeMap<usize, OverriddenMesh>> {
    let variant = |(plain, overrides): (Int, Vec<Option<Int>>)| {
        item(&document.meshes, "meshes", plain.0)?;
        let id = |Int(index)| item(&document.materials, "materials", index).map(|_| root.asset(index));
        let overrides = overrides.into_iter().map(|material| material.map_or(Ok(String::new()), id));
        Ok(OverriddenMesh { plain: plain.0, overrides: overrides.collect::<Result<_>>()? })
    };
    let notes = document
        .meshes
        .iter()
        .enumerate()
        .filter_map(|(index, mesh)| Some((index, AssetNotes::read(&mesh.extras).variant_of?)));
    notes.map(|(index, notes)| Ok((index, variant(notes).at_item("meshes", index)?))).collect()
}

/// See [`oriel_scene::Expansion::exported_ids`]. What has no id of its own, or a shared one, gets one that is free.
pub fn ids(document: &Document, Root(root): Root, ops: &[v1::Op]) -> Vec<(usize, String)> {
    let stated = |(place, op): (usize, &v1::Op)| {
        let subject = op.subject()?;
        let rest = subject.id().strip_prefix(root)?.strip_prefix('/')?;
        let index = rest.parse::<usize>().unwrap_or_default();
        let extras = match subject {
            Reference::Mesh(_) => document.meshes.get(index).map(|mesh| &mesh.extras),
            Reference::Material(_) => document.materials.get(index).map(|material| &material.extras),
            Reference::Texture(_) => document.textures.get(index).map(|texture| &texture.extras),
            Reference::Clip(_) => document.animations.get(index).map(|animation| &animation.extras),
            _ => return Some((place, rest.to_owned())),
        };
        Some((place, extras.map(|extras| AssetNotes::read(extras).id).unwrap_or_default()))
    };
    let mut ids: Vec<(usize, String)> = ops.iter().enumerate().filter_map(stated).collect();
    let mut taken = HashSet::new();
    let mut claim = |place: usize, id: &str| {
        taken.insert((ops[place].subject().as_ref().map(std::mem::discriminant), id.to_owned()))
    };
    let unclaimed: Vec<_> = ids.iter_mut().filter(|(place, id)| id.is_empty() || !claim(*place, id)).collect();
    for (place, id) in unclaimed {
        *id = ops[*place].subject().map(|subject| subject.id().to_owned()).unwrap_or_default();
        while !claim(*place, id) {
            id.push('#');
        }
    }
    ids
}
