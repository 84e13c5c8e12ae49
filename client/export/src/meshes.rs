//! Writes a glTF mesh for each level of a mesh under each choice of materials.

use std::collections::HashMap;

use oriel_proto::{json::to_value, v1};
use serde_json::json;

use crate::contents::Contents;
use crate::document::Document;
use crate::geometry::Accessors;
use crate::materials::{Materials, Missing};

/// The glTF mesh of each level, finest first. `None`: the level draws nothing.
pub(crate) type Levels = Vec<Option<usize>>;

pub(crate) struct Meshes<'a> {
    contents: &'a Contents,
    pub materials: Materials<'a>,
    /// By mesh, level and primitive.
    accessors: HashMap<(&'a str, usize, usize), Option<Accessors>>,
    /// By mesh and material overrides.
    written: HashMap<(&'a str, &'a [String]), Levels>,
}

impl<'a> Meshes<'a> {
    pub fn new(contents: &'a Contents) -> Self {
        Self { contents, materials: Materials::new(contents), accessors: HashMap::new(), written: HashMap::new() }
    }

    pub fn levels(&mut self, document: &mut Document, instance: &'a v1::Instance) -> Result<Levels, Missing> {
        let key = (instance.mesh.as_str(), instance.materials.as_slice());
        if let Some(levels) = self.written.get(&key) {
            return Ok(levels.clone());
        }
        let mesh = self.contents.meshes.get(key.0).ok_or_else(|| Missing::new("mesh", key.0))?;
        let levels = (0..mesh.levels.len()).map(|level| self.level(document, mesh, level, key.1));
        let levels: Levels = levels.collect::<Result<_, _>>()?;
        self.written.insert(key, levels.clone());
        Ok(levels)
    }

    fn level(
        &mut self,
        document: &mut Document,
        mesh: &'a v1::Mesh,
        level: usize,
        overrides: &'a [String],
    ) -> Result<Option<usize>, Missing> {
        let fallback = self.contents.settings.extraction.as_ref().map(|extraction| &extraction.fallback_material);
        let mut primitives = Vec::new();
        for (place, primitive) in mesh.levels[level].primitives.iter().enumerate() {
            let id = [overrides.get(place), Some(&primitive.material), fallback]
                .into_iter()
                .flatten()
                .find(|id| !id.is_empty());
            let material = id.map(|id| self.materials.material(document, id)).transpose()?;
            let accessors =
                self.accessors.entry((&mesh.id, level, place)).or_insert_with(|| Accessors::write(document, primitive));
            let (index, uv_sets) = material.map_or((None, 0), |material| (Some(material.index), material.uv_sets));
            primitives.extend(accessors.as_mut().map(|accessors| accessors.primitive(document, index, uv_sets)));
        }
        let detail = v1::Mesh { detail: mesh.detail, ..Default::default() };
        let extras = (detail != v1::Mesh::default()).then(|| json!({ "oriel": to_value(&detail) }));
        let write = || document.push("meshes", json!({ "name": mesh.id, "primitives": primitives, "extras": extras }));
        Ok((!primitives.is_empty()).then(write))
    }
}
