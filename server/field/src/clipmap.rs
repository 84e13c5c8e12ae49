//! Decides which cells a job makes stale.

use std::collections::BTreeSet;

use oriel_proto::v1;

use crate::demand::Demand;
use crate::dirty::{Brick, DirtyCells};
use crate::layout::{CellBox, Layout};
use crate::snapshot::{Source, SourceSnapshot};
use crate::update::Update;

/// With at most this many sources changed, it pays to measure a cell against them before measuring it against all.
const SMALL_EDIT: usize = 32;

/// All that a composite depends on. A job holds its meshes, and needs nothing more of the world.
#[derive(Clone)]
pub struct FieldJob {
    pub sources: SourceSnapshot,
    pub layout: Layout,
    /// `None` if any cell may be read.
    pub demand: Option<Demand>,
}

/// Remembers which job some store of cells holds, and works out what it takes to get to another. That can be any
/// job, of any world, so jobs may be skipped or repeated.
#[derive(Default)]
pub struct Clipmap {
    held: Option<FieldJob>,
    /// The stale cells of each level that no job has needed yet.
    deferred: Vec<Vec<Brick>>,
    nearby: NearbySources,
    composites: u32,
}

impl Clipmap {
    /// What to compute so that the store holds `job`. Blocks while meshes that are new to the field are prepared.
    /// If the update is not carried out, the clipmap must be discarded.
    pub fn advance(&mut self, job: &FieldJob) -> (Update, v1::FieldStats) {
        let (layout, grid) = (job.layout, job.layout.grid);
        let held = self.held.take().filter(|held| held.layout.grid == grid);
        let changed = held.as_ref().map_or_else(Vec::new, |held| held.sources.differences(&job.sources));
        if held.is_none() {
            (self.nearby, self.deferred) = (NearbySources::default(), vec![Vec::new(); grid.levels as usize]);
        }
        self.nearby.follow(job, &changed);
        let mut dirty: Vec<_> =
            (0..grid.levels).map(|level| stale_cells(held.as_ref(), job, &changed, level)).collect();
        let is_same_view = held.as_ref().is_some_and(|held| (held.layout, held.demand) == (layout, job.demand));
        let mut catches_up = false;
        for ((level, dirty), deferred) in (0..).zip(&mut dirty).zip(&mut self.deferred) {
            if !is_same_view || !dirty.boxes().is_empty() {
                let demand = job.demand.map(|demand| demand.of_level(&layout, level));
                catches_up |= dirty.exchange(deferred, |corner| demand.as_ref().is_none_or(|reads| reads(corner)));
            }
        }
        let cells_computed = dirty.iter().map(DirtyCells::count).sum();
        let mut update = Update::new(layout, &dirty, || {
            self.nearby.slots.iter().filter_map(|&slot| job.sources.get(slot)).collect()
        });
        if let Some(held) = held.filter(|_| !catches_up && (1..=SMALL_EDIT).contains(&changed.len())) {
            update.note_edit(&held.layout, &dirty, &old_and_new(&held, job, &changed).collect::<Vec<_>>());
        }
        self.held = Some(job.clone());
        self.composites = self.composites.saturating_add(u32::from(cells_computed > 0));
        let cells_deferred: u32 = self.deferred.iter().flatten().map(|brick| brick.wanted.count_ones()).sum();
        let cells_reused = grid.cell_count() - cells_computed - cells_deferred;
        (update, v1::FieldStats { composites: self.composites, cells_computed, cells_reused })
    }

    /// Where the levels are since the last advance.
    pub fn layout(&self) -> Option<Layout> {
        self.held.as_ref().map(|job| job.layout)
    }
}

fn old_and_new<'a>(held: &'a FieldJob, job: &'a FieldJob, changed: &[usize]) -> impl Iterator<Item = &'a Source> {
    changed.iter().flat_map(|&slot| [held.sources.get(slot), job.sources.get(slot)]).flatten()
}

/// The cells that scrolled into view, and those near where a changed source was or is.
fn stale_cells(held: Option<&FieldJob>, job: &FieldJob, changed: &[usize], level: u32) -> DirtyCells {
    let window = job.layout.window(level);
    let mut dirty = DirtyCells::new(window);
    let Some(held) = held.filter(|held| held.layout.window(level).overlaps(&window)) else {
        dirty.mark(&window);
        return dirty;
    };
    for slab in window.without(&held.layout.window(level)) {
        dirty.mark(&slab);
    }
    for source in old_and_new(held, job, changed) {
        dirty.mark(&source.reach(job.layout.grid.cell_size_at(level)));
    }
    dirty
}

/// The sources that reach the coarsest level or a margin around it, so that the rest of the world is looked at only
/// when the centre has moved by that margin.
#[derive(Default)]
struct NearbySources {
    /// The region that the sources reach, in cells of the coarsest level.
    region: Option<CellBox>,
    slots: BTreeSet<usize>,
}

impl NearbySources {
    fn follow(&mut self, job: &FieldJob, changed: &[usize]) {
        let grid = job.layout.grid;
        let (window, cell_size) = (job.layout.window(grid.levels - 1), grid.cell_size_at(grid.levels - 1));
        if let Some(region) = self.region.filter(|region| region.contains(&window)) {
            for &slot in changed {
                match job.sources.get(slot) {
                    Some(source) if source.reach(cell_size).overlaps(&region) => self.slots.insert(slot),
                    _ => self.slots.remove(&slot),
                };
            }
        } else {
            let margin = i64::from(grid.resolution / 4);
            let region = CellBox { min: window.min - margin, end: window.end + margin };
            let within = job.sources.iter().filter(|(_, source)| source.reach(cell_size).overlaps(&region));
            *self = Self { region: Some(region), slots: within.map(|(slot, _)| slot).collect() };
        }
    }
}
