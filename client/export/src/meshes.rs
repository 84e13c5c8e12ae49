//! Writes a glTF mesh for each level of a mesh under each choice of materials.

use std::collections::{BTreeMap, HashMap};

use oriel_proto::{json::to_value, v1};
use serde_json::{Value, json};

use crate::contents::Contents;
use crate::deformation::{fitted, target_count};
use crate::document::Document;
use crate::extras;
use crate::geometry::{Accessors, draws_something};
use crate::materials::{Materials, Missing};

/// The glTF mesh of each level, finest first. `None`: the level draws nothing.
pub(crate) type Levels = Vec<Option<usize>>;

pub(crate) struct Meshes<'a> {
    contents: &'a Contents,
    pub materials: Materials<'a>,
    /// The accessors written so far, by mesh, level and primitive.
    accessors: HashMap<(&'a str, usize, usize), Option<Accessors>>,
    /// The glTF meshes written so far, by mesh and material overrides.
    written: HashMap<(&'a str, &'a [String]), Levels>,
    /// The index of each material variant, by its name.
    variants: HashMap<&'a str, usize>,
}

impl<'a> Meshes<'a> {
    pub fn new(contents: &'a Contents) -> Self {
        Self {
            contents,
            materials: Materials::new(contents),
            accessors: HashMap::new(),
            written: HashMap::new(),
            variants: HashMap::new(),
        }
    }

    pub fn levels(&mut self, document: &mut Document, instance: &'a v1::Instance) -> Result<Levels, Missing> {
        let mesh = self.contents.meshes.get(&instance.mesh).ok_or_else(|| Missing::new("mesh", &instance.mesh))?;
        let primitives = mesh.levels.iter().map(|level| level.primitives.len()).max().unwrap_or_default();
        let in_use =
            instance.materials.iter().take(primitives).rposition(|id| !id.is_empty()).map_or(0, |last| last + 1);
        self.overridden(document, mesh, &instance.materials[..in_use])
    }

    fn overridden(
        &mut self,
        document: &mut Document,
        mesh: &'a v1::Mesh,
        overrides: &'a [String],
    ) -> Result<Levels, Missing> {
        if let Some(levels) = self.written.get(&(mesh.id.as_str(), overrides)) {
            return Ok(levels.clone());
        }
        // Overrides go by a primitive's place, so they can come back as such only if every primitive is written.
        let is_whole = mesh.levels.iter().flat_map(|level| &level.primitives).all(draws_something);
        let plain = (is_whole && !overrides.is_empty()).then(|| self.overridden(document, mesh, &[]).ok()).flatten();
        let index =
            |id: &'a String| (!id.is_empty()).then(|| Ok(self.materials.material(document, id)?.index)).transpose();
        let indices: Vec<Option<usize>> = overrides.iter().map(index).collect::<Result<_, Missing>>()?;
        let level = |level: usize| {
            let v1::Mesh { detail, gltf_default_material, .. } = *mesh;
            let mut notes =
                to_value(&v1::Mesh { id: mesh.id.clone(), detail, gltf_default_material, ..Default::default() });
            notes["variantOf"] = json!(plain.as_ref().and_then(|plain| plain[level]).map(|plain| (plain, &indices)));
            self.level(document, mesh, level, overrides, notes)
        };
        let levels: Levels = (0..mesh.levels.len()).map(level).collect::<Result<_, _>>()?;
        self.written.insert((&mesh.id, overrides), levels.clone());
        Ok(levels)
    }

    fn level(
        &mut self,
        document: &mut Document,
        mesh: &'a v1::Mesh,
        level: usize,
        overrides: &'a [String],
        notes: Value,
    ) -> Result<Option<usize>, Missing> {
        let fallback = self.contents.settings.extraction.as_ref().map(|extraction| &extraction.fallback_material);
        let (mut primitives, targets) = (Vec::new(), target_count(mesh));
        for (place, primitive) in mesh.levels[level].primitives.iter().enumerate() {
            let id = [overrides.get(place), Some(&primitive.material), fallback]
                .into_iter()
                .flatten()
                .find(|id| !id.is_empty());
            let material = id.map(|id| self.materials.material(document, id)).transpose()?;
            let is_overridden = overrides.get(place).is_some_and(|id| !id.is_empty());
            let (mappings, variant_uv_sets) =
                if is_overridden { (None, 0) } else { self.mappings(document, primitive) };
            let accessors = self
                .accessors
                .entry((&mesh.id, level, place))
                .or_insert_with(|| Accessors::write(document, mesh, primitive, targets));
            let (index, uv_sets) = material.map_or((None, 0), |material| (Some(material.index), material.uv_sets));
            if let Some(accessors) = accessors {
                let mut written = accessors.primitive(document, index, uv_sets.max(variant_uv_sets));
                written["extensions"] = json!(document.extensions([("KHR_materials_variants", mappings)]));
                written["extras"] = extras::plain(primitive.user_data.as_ref());
                primitives.push(written);
            }
        }
        let (name, extras) = (extras::name(&mesh.name, &mesh.id), extras::of(mesh.user_data.as_ref(), notes));
        let weights = (!mesh.weights.is_empty()).then(|| fitted(&mesh.weights, targets));
        let write = || {
            document
                .push("meshes", json!({ "name": name, "primitives": primitives, "weights": weights, "extras": extras }))
        };
        Ok((!primitives.is_empty()).then(write))
    }

    /// A primitive's variants whose materials are there, and how many sets of texture coordinates those read.
    fn mappings(&mut self, document: &mut Document, primitive: &'a v1::Primitive) -> (Option<Value>, usize) {
        let (mut by_material, mut uv_sets) = (BTreeMap::<usize, Vec<usize>>::new(), 0);
        for (name, id) in &primitive.variants {
            let Ok(material) = self.materials.material(document, id) else { continue };
            let variant =
                *self.variants.entry(name).or_insert_with(|| document.push("variants", json!({ "name": name })));
            by_material.entry(material.index).or_default().push(variant);
            uv_sets = uv_sets.max(material.uv_sets);
        }
        let mappings = Vec::from_iter(
            by_material.iter().map(|(material, variants)| json!({ "material": material, "variants": variants })),
        );
        ((!mappings.is_empty()).then(|| json!({ "mappings": mappings })), uv_sets)
    }
}
