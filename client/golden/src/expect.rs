//! What a case expects on any adapter.

use std::collections::BTreeMap;

use oriel_client::{Frame, View};
use serde::Deserialize;

use crate::{
    Error,
    inventory::{self, Inventory},
    stage::Stage,
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expectations {
    drawn: Option<Vec<String>>,
    culled: Option<Vec<String>>,
    levels: Option<BTreeMap<String, u32>>,
    blank: Option<bool>,
    max_triangles: Option<u64>,
    max_instances: Option<u64>,
    max_source_triangles: Option<u64>,
    max_materials: Option<u64>,
    max_textures: Option<u64>,
    max_texture_size: Option<u64>,
    max_warnings: Option<u64>,
}

fn over(count: u64, budget: Option<u64>, what: &str) -> Option<String> {
    budget.filter(|&budget| count > budget).map(|budget| format!("{count} {what}, over the budget of {budget}"))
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

    fn needs_inventory(&self) -> bool {
        self.max_source_triangles.or(self.max_materials).or(self.max_textures).or(self.max_texture_size).is_some()
    }

    pub async fn unmet(&self, stage: &Stage, view: &View, frame: &Frame) -> Result<Vec<String>, Error> {
        let mut unmet = self.unmet_by_entities(stage, view, frame).await?;
        unmet.extend(over(frame.lod().triangles, self.max_triangles, "triangles are drawn"));
        unmet.extend(over(frame.cull().visible.into(), self.max_instances, "instances are drawn"));
        if self.needs_inventory() {
            unmet.extend(self.unmet_by_assets(&Inventory::of(stage).await?).await?);
        }
        if self.max_warnings.is_some() {
            let (count, first) = inventory::warnings(stage).await?;
            let first = first.map(|warning| format!("; the first, of {:?}: {}", warning.subject, warning.message));
            unmet.extend(over(count, self.max_warnings, "warnings").map(|over| over + &first.unwrap_or_default()));
        }
        Ok(unmet)
    }

    /// A name that is not in the scene is an error, or a misspelt one would pass as culled.
    async fn unmet_by_entities(&self, stage: &Stage, view: &View, frame: &Frame) -> Result<Vec<String>, Error> {
        let level_of = |id: &str| {
            let found = frame.drawn().binary_search_by(|drawn| drawn.entity.as_str().cmp(id));
            found.ok().map(|index| frame.drawn()[index].level)
        };
        let mut unmet = Vec::new();
        let mut wanted_levels: Vec<_> = self.drawn.iter().flatten().map(|name| (name, None)).collect();
        wanted_levels.extend(self.levels.iter().flatten().map(|(name, &level)| (name, Some(level))));
        for (name, wanted) in wanted_levels {
            let id = stage.resolve(name).await?;
            match (level_of(&id), wanted) {
                (None, _) => {
                    unmet.push(format!("{id:?} is not drawn: {}", stage.world.explain(view, &id).await?.detail))
                }
                (Some(level), Some(wanted)) if level != wanted => {
                    unmet.push(format!("{id:?} is drawn at level {level}, not {wanted}"));
                }
                _ => {}
            }
        }
        for name in self.culled.as_deref().unwrap_or_default() {
            let id = stage.resolve(name).await?;
            if stage.world.entity(&id).await?.instance.is_none() {
                return Err(Error::new(format_args!("{id:?} has no mesh, so it is neither drawn nor culled")));
            }
            if level_of(&id).is_some() {
                unmet.push(format!("{id:?} is drawn, but should be culled"));
            }
        }
        Ok(unmet)
    }

    async fn unmet_by_assets(&self, inventory: &Inventory<'_>) -> Result<Vec<String>, Error> {
        let mut unmet = Vec::new();
        if self.max_source_triangles.is_some() {
            unmet.extend(over(inventory.triangles().await?, self.max_source_triangles, "source triangles"));
        }
        unmet.extend(over(inventory.materials(), self.max_materials, "materials"));
        unmet.extend(over(inventory.textures().len() as u64, self.max_textures, "textures"));
        if self.max_texture_size.is_some() {
            for texture in inventory.textures() {
                let (width, height) = inventory.size_of(texture).await?;
                let what = format!("pixels along a side of texture {:?}", texture.id);
                unmet.extend(over(width.max(height).into(), self.max_texture_size, &what));
            }
        }
        Ok(unmet)
    }
}
