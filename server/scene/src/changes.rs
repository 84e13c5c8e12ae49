use std::sync::Arc;

use crate::{EntityKey, ModelKey};

bitflags::bitflags! {
    /// What may have changed about an entity. A flag can be set for a change that a later edit took back.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Changed: u32 {
        /// It is new. Every flag but `REMOVED` is set with this.
        const SPAWNED = 1 << 0;
        /// It is gone, and the world knows nothing of it. No other flag is set with this. The key may never have been
        /// reported before, and is not reused before the next edit.
        const REMOVED = 1 << 1;
        /// Its world transform changed, by its own doing or an ancestor's.
        const TRANSFORM = 1 << 2;
        /// It or an ancestor was hidden or shown.
        const HIDDEN = 1 << 3;
        /// It got another parent.
        const PARENT = 1 << 4;
        /// It or an ancestor got another parent, became or ceased to be a room or a rig, or had its room group, its
        /// animation target or its variant changed.
        const ANCESTRY = 1 << 5;
        /// The world box of its instance changed. This is set with `TRANSFORM`, `INSTANCE`, `MESH` and `POSE`.
        const BOUNDS = 1 << 6;
        /// The mesh that it names arrived, was replaced or was removed.
        const MESH = 1 << 7;
        /// Its [`crate::MeshPose`] changed.
        const POSE = 1 << 18;
        /// Its instance or its variant changed, and so did its model. The flags below stand for components too.
        const INSTANCE = 1 << 8;
        const LOD_SWITCH = 1 << 9;
        const CULL = 1 << 10;
        const ROOM = 1 << 11;
        const ROOM_GROUP = 1 << 12;
        const PORTAL = 1 << 13;
        const OCCLUDER = 1 << 14;
        const LIGHT = 1 << 15;
        const CAMERA = 1 << 16;
        const NOTIFIER = 1 << 17;
        const ANIMATION = 1 << 19;
        const MORPH = 1 << 20;
    }
}

impl Changed {
    /// The flags that pass on to descendants.
    pub(crate) const INHERITED: Self = Self::TRANSFORM.union(Self::HIDDEN).union(Self::ANCESTRY);
}

/// What changed between two calls of [`crate::World::settle`].
#[derive(Debug, Default)]
pub struct Changes {
    /// The changed entities, each once and in no particular order.
    /// An id that was despawned and spawned again has a new key.
    pub entities: Vec<(EntityKey, Changed)>,
    /// Models that got their first user.
    pub models_added: Vec<ModelKey>,
    /// Models that lost their last user. None is in `models_added` too.
    pub models_removed: Vec<ModelKey>,
    /// The ids of assets that were put or removed, sorted.
    pub meshes: Vec<Arc<str>>,
    pub materials: Vec<Arc<str>>,
    pub textures: Vec<Arc<str>>,
    pub clips: Vec<Arc<str>>,
    /// The roots of the rigs whose [`crate::Envelope`] may have changed, or that have gone.
    pub rigs: Vec<EntityKey>,
    pub settings: bool,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        let assets = [&self.meshes, &self.materials, &self.textures, &self.clips];
        self.entities.is_empty() && assets.iter().all(|ids| ids.is_empty()) && !self.settings
    }
}
