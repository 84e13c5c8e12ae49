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
        self.texels[index(grid, level, grid.wrap(cell))]
    }

    fn store(&mut self, grid: &Grid, level: u32, brick: &Brick, values: &Lanes) {
        let corner = grid.wrap(brick.corner);
        let wrap = |i: u32| if i < grid.resolution { i } else { i - grid.resolution };
        for cell in cells_of(brick.wanted) {
            let texel = (corner + UVec3::new(cell as u32 % 4, cell as u32 / 4 % 4, cell as u32 / 16)).map(wrap);
            let value = values.as_flattened()[cell];
            self.texels[index(grid, level, texel)] = value;
            if texel.z == 0 {
                self.texels[index(grid, level, texel.with_z(grid.resolution))] = value;
            }
        }
    }
}

fn index(grid: &Grid, level: u32, texel: UVec3) -> usize {
    (texel.x + grid.resolution * (texel.y + grid.resolution * (texel.z + grid.first_slice(level)))) as usize
}

fn composite_row(update: &Update, row: &Row) -> Vec<Lanes> {
    let placements = &update.levels[row.level as usize].placements;
    let mut compositor = Compositor::default();
    let mut values = Vec::with_capacity(row.bricks.len());
    update.bin(row, |brick, binned| values.push(compositor.brick(brick, placements, binned)));
    values
}
