//! Holds a case's expectations against its frame and its world.

use oriel_client::{Frame, View};

use crate::{
    Error,
    expect::Expectations,
    inventory::{self, Inventory},
    stage::CaseWorld,
};

fn over(count: u64, budget: Option<u64>, what: &str) -> Option<String> {
    budget.filter(|&budget| count > budget).map(|budget| format!("{count} {what}, over the budget of {budget}"))
}

impl Expectations {
    pub async fn unmet(&self, stage: &CaseWorld, view: &View, frame: &Frame) -> Result<Vec<String>, Error> {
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
    async fn unmet_by_entities(&self, stage: &CaseWorld, view: &View, frame: &Frame) -> Result<Vec<String>, Error> {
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
