//! Walks a convex part of a plane, a tile and then four samples at a time.

use std::ops::Range;

use glam::{BVec4A, DVec2, DVec3, Vec4};

/// The side of a tile, in samples.
pub(super) const SIDE: usize = 8;
/// The columns of the two groups in a row of a tile.
const HALVES: [Vec4; 2] = [Vec4::new(0.0, 1.0, 2.0, 3.0), Vec4::new(4.0, 5.0, 6.0, 7.0)];

/// A rectangle of tiles.
pub(super) struct Tiles {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
}

/// Where none of four sides is negative, and how near it is there.
pub(super) struct Shape {
    sides: Linear,
    /// The same in every lane.
    nearness: Linear,
}

/// A shape within one tile.
pub(super) struct Patch<'a> {
    pub column: usize,
    pub row: usize,
    shape: &'a Shape,
    /// At the tile's first sample.
    sides: Vec4,
    nearness: Vec4,
}

/// Four linear functions of a sample's column and row.
#[derive(Clone, Copy)]
struct Linear {
    across: Vec4,
    down: Vec4,
    origin: Vec4,
}

impl Shape {
    /// From functions of `(x, y, 1)` in pixels, for tiles whose first sample is at `origin`. Nothing if they are out of
    /// range, as when the plane is seen edge on.
    #[inline]
    pub fn new(sides: [DVec3; 4], nearness: DVec3, origin: DVec2) -> Option<Self> {
        let (sides, nearness) = (Linear::new(sides, origin), Linear::new([nearness; 4], origin));
        (sides.size() + nearness.size()).cmplt(Vec4::splat(1e30)).all().then_some(Self { sides, nearness })
    }

    /// Visits those of `tiles` that it may touch, until `visit` returns true.
    #[inline(always)]
    pub fn any_patch(&self, tiles: &Tiles, mut visit: impl FnMut(Patch) -> bool) -> bool {
        const ROUNDING: f32 = 0.001;
        let (sides, rise) = (&self.sides, self.sides.rise_in_tile());
        let (opens, closes) = (sides.across.cmpgt(Vec4::ZERO), sides.across.cmplt(Vec4::ZERO));
        let tiles_a_unit = (sides.across * -(SIDE as f32)).recip();
        for row in tiles.rows.clone() {
            let crossings = (sides.at_tile(0, row) + rise) * tiles_a_unit;
            let first = (Vec4::select(opens, crossings, Vec4::ZERO).max_element() + (1.0 - ROUNDING)) as u32;
            let end = (Vec4::select(closes, crossings, Vec4::INFINITY).min_element() + (1.0 + ROUNDING)) as u32;
            for column in tiles.columns.start.max(first as usize)..tiles.columns.end.min(end as usize) {
                let (sides, nearness) = (sides.at_tile(column, row), self.nearness.at_tile(column, row));
                if visit(Patch { column, row, shape: self, sides, nearness }) {
                    return true;
                }
            }
        }
        false
    }
}

impl Patch<'_> {
    /// The plane's greatest nearness in the tile.
    #[inline(always)]
    pub fn nearest(&self) -> f32 {
        (self.nearness + self.shape.nearness.rise_in_tile()).x
    }

    #[inline(always)]
    pub fn fills_tile(&self) -> bool {
        self.sides.cmpge(self.shape.sides.fall_in_tile()).all()
    }

    /// Visits the tile's groups of four samples, by row and half, with which of them are inside and how near each is.
    #[inline(always)]
    pub fn each_group(&self, mut visit: impl FnMut(usize, usize, BVec4A, Vec4)) {
        let Shape { sides: Linear { across, down, .. }, nearness } = *self.shape;
        for (half, columns) in HALVES.into_iter().enumerate() {
            let side = |n: usize| columns * across[n] + self.sides[n];
            let (mut a, mut b, mut c, mut d) = (side(0), side(1), side(2), side(3));
            let mut own = columns * nearness.across + self.nearness;
            for row in 0..SIDE {
                visit(row, half, a.min(b).min(c.min(d)).cmpge(Vec4::ZERO), own);
                (a, b, c, d) = (a + down.x, b + down.y, c + down.z, d + down.w);
                own += nearness.down;
            }
        }
    }
}

impl Linear {
    #[inline(always)]
    fn new([a, b, c, d]: [DVec3; 4], origin: DVec2) -> Self {
        let along = |to: DVec3| Vec4::new(a.dot(to) as f32, b.dot(to) as f32, c.dot(to) as f32, d.dot(to) as f32);
        Self {
            across: Vec4::new(a.x as f32, b.x as f32, c.x as f32, d.x as f32),
            down: Vec4::new(a.y as f32, b.y as f32, c.y as f32, d.y as f32),
            origin: along(origin.extend(1.0)),
        }
    }

    #[inline(always)]
    fn size(&self) -> Vec4 {
        self.across.abs() + self.down.abs() + self.origin.abs()
    }

    #[inline(always)]
    fn at_tile(&self, column: usize, row: usize) -> Vec4 {
        self.origin + self.down * (row * SIDE) as u32 as f32 + self.across * (column * SIDE) as u32 as f32
    }

    /// How far they rise above their values at a tile's first sample.
    #[inline(always)]
    fn rise_in_tile(&self) -> Vec4 {
        (self.across.max(Vec4::ZERO) + self.down.max(Vec4::ZERO)) * (SIDE - 1) as f32
    }

    #[inline(always)]
    fn fall_in_tile(&self) -> Vec4 {
        (self.across.min(Vec4::ZERO) + self.down.min(Vec4::ZERO)) * -((SIDE - 1) as f32)
    }
}
