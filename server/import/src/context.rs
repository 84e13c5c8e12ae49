//! What every stage of one import reads.

use std::collections::BTreeMap;

use crate::exported::OverriddenMesh;
use crate::file::File;
use crate::file::schema::Document;
use crate::hierarchy::Tree;
use crate::ids::Root;

pub struct Context<'a> {
    pub file: File<'a>,
    pub root: Root<'a>,
    pub tree: Tree,
    /// See [`crate::extras::Directions::explicit`].
    pub explicit: bool,
    /// See [`crate::extras::Directions::ids`].
    pub is_export: bool,
    /// By the index of their mesh.
    pub overridden: BTreeMap<usize, OverriddenMesh>,
    /// Those of `KHR_materials_variants`, each distinct.
    pub variant_names: Vec<String>,
}

impl Context<'_> {
    pub fn document(&self) -> &Document {
        &self.file.document
    }
}
