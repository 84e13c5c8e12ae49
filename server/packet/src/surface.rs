//! A material with its textures resolved.

use std::sync::Arc;

use oriel_scene::{ContentHash, MapSlot, Material, Texture, TextureInfo};

#[derive(Clone)]
pub struct Surface {
    pub material: Arc<Material>,
    /// By [`MapSlot`].
    pub textures: [Option<Arc<Texture>>; MapSlot::COUNT],
}

/// Equal for surfaces of equal content. Those that share their textures sort together.
pub type SurfaceKey = ([Option<ContentHash>; MapSlot::COUNT], ContentHash);

impl Surface {
    pub fn key(&self) -> SurfaceKey {
        (self.textures.each_ref().map(|texture| texture.as_ref().map(|texture| texture.hash)), self.material.hash)
    }

    /// Equal for surfaces that hold the very same assets. It is quicker to compare than [`Self::key`].
    pub fn addresses(&self) -> (usize, [usize; MapSlot::COUNT]) {
        let textures = self.textures.each_ref().map(|texture| texture.as_ref().map_or(0, |at| Arc::as_ptr(at).addr()));
        (Arc::as_ptr(&self.material).addr(), textures)
    }

    /// The maps that are read: those whose image has arrived, and of an unlit material only the base colour's.
    pub fn maps(&self) -> impl Iterator<Item = (MapSlot, &TextureInfo, &Arc<Texture>)> {
        let slots = MapSlot::ALL.into_iter().filter(|&slot| !self.material.unlit || slot == MapSlot::BaseColor);
        slots.filter_map(|slot| Some((slot, self.material.map(slot)?, self.textures[slot as usize].as_ref()?)))
    }
}
