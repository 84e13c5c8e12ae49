//! Separable filters over one tile.

use std::{
    array,
    ops::{Add, Sub},
};

use wide::f32x8;

/// The side of a tile, in pixels.
pub(crate) const TILE: usize = 64;
/// How far the widest filter reaches: three deviations of the blue and yellow channel's.
pub(crate) const RADIUS: usize = 10;
pub(crate) const LANES: usize = 8;
/// The sums that are kept in registers together.
const BLOCK: usize = 4;
const BLOCKS: usize = TILE / LANES / BLOCK;

type LaneBlock = [f32x8; BLOCK];

/// The weights of a filter that is the same on both sides, or the same but for their sign.
pub(crate) struct Kernel {
    /// The weights from the centre outwards, without those too small to show in a sum.
    weights: Vec<f32>,
    is_odd: bool,
}

impl Kernel {
    /// Makes a symmetric kernel from the weight at each distance, which must peak at about 1.
    pub fn even(weight: impl Fn(f32) -> f32) -> Self {
        let mut weights: Vec<_> = (0..=RADIUS).map(|distance| weight(distance as f32)).collect();
        while weights.pop_if(|weight| weight.abs() < 1e-7).is_some() {}
        Self { weights, is_odd: false }
    }

    pub fn odd(weight: impl Fn(f32) -> f32) -> Self {
        Self { is_odd: true, ..Self::even(weight) }
    }

    /// The weights of both sides.
    fn all(&self) -> impl Iterator<Item = f32> {
        let mirrored = self.weights[1..].iter().map(|&weight| if self.is_odd { -weight } else { weight });
        self.weights.iter().copied().chain(mirrored)
    }

    pub fn sum(&self) -> f32 {
        self.all().sum()
    }

    pub fn scaled(self, factor: f32) -> Self {
        Self { weights: self.weights.iter().map(|weight| weight * factor).collect(), ..self }
    }

    /// The positive weights come to sum to 1, and the negative ones, if there are any, to -1.
    pub fn normalized(self) -> Self {
        let of_sign = |sign: f32| self.all().filter(|weight| weight * sign > 0.0).sum::<f32>().abs();
        Self { weights: self.weights.iter().map(|weight| weight / of_sign(weight.signum())).collect(), ..self }
    }

    /// The weighted sum of the blocks that `read` gives at each offset from the start of the window.
    #[inline(always)]
    fn apply(&self, read: impl Fn(usize) -> LaneBlock) -> LaneBlock {
        if self.is_odd { self.sum_pairs(read, Sub::sub) } else { self.sum_pairs(read, Add::add) }
    }

    #[inline(always)]
    fn sum_pairs(&self, read: impl Fn(usize) -> LaneBlock, pair: impl Fn(f32x8, f32x8) -> f32x8) -> LaneBlock {
        let mut sums = read(RADIUS).map(|centre| centre * self.weights[0]);
        // The constant bound lets the compiler unroll this, and drop the checks of the offsets.
        for distance in 1..RADIUS + 1 {
            let Some(&weight) = self.weights.get(distance) else { break };
            let (after, before) = (read(RADIUS + distance), read(RADIUS - distance));
            sums = array::from_fn(|run| sums[run] + pair(after[run], before[run]) * weight);
        }
        sums
    }
}

/// One channel of a tile, with a margin of [`RADIUS`] all round.
pub(crate) struct TileChannel(Vec<[f32; TILE + 2 * RADIUS]>);

/// A plane that has been filtered across, so it has a margin only above and below.
pub(crate) struct Filtered(Vec<[LaneBlock; BLOCKS]>);

impl TileChannel {
    pub fn new(rows: usize) -> Self {
        Self(vec![[0.0; _]; rows + 2 * RADIUS])
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32; TILE + 2 * RADIUS] {
        &mut self.0[row]
    }

    pub fn across(&self, kernel: &Kernel) -> Filtered {
        let mut filtered = vec![[[f32x8::ZERO; BLOCK]; BLOCKS]; self.0.len()];
        for (row, blocks) in self.0.iter().zip(&mut filtered) {
            for (window, block) in
                row.array_windows::<{ BLOCK * LANES + 2 * RADIUS }>().step_by(BLOCK * LANES).zip(blocks)
            {
                let run = |start: usize| f32x8::from_array(array::from_fn(|lane| window[start + lane]));
                *block = kernel.apply(|offset| array::from_fn(|number| run(offset + number * LANES)));
            }
        }
        Filtered(filtered)
    }
}

impl Filtered {
    /// The tile's values, row by row.
    pub fn down(&self, kernel: &Kernel) -> Vec<f32x8> {
        let mut values = Vec::with_capacity(self.0.len() * BLOCKS);
        for rows in self.0.array_windows::<{ 2 * RADIUS + 1 }>() {
            values.extend((0..BLOCKS).map(|block| kernel.apply(|offset| rows[offset][block])));
        }
        values.into_flattened()
    }
}
