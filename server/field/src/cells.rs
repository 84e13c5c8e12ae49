//! The cells of a clipmap in main memory, laid out as its texture is.

use glam::{I64Vec3, UVec3};
use rayon::prelude::*;

use crate::BAND;
use crate::composite::{Compositor, cells_of};
use crate::dirty::{Brick, mask};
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
    /// `None` if it was cancelled between two rows, and the cells must then be discarded.
    pub(crate) fn composite(&mut self, update: &Update, is_cancelled: &(dyn Fn() -> bool + Sync)) -> Option<()> {
        let grid = update.layout.grid;
        self.texels.resize(grid.texels().element_product() as usize, 0.0);
        let composite = |row| (!is_cancelled()).then(|| self.composite_row(update, row));
        let rows: Vec<_> = update.rows.par_iter().with_max_len(4).map(composite).collect::<Option<_>>()?;
        for (row, bricks) in update.rows.iter().zip(&rows) {
            for (brick, values) in bricks {
                self.store(&grid, row.level, brick, values);
            }
        }
        Some(())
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

    fn composite_row(&self, update: &Update, row: &Row) -> Vec<(Brick, Lanes)> {
        let placements = &update.levels[row.level as usize].placements;
        let mut compositor = Compositor::default();
        let mut bricks = Vec::with_capacity(row.bricks.len());
        update.bin(row, |brick, binned| {
            let brick =
                Brick { wanted: brick.wanted & !self.untouched(&mut compositor, update, row.level, brick), ..*brick };
            if brick.wanted != 0 {
                bricks.push((brick, compositor.brick(&brick, placements, binned)));
            }
        });
        bricks
    }

    /// The cells of `brick` that keep their value, since something else is nearer than what changed was or is.
    fn untouched(&self, compositor: &mut Compositor, update: &Update, level: u32, brick: &Brick) -> u64 {
        let Some(edit) = update.edits.get(level as usize) else { return 0 };
        let held = Brick { wanted: brick.wanted & mask(&edit.held, brick.corner >> 2), ..*brick };
        let all: Vec<_> = (0..edit.placements.len() as u32).collect();
        let to_edit = compositor.brick(&held, &edit.placements, &all);
        let keeps_value = |&cell: &usize| {
            let (distance, offset) =
                (to_edit.as_flattened()[cell], I64Vec3::new(1, 4, 16).map(|step| cell as i64 / step % 4));
            distance == BAND || distance > self.get(&update.layout.grid, level, brick.corner + offset)
        };
        cells_of(held.wanted).filter(keeps_value).fold(0, |kept, cell| kept | 1 << cell)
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
