//! The one way to read the distance field. Positions are relative to the eye, and distances are in metres.

use glam::Vec3;
use oriel_field::{FieldSampler, WithGlass};
use oriel_render::ClipmapUniform;

use crate::lanes::*;

/// A wall of no thickness between two cells filters to half a cell, so anything below this is a surface.
pub(super) const SURFACE: f32 = 0.55;
/// The part of a level's reach beyond which it gives way to the next.
const BLEND_START: f32 = 0.86;

const CORNER: f32 = 0.577_350_26;
/// The corners of a regular tetrahedron: they are spread evenly, and need no tangent frame.
pub(super) const TETRAHEDRON: [Vec3; 4] = [
    Vec3::new(-CORNER, -CORNER, -CORNER),
    Vec3::new(CORNER, -CORNER, CORNER),
    Vec3::new(-CORNER, CORNER, CORNER),
    Vec3::new(CORNER, CORNER, -CORNER),
];

pub(crate) struct Field<'a> {
    pub clipmap: ClipmapUniform,
    /// The field of each grade of glass, with its opacity.
    pub glass: Vec<(f32, Field<'a>)>,
    /// The bits of the cells.
    cells: &'a [u32],
    /// Cells along an edge of a level.
    side: i32,
    /// The number of cells to a metre in level 0.
    cells_a_metre: f32,
    turns_a_cell: f32,
}

pub(crate) struct LevelChoice<S: Simd> {
    /// The level's index. Outside all levels it is the number of levels, or more.
    pub index: Ints<S>,
    /// Rises from 0 to 1 toward the level's edge. It follows the centre smoothly, however the level has snapped.
    pub blend: Floats<S>,
    /// The cell size, blended towards the next level's by `blend`.
    pub cell_size: Floats<S>,
}

#[inline(always)]
fn row<S: Simd>([first, second]: [Ints<S>; 2], across: Floats<S>) -> Floats<S> {
    first.bitcast::<Floats<S>>().mix(second.bitcast(), across)
}

impl<'a> Field<'a> {
    /// Returns `None` if the solid sampler was never updated.
    pub fn with_glass(samplers: &'a WithGlass<FieldSampler>, eye: Vec3) -> Option<Self> {
        let glass = samplers.grades().filter_map(|(opacity, sampler)| Some((opacity, Self::new(sampler, eye)?)));
        Some(Self { glass: glass.collect(), ..Self::new(&samplers.solid, eye)? })
    }

    fn new(sampler: &'a FieldSampler, eye: Vec3) -> Option<Self> {
        let clipmap = ClipmapUniform::new(&sampler.layout()?, eye);
        Some(Self {
            clipmap,
            glass: Vec::new(),
            cells: bytemuck::cast_slice(sampler.cells().texels()),
            side: clipmap.resolution as i32,
            cells_a_metre: 1.0 / clipmap.cell_size,
            turns_a_cell: 1.0 / clipmap.resolution,
        })
    }

    #[inline(always)]
    pub(super) fn field_cell_size<S: Simd>(&self, level: Ints<S>) -> Floats<S> {
        power_of_two(level) * self.clipmap.cell_size
    }

    #[inline(always)]
    pub(super) fn is_in_field<S: Simd>(&self, level: Ints<S>) -> Mask<S> {
        level.simd_lt(self.clipmap.levels as i32)
    }

    /// The finest level that holds all within `margin` metres and `margin_cells` of its cells around `position`.
    #[inline(always)]
    pub(crate) fn field_level<S: Simd>(&self, position: Vectors<S>, margin: f32, margin_cells: f32) -> LevelChoice<S> {
        let offset = position - self.clipmap.center;
        let farthest = offset.x.abs().at_least(offset.y.abs()).at_least(offset.z.abs()) + margin;
        let needed = farthest * (1.0 / (self.clipmap.cell_size * (self.clipmap.reach - margin_cells)));
        // The exponent of a float is its logarithm, rounded down.
        let index = (needed.at_least(0.5).bitcast::<Ints<S>>() >> 23).min(126 + 30) - 126;
        let blend = (needed * power_of_two(-index)).smoothstep(BLEND_START, 1.0);
        LevelChoice { index, blend, cell_size: self.field_cell_size(index) * (1.0 + blend) }
    }

    /// The signed distance at a position that `level` holds.
    #[inline(never)]
    pub(super) fn field_distance<S: Simd>(&self, position: &Vectors<S>, level: &Ints<S>) -> Floats<S> {
        vectorized!(level.simd, {
            let level = level.min(self.clipmap.levels as i32 - 1);
            let cells = (*position + self.clipmap.phase) * (power_of_two(-level) * self.cells_a_metre);
            let ((x, across), (y, up), (z, along)) =
                (self.wrapped(cells.x), self.wrapped(cells.y), self.wrapped(cells.z));
            // Levels are stacked along z, each followed by a copy of its first slice, so only x and y wrap.
            let (side, resolution) = (self.side, self.clipmap.resolution);
            let slice = side * side;
            let index = (x + y * resolution + z * (resolution * resolution)).to_ints() + level * (slice * (side + 1));
            let [a, b, c, d] = match x.at_least(y).simd_ge(resolution - 1.0).any_true() {
                true => self.wrapping_rows(&index, &x, &y),
                false => gather_pairs(self.cells, index, [0, side, slice, slice + side].map(|offset| offset as usize)),
            };
            let near = row(a, across).mix(row(b, across), up);
            near.mix(row(c, across).mix(row(d, across), up), along) * self.field_cell_size(level)
        })
    }

    /// A cell's coordinate within its level, and how far the point is beyond it.
    #[inline(always)]
    fn wrapped<S: Simd>(&self, cells: Floats<S>) -> (Floats<S>, Floats<S>) {
        let (cell, resolution) = (cells.floor(), self.clipmap.resolution);
        let turns = ((cell + 0.5) * self.turns_a_cell).floor();
        ((cell - turns * resolution).at_least(0.0).at_most(resolution - 1.0), cells - cell)
    }

    /// The eight cells round some points, where a level's last column or row is among them.
    #[inline(never)]
    fn wrapping_rows<S: Simd>(&self, index: &Ints<S>, x: &Floats<S>, y: &Floats<S>) -> [[Ints<S>; 2]; 4] {
        vectorized!(index.simd, {
            let (last, side, slice) = (self.clipmap.resolution - 1.0, self.side, self.side * self.side);
            let (x_wraps, above) = (x.simd_eq(last), *index + side - (y.simd_eq(last).to_vector() & slice));
            let mut rows = [[*index; 2]; 4];
            for (first, index) in [(0, *index), (1, above)] {
                // The last cell of all has nothing after it, so a row's last cell is read as the second of a pair.
                let [near, far] = gather_pairs(self.cells, index + x_wraps.to_vector(), [0, slice as usize]);
                (rows[first], rows[first + 2]) = (near, far);
                if x_wraps.any_true() {
                    let start = index - (x_wraps.to_vector() & (side - 1));
                    let [[near_start, _], [far_start, _]] = gather_pairs(self.cells, start, [0, slice as usize]);
                    rows[first] = [x_wraps.select(near[1], near[0]), x_wraps.select(near_start, near[1])];
                    rows[first + 2] = [x_wraps.select(far[1], far[0]), x_wraps.select(far_start, far[1])];
                }
            }
            rows
        })
    }

    /// The direction in which the distance grows, from four samples `step` metres away. It is about one long.
    #[inline(always)]
    pub(super) fn field_gradient<S: Simd>(&self, position: Vectors<S>, level: Ints<S>, step: Floats<S>) -> Vectors<S> {
        let mut gradient = Vectors::splat(step.simd, Vec3::ZERO);
        for corner in TETRAHEDRON {
            let distance = self.field_distance(&(position + Vectors::grey(step) * corner), &level);
            gradient = gradient + Vectors::grey(distance) * corner;
        }
        gradient * (0.75 / step)
    }
}

/// The part of a vector that lies in the plane with this normal.
#[inline(always)]
pub(super) fn along_surface<S: Simd>(vector: Vec3, normal: Vectors<S>) -> Vectors<S> {
    normal * -normal.along(vector) + vector
}
