//! Answers questions about the field without a GPU.

use glam::{FloatExt, I64Vec3, Vec3};
use oriel_proto::v1;

use crate::cells::Cells;
use crate::clipmap::{Clipmap, FieldJob};
use crate::layout::{CellBox, Layout, floor_to_cell};

/// A sample of at least this many cells may have been lowered by the band's clamp by more than a cell. It is also
/// the least that proves a true distance of [`SATURATED`], after the errors of filtering and of simplifying.
const SATURATES_AT: f32 = 4.22;

/// What a saturated sample reports, in cells.
const SATURATED: f32 = 4.0;

/// A clipmap in main memory. Like any other, it recomputes only what a job has changed.
#[derive(Default)]
pub struct FieldSampler {
    clipmap: Clipmap,
    cells: Cells,
}

impl FieldSampler {
    /// Brings the cells up to date. Blocks, and uses all cores.
    pub fn update(&mut self, job: &FieldJob) -> v1::FieldStats {
        self.update_unless(job, &|| false).expect("it is never cancelled")
    }

    /// Brings the cells up to date, or returns `None` soon after it is cancelled. The next update then starts afresh.
    pub fn update_unless(
        &mut self,
        job: &FieldJob,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Option<v1::FieldStats> {
        let (update, stats) = self.clipmap.advance(job);
        let done = self.cells.composite(&update, is_cancelled);
        if done.is_none() {
            *self = Self::default();
        }
        done.map(|()| stats)
    }

    /// The field of `job` at each point, from the finest level that holds it. Blocks, and uses all cores.
    pub fn sample(&mut self, job: &FieldJob, points: &[Vec3]) -> Vec<v1::FieldSample> {
        self.update(job);
        let coarsest = job.layout.grid.cell_size_at(job.layout.grid.levels - 1) as f32;
        let sample = |&point: &Vec3| {
            (0..job.layout.grid.levels)
                .find_map(|level| self.sample_level(&job.layout, level, point))
                .unwrap_or_else(|| saturated(0.0, coarsest))
        };
        points.iter().map(sample).collect()
    }

    /// Where the levels are, once there has been an update.
    pub fn layout(&self) -> Option<Layout> {
        self.clipmap.layout()
    }

    /// The cells as the last update left them.
    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    fn sample_level(&self, layout: &Layout, level: u32, point: Vec3) -> Option<v1::FieldSample> {
        let cell_size = layout.grid.cell_size_at(level);
        let in_cells = point.as_dvec3() / cell_size;
        let min = floor_to_cell(in_cells);
        if !point.is_finite() || !layout.window(level).contains(&CellBox { min, end: min + 2 }) {
            return None;
        }
        let corners = [0, 1, 2, 3, 4, 5, 6, 7]
            .map(|i| self.cells.get(&layout.grid, level, min + I64Vec3::new(i & 1, i >> 1 & 1, i >> 2)));
        let (at, cell_size) = ((in_cells - in_cells.floor()).as_vec3(), cell_size as f32);
        let cells = trilinear(&corners, at);
        if cells.abs() >= SATURATES_AT {
            return Some(saturated(SATURATED.copysign(cells) * cell_size, cell_size));
        }
        let slope = |axis: Vec3| trilinear(&corners, at.max(axis)) - trilinear(&corners, at.min(1.0 - axis));
        let gradient = Vec3::from_array(Vec3::AXES.map(slope)).normalize_or_zero();
        Some(v1::FieldSample {
            distance: cells * cell_size,
            gradient: Some(gradient.into()),
            cell_size,
            saturated: false,
        })
    }
}

fn saturated(distance: f32, cell_size: f32) -> v1::FieldSample {
    v1::FieldSample { distance, gradient: Some(Vec3::ZERO.into()), cell_size, saturated: true }
}

fn trilinear(corners: &[f32; 8], at: Vec3) -> f32 {
    let edge = |first: usize| corners[first].lerp(corners[first + 1], at.x);
    edge(0).lerp(edge(2), at.y).lerp(edge(4).lerp(edge(6), at.y), at.z)
}
