mod assets;
mod changes;
mod index;
mod models;
mod query;
mod settle;
mod snapshot;
mod tree;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(crate) use assets::Assets;
pub use changes::{Changed, Changes};
use glam::Affine3A;
pub use models::ModelKey;
use models::Models;
use oriel_proto::{BlobId, Reference, v1};
pub use query::{Page, Query};
use settle::Placement;
pub use snapshot::Snapshot;
pub use tree::EntityKey;
use tree::Tree;

use crate::asset::{AssetKind, Content};
use crate::{Aabb, Entity, Instance, Material, Mesh, Settings, Texture};

/// Entities, assets and settings.
///
/// World transforms, bounds, hiddenness and models are as of the last [`World::settle`]; the rest is always current.
/// Methods that take a key panic when it is not a live entity's.
#[derive(Default)]
pub struct World {
    pub(crate) revision: u64,
    pub(crate) tree: Tree,
    pub(crate) assets: Assets,
    pub(crate) settings: Settings,
    pub(crate) settings_changed: bool,
    placements: Vec<Placement>,
    models: Models,
}

impl World {
    /// How many edits it has had.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// For a world that was rebuilt from a snapshot.
    pub fn set_revision(&mut self, revision: u64) {
        self.revision = revision;
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn mesh(&self, id: &str) -> Option<&Arc<Mesh>> {
        self.assets.mesh(id)
    }

    pub fn material(&self, id: &str) -> Option<&Arc<Material>> {
        let Content::Material(material) = &self.assets.get(AssetKind::Material, id)?.content else { return None };
        Some(material)
    }

    pub fn texture(&self, id: &str) -> Option<&Arc<Texture>> {
        let Content::Texture(texture) = &self.assets.get(AssetKind::Texture, id)?.content else { return None };
        Some(texture)
    }

    /// The decoded images by the blobs of their files, which an edit that brings them again need not decode.
    pub fn textures_by_blob(&self) -> BTreeMap<BlobId, Arc<Texture>> {
        let textures = self.assets.after(AssetKind::Texture, "");
        textures.filter_map(|asset| Some((*asset.blobs.first()?, self.texture(&asset.id)?.clone()))).collect()
    }

    /// The op that puts an asset as it is now.
    pub fn asset_op(&self, asset: Reference<'_>) -> Option<&v1::Op> {
        let (kind, id) = AssetKind::named_by(asset)?;
        Some(&self.assets.get(kind, id)?.op)
    }

    pub fn has_import_record(&self, root: &str) -> bool {
        self.assets.get(AssetKind::Import, root).is_some()
    }

    /// The entity of this id, if there is one.
    pub(crate) fn find(&self, id: &str) -> Option<&Arc<Entity>> {
        Some(self.tree.entity(self.key(id)?))
    }

    pub fn entity_count(&self) -> usize {
        self.tree.len()
    }

    /// One past the highest [`EntityKey::index`], for sizing flat arrays. It never shrinks.
    pub fn key_capacity(&self) -> usize {
        self.tree.capacity()
    }

    /// Every entity, in an order that depends on history.
    pub fn keys(&self) -> impl Iterator<Item = EntityKey> + '_ {
        self.tree.keys()
    }

    pub fn key(&self, id: &str) -> Option<EntityKey> {
        self.tree.key(id)
    }

    /// `None` for a key that is not, or no longer, in use.
    #[inline]
    pub fn get(&self, key: EntityKey) -> Option<&Entity> {
        self.tree.get(key).map(|entity| &**entity)
    }

    #[inline]
    pub fn entity(&self, key: EntityKey) -> &Entity {
        self.tree.entity(key)
    }

    #[inline]
    pub fn id(&self, key: EntityKey) -> &Arc<str> {
        self.entity(key).id()
    }

    pub fn parent(&self, key: EntityKey) -> Option<EntityKey> {
        self.tree.parent(key)
    }

    /// From the parent up.
    pub fn ancestors(&self, key: EntityKey) -> impl Iterator<Item = EntityKey> + '_ {
        self.tree.ancestors(key)
    }

    /// In an order that depends on history.
    pub fn children(&self, key: EntityKey) -> impl Iterator<Item = EntityKey> + '_ {
        self.tree.children(key)
    }

    /// The entity and its descendants, parents first.
    pub fn subtree(&self, key: EntityKey) -> Vec<EntityKey> {
        self.tree.subtree(key)
    }

    /// Finite, but it may mirror, shear or be singular.
    #[inline]
    pub fn world_from_local(&self, key: EntityKey) -> &Affine3A {
        &self.placements[key.index()].world_from_local
    }

    /// Whether it or an ancestor is hidden.
    #[inline]
    pub fn is_hidden(&self, key: EntityKey) -> bool {
        self.placements[key.index()].hidden
    }

    /// The world box of its instance over all levels. `None` without an instance, or while the mesh is absent.
    #[inline]
    pub fn bounds(&self, key: EntityKey) -> Option<Aabb> {
        Some(self.placements[key.index()].bounds).filter(|bounds| !bounds.is_empty())
    }

    /// The box around every instance. It visits them all.
    pub fn total_bounds(&self) -> Option<Aabb> {
        self.keys().filter_map(|key| self.bounds(key)).reduce(|all, bounds| all.union(&bounds))
    }

    /// Entities with equal `Instance` components share a model.
    #[inline]
    pub fn model_of(&self, key: EntityKey) -> Option<ModelKey> {
        self.models.of(key)
    }

    pub fn model(&self, model: ModelKey) -> &Instance {
        self.models.instance(model)
    }

    /// In an order that depends on history.
    pub fn model_users(&self, model: ModelKey) -> &[EntityKey] {
        self.models.users(model)
    }

    /// The models that name a mesh, whether it is there or not.
    pub fn models_of_mesh(&self, id: &str) -> impl Iterator<Item = ModelKey> + use<'_> {
        self.models.of_mesh(id)
    }

    /// The size of all vertices, indices and decoded pixels.
    pub fn payload_bytes(&self) -> u64 {
        self.assets.payload_bytes()
    }

    /// The blobs that its snapshot names.
    pub fn referenced_blobs(&self) -> BTreeSet<BlobId> {
        self.assets.all().flat_map(|asset| &asset.blobs).copied().collect()
    }
}
