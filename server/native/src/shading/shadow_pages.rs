//! Fetches the pages of sharp shadows as pixels come to need them.

use std::sync::{Arc, OnceLock};

use glam::{Vec3, Vec4, Vec4Swizzles};
use oriel_render::shadow::{FrameShadows, Layer, Page, PageScratch};
use oriel_render::{Budget, RenderError};

use crate::lanes::*;

/// How many pages a thread finds again without a lock. It is several times what a row of tiles reads.
const RECENT: usize = 4096;
const CACHE_LINE: usize = 64;

/// What the threads of a frame share.
pub(crate) struct SharedPages<'a> {
    pub shadows: FrameShadows<'a>,
    budget: &'a Budget<'a>,
    /// Shading cannot fail, so it leaves its error here.
    failure: OnceLock<RenderError>,
}

impl<'a> SharedPages<'a> {
    pub fn new(shadows: FrameShadows<'a>, budget: &'a Budget<'a>) -> Self {
        Self { shadows, budget, failure: OnceLock::new() }
    }

    /// Fails if a page could not be drawn.
    pub fn check(&self) -> Result<(), RenderError> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

pub(crate) struct FetchedPage {
    slot: u32,
    pub key: u32,
    page: Arc<Page>,
    /// The translation from the eye's space to the page's.
    pub shift: Vec3,
    /// The page's umbra plane, in the eye's space.
    pub umbra: Vec4,
    is_warm: bool,
}

impl FetchedPage {
    /// Returns the page, with its samples brought into the cache. A page that shows only its umbra is never read.
    #[inline(always)]
    pub fn read(&mut self) -> &Page {
        if !self.is_warm {
            self.warm();
        }
        &self.page
    }

    /// The page's shadow volume, in the eye's space.
    #[inline(always)]
    pub fn volume(&self) -> Option<[Vec4; 4]> {
        Some(self.page.volume?.map(|plane| plane.with_w(plane.w + plane.xyz().dot(self.shift))))
    }

    /// Pixels would miss the cache a line at a time. Read in order, the lines arrive together.
    #[cold]
    #[inline(never)]
    fn warm(&mut self) {
        let Layer { samples, planes } = &self.page.opaque;
        for bytes in [samples.bytes(), bytemuck::cast_slice(planes)] {
            std::hint::black_box(bytes.iter().step_by(CACHE_LINE).fold(0, |bits, byte| bits | byte));
        }
        self.is_warm = true;
    }
}

/// One thread's access to the pages, which remembers those that it read recently.
pub(crate) struct PageReader<'a> {
    pub shared: &'a SharedPages<'a>,
    recent: Box<[Option<FetchedPage>; RECENT]>,
    /// The place in `recent` of the page that was read last for each slot.
    last: [u16; 64],
    /// Each slot has a shadow volume that the tile has met. It is valid only if its generation is the current one.
    volumes: Vec<(u32, [Vec4; 4])>,
    generation: u32,
    scratch: PageScratch,
}

impl<'a> PageReader<'a> {
    pub fn new(shared: &'a SharedPages<'a>) -> Self {
        let volumes = vec![Default::default(); shared.shadows.sources().len()];
        let recent = Box::new([const { None }; RECENT]);
        Self { shared, recent, last: [0; _], volumes, generation: 1, scratch: PageScratch::default() }
    }

    /// Forgets the volumes, since which tiles a thread draws must not show in the picture.
    pub fn start_tile(&mut self) {
        self.generation += 1;
    }

    #[inline(always)]
    pub fn volume(&self, slot: u32) -> Option<&[Vec4; 4]> {
        let (generation, planes) = &self.volumes[slot as usize];
        (*generation == self.generation).then_some(planes)
    }

    #[inline(always)]
    pub fn keep_volume(&mut self, slot: u32, planes: Option<[Vec4; 4]>) {
        self.volumes[slot as usize] = planes.map_or_else(Default::default, |planes| (self.generation, planes));
    }

    /// Returns a page that one of `lanes` reads, or `None` once the frame has failed.
    #[inline(always)]
    pub fn page_of_any<S: Simd>(&mut self, slot: u32, keys: &Ints<S>, lanes: Mask<S>) -> Option<&mut FetchedPage> {
        // It is mostly the last one. The processor guesses so, and goes on before the keys are known.
        let last = slot as usize % self.last.len();
        let mut place = usize::from(self.last[last]) % RECENT;
        if !matches!(&self.recent[place], Some(page) if page.slot == slot && (keys.simd_eq(page.key as i32) & lanes).any_true())
        {
            let key = keys[bits(lanes).trailing_zeros() as usize % LANES] as u32;
            place =
                ((key ^ slot.wrapping_mul(0x0123_4567)).wrapping_mul(0x9e37_79b9) >> (32 - RECENT.ilog2())) as usize;
            if self.recent[place].as_ref().is_none_or(|page| (page.slot, page.key) != (slot, key)) {
                self.recent[place] = self.fetch(slot, key);
            }
            self.last[last] = place as u16;
        }
        self.recent[place].as_mut()
    }

    #[cold]
    #[inline(never)]
    fn fetch(&mut self, slot: u32, key: u32) -> Option<FetchedPage> {
        let SharedPages { shadows, budget, failure } = self.shared;
        self.shared.check().ok()?;
        let page = shadows.page((slot, key), &mut self.scratch, *budget).map_err(|error| failure.set(error)).ok()?;
        let shift = shadows.shift(&page);
        let umbra = page.umbra.with_w(page.umbra.w - page.umbra.xyz().dot(shift));
        Some(FetchedPage { slot, key, shift, umbra, page, is_warm: false })
    }
}
