//! The cells of a clipmap in main memory, laid out as its texture is.

use glam::{I64Vec3, UVec3};
use rayon::prelude::*;

use crate::composite::{Compositor, cells_of};
use crate::dirty::Brick;
use crate::lanes::Lanes;
use crate::layout::Grid;
use crate::update::{Row, Update};

/// Signed distances, each in cells of its own level.
#[derive(Default)]
pub struct Cells {
    texels: Vec<f32>,
}

impl Cells {
    /// Carries out `update` on all cores. The result does not depend on how many there are.
    pub fn composite(&mut self, update: &Update) {
        let grid = update.layout.grid;
        self.texels.resize(grid.texels().element_product() as usize, 0.0);
        let rows: Vec<_> = update.rows.par_iter().with_max_len(4).map(|row| composite_row(update, row)).collect();
        for (row, values) in update.rows.iter().zip(&rows) {
            for (brick, values) in row.bricks.iter().zip(values) {
                self.store(&grid, row.level, brick, values);
            }
        }
    }

    /// All texels, x fastest, in the arrangement that [`Grid::texels`] describes.
    pub fn texels(&self) -> &[f32] {
        &self.texels
    }

    /// The value of a cell that is within the window of `level`.
    pub(crate) fn get(&self, grid: &Grid, level: u32, cell: I64Vec3) -> f32 {
        let UVec3 { x, y, z } = grid.wrap(cell);
        self.texels[(x + grid.resolution * (y + grid.resolution * (z + grid.first_slice(level)))) as usize]
    }

    fn store(&mut self, grid: &Grid, level: u32, brick: &Brick, values: &Lanes) {
        let (corner, resolution) = (grid.wrap(brick.corner), grid.resolution as usize);
        let [xs, ys, zs] = corner.to_array().map(|first| [0, 1, 2, 3].map(|i| (first as usize + i) % resolution));
        let slice = resolution * resolution;
        let texels = &mut self.texels[grid.first_slice(level) as usize * slice..];
        for (row, values) in values.as_flattened().as_chunks::<4>().0.iter().enumerate() {
            let (wanted, y, z) = (brick.wanted >> (4 * row) & 0b1111, ys[row % 4], zs[row / 4]);
            let mut store_in = |z: usize| {
                let texels = &mut texels[z * slice + y * resolution..];
                if wanted == 0b1111 && xs[0] < xs[3] {
                    texels[xs[0]..][..4].copy_from_slice(values);
                } else {
                    cells_of(wanted).for_each(|x| texels[xs[x]] = values[x]);
                }
            };
            store_in(z);
            if z == 0 {
                store_in(resolution);
            }
        }
    }
}

fn composite_row(update: &Update, row: &Row) -> Vec<Lanes> {
    let placements = &update.levels[row.level as usize].placements;
    let mut compositor = Compositor::default();
    let mut values = Vec::with_capacity(row.bricks.len());
    update.bin(row, |brick, binned| values.push(compositor.brick(brick, placements, binned)));
    values
}
