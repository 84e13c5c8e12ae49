//! Makes a world equal to a version of it, by changing only what differs.

use std::sync::Arc;

use foldhash::HashSet;
use oriel_proto::Fields;
use oriel_proto::v1::{self, op::Kind};

use super::change::Transaction;
use super::parsed::{Parsed, ParsedOp};
use crate::{Error, Settings};

impl Transaction<'_> {
    pub(super) fn restore(&mut self, Parsed { ops, steps }: Parsed) -> Result<(), Error> {
        let (mut entities, mut assets) = (HashSet::default(), HashSet::default());
        let mut settings = v1::WorldSettings::default();
        for (op, step) in ops.into_iter().zip(steps) {
            match (step, op.kind) {
                (ParsedOp::Entity(entity), Some(Kind::Spawn(source))) => {
                    entities.insert(entity.id.clone());
                    if self.world.find(&entity.id).is_none_or(|now| now.to_proto() != source) {
                        self.put(entity)?;
                    }
                }
                (ParsedOp::Asset(incoming), _) => {
                    let asset = &incoming.asset;
                    assets.insert((asset.kind, asset.id.clone()));
                    if self.world.assets.get(asset.kind, &asset.id).is_none_or(|now| now.op != asset.op) {
                        self.put_asset(*incoming);
                    }
                }
                (_, Some(Kind::SetSettings(sections))) => settings.apply(&sections),
                _ => unreachable!("a version holds what a snapshot does"),
            }
        }
        let [then, now] =
            [&settings, &self.world.settings.source].map(|source| Fields::of(&Settings::every_section(source)));
        self.patch_settings(&settings, &now.differences(&then))?;

        // Whatever stays has its old parent by now, so a later entity has only later ones below it.
        let world = &*self.world;
        let is_later = |key| !entities.contains(world.id(key));
        let tops = world.keys().filter(|&key| is_later(key) && !world.parent(key).is_some_and(is_later));
        let mut tops: Vec<Arc<str>> = tops.map(|key| world.id(key).clone()).collect();
        tops.sort_unstable();
        let later_assets: Vec<_> = world
            .assets
            .all()
            .map(|asset| (asset.kind, asset.id.clone()))
            .filter(|asset| !assets.contains(asset))
            .collect();
        tops.iter().for_each(|id| _ = self.despawn(id));
        later_assets.iter().for_each(|(kind, id)| _ = self.remove_asset(*kind, id));
        Ok(())
    }
}
