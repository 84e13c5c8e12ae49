//! A material with its textures resolved.

use std::sync::Arc;

use oriel_scene::{ContentHash, MapSlot, Material, Texture, TextureInfo};

#[derive(Clone)]
pub struct Surface {
    pub material: Arc<Material>,
    resolved: Arc<ResolvedTextures>,
}

struct ResolvedTextures {
    /// The textures are indexed by [`MapSlot`], up to the last slot that is filled.
    textures: Vec<Option<Arc<Texture>>>,
    texture_hashes: Vec<Option<ContentHash>>,
    key: ContentHash,
}

impl Surface {
    /// `texture` gives the image of each of the material's maps, if it is there.
    pub fn new(material: Arc<Material>, mut texture: impl FnMut(&TextureInfo) -> Option<Arc<Texture>>) -> Self {
        let mut textures: Vec<_> = MapSlot::ALL.into_iter().map(|slot| texture(material.map(slot)?)).collect();
        while textures.pop_if(|texture| texture.is_none()).is_some() {}
        textures.shrink_to_fit();
        let texture_hashes: Vec<_> = textures.iter().map(|texture| Some(texture.as_ref()?.hash)).collect();
        let images = texture_hashes.iter().map(|hash| hash.as_ref().map_or(&[][..], |hash| &hash.0));
        let key = ContentHash::of(images.chain([&material.hash.0[..]]));
        Self { material, resolved: Arc::new(ResolvedTextures { textures, texture_hashes, key }) }
    }

    /// Makes the surface of a material without its images.
    pub fn plain(material: Arc<Material>) -> Self {
        Self::new(material, |_| None)
    }

    /// The key is equal for surfaces of equal content.
    #[inline]
    pub fn key(&self) -> ContentHash {
        self.resolved.key
    }

    /// Orders surfaces by content, so that those that share their textures come together.
    pub fn order(&self) -> (&[Option<ContentHash>], ContentHash) {
        (&self.resolved.texture_hashes, self.material.hash)
    }

    #[inline]
    pub fn texture(&self, slot: MapSlot) -> Option<&Arc<Texture>> {
        self.resolved.textures.get(slot as usize)?.as_ref()
    }

    pub fn textures(&self) -> impl Iterator<Item = &Arc<Texture>> {
        self.resolved.textures.iter().flatten()
    }

    /// The maps that are read: those whose image has arrived, and of an unlit material only the base colour's.
    pub fn maps(&self) -> impl Iterator<Item = (MapSlot, &TextureInfo, &Arc<Texture>)> {
        let slots = MapSlot::ALL.into_iter().zip(&self.resolved.textures);
        let slots = slots.filter(|&(slot, _)| !self.material.unlit || slot == MapSlot::BaseColor);
        slots.filter_map(|(slot, texture)| Some((slot, self.material.map(slot)?, texture.as_ref()?)))
    }
}
