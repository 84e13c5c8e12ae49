//! The cells of one level that must be computed, in bricks of 4 x 4 x 4.

use glam::I64Vec3;

use crate::layout::CellBox;

/// Past this many boxes, uploading their bounds is cheaper than uploading each.
const MOST_BOXES: usize = 32;

/// A brick holds up to 64 cells that are computed together. Bricks lie on a fixed grid and distances are measured from
/// a brick's corner, so a cell's value is the same to the last bit wherever the window is, and precise far from the
/// origin.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Brick {
    /// The brick's first cell.
    pub corner: I64Vec3,
    /// Bit `x + 4 y + 16 z` is set if that cell is wanted.
    pub wanted: u64,
}

pub(crate) struct DirtyCells {
    window: CellBox,
    /// The bricks that overlap the window.
    bricks: CellBox,
    /// The wanted cells of each of them. Empty until a cell is marked.
    masks: Vec<u64>,
    /// Boxes that cover the marked cells.
    boxes: Vec<CellBox>,
}

impl DirtyCells {
    pub fn new(window: CellBox) -> Self {
        Self { window, bricks: bricks_of(&window), masks: Vec::new(), boxes: Vec::new() }
    }

    pub fn mark(&mut self, cells: &CellBox) {
        let cells = cells.intersection(&self.window);
        if cells.is_empty() {
            return;
        }
        self.masks.resize((self.bricks.end - self.bricks.min).element_product() as usize, 0);
        for brick in bricks_of(&cells).iter() {
            let index = self.index(brick);
            self.masks[index] |= mask(&cells, brick);
        }
        if self.boxes.len() == MOST_BOXES {
            self.boxes = Vec::from_iter(self.boxes.iter().copied().reduce(|a, b| a.union(&b)));
        }
        if !self.boxes.iter().any(|known| known.contains(&cells)) {
            self.boxes.push(cells);
        }
    }

    /// Marks those cells of the `owed` bricks that are still in the window, and leaves owed the marked bricks that are not
    /// `needed`. Says whether any brick that was owed is needed.
    pub fn exchange(&mut self, owed: &mut Vec<Brick>, needed: impl Fn(I64Vec3) -> bool) -> bool {
        if self.masks.is_empty() && owed.is_empty() {
            return false;
        }
        self.masks.resize((self.bricks.end - self.bricks.min).element_product() as usize, 0);
        let mut is_repaid = false;
        // Most of a level is owed from frame to frame, so those bricks stay where they are.
        owed.retain_mut(|Brick { corner, wanted }| {
            if !self.window.contains(&CellBox { min: *corner, end: *corner + 4 }) {
                *wanted &= mask(&self.window, *corner >> 2);
            }
            if *wanted == 0 {
                return false;
            }
            let (index, is_needed) = (self.index(*corner >> 2), needed(*corner));
            *wanted |= self.masks[index];
            self.masks[index] = if is_needed { *wanted } else { 0 };
            is_repaid |= is_needed;
            !is_needed
        });
        let mut around = None::<CellBox>;
        for brick in self.marked().collect::<Vec<_>>() {
            let cells = CellBox { min: brick.corner, end: brick.corner + 4 };
            if needed(brick.corner) {
                around = Some(around.map_or(cells, |around| around.union(&cells)));
            } else {
                let index = self.index(brick.corner >> 2);
                self.masks[index] = 0;
                owed.push(brick);
            }
        }
        self.boxes = match around {
            Some(around) if !is_repaid => self.boxes.iter().map(|known| known.intersection(&around)).collect(),
            _ => Vec::from_iter(around),
        };
        is_repaid
    }

    pub fn count(&self) -> u32 {
        self.masks.iter().map(|mask| mask.count_ones()).sum()
    }

    pub fn boxes(&self) -> &[CellBox] {
        &self.boxes
    }

    /// True if any of `cells` is marked, and now and then if none is.
    pub fn may_overlap(&self, cells: &CellBox) -> bool {
        self.boxes.iter().any(|known| known.overlaps(cells))
    }

    /// The bricks with marked cells, row by row along x.
    pub fn rows(&self) -> impl Iterator<Item = Vec<Brick>> {
        let bricks: Vec<_> = self.marked().collect();
        let same_row = |a: &Brick, b: &Brick| (a.corner.y, a.corner.z) == (b.corner.y, b.corner.z);
        bricks.chunk_by(same_row).map(<[Brick]>::to_vec).collect::<Vec<_>>().into_iter()
    }

    fn marked(&self) -> impl Iterator<Item = Brick> {
        let size = self.bricks.end - self.bricks.min;
        (0..).zip(&self.masks).filter(|(_, wanted)| **wanted != 0).map(move |(index, &wanted)| {
            let offset = I64Vec3::new(index % size.x, index / size.x % size.y, index / (size.x * size.y));
            Brick { corner: (self.bricks.min + offset) * 4, wanted }
        })
    }

    fn index(&self, brick: I64Vec3) -> usize {
        let (offset, size) = (brick - self.bricks.min, self.bricks.end - self.bricks.min);
        (offset.x + size.x * (offset.y + size.y * offset.z)) as usize
    }
}

fn bricks_of(cells: &CellBox) -> CellBox {
    CellBox { min: cells.min >> 2, end: (cells.end + 3) >> 2 }
}

/// The bits of the cells of `brick` that are in `cells`.
pub(crate) fn mask(cells: &CellBox, brick: I64Vec3) -> u64 {
    let [min, end] = [cells.min, cells.end].map(|cell| (cell - brick * 4).clamp(I64Vec3::ZERO, I64Vec3::splat(4)));
    let run = |axis: usize, stride: i64| ((1u128 << (end[axis] * stride)) - (1u128 << (min[axis] * stride))) as u64;
    (run(0, 1) * 0x1111_1111_1111_1111) & (run(1, 4) * 0x0001_0001_0001_0001) & run(2, 16)
}
