//! Shares the tiles of a picture out among a frame's threads, and puts their pixels in place.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

use glam::UVec2;
use oriel_render::{Budget, RenderError};
use parking_lot::Mutex;

use crate::lanes::*;
use crate::raster::{BLOCK, BLOCKS, BLOCKS_A_ROW, Rect, TILE};

/// Hands each tile out once. Each thread has a run of its own, and then helps with the others'. Neighbouring tiles read
/// the same triangles, texels and shadow pages, which so stay in one core's cache.
pub(super) struct Tiles<'a> {
    size: UVec2,
    /// The next tile of each run, and its end.
    runs: &'a [(AtomicU32, u32)],
    run: Cell<usize>,
    budget: &'a Budget<'a>,
}

impl Tiles<'_> {
    /// Runs `work` once on each thread of the frame.
    pub fn share(
        size: UVec2,
        budget: &Budget,
        work: impl Fn(&Tiles) -> Result<(), RenderError> + Sync,
    ) -> Result<(), RenderError> {
        let (count, threads) = (size.map(|side| side.div_ceil(TILE)).element_product(), rayon::current_num_threads());
        let start = |run: usize| (run as u64 * u64::from(count) / threads as u64) as u32;
        let runs: Vec<_> = (0..threads).map(|run| (AtomicU32::new(start(run)), start(run + 1))).collect();
        let work = |run| work(&Tiles { size, runs: &runs, run: Cell::new(run), budget });
        if count == 1 { work(0) } else { rayon::broadcast(|thread| work(thread.index())).into_iter().collect() }
    }

    /// Fails once nobody waits for the frame.
    pub fn take(&self) -> Result<Option<Rect>, RenderError> {
        self.budget.proceed()?;
        for _ in self.runs {
            let (next, end) = &self.runs[self.run.get()];
            let (number, columns) = (next.fetch_add(1, Ordering::Relaxed), self.size.x.div_ceil(TILE));
            if number < *end {
                let min = UVec2::new(number % columns, number / columns) * TILE;
                return Ok(Some(Rect::new(min, (min + TILE).min(self.size))));
            }
            self.run.set((self.run.get() + 1) % self.runs.len());
        }
        Ok(None)
    }
}

/// One word for each pixel of a tile, in rows.
pub(super) struct TileWords(Box<[[u32; TILE as usize]; TILE as usize]>);

impl Default for TileWords {
    fn default() -> Self {
        const { assert!(BLOCKS * LANES == (TILE * TILE) as usize) };
        Self(Box::new([[0; TILE as usize]; TILE as usize]))
    }
}

impl TileWords {
    #[inline(always)]
    pub fn set_block<S: Simd>(&mut self, block: usize, words: Ints<S>) {
        let side = BLOCK as usize;
        let (left, top) = (block % BLOCKS_A_ROW * side, block / BLOCKS_A_ROW % BLOCKS_A_ROW * side);
        let words: [[u32; BLOCK as usize]; BLOCK as usize] = bytemuck::cast(words.to_array());
        for (row, words) in self.0[top..top + side].iter_mut().zip(words) {
            row[left..left + side].copy_from_slice(&words);
        }
    }
}

/// An image that threads write tiles to, with `C` values of `T` a pixel.
pub(super) struct Canvas<'a, T, const C: usize> {
    width: usize,
    /// There is one band for each row of tiles.
    bands: Vec<Mutex<&'a mut [[T; C]]>>,
}

impl<'a, T: bytemuck::Pod, const C: usize> Canvas<'a, T, C> {
    pub fn new(words: &'a mut [u32], size: UVec2) -> Self {
        let width = size.x as usize;
        let pixels = &mut bytemuck::cast_slice_mut::<u32, T>(words).as_chunks_mut().0[..width * size.y as usize];
        Self { width, bands: pixels.chunks_mut(width * TILE as usize).map(Mutex::new).collect() }
    }

    /// Takes each of a pixel's values from one of `channels`.
    pub fn write(&self, tile: Rect, channels: [&TileWords; C], narrow: impl Fn(u32) -> T) {
        let mut band = self.bands[usize::from(tile.top) / TILE as usize].lock();
        for (y, row) in band.chunks_exact_mut(self.width).enumerate() {
            for (channel, words) in channels.iter().enumerate() {
                let pixels = row[tile.left.into()..tile.right.into()].iter_mut().zip(&words.0[y]);
                pixels.for_each(|(pixel, &word)| pixel[channel] = narrow(word));
            }
        }
    }
}
