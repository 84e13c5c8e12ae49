//! What a case expects on any adapter.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expectations {
    pub drawn: Option<Vec<String>>,
    pub culled: Option<Vec<String>>,
    pub levels: Option<BTreeMap<String, u32>>,
    pub blank: Option<bool>,
    pub max_triangles: Option<u64>,
    pub max_instances: Option<u64>,
    pub max_source_triangles: Option<u64>,
    pub max_materials: Option<u64>,
    pub max_textures: Option<u64>,
    pub max_texture_size: Option<u64>,
    pub max_warnings: Option<u64>,
}

impl Expectations {
    pub fn blank(blank: bool) -> Self {
        Self { blank: Some(blank), ..Self::default() }
    }

    pub fn or(self, defaults: Self) -> Self {
        Self {
            drawn: self.drawn.or(defaults.drawn),
            culled: self.culled.or(defaults.culled),
            levels: self.levels.or(defaults.levels),
            blank: self.blank.or(defaults.blank),
            max_triangles: self.max_triangles.or(defaults.max_triangles),
            max_instances: self.max_instances.or(defaults.max_instances),
            max_source_triangles: self.max_source_triangles.or(defaults.max_source_triangles),
            max_materials: self.max_materials.or(defaults.max_materials),
            max_textures: self.max_textures.or(defaults.max_textures),
            max_texture_size: self.max_texture_size.or(defaults.max_texture_size),
            max_warnings: self.max_warnings.or(defaults.max_warnings),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.blank == Some(true)
    }

    /// Whether there is nothing to check without a picture.
    pub fn is_empty(&self) -> bool {
        let budget = self.max_triangles.or(self.max_instances).or(self.max_warnings);
        !self.names_entities() && !self.needs_inventory() && budget.is_none()
    }

    pub fn names_entities(&self) -> bool {
        let names = self.drawn.iter().chain(&self.culled).flatten();
        names.count() + self.levels.iter().flatten().count() > 0
    }

    pub fn needs_inventory(&self) -> bool {
        self.max_source_triangles.or(self.max_materials).or(self.max_textures).or(self.max_texture_size).is_some()
    }
}
