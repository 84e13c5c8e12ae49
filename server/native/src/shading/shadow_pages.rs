//! Fetches the pages of sharp shadows as pixels come to need them.

use std::sync::Arc;

use glam::Vec3;
use oriel_render::shadow::{FrameShadows, Layer, Page, PageScratch};
use oriel_render::{Budget, RenderError};
use parking_lot::Mutex;

/// How many pages a thread finds again without a lock. It is about what a row of tiles reads.
const RECENT: usize = 1024;
const WORDS_A_LINE: usize = 16;

/// What the threads of a frame share.
pub(crate) struct SharedPages<'a> {
    pub shadows: FrameShadows<'a>,
    budget: &'a Budget<'a>,
    /// Shading cannot fail, so it leaves its error here.
    failure: Mutex<Option<RenderError>>,
}

impl<'a> SharedPages<'a> {
    pub fn new(shadows: FrameShadows<'a>, budget: &'a Budget<'a>) -> Self {
        Self { shadows, budget, failure: Mutex::new(None) }
    }

    /// Fails if a page could not be drawn.
    pub fn check(&self) -> Result<(), RenderError> {
        self.failure.lock().clone().map_or(Ok(()), Err)
    }
}

pub(crate) struct FetchedPage {
    name: (u32, u32),
    pub page: Arc<Page>,
    /// From the eye's space to the page's.
    pub shift: Vec3,
}

/// One thread's.
pub(crate) struct PageReader<'a> {
    pub shared: &'a SharedPages<'a>,
    recent: Box<[Option<FetchedPage>; RECENT]>,
    scratch: PageScratch,
}

impl<'a> PageReader<'a> {
    pub fn new(shared: &'a SharedPages<'a>) -> Self {
        Self { shared, recent: Box::new([const { None }; RECENT]), scratch: PageScratch::default() }
    }

    /// Nothing, once the frame has failed.
    #[inline(always)]
    pub fn page(&mut self, slot: u32, key: u32) -> Option<&FetchedPage> {
        let place =
            ((key ^ slot.wrapping_mul(0x0123_4567)).wrapping_mul(0x9e37_79b9) >> (32 - RECENT.ilog2())) as usize;
        if self.recent[place].as_ref().is_none_or(|fetched| fetched.name != (slot, key)) {
            self.recent[place] = self.fetch((slot, key));
        }
        self.recent[place].as_ref()
    }

    #[cold]
    #[inline(never)]
    fn fetch(&mut self, name: (u32, u32)) -> Option<FetchedPage> {
        let SharedPages { shadows, budget, failure } = self.shared;
        self.shared.check().ok()?;
        let page =
            shadows.page(name, &mut self.scratch, *budget).map_err(|error| *failure.lock() = Some(error)).ok()?;
        // Pixels would miss the cache a line at a time. Read in order, the lines arrive together.
        let Layer { words, planes, .. } = &page.opaque;
        for words in [words, bytemuck::cast_slice(planes)] {
            std::hint::black_box(words.iter().step_by(WORDS_A_LINE).fold(0, |bits, word| bits | word));
        }
        Some(FetchedPage { name, shift: shadows.shift(&page), page })
    }
}
