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
    /// See [`crate::extras::ImportHints::explicit`].
    pub explicit: bool,
    /// See [`crate::extras::ImportHints::ids`].
    pub is_export: bool,
    /// The meshes that have an instance's overrides written into them, keyed by mesh index.
    pub overridden: BTreeMap<usize, OverriddenMesh>,
    /// The names of the `KHR_materials_variants` variants, made distinct.
    pub variant_names: Vec<String>,
}

impl Context<'_> {
    pub fn document(&self) -> &Document {
        &self.file.document
    }
}
