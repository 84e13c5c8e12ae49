//! Where the renderer takes its samples.

use std::ops::Range;

use glam::DVec2;
use oriel_packet::{ANTIALIASING_SAMPLES, COARSEST_TRACE};
use oriel_scene::{OutputKind, View};

use super::screen::Rectangle;

/// How many steps of its grid a rasterizer may move an edge by snapping it, several times over.
const SNAP_STEPS: f64 = 8.0 / 3.0;

pub(super) struct Samples {
    /// How far from an edge a sample must be for its side to be certain, in pixels.
    pub snap: f64,
    pub lattices: Vec<Lattice>,
}

/// The samples at one place in every pixel.
#[derive(Clone, Copy, Default)]
pub(super) struct Lattice {
    pub offset: DVec2,
    pub width: usize,
    pub height: usize,
}

impl Samples {
    pub fn new(size: DVec2, view: &View, subpixel_bits: u32) -> Self {
        let snap = SNAP_STEPS / f64::from(1 << subpixel_bits.min(8));
        let options = &view.options;
        let mut lattices = vec![Lattice::new(DVec2::splat(0.5), size)];
        if options.antialias {
            lattices.extend(ANTIALIASING_SAMPLES.map(|offset| Lattice::new(offset.into(), size)));
        }
        let is_traced = options.traces_field() || view.wants(OutputKind::Occlusion);
        if is_traced {
            // The centre of a coarser pixel is the centre of a pixel, or a corner.
            lattices.push(Lattice::new(DVec2::ZERO, size + 1.0));
        }
        Self { snap: if is_traced { f64::from(COARSEST_TRACE) * snap } else { snap }, lattices }
    }

    #[inline]
    pub fn any_in(&self, rectangle: &Rectangle) -> bool {
        self.lattices.iter().any(|lattice| lattice.rows_sampling(rectangle).is_some())
    }
}

impl Lattice {
    fn new(offset: DVec2, size: DVec2) -> Self {
        Self { offset, width: size.x as usize, height: size.y as usize }
    }

    #[inline]
    pub fn rows(&self, (top, bottom): (f64, f64)) -> Range<usize> {
        between(top - self.offset.y, bottom - self.offset.y, self.height)
    }

    #[inline]
    pub fn columns(&self, (left, right): (f64, f64)) -> Range<usize> {
        between(left - self.offset.x, right - self.offset.x, self.width)
    }

    /// The rows of its samples in a rectangle, if there are any.
    #[inline]
    pub fn rows_sampling(&self, rectangle: &Rectangle) -> Option<Range<usize>> {
        Some(self.rows(rectangle.heights()))
            .filter(|rows| !rows.is_empty() && !self.columns(rectangle.widths()).is_empty())
    }
}

/// The whole numbers below `count` that are above `low` and not above `high`.
#[inline]
fn between(low: f64, high: f64, count: usize) -> Range<usize> {
    let next = |value: f64| ((value + 1.0) as u32 as usize).min(count);
    next(low)..next(high)
}
