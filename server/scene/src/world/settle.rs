//! Brings what is derived from the hierarchy up to date, visiting only what changed.

use std::mem;

use glam::{Affine3A, Vec3A};

use super::{Changed, Changes, EntityKey, World};
use crate::{Aabb, Limits, asset::AssetKind};

#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub world_from_local: Affine3A,
    pub bounds: Aabb,
    pub hidden: bool,
}

impl Placement {
    const ROOT: Self = Self { world_from_local: Affine3A::IDENTITY, bounds: Aabb::EMPTY, hidden: false };
}

impl World {
    /// Updates world transforms, bounds, hiddenness and models, and returns what changed since the last call.
    ///
    /// Slots are recycled here, so call it after edits even when no frame is drawn.
    pub fn settle(&mut self) -> Changes {
        let mut changes = Changes {
            meshes: self.assets.take_changed(AssetKind::Mesh),
            materials: self.assets.take_changed(AssetKind::Material),
            textures: self.assets.take_changed(AssetKind::Texture),
            settings: mem::take(&mut self.settings_changed),
            ..Changes::default()
        };
        self.placements.resize(self.tree.capacity(), Placement::ROOT);
        self.settle_models(&mut changes);
        self.settle_hierarchy();
        changes.entities = self.tree.take_changed();
        self.settle_bounds(&mut changes.entities);
        changes
    }

    /// Forgets all that settling has derived, so that the next one reports the whole world as new.
    pub fn unsettle(&mut self) {
        (self.models, self.placements, self.settings_changed) = (Default::default(), Vec::new(), true);
        self.assets.mark_all_changed();
        for key in Vec::from_iter(self.keys()) {
            self.tree.mark(key, Changed::REMOVED.complement());
        }
    }

    fn settle_models(&mut self, changes: &mut Changes) {
        for &key in self.tree.changed() {
            if self.tree.changes_of(key).intersects(Changed::INSTANCE | Changed::REMOVED) {
                self.models.assign(key, self.tree.get(key).and_then(|entity| entity.instance.as_ref()), changes);
            }
        }
        self.models.sweep(changes);
        for model in changes.meshes.iter().flat_map(|id| self.models.of_mesh(id)) {
            for &user in self.models.users(model) {
                self.tree.mark(user, Changed::MESH);
            }
        }
    }

    fn settle_hierarchy(&mut self) {
        let passes_down = |key| self.tree.changes_of(key).intersects(Changed::INHERITED);
        let is_top = |&key: &EntityKey| passes_down(key) && !self.tree.ancestors(key).any(passes_down);
        let mut pending: Vec<EntityKey> = self.tree.changed().iter().copied().filter(is_top).collect();
        while let Some(key) = pending.pop() {
            let parent = self.tree.parent(key);
            if let Some(parent) = parent {
                self.tree.mark(key, self.tree.changes_of(parent) & Changed::INHERITED);
            }
            let above = parent.map_or(Placement::ROOT, |parent| self.placements[parent.index()]);
            let entity = self.tree.entity(key);
            let placement = &mut self.placements[key.index()];
            placement.world_from_local = bounded(above.world_from_local * entity.parent_from_local());
            placement.hidden = above.hidden || entity.hidden();
            pending.extend(self.tree.children(key));
        }
    }

    fn settle_bounds(&mut self, entities: &mut [(EntityKey, Changed)]) {
        let mut last = (None, Aabb::EMPTY);
        for (key, changed) in entities {
            if !changed.intersects(Changed::TRANSFORM | Changed::INSTANCE | Changed::MESH) {
                continue;
            }
            let model = self.models.of(*key);
            if model != last.0 {
                let mesh = model.and_then(|model| self.assets.mesh(self.models.instance(model).mesh()));
                last = (model, mesh.map_or(Aabb::EMPTY, |mesh| mesh.bounds));
            }
            let placement = &mut self.placements[key.index()];
            placement.bounds = last.1.transformed(&placement.world_from_local);
            *changed |= Changed::BOUNDS;
        }
    }
}

/// Nested scales can overflow. Such an entity collapses to a point, so that no later stage meets an infinity.
fn bounded(matrix: Affine3A) -> Affine3A {
    let columns = [matrix.x_axis, matrix.y_axis, matrix.z_axis, matrix.translation];
    let fits = columns.iter().all(|column| column.abs().cmple(Vec3A::splat(Limits::COORDINATE)).all());
    if fits { matrix } else { Affine3A::ZERO }
}
