//! The models of the entities whose meshes are skinned, morphed or repainted by a clip.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use oriel_packet::Surface;
use oriel_scene::{ContentHash, EntityKey, MapSlot, Material, MeshPose};

use super::model::{Model, Part};
use crate::prepare::PreparedGeometry;

/// A model in one pose. Its vertices are made when they are first needed.
pub(crate) struct PosedModel {
    base: Arc<Model>,
    pose: Arc<MeshPose>,
    /// The size of the geometry that the pose changes.
    pub bytes: u64,
    made: OnceLock<Arc<Model>>,
}

impl PosedModel {
    pub fn is_made(&self) -> bool {
        self.made.get().is_some()
    }

    /// Returns the posed model. The first call takes time for every vertex that moves.
    pub fn model(&self) -> &Arc<Model> {
        self.made.get_or_init(|| {
            let levels = self.base.levels.iter().map(|parts| parts.iter().map(|part| self.part(part)).collect());
            Arc::new(Model::new(self.base.mesh.clone(), levels.collect(), self.base.stages))
        })
    }

    fn part(&self, Part { shape, surface, fidelity, material }: &Part) -> Part {
        let deformed = self.pose.deforms(&shape.geometry).then(|| Arc::new(self.pose.deform(&shape.geometry)));
        let changed = material.as_deref().and_then(|id| self.pose.material(id));
        Part {
            shape: deformed.map_or_else(|| shape.clone(), |geometry| Arc::new(PreparedGeometry::as_given(geometry))),
            surface: changed.map_or_else(|| surface.clone(), |material| repainted(surface, material)),
            fidelity: *fidelity,
            material: material.clone(),
        }
    }

    fn key(&self) -> (usize, ContentHash) {
        (Arc::as_ptr(&self.base).addr(), self.pose.hash)
    }
}

/// A clip changes no map's image, so the new material takes those of the old.
fn repainted(surface: &Surface, material: &Arc<Material>) -> Surface {
    Surface::new(material.clone(), |map| {
        let reads_it = |slot: &MapSlot| surface.material.map(*slot).is_some_and(|old| old.texture == map.texture);
        surface.texture(MapSlot::ALL.into_iter().find(reads_it)?).cloned()
    })
}

/// Entities with one model and one pose share their vertices.
#[derive(Default)]
pub(super) struct Poses {
    by_entity: HashMap<EntityKey, Arc<PosedModel>>,
    by_content: HashMap<(usize, ContentHash), Arc<PosedModel>>,
    /// The bytes that the posed models would take if all were made.
    pub bytes: u64,
}

impl Poses {
    #[inline]
    pub fn of(&self, key: EntityKey) -> Option<&Arc<PosedModel>> {
        self.by_entity.get(&key)
    }

    pub fn set(&mut self, key: EntityKey, posed: Option<(&Arc<Model>, &Arc<MeshPose>)>) {
        let old = match posed {
            Some((base, pose)) => {
                let shared = self.by_content.entry((Arc::as_ptr(base).addr(), pose.hash)).or_insert_with(|| {
                    let geometries = base.levels.iter().flatten().map(|part| &part.shape.geometry);
                    let bytes =
                        geometries.filter(|geometry| pose.deforms(geometry)).map(|geometry| geometry.bytes()).sum();
                    self.bytes += bytes;
                    Arc::new(PosedModel { base: base.clone(), pose: pose.clone(), bytes, made: OnceLock::new() })
                });
                self.by_entity.insert(key, shared.clone())
            }
            None if self.by_entity.is_empty() => None,
            None => self.by_entity.remove(&key),
        };
        // Its last entity has gone if only this function and the map by content still hold it.
        if let Some(unused) = old.filter(|old| Arc::strong_count(old) == 2) {
            self.by_content.remove(&unused.key());
            self.bytes -= unused.bytes;
        }
    }
}
