//! Assets on the device. Each is uploaded when it is first drawn, shared by content between worlds, and freed when no
//! world holds it any more.

mod arena;
mod environment;
mod geometry;
mod material;
mod texture;

use std::sync::Arc;
use std::time::Duration;

use oriel_render::{Cache, MipRule};
use oriel_scene::{ContentHash, Sampler};

pub(crate) use self::arena::Span;
pub(crate) use self::environment::ResidentEnvironment;
pub(crate) use self::geometry::ResidentGeometry;
pub(crate) use self::material::ResidentMaterial;
use crate::gpu::Gpu;

pub(crate) struct Assets {
    gpu: Arc<Gpu>,
    arena: arena::Arena,
    geometries: Cache<ContentHash, ResidentGeometry>,
    cluster_indices: Cache<u64, Span>,
    materials: Cache<ContentHash, ResidentMaterial>,
    textures: Cache<(ContentHash, MipRule), wgpu::TextureView>,
    samplers: Cache<Sampler, wgpu::Sampler>,
    /// `None` is the blank that is bound when there is no image.
    environments: Cache<Option<ContentHash>, ResidentEnvironment>,
}

impl Assets {
    pub(crate) fn new(gpu: Arc<Gpu>) -> Self {
        Self {
            gpu,
            arena: arena::Arena::default(),
            geometries: Cache::default(),
            cluster_indices: Cache::default(),
            materials: Cache::default(),
            textures: Cache::default(),
            samplers: Cache::default(),
            environments: Cache::default(),
        }
    }

    pub(crate) fn trim(&self, max_idle: Duration) {
        self.geometries.trim(max_idle);
        self.cluster_indices.trim(max_idle);
        // Materials hold textures, so they go first.
        self.materials.trim(max_idle);
        self.textures.trim(max_idle);
        self.environments.trim(max_idle);
    }

    /// How many geometries, materials and textures there are, and how many shared buffers.
    #[cfg(test)]
    pub(crate) fn counts(&self) -> [usize; 4] {
        [self.geometries.count(), self.materials.count(), self.textures.count(), self.arena.shared_pages()]
    }
}
