//! A depth buffer for a few rows of one lattice, small enough to stay in the cache.

use glam::{BVec4A, DVec2, DVec3, Vec4};

use super::pile::{Candidate, Pile};
use super::shape::{SIDE, Shape, Tiles};
use crate::samples::Lattice;

pub(super) const ROWS: usize = 8 * SIDE;

/// The nearness that each sample is certain to have at least, row by row in groups of four.
type Tile = [[Vec4; 2]; SIDE];

#[derive(Default)]
pub(super) struct Band {
    lattice: Lattice,
    first_row: usize,
    tiles_a_row: usize,
    tiles: Vec<Tile>,
    /// The least of each tile.
    farthest: Vec<f32>,
}

impl Band {
    /// Empties it, for the rows of a lattice from `first_row` on.
    pub fn start(&mut self, lattice: Lattice, first_row: usize) {
        (self.lattice, self.first_row, self.tiles_a_row) = (lattice, first_row, lattice.width.div_ceil(SIDE));
        self.tiles.clear();
        self.tiles.resize(
            self.tiles_a_row * (lattice.height - first_row).min(ROWS).div_ceil(SIDE),
            [[Vec4::NEG_INFINITY; 2]; SIDE],
        );
        self.farthest.clear();
        self.farthest.resize(self.tiles.len(), f32::NEG_INFINITY);
    }

    /// Returns whether a triangle may show among those that were added before it.
    pub fn add(&mut self, pile: &Pile, candidate: &Candidate) -> bool {
        let tiles = self.tiles_around(candidate);
        let row_hides = |row| {
            let row: &[f32] = &self.farthest[row * self.tiles_a_row..];
            row[tiles.columns.clone()].iter().all(|&farthest| candidate.nearest < farthest)
        };
        if tiles.rows.clone().all(row_hides) {
            return false;
        }
        let (face, origin) = (pile.face(candidate), self.lattice.offset + DVec2::Y * self.first_row as f64);
        let [a, b, c] = face.edges;
        let shows = Shape::new([a, b, c, DVec3::Z], face.at_most, origin).is_none_or(|may| self.shows(&tiles, &may));
        if shows
            && let Some(sides) = pile.solid_sides(candidate)
            && let Some(certain) = Shape::new(sides, face.at_least, origin)
        {
            self.fill(&tiles, &certain);
        }
        shows
    }

    #[inline]
    fn tiles_around(&self, Candidate { bounds, .. }: &Candidate) -> Tiles {
        let (columns, rows) = (self.lattice.columns(bounds.widths()), self.lattice.rows(bounds.heights()));
        let rows = rows.start.saturating_sub(self.first_row)..(rows.end - self.first_row).min(ROWS);
        Tiles {
            columns: columns.start / SIDE..columns.end.div_ceil(SIDE),
            rows: rows.start / SIDE..rows.end.div_ceil(SIDE),
        }
    }

    fn shows(&self, tiles: &Tiles, shape: &Shape) -> bool {
        shape.any_patch(tiles, |patch| {
            let (index, mut shows) = (patch.row * self.tiles_a_row + patch.column, BVec4A::FALSE);
            if patch.nearest() >= self.farthest[index] {
                let tile = &self.tiles[index];
                patch.each_group(|row, half, inside, own| shows |= inside & own.cmpge(tile[row][half]));
            }
            shows.any()
        })
    }

    fn fill(&mut self, tiles: &Tiles, shape: &Shape) {
        shape.any_patch(tiles, |patch| {
            let index = patch.row * self.tiles_a_row + patch.column;
            if patch.nearest() > self.farthest[index] {
                let (tile, mut farthest) = (&mut self.tiles[index], [Vec4::INFINITY; 2]);
                let mut raise = |row: usize, half: usize, to: Vec4| {
                    tile[row][half] = tile[row][half].max(to);
                    farthest[half] = farthest[half].min(tile[row][half]);
                };
                if patch.fills_tile() {
                    patch.each_group(|row, half, _, own| raise(row, half, own));
                } else {
                    patch.each_group(|row, half, inside, own| {
                        raise(row, half, Vec4::select(inside, own, Vec4::NEG_INFINITY));
                    });
                }
                self.farthest[index] = farthest[0].min(farthest[1]).min_element();
            }
            false
        });
    }
}
