//! What a case expects of a frame on any adapter.

use std::collections::BTreeMap;

use oriel_client::{Frame, View};
use serde::Deserialize;

use crate::{Error, stage::Set};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expectations {
    drawn: Vec<String>,
    culled: Vec<String>,
    levels: BTreeMap<String, u32>,
    max_triangles: Option<u64>,
    max_instances: Option<u64>,
}

impl Expectations {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A name that is not in the scene is an error, or a misspelt one would pass as culled.
    pub async fn unmet(&self, set: &Set, view: &View, frame: &Frame) -> Result<Vec<String>, Error> {
        let level_of = |id: &str| {
            let found = frame.drawn().binary_search_by(|drawn| drawn.entity.as_str().cmp(id));
            found.ok().map(|index| frame.drawn()[index].level)
        };
        let mut unmet = Vec::new();
        let at_any_level = self.drawn.iter().map(|name| (name, None));
        for (name, wanted) in at_any_level.chain(self.levels.iter().map(|(name, &level)| (name, Some(level)))) {
            let id = set.resolve(name).await?;
            match (level_of(&id), wanted) {
                (None, _) => {
                    unmet.push(format!("{id:?} is not drawn: {}", set.world().explain(view, &id).await?.detail))
                }
                (Some(level), Some(wanted)) if level != wanted => {
                    unmet.push(format!("{id:?} is drawn at level {level}, not {wanted}"));
                }
                _ => {}
            }
        }
        for name in &self.culled {
            let id = set.resolve(name).await?;
            if set.world().entity(&id).await?.instance.is_none() {
                return Err(Error::new(format_args!("{id:?} has no mesh, so it is neither drawn nor culled")));
            }
            if level_of(&id).is_some() {
                unmet.push(format!("{id:?} is drawn, but should be culled"));
            }
        }
        let budgets = [
            ("triangles", frame.lod().triangles, self.max_triangles),
            ("instances", frame.cull().visible.into(), self.max_instances),
        ];
        for (what, count, budget) in budgets {
            let exceeded = budget.filter(|&budget| count > budget);
            unmet.extend(exceeded.map(|budget| format!("{count} {what} are drawn, over the budget of {budget}")));
        }
        Ok(unmet)
    }
}
