//! One bit for each sample that the renderer takes.

use std::ops::Range;

use super::region::Region;
use super::samples::{Lattice, Samples};
use super::screen::Rectangle;

pub(super) struct Mask(Vec<Bits>);

/// The bits of one lattice.
struct Bits {
    lattice: Lattice,
    words_a_row: usize,
    words: Vec<u64>,
    /// For each row, how many of its words are not full yet.
    open_words: Vec<u32>,
}

impl Mask {
    pub fn new(samples: &Samples) -> Self {
        Self(samples.lattices.iter().copied().map(Bits::new).collect())
    }

    /// Sets the samples in a region, and returns how many rows that took.
    pub fn fill(&mut self, region: &Region) -> usize {
        self.0.iter_mut().map(|bits| bits.fill(region)).sum()
    }

    pub fn covers(&self, rectangle: &Rectangle) -> bool {
        self.0.iter().all(|bits| bits.covers(rectangle))
    }
}

impl Bits {
    fn new(lattice: Lattice) -> Self {
        let (columns, rows) = (lattice.width, lattice.height);
        let words_a_row = columns.div_ceil(64);
        let mut words = vec![0; words_a_row * rows];
        if columns % 64 != 0 {
            words.chunks_exact_mut(words_a_row).for_each(|row| row[words_a_row - 1] = !0 << (columns % 64));
        }
        Self { lattice, words_a_row, words, open_words: vec![words_a_row as u32; rows] }
    }

    fn fill(&mut self, region: &Region) -> usize {
        let mut filled = 0;
        for row in self.lattice.rows(region.heights) {
            if self.open_words[row] == 0 {
                continue;
            }
            let columns = self.lattice.columns(region.span(row as f64 + self.lattice.offset.y));
            let words = &mut self.words[row * self.words_a_row..][..self.words_a_row];
            for (index, bits) in bits_of(columns) {
                let before = words[index];
                words[index] |= bits;
                self.open_words[row] -= u32::from(before != !0 && before | bits == !0);
            }
            filled += 1;
        }
        filled
    }

    fn covers(&self, rectangle: &Rectangle) -> bool {
        let columns = self.lattice.columns(rectangle.widths());
        self.lattice.rows(rectangle.heights()).all(|row| {
            let words = &self.words[row * self.words_a_row..];
            self.open_words[row] == 0 || bits_of(columns.clone()).all(|(index, bits)| words[index] & bits == bits)
        })
    }
}

/// The words that hold some columns, and their bits in each.
#[inline]
fn bits_of(Range { start, end }: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let words = if start < end { start / 64..end.div_ceil(64) } else { 0..0 };
    words.map(move |index| {
        let (skipped, spare) = (start.saturating_sub(index * 64), (index * 64 + 64).saturating_sub(end));
        (index, (!0 << skipped) & (!0 >> spare))
    })
}
