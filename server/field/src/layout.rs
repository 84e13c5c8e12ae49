//! Where the levels of a clipmap are, and where their cells are stored.

use glam::{DVec3, I64Vec3, UVec3, Vec3};
use oriel_scene::FieldSettings;

use crate::BAND;

/// Cell coordinates are kept within this range, so that sums of them never overflow.
const FARTHEST_CELL: f64 = (1u64 << 50) as f64;

/// The size of a clipmap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// How many nested levels there are.
    pub levels: u32,
    /// Cells along each edge of a level.
    pub resolution: u32,
    /// The edge of a cell of level 0, in metres. It doubles with each level.
    pub cell_size: f32,
}

impl Grid {
    /// What suits a level of human scale.
    pub const USUAL_CELL_SIZE: f32 = 0.25;

    /// `cell_size` counts where the settings have none.
    pub fn new(settings: FieldSettings, cell_size: f32) -> Self {
        Self {
            levels: settings.levels,
            resolution: settings.resolution,
            cell_size: settings.cell_size.unwrap_or(cell_size),
        }
    }

    /// The power of two of which an occlusion radius is 3.75 to 7.5, the most that the band allows. It seldom changes,
    /// so cells are kept while the camera and the scene move.
    pub fn cell_size_for(radius: f32) -> f32 {
        libm::ldexpf(1.0, libm::ilogbf(radius / 3.75))
    }

    /// The edge of a cell of `level`, in metres.
    pub fn cell_size_at(&self, level: u32) -> f64 {
        f64::from(self.cell_size) * f64::from(1u32 << level)
    }

    /// The side of the coarsest level in metres, after which the store of every level repeats.
    pub fn period(&self) -> f64 {
        self.cell_size_at(self.levels - 1) * f64::from(self.resolution)
    }

    /// Nothing that is farther than this many metres from a point bears on the field there.
    pub fn reach(&self) -> f32 {
        (BAND + 2.0) * self.cell_size_at(self.levels - 1) as f32
    }

    /// Cells in all levels together.
    pub fn cell_count(&self) -> u32 {
        self.levels * self.resolution.pow(3)
    }

    /// The size of the store. A level wraps around in all three axes, so that scrolling moves no cell. Levels are
    /// stacked along z, where a sampler cannot wrap for them: each ends with a copy of its first slice.
    pub fn texels(&self) -> UVec3 {
        UVec3::new(self.resolution, self.resolution, self.levels * (self.resolution + 1))
    }

    /// Where `cell` is kept within its level.
    pub fn wrap(&self, cell: I64Vec3) -> UVec3 {
        cell.rem_euclid(I64Vec3::splat(self.resolution.into())).as_uvec3()
    }

    /// The first slice of `level` in the store.
    pub fn first_slice(&self, level: u32) -> u32 {
        level * (self.resolution + 1)
    }
}

/// A grid placed around a centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub grid: Grid,
    /// The centre, relative to the anchor.
    pub center: Vec3,
    /// The origin of the frame that reads it. It is a whole number of [`Grid::period`]s from the world's, so a renderer
    /// finds the same texels without knowing of it.
    pub anchor: DVec3,
}

impl Layout {
    /// The cells that `level` holds. Cell `i` stores the distance at `i` cell sizes from the world's origin.
    pub fn window(&self, level: u32) -> CellBox {
        let resolution = i64::from(self.grid.resolution);
        let min = floor_to_cell((self.anchor + self.center.as_dvec3()) / self.grid.cell_size_at(level))
            - (resolution / 2 - 1);
        CellBox { min, end: min + resolution }
    }

    /// How far from the centre every level can be filtered, in its own cells, however it has snapped.
    pub fn reach_in_cells(&self) -> f32 {
        (self.grid.resolution / 2 - 1) as f32
    }
}

pub(crate) fn floor_to_cell(point: DVec3) -> I64Vec3 {
    point.clamp(DVec3::splat(-FARTHEST_CELL), DVec3::splat(FARTHEST_CELL)).floor().as_i64vec3()
}

/// The cells from `min` up to, but without, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellBox {
    pub min: I64Vec3,
    pub end: I64Vec3,
}

impl CellBox {
    pub(crate) fn is_empty(&self) -> bool {
        self.min.cmpge(self.end).any()
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        Self { min: self.min.max(other.min), end: self.end.min(other.end) }
    }

    pub(crate) fn union(&self, other: &Self) -> Self {
        Self { min: self.min.min(other.min), end: self.end.max(other.end) }
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        !self.intersection(other).is_empty()
    }

    pub(crate) fn contains(&self, other: &Self) -> bool {
        self.intersection(other) == *other
    }

    /// Returns at most six disjoint slabs that hold the cells of `self` which are not in `other`.
    pub(crate) fn without(&self, other: &Self) -> Vec<Self> {
        let kept = self.intersection(other);
        if kept.is_empty() {
            return vec![*self];
        }
        let mut rest = *self;
        let mut slabs = Vec::new();
        for axis in 0..3 {
            let (mut below, mut above) = (rest, rest);
            below.end[axis] = kept.min[axis];
            above.min[axis] = kept.end[axis];
            slabs.extend([below, above].into_iter().filter(|slab| !slab.is_empty()));
            (rest.min[axis], rest.end[axis]) = (kept.min[axis], kept.end[axis]);
        }
        slabs
    }

    /// Every cell, x fastest.
    pub(crate) fn iter(&self) -> impl Iterator<Item = I64Vec3> + use<> {
        let Self { min, end } = *self;
        (min.z..end.z)
            .flat_map(move |z| (min.y..end.y).flat_map(move |y| (min.x..end.x).map(move |x| I64Vec3::new(x, y, z))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_snaps_to_its_own_grid() {
        let grid = Grid { levels: 4, resolution: 64, cell_size: 0.25 };
        let first_cells = |x| {
            [0, 1, 2, 3].map(|level| Layout { grid, center: Vec3::X * x, anchor: DVec3::ZERO }.window(level).min.x + 31)
        };
        assert_eq!(first_cells(0.24), [0, 0, 0, 0]);
        assert_eq!(first_cells(0.25), [1, 0, 0, 0]);
        assert_eq!(first_cells(1.99), [7, 3, 1, 0]);
        assert_eq!(first_cells(-0.01), [-1, -1, -1, -1]);
        assert_eq!(first_cells(-1.01), [-5, -3, -2, -1]);
    }

    #[test]
    fn slabs_hold_each_uncovered_cell_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let [old, new] = [(); 2].map(|()| {
                let min = I64Vec3::from_array([(); 3].map(|()| random.i64(-4..4)));
                CellBox { min, end: min + 5 }
            });
            let slabs = new.without(&old);
            for cell in new.union(&old).iter() {
                let cell = CellBox { min: cell, end: cell + 1 };
                let expected = usize::from(new.contains(&cell) && !old.contains(&cell));
                assert_eq!(slabs.iter().filter(|slab| slab.contains(&cell)).count(), expected);
            }
        }
    }
}
