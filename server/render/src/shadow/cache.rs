//! Keeps pages between frames, by content, for every world.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use glam::Vec3;
use oriel_packet::{Caster, DAabb, FramePacket, PlacedLight, ShadowScene, Switch, ordered_bits};
use oriel_scene::{ContentHash, LodSwitch, Shadows};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::address::{Address, Projector, ShadowSource};
use super::page::{Detail, Page, PageScratch};
use crate::lights::placed_lights;
use crate::{RenderError, Supervisor};

/// Beyond this, the quarter of the pages that has lain longest is freed.
const MOST_BYTES: usize = 192 << 20;
const PAGE_IDLE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct ShadowCache(Mutex<Pages>);

#[derive(Default)]
struct Pages {
    entries: HashMap<PageName, KeptPage>,
    bytes: usize,
}

/// A page of a light, in any frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PageName(ContentHash, Address);

struct KeptPage {
    page: Arc<Page>,
    /// The hash of the casters that reach into the page, and of their levels of detail.
    contents: ContentHash,
    /// The version of the casters that it was last right for.
    version: u64,
    /// The page's casters whose level of detail depends on the camera.
    switches: Box<[SwitchedCaster]>,
    used: Instant,
}

/// A caster that has levels of detail, with the one that a page shows.
struct SwitchedCaster {
    bounds: DAabb,
    switch: Arc<LodSwitch>,
    level: u8,
}

impl ShadowCache {
    /// Returns `None` if the frame reads no pages.
    pub fn for_frame<'a>(&'a self, packet: &'a FramePacket) -> Option<FrameShadows<'a>> {
        let (scene, options) = (packet.lighting.shadows.as_ref()?, &packet.view.options);
        let detail = Detail { error: options.pixel_error.min(1.0), is_beside_field: options.shadows == Shadows::Soft };
        let salt = [&detail.error.to_le_bytes()[..], &[detail.is_beside_field.into()]].concat();
        let casting = placed_lights(packet).filter(|placed| placed.light.casts_shadow);
        let projector = |mut placed: PlacedLight| {
            // A sun's crowding leaves lamps out, since they are not everywhere. Together they count as one more.
            placed.crowding += u32::from(placed.is_directional() && packet.lighting.world_has_local_lights);
            Projector::new(&placed, &packet.main.camera, scene.eye, &salt)
        };
        let projectors = casting.map(projector).collect();
        Some(FrameShadows { cache: self, scene, projectors, detail, started: Instant::now() })
    }

    /// Frees the pages that have long been idle.
    pub fn trim(&self) {
        self.0.lock().retain(|entry| entry.used.elapsed() < PAGE_IDLE);
    }
}

impl Pages {
    fn retain(&mut self, mut keeps: impl FnMut(&KeptPage) -> bool) {
        self.entries.retain(|_, entry| keeps(entry));
        self.entries.shrink_to(2 * self.entries.len());
        self.bytes = self.entries.values().map(KeptPage::bytes).sum();
    }

    fn insert(&mut self, name: PageName, entry: KeptPage) {
        self.bytes += entry.bytes();
        self.bytes -= self.entries.insert(name, entry).as_ref().map_or(0, KeptPage::bytes);
        if self.bytes > MOST_BYTES {
            let mut times: Vec<Instant> = self.entries.values().map(|entry| entry.used).collect();
            let newest_freed = *times.select_nth_unstable(self.entries.len() / 4).1;
            self.retain(|entry| entry.used > newest_freed);
        }
    }
}

impl KeptPage {
    fn bytes(&self) -> usize {
        size_of::<(PageName, Self)>() + self.page.bytes() + size_of_val(&*self.switches)
    }
}

/// The pages of one frame, by the shadow slot of their light and their key.
pub struct FrameShadows<'a> {
    cache: &'a ShadowCache,
    scene: &'a ShadowScene,
    projectors: Vec<Projector>,
    detail: Detail,
    started: Instant,
}

impl FrameShadows<'_> {
    #[inline]
    pub fn source(&self, slot: u32) -> &ShadowSource {
        &self.projectors[slot as usize].source
    }

    pub fn sources(&self) -> impl ExactSizeIterator<Item = &ShadowSource> {
        self.projectors.iter().map(|projector| &projector.source)
    }

    /// What takes a point from being relative to the eye to being relative to a page's origin.
    pub fn shift(&self, page: &Page) -> Vec3 {
        (self.scene.eye - page.origin).as_vec3()
    }

    pub fn name(&self, slot: u32, key: u32) -> PageName {
        let projector = &self.projectors[slot as usize];
        PageName(projector.hash, projector.address(key))
    }

    /// The slots and keys that this frame has for pages of an earlier one.
    pub fn locate<'n>(&self, names: impl Iterator<Item = &'n PageName>) -> Vec<(u32, u32)> {
        let slots: HashMap<ContentHash, u32> =
            self.projectors.iter().map(|projector| projector.hash).zip(0..).collect();
        let locate = |PageName(light, address): &PageName| {
            let slot = *slots.get(light)?;
            Some((slot, self.projectors[slot as usize].key(*address)?))
        };
        names.filter_map(locate).collect()
    }

    /// Draws the page unless one that was kept is still right. Threads that want the same page may each draw it.
    pub fn page(
        &self,
        (slot, key): (u32, u32),
        scratch: &mut PageScratch,
        supervisor: &dyn Supervisor,
    ) -> Result<Arc<Page>, RenderError> {
        let (name, version) = (self.name(slot, key), self.scene.casters.version());
        let is_unchanged = |caster: &SwitchedCaster| self.level_at(&caster.switch, &caster.bounds) == caster.level;
        let mut kept = None;
        if let Some(entry) = self.cache.0.lock().entries.get_mut(&name) {
            entry.used = self.started;
            if entry.version == version && entry.switches.iter().all(is_unchanged) {
                return Ok(entry.page.clone());
            }
            kept = Some((entry.page.clone(), entry.contents));
        }
        let frustum = self.projectors[slot as usize].frustum(name.1);
        let mut casters: Vec<_> =
            self.scene.casters.within(frustum.box_test()).map(|caster| (caster, self.level(caster))).collect();
        let depth = |caster: &Caster| !ordered_bits(frustum.nearness(&caster.bounds) as f32);
        casters.sort_by_cached_key(|&(caster, level)| (depth(caster), caster.hash, level));
        let levels: Vec<u8> = casters.iter().map(|&(_, level)| level as u8).collect();
        let contents = ContentHash::of(casters.iter().map(|(caster, _)| &caster.hash.0[..]).chain([&levels[..]]));
        let page = match kept {
            Some((page, kept_contents)) if kept_contents == contents => page,
            _ => {
                let page = scratch.draw(frustum, &casters, self.detail, supervisor)?;
                supervisor.admit(page.bytes() as u64)?;
                Arc::new(page)
            }
        };
        let switched = |&(&Caster { bounds, ref switch, .. }, _): &(&Caster, usize)| {
            switch.clone().map(|switch| SwitchedCaster { bounds, level: self.level_at(&switch, &bounds), switch })
        };
        let switches = casters.iter().filter_map(switched).collect();
        self.cache
            .0
            .lock()
            .insert(name, KeptPage { page: page.clone(), contents, version, switches, used: self.started });
        Ok(page)
    }

    /// Finds or draws several pages at once, on all cores.
    pub fn pages(&self, wanted: &[(u32, u32)], supervisor: &dyn Supervisor) -> Result<Vec<Arc<Page>>, RenderError> {
        let page = |scratch: &mut _, &wanted| self.page(wanted, scratch, supervisor);
        wanted.par_iter().with_min_len(16).map_init(PageScratch::default, page).collect()
    }

    fn level(&self, caster: &Caster) -> usize {
        let level = caster.switch.as_deref().map_or(0, |switch| self.level_at(switch, &caster.bounds));
        usize::from(level).min(caster.shape.levels.len() - 1)
    }

    fn level_at(&self, switch: &LodSwitch, bounds: &DAabb) -> u8 {
        Switch(switch).level_at(bounds.distance(self.scene.lod_eye) as f32 * self.scene.lod_scale)
    }
}
