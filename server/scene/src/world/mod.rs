mod assets;
mod binding;
mod entity_pose;
mod envelope;
mod index;
mod mesh_pose;
mod models;
mod placement;
mod query;
mod rigs;
mod settle;
mod snapshot;
mod tree;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(crate) use assets::AssetTable;
pub use envelope::Envelope;
use glam::{Affine3A, DAffine3, DVec3};
pub use mesh_pose::MeshPose;
use models::Models;
use oriel_proto::{BlobId, Reference, v1};
use placement::Placement;
pub use query::{Query, QueryPage};
use rigs::Rigs;
pub use snapshot::Snapshot;
use tree::Tree;

use crate::asset::{AssetContent, AssetKind};
use crate::{Aabb, Clip, Entity, EntityKey, Instance, Light, Material, Mesh, ModelKey, Projection, Settings, Texture};

/// Entities, assets and settings.
///
/// World transforms, bounds, hiddenness and models are as of the last [`World::settle`] or [`World::pose`]; the rest is
/// always current.
/// Methods that take a key panic when it is not a live entity's.
#[derive(Default)]
pub struct World {
    pub(crate) revision: u64,
    pub(crate) tree: Tree,
    pub(crate) assets: AssetTable,
    pub(crate) settings: Settings,
    pub(crate) settings_changed: bool,
    placements: Vec<Placement>,
    models: Models,
    rigs: Rigs,
}

impl World {
    /// How many edits it has had.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Sets the revision of a world that was rebuilt from a snapshot.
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
        let AssetContent::Material(material) = &self.assets.get(AssetKind::Material, id)?.content else { return None };
        Some(material)
    }

    pub fn texture(&self, id: &str) -> Option<&Arc<Texture>> {
        let AssetContent::Texture(texture) = &self.assets.get(AssetKind::Texture, id)?.content else { return None };
        Some(texture)
    }

    pub fn clip(&self, id: &str) -> Option<&Arc<Clip>> {
        let AssetContent::Clip(clip) = &self.assets.get(AssetKind::Clip, id)?.content else { return None };
        Some(clip)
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

    /// Returns `None` for a key that is not, or no longer, in use.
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

    /// An entity's ancestors, from its parent up.
    pub fn ancestors(&self, key: EntityKey) -> impl Iterator<Item = EntityKey> + '_ {
        self.tree.ancestors(key)
    }

    /// An entity's children, in an order that depends on history.
    pub fn children(&self, key: EntityKey) -> impl Iterator<Item = EntityKey> + '_ {
        self.tree.children(key)
    }

    /// The entity and its descendants, parents first.
    pub fn subtree(&self, key: EntityKey) -> Vec<EntityKey> {
        self.tree.subtree(key)
    }

    /// An entity's world transform. It is finite, but it may mirror, shear or be singular.
    #[inline]
    pub fn world_from_local(&self, key: EntityKey) -> &Affine3A {
        &self.placements[key.index()].world_from_local
    }

    /// Where its origin is, in double precision.
    #[inline]
    pub fn position(&self, key: EntityKey) -> DVec3 {
        self.placements[key.index()].position()
    }

    /// What places the vertices of its mesh as it is posed. For a skinned mesh that is not the entity's own transform.
    #[inline]
    pub fn world_from_mesh(&self, key: EntityKey) -> DAffine3 {
        let placement = &self.placements[key.index()];
        match self.mesh_pose(key).and_then(|pose| pose.rig_from_mesh).zip(placement.rig) {
            Some((rig_from_mesh, root)) => self.placements[root.index()].exact() * rig_from_mesh,
            None => placement.exact(),
        }
    }

    /// The transform of an entity's posed mesh in single precision, into a space whose origin is `anchor`.
    #[inline]
    pub fn anchored_from_mesh(&self, key: EntityKey, anchor: DVec3) -> Affine3A {
        let (matrix3, position) = match self.mesh_pose(key).map(|_| self.world_from_mesh(key)) {
            Some(exact) => (exact.matrix3.as_mat3().into(), exact.translation),
            None => (self.world_from_local(key).matrix3, self.position(key)),
        };
        Affine3A { matrix3, translation: (position - anchor).as_vec3a() }
    }

    /// How its mesh differs from the asset, if it does.
    #[inline]
    pub fn mesh_pose(&self, key: EntityKey) -> Option<&Arc<MeshPose>> {
        self.rigs.mesh_poses.get(&key)
    }

    /// An entity's light as it is posed. Returns `None` if it has none, or if the key is not in use.
    pub fn light(&self, key: EntityKey) -> Option<&Light> {
        self.rigs.entity_poses.get(&key).map_or(self.get(key)?.light(), |pose| pose.light.as_ref())
    }

    /// An entity's camera as it is posed.
    pub(crate) fn camera(&self, key: EntityKey) -> Option<&Projection> {
        self.rigs.entity_poses.get(&key).map_or(self.entity(key).camera(), |pose| pose.camera.as_ref())
    }

    /// Whether it is hidden itself, as it is posed.
    pub fn hides(&self, key: EntityKey) -> bool {
        self.rigs.entity_poses.get(&key).map_or(self.entity(key).hidden(), |pose| pose.hidden)
    }

    /// An entity's transform as it is posed.
    #[inline]
    fn local_transform(&self, key: EntityKey) -> Option<v1::Transform> {
        self.rigs.entity_poses.get(&key).map_or(self.entity(key).transform(), |pose| Some(pose.transform))
    }

    fn mesh_of(&self, key: EntityKey) -> Option<&Arc<Mesh>> {
        self.mesh(self.entity(key).instance()?.mesh())
    }

    /// Whether it or an ancestor is hidden.
    #[inline]
    pub fn is_hidden(&self, key: EntityKey) -> bool {
        self.placements[key.index()].hidden
    }

    /// The world box of its instance over all levels. Returns `None` without an instance, or while the mesh is absent.
    #[inline]
    pub fn bounds(&self, key: EntityKey) -> Option<Aabb> {
        Some(self.placements[key.index()].bounds).filter(|bounds| !bounds.is_empty())
    }

    /// The box around every instance. It visits them all.
    pub fn total_bounds(&self) -> Option<Aabb> {
        self.keys().filter_map(|key| self.bounds(key)).reduce(|all, bounds| all.union(&bounds))
    }

    /// Entities with equal `Instance` components and the same variant share a model.
    #[inline]
    pub fn model_of(&self, key: EntityKey) -> Option<ModelKey> {
        self.models.of(key)
    }

    pub fn model(&self, model: ModelKey) -> &Instance {
        self.models.instance(model)
    }

    /// The entities that use a model, in an order that depends on history.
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
