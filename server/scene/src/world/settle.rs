//! Brings what is derived from the hierarchy up to date, visiting only what changed.

use std::mem;
use std::sync::Arc;

use foldhash::HashMap;
use glam::{DAffine3, DMat3};

use super::World;
use super::placement::{Placement, placed};
use crate::{Aabb, asset::AssetKind};
use crate::{Changed, Changes, EntityKey};

impl World {
    /// Updates world transforms, bounds, hiddenness, models and rigs, and returns what changed since the last call.
    /// No rig may be posed while the world is edited.
    ///
    /// Slots are recycled here, so call it after edits even when no frame is drawn.
    pub fn settle(&mut self) -> Changes {
        let mut changes = Changes {
            meshes: self.assets.take_changed(AssetKind::Mesh),
            materials: self.assets.take_changed(AssetKind::Material),
            textures: self.assets.take_changed(AssetKind::Texture),
            clips: self.assets.take_changed(AssetKind::Clip),
            settings: mem::take(&mut self.settings_changed),
            ..Changes::default()
        };
        self.placements.resize(self.tree.capacity(), Placement::ROOT);
        self.settle_hierarchy();
        self.settle_models(&mut changes);
        self.settle_rigs(&mut changes);
        changes.entities = self.settle_bounds();
        changes
    }

    /// Puts each of these rigs at a moment of its clip, or at rest, in a settled world. Returns what that changed.
    pub fn pose(&mut self, moments: impl IntoIterator<Item = (EntityKey, Option<f32>)>) -> Changes {
        moments.into_iter().for_each(|(root, moment)| self.set_moment(root, moment));
        self.settle_hierarchy();
        let entities = self.settle_bounds();
        let rigs = entities.iter().map(|&(key, _)| key).filter(|&key| self.rig_of(key) == Some(key)).collect();
        Changes { entities, rigs, ..Changes::default() }
    }

    /// Forgets all that settling has derived, so that the next settle reports the whole world as new.
    pub fn unsettle(&mut self) {
        (self.models, self.rigs, self.placements) = Default::default();
        self.settings_changed = true;
        self.assets.mark_all_changed();
        for key in Vec::from_iter(self.keys()) {
            self.tree.mark(key, Changed::REMOVED.complement());
        }
    }

    fn settle_hierarchy(&mut self) {
        let passes_down = |key| self.tree.changes_of(key).intersects(Changed::INHERITED);
        let is_top = |&key: &EntityKey| passes_down(key) && !self.tree.ancestors(key).any(passes_down);
        let mut pending: Vec<EntityKey> = self.tree.changed().iter().copied().filter(is_top).collect();
        let mut exact_axes = HashMap::default();
        while let Some(key) = pending.pop() {
            let parent = self.tree.parent(key);
            if let Some(parent) = parent {
                self.tree.mark(key, self.tree.changes_of(parent) & Changed::INHERITED);
            }
            let above = parent.map_or(&Placement::ROOT, |parent| &self.placements[parent.index()]);
            let (world_from_local, offset) =
                above.of_child(self.local_transform(key), || self.exact_axes(parent, &mut exact_axes));
            let (entity, old) = (self.tree.entity(key), &self.placements[key.index()]);
            let is_root = entity.animation().is_some();
            let new = Placement {
                world_from_local,
                offset,
                bounds: old.bounds,
                rig: if is_root { Some(key) } else { above.rig },
                variant: entity.variant().map(|_| key).or(above.variant),
                hidden: above.hidden || self.hides(key),
                is_articulated: entity.animation_target().is_some() || (above.is_articulated && !is_root),
            };
            if let Some(left) = old.rig.filter(|_| old.rig != new.rig) {
                self.rigs.leave(key, left);
            }
            self.placements[key.index()] = new;
            pending.extend(self.tree.children(key));
        }
    }

    /// An entity's axes in double precision. `known` remembers them, so that all calls together visit each once.
    fn exact_axes(&self, key: Option<EntityKey>, known: &mut HashMap<EntityKey, DMat3>) -> DMat3 {
        let lineage = std::iter::successors(key, |&key| self.parent(key));
        let unknown: Vec<_> = lineage.take_while(|key| !known.contains_key(key)).collect();
        let top = unknown.last().map_or(key, |&top| self.parent(top));
        unknown.into_iter().rev().fold(top.map_or(DMat3::IDENTITY, |top| known[&top]), |above, key| {
            *known.entry(key).or_insert(above * DAffine3::from(self.local_transform(key).unwrap_or_default()).matrix3)
        })
    }

    fn settle_models(&mut self, changes: &mut Changes) {
        for place in 0..self.tree.changed().len() {
            let key = self.tree.changed()[place];
            let changed = self.tree.changes_of(key);
            if !changed.intersects(Changed::INSTANCE | Changed::REMOVED | Changed::ANCESTRY) {
                continue;
            }
            let instance = self.tree.get(key).and_then(|entity| entity.instance.as_ref());
            let variant =
                instance.and(self.placements[key.index()].variant).and_then(|from| self.tree.entity(from).variant()?);
            let old_variant = || self.models.of(key).and_then(|model| self.models.instance(model).variant.as_ref());
            if changed.intersects(Changed::INSTANCE | Changed::REMOVED) || old_variant() != variant {
                let varied = instance.zip(variant).map(|(instance, variant)| Arc::new(instance.with_variant(variant)));
                self.models.assign(key, varied.as_ref().or(instance), changes);
                if instance.is_some() {
                    self.tree.mark(key, Changed::INSTANCE);
                }
            }
        }
        self.models.sweep(changes);
        for model in changes.meshes.iter().flat_map(|id| self.models.of_mesh(id)) {
            for &user in self.models.users(model) {
                self.tree.mark(user, Changed::MESH);
            }
        }
    }

    /// Takes the changed entities, and brings their bounds up to date.
    fn settle_bounds(&mut self) -> Vec<(EntityKey, Changed)> {
        let (mut entities, mut last) = (self.tree.take_changed(), (None, Aabb::EMPTY));
        for (key, changed) in &mut entities {
            if !changed.intersects(Changed::TRANSFORM | Changed::INSTANCE | Changed::MESH | Changed::POSE) {
                continue;
            }
            let model = self.models.of(*key);
            if model.is_some() && model != last.0 {
                let mesh = model.and_then(|model| self.assets.mesh(self.models.instance(model).mesh()));
                last = (model, mesh.map_or(Aabb::EMPTY, |mesh| mesh.bounds));
            }
            self.placements[key.index()].bounds = match model.map(|_| self.mesh_pose(*key)) {
                None => Aabb::EMPTY,
                Some(None) => self.placements[key.index()].place(&last.1),
                Some(Some(pose)) => placed(&pose.bounds, &self.world_from_mesh(*key)),
            };
            *changed |= Changed::BOUNDS;
        }
        entities
    }
}
