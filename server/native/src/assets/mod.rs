//! Assets in the forms that are quick to draw. Each is made when it is first drawn, shared by content between worlds,
//! and freed when no world holds it any more.

mod environment;
mod meshlets;
mod texture;

use std::sync::Arc;
use std::time::Duration;

use oriel_packet::{Draw, Surface};
use oriel_render::{Budget, Cache, MipRule, RenderError, source};
use oriel_scene::{ContentHash, MapSlot, Texture, TextureInfo};

pub(crate) use self::environment::EnvironmentMap;
pub(crate) use self::meshlets::{MESHLET_SIZE, Meshlet, Meshlets};
pub(crate) use self::texture::{Border, Channels, Level, Mipmap};

#[derive(Default)]
pub(crate) struct Assets {
    geometries: Cache<ContentHash, Meshlets>,
    hierarchies: Cache<u64, Meshlets>,
    maps: Cache<ContentHash, Maps>,
    mipmaps: Cache<(ContentHash, MipRule, Channels, [Border; 2]), Mipmap>,
    environments: Cache<ContentHash, EnvironmentMap>,
}

/// The images of a material.
#[derive(Default)]
pub(crate) struct Maps {
    pub colors: [Option<Arc<Mipmap>>; MapSlot::COUNT],
    /// The alpha channels of the maps whose alpha is read.
    pub alphas: [Option<Arc<Mipmap>>; MapSlot::COUNT],
}

impl Assets {
    pub fn meshlets(&self, draw: &Draw, budget: &Budget) -> Result<Arc<Meshlets>, RenderError> {
        let geometry = &draw.geometry;
        if let Some(sorted) = &draw.sorted {
            return Meshlets::new(geometry, sorted, std::iter::once(0..sorted.len()), budget).map(Arc::new);
        }
        let Some(hierarchy) = draw.cut.as_ref().map(|cut| &cut.hierarchy) else {
            let whole = std::iter::once(0..geometry.indices.len());
            let build = || Meshlets::new(geometry, &geometry.indices, whole, budget);
            return self.geometries.get_or_build(geometry.hash, || vec![source(geometry)], build);
        };
        let build = || Meshlets::new(geometry, hierarchy.indices(), hierarchy.ranges(), budget);
        self.hierarchies.get_or_build(hierarchy.id(), || vec![source(hierarchy)], build)
    }

    pub fn maps(&self, surface: &Surface, budget: &Budget) -> Result<Arc<Maps>, RenderError> {
        let build = || {
            let mut maps = Maps::default();
            for (slot, info, image) in surface.maps() {
                let rule = MipRule::of(slot, &surface.material);
                let channels = if slot.is_srgb() { Channels::Srgb } else { Channels::Linear };
                if slot.reads_color() {
                    maps.colors[slot as usize] = Some(self.mipmap(info, image, (rule, channels), budget)?);
                }
                if rule.has_alpha() {
                    maps.alphas[slot as usize] = Some(self.mipmap(info, image, (rule, Channels::Alpha), budget)?);
                }
            }
            Ok(maps)
        };
        self.maps.get_or_build(surface.key(), || oriel_render::sources(surface), build)
    }

    pub fn environment(&self, image: &Arc<Texture>, budget: &Budget) -> Result<Arc<EnvironmentMap>, RenderError> {
        self.environments.get_or_build(image.hash, || vec![source(image)], || EnvironmentMap::new(image, budget))
    }

    pub fn trim(&self, max_idle: Duration) {
        self.geometries.trim(max_idle);
        self.hierarchies.trim(max_idle);
        // Materials hold mipmaps, so they go first.
        self.maps.trim(max_idle);
        self.mipmaps.trim(max_idle);
        self.environments.trim(max_idle);
    }

    fn mipmap(
        &self,
        info: &TextureInfo,
        image: &Arc<Texture>,
        (rule, channels): (MipRule, Channels),
        budget: &Budget,
    ) -> Result<Arc<Mipmap>, RenderError> {
        let borders = [info.sampler.wrap_s, info.sampler.wrap_t].map(Border::from);
        let build = || Mipmap::new(image, (rule, channels), borders, budget);
        self.mipmaps.get_or_build((image.hash, rule, channels, borders), || vec![source(image)], build)
    }

    /// How many geometries, materials and mipmaps there are.
    #[cfg(test)]
    pub fn counts(&self) -> [usize; 3] {
        [self.geometries.count(), self.maps.count(), self.mipmaps.count()]
    }
}
