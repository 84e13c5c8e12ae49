//! One bit for each sample that the renderer takes.

use std::ops::Range;

use glam::{DVec2, DVec3, dvec2};
use oriel_scene::{OutputKind, View};

use crate::screen::Rectangle;

/// Where Vulkan and Metal put four samples in a pixel.
const ANTIALIASING_SAMPLES: [DVec2; 4] =
    [dvec2(0.375, 0.125), dvec2(0.875, 0.375), dvec2(0.125, 0.625), dvec2(0.625, 0.875)];
/// How many pixels a rasterizer may move an edge by snapping it to 1/256 of a pixel, several times over.
const SNAP: f64 = 1.0 / 96.0;
/// The distance field is traced from a picture whose pixels are up to this many times as wide.
const COARSEST_TRACE: f64 = 6.0;

pub(crate) struct Mask {
    /// How far inside an open edge a sample must be to count as covered, in pixels.
    pub snap: f64,
    lattices: Vec<Lattice>,
}

/// The samples at one place in every pixel.
struct Lattice {
    offset: DVec2,
    columns: usize,
    words_a_row: usize,
    words: Vec<u64>,
    /// For each row, how many of its words are not full yet.
    open_words: Vec<u32>,
}

impl Mask {
    pub fn new(size: DVec2, view: &View) -> Self {
        let options = &view.options;
        let mut lattices = vec![Lattice::new(DVec2::splat(0.5), size)];
        if options.antialias {
            lattices.extend(ANTIALIASING_SAMPLES.map(|offset| Lattice::new(offset, size)));
        }
        let is_traced = options.ambient_occlusion || options.shadows || view.wants(OutputKind::Occlusion);
        if is_traced {
            // The centre of a coarser pixel is the centre of a pixel, or a corner.
            lattices.push(Lattice::new(DVec2::ZERO, size + 1.0));
        }
        Self { snap: if is_traced { COARSEST_TRACE * SNAP } else { SNAP }, lattices }
    }

    /// Sets the samples, between two heights, where `side.dot((x, y, 1))` is positive for every side. Returns how many
    /// rows that took.
    pub fn fill(&mut self, sides: &[DVec3], (top, bottom): (f64, f64)) -> usize {
        let region = Region::new(sides, top, bottom);
        self.lattices.iter_mut().map(|lattice| lattice.fill(&region)).sum()
    }

    pub fn covers(&self, rectangle: &Rectangle) -> bool {
        self.lattices.iter().all(|lattice| lattice.covers(rectangle))
    }
}

/// A convex region, as the lines `x = slope * y + intercept` that bound it on the left and on the right.
struct Region {
    top: f64,
    bottom: f64,
    slopes: [DVec2; MOST_SIDES],
    intercepts: [DVec2; MOST_SIDES],
    /// How many of each are in use.
    count: usize,
}

const MOST_SIDES: usize = 5;

impl Region {
    /// The lanes hold a left bound and a negated right bound, so that the greatest is the tightest in both.
    fn new(sides: &[DVec3], mut top: f64, mut bottom: f64) -> Self {
        let (mut slopes, mut intercepts) = ([DVec2::ZERO; MOST_SIDES], [DVec2::NEG_INFINITY; MOST_SIDES]);
        let mut counts = [0; 2];
        for side in sides {
            if side.x.abs() > 1e-12 * side.y.abs() {
                let lane = usize::from(side.x < 0.0);
                slopes[counts[lane]][lane] = -side.y / side.x.abs();
                intercepts[counts[lane]][lane] = -side.z / side.x.abs();
                counts[lane] += 1;
            } else if side.y > 0.0 {
                top = top.max(-side.z / side.y);
            } else if side.y < 0.0 {
                bottom = bottom.min(-side.z / side.y);
            } else if side.z < 0.0 {
                bottom = f64::NEG_INFINITY;
            }
        }
        Self { top, bottom, slopes, intercepts, count: counts[0].max(counts[1]) }
    }

    #[inline]
    fn span(&self, y: f64) -> (f64, f64) {
        let lines = self.slopes.iter().zip(&self.intercepts).take(self.count);
        let bounds = lines.fold(DVec2::NEG_INFINITY, |bounds, (slope, intercept)| bounds.max(slope * y + intercept));
        (bounds.x, -bounds.y)
    }
}

impl Lattice {
    fn new(offset: DVec2, size: DVec2) -> Self {
        let (columns, rows) = (size.x as usize, size.y as usize);
        let words_a_row = columns.div_ceil(64);
        let mut words = vec![0; words_a_row * rows];
        if columns % 64 != 0 {
            words.chunks_exact_mut(words_a_row).for_each(|row| row[words_a_row - 1] = !0 << (columns % 64));
        }
        Self { offset, columns, words_a_row, words, open_words: vec![words_a_row as u32; rows] }
    }

    fn rows(&self, top: f64, bottom: f64) -> Range<usize> {
        between(top - self.offset.y, bottom - self.offset.y, self.open_words.len())
    }

    #[inline]
    fn columns(&self, (left, right): (f64, f64)) -> Range<usize> {
        between(left - self.offset.x, right - self.offset.x, self.columns)
    }

    fn fill(&mut self, region: &Region) -> usize {
        let mut filled = 0;
        for row in self.rows(region.top, region.bottom) {
            if self.open_words[row] == 0 {
                continue;
            }
            let columns = self.columns(region.span(row as f64 + self.offset.y));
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

    fn covers(&self, Rectangle { min, max }: &Rectangle) -> bool {
        let columns = self.columns((min.x, max.x));
        self.rows(min.y, max.y).all(|row| {
            let words = &self.words[row * self.words_a_row..];
            self.open_words[row] == 0 || bits_of(columns.clone()).all(|(index, bits)| words[index] & bits == bits)
        })
    }
}

/// The whole numbers below `count` that are above `low` and not above `high`.
#[inline]
fn between(low: f64, high: f64, count: usize) -> Range<usize> {
    let next = |value: f64| ((value + 1.0) as u32 as usize).min(count);
    next(low)..next(high)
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
