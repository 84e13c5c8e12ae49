//! Separable filters over one tile.

use std::array;

use wide::f32x8;

/// The side of a tile, in pixels.
pub(super) const TILE: usize = 64;
/// How far the widest filter reaches: three deviations of the blue and yellow channel's.
pub(super) const RADIUS: usize = 10;
pub(super) const LANES: usize = 8;
const RUNS: usize = TILE / LANES;
/// The sums that are kept in registers together.
const BLOCK: usize = 4;

/// Weights by their offset from the start of the window, without those too small to show in a sum.
pub(super) struct Kernel(Vec<(usize, f32)>);

impl Kernel {
    /// From the weight at each signed distance, which peaks at about 1.
    pub fn new(weight: impl Fn(f32) -> f32) -> Self {
        let taps = (0..=2 * RADIUS).map(|offset| (offset, weight(offset as f32 - RADIUS as f32)));
        Self(taps.filter(|(_, weight)| weight.abs() > 1e-8).collect())
    }

    pub fn sum(&self) -> f32 {
        self.0.iter().map(|(_, weight)| weight).sum()
    }

    pub fn scaled(self, factor: f32) -> Self {
        Self(self.0.into_iter().map(|(offset, weight)| (offset, weight * factor)).collect())
    }

    /// The positive weights come to sum to 1, and the negative ones, if there are any, to -1.
    pub fn normalized(self) -> Self {
        let of_sign =
            |like: f32| self.0.iter().map(|(_, weight)| weight).filter(|w| **w * like > 0.0).sum::<f32>().abs();
        Self(self.0.iter().map(|&(offset, weight)| (offset, weight / of_sign(weight.signum()))).collect())
    }
}

/// One channel of a tile, with a margin of [`RADIUS`] all round.
pub(super) struct Plane(Vec<[f32; TILE + 2 * RADIUS]>);

/// A plane that has been filtered across, so it has a margin only above and below.
pub(super) struct Filtered(Vec<[f32x8; RUNS]>);

impl Plane {
    pub fn new(rows: usize) -> Self {
        Self(vec![[0.0; _]; rows + 2 * RADIUS])
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32; TILE + 2 * RADIUS] {
        &mut self.0[row]
    }

    pub fn across(&self, kernel: &Kernel) -> Filtered {
        let filter = |row: &[f32; TILE + 2 * RADIUS]| {
            weigh(kernel, |offset, first| {
                let (runs, _) = row[first * LANES + offset..][..BLOCK * LANES].as_chunks();
                array::from_fn(|run| f32x8::from_array(runs[run]))
            })
        };
        Filtered(self.0.iter().map(filter).collect())
    }
}

impl Filtered {
    /// The tile's values, row by row.
    pub fn down(&self, kernel: &Kernel) -> Vec<f32x8> {
        let filter =
            |rows: &[[f32x8; RUNS]]| weigh(kernel, |offset, first| array::from_fn(|run| rows[offset][first + run]));
        self.0.windows(2 * RADIUS + 1).map(filter).collect::<Vec<_>>().into_flattened()
    }
}

/// One row of weighted sums. `read` gives a block of runs at a tap's offset, from the number of the block's first run.
#[inline(always)]
fn weigh(kernel: &Kernel, read: impl Fn(usize, usize) -> [f32x8; BLOCK]) -> [f32x8; RUNS] {
    let mut row = [f32x8::ZERO; RUNS];
    for first in (0..RUNS).step_by(BLOCK) {
        let mut sums = [f32x8::ZERO; BLOCK];
        for &(offset, weight) in &kernel.0 {
            let (values, weight) = (read(offset, first), f32x8::splat(weight));
            for run in 0..BLOCK {
                sums[run] += values[run] * weight;
            }
        }
        row[first..first + BLOCK].copy_from_slice(&sums);
    }
    row
}
