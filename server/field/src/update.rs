//! The work of one composite: bricks, and the instances that are binned to them.
//!
//! Binning takes the rows times the instances, and at worst every brick gets every instance.

use std::sync::Arc;

use glam::{I64Vec3, Mat3A, Vec3A};
use rayon::prelude::*;

use crate::dirty::{Brick, DirtyCells};
use crate::layout::{CellBox, Layout, floor_to_cell};
use crate::proxy::Proxy;
use crate::snapshot::Source;

/// A source in the cells of one level.
pub(crate) struct PlacedSource {
    pub proxy: Arc<Proxy>,
    pub cells_from_local: Mat3A,
    /// The source's origin is `origin_cell + origin_fraction`.
    pub origin_cell: I64Vec3,
    pub origin_fraction: Vec3A,
    /// Boxes grow by this many cells before they rule anything out, so that rounding never makes a result depend on
    /// the order of the search.
    pub slack: f32,
}

impl PlacedSource {
    fn new(source: &Source, cell_size: f64) -> Self {
        let transform = source.transform();
        let origin = transform.translation / cell_size;
        let origin_cell = floor_to_cell(origin);
        Self {
            proxy: source.shape.proxy(cell_size / source.stretch()),
            cells_from_local: (transform.matrix3 / cell_size).as_mat3().into(),
            origin_cell,
            origin_fraction: (origin - origin_cell.as_dvec3()).as_vec3a(),
            slack: (0.001 + source.rounding / cell_size) as f32,
        }
    }

    /// What a winding number is multiplied by to be positive inside: zero if there is no inside.
    pub fn orientation(&self) -> i32 {
        match self.cells_from_local.determinant() {
            _ if !self.proxy.solid => 0,
            determinant => i32::from(determinant > 0.0) - i32::from(determinant < 0.0),
        }
    }
}

/// The sources that reach the stale cells of one level.
pub(crate) struct LevelUpdate {
    pub placements: Vec<PlacedSource>,
    /// The cells that each placement can change, apart from it since binning reads nothing else.
    reaches: Vec<CellBox>,
}

/// The few sources that have changed, as they were and as they are, in the cells of one level.
pub(crate) struct Edit {
    pub placements: Vec<PlacedSource>,
    /// The cells that the store held before.
    pub held: CellBox,
}

/// Bricks of one level that differ only in x: the unit of binning, and of work for a thread.
pub(crate) struct Row {
    pub level: u32,
    pub bricks: Vec<Brick>,
}

/// The cells that a store lacks, and all that is needed to compute them.
pub struct Update {
    pub(crate) layout: Layout,
    pub(crate) levels: Vec<LevelUpdate>,
    pub(crate) rows: Vec<Row>,
    /// There is one edit for each level, or none at all.
    pub(crate) edits: Vec<Edit>,
}

impl Update {
    pub(crate) fn new<'a>(layout: Layout, dirty: &[DirtyCells], sources: impl FnOnce() -> Vec<&'a Source>) -> Self {
        let numbered = || (0..).zip(dirty);
        let rows: Vec<_> =
            numbered().flat_map(|(level, cells)| cells.rows().map(move |bricks| Row { level, bricks })).collect();
        let sources = if rows.is_empty() { Vec::new() } else { sources() };
        let levels = numbered()
            .map(|(level, cells)| LevelUpdate::new(&sources, cells, layout.grid.cell_size_at(level)))
            .collect();
        Self { layout, levels, rows, edits: Vec::new() }
    }

    /// Names all that has changed since the store held `held`, so that cells which it is not nearest to can be skipped.
    pub(crate) fn note_edit(&mut self, held: &Layout, dirty: &[DirtyCells], changed: &[&Source]) {
        let edit = |(level, cells)| Edit {
            placements: LevelUpdate::new(changed, cells, held.grid.cell_size_at(level)).placements,
            held: held.window(level),
        };
        self.edits = (0..).zip(dirty).map(edit).collect();
    }

    /// Whether the store is up to date already.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Calls `visit` with each brick of `row`, and the placements of its level that can change one of its cells.
    pub(crate) fn bin(&self, row: &Row, mut visit: impl FnMut(&Brick, &[u32])) {
        let reaches = &self.levels[row.level as usize].reaches;
        let spans = |index: u32, axis: usize, brick: &Brick| {
            let reach = &reaches[index as usize];
            (reach.min[axis] < brick.corner[axis] + 4) & (brick.corner[axis] < reach.end[axis])
        };
        let first = &row.bricks[0];
        let in_row: Vec<_> = (0..reaches.len() as u32).filter(|&i| spans(i, 1, first) & spans(i, 2, first)).collect();
        let mut in_brick = Vec::new();
        for brick in &row.bricks {
            in_brick.clear();
            in_brick.extend(in_row.iter().filter(|&&index| spans(index, 0, brick)));
            visit(brick, &in_brick);
        }
    }
}

impl LevelUpdate {
    fn new(sources: &[&Source], dirty: &DirtyCells, cell_size: f64) -> Self {
        let sources = if dirty.boxes().is_empty() { &[] } else { sources };
        let reaching = sources.iter().map(|source| (source, source.reach(cell_size)));
        let reaching: Vec<_> = reaching.filter(|(_, reach)| dirty.may_overlap(reach)).collect();
        // This runs in parallel, since it is where a mesh that is new to the field is prepared.
        let placed = reaching.into_par_iter().map(|(source, reach)| (PlacedSource::new(source, cell_size), reach));
        let (placements, reaches) = placed.filter(|(placement, _)| !placement.proxy.nodes.is_empty()).unzip();
        Self { placements, reaches }
    }
}
