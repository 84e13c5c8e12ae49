//! An update as flat arrays for `field_composite.wesl`, whose structs these mirror.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{I64Vec3, IVec3, UVec3, Vec3};

use crate::dirty::Brick;
use crate::proxy::Proxy;
use crate::update::{PlacedSource, Update};

/// A batch ends with the row that takes it past either of these, which bounds its buffers and its dispatches.
const BATCH_BRICKS: usize = 8192;
const BATCH_BINNED: usize = 1 << 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PackedPlacement {
    x_axis: Vec3,
    first_node: u32,
    y_axis: Vec3,
    node_count: u32,
    z_axis: Vec3,
    first_triangle: u32,
    /// The origin's cell is counted from the first cell of the level's window, like a brick's corner.
    origin_cell: IVec3,
    orientation: i32,
    origin_fraction: Vec3,
    slack: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PackedBrick {
    corner: IVec3,
    first_binned: u32,
    /// Where its corner is stored within its level.
    texel: UVec3,
    end_binned: u32,
    wanted: [u32; 2],
    first_slice: u32,
    /// The most steps that the search of one of its cells can take.
    pub steps: u32,
}

/// Bricks, those that can take the most steps first, and the indices of the placements that are binned to them.
#[derive(Default)]
pub struct BrickBatch {
    pub bricks: Vec<PackedBrick>,
    pub binned: Vec<u32>,
}

impl Update {
    /// The proxy of each placement.
    pub fn proxies(&self) -> impl Iterator<Item = &Arc<Proxy>> {
        self.levels.iter().flat_map(|level| &level.placements).map(|placement| &placement.proxy)
    }

    /// The placements of all levels. `first` gives where a proxy's nodes and its triangles start in their buffers.
    pub fn packed_placements(&self, first: impl Fn(&Arc<Proxy>) -> [u32; 2]) -> Vec<PackedPlacement> {
        let pack = |placement: &PlacedSource, window: I64Vec3| {
            let [first_node, first_triangle] = first(&placement.proxy);
            let limit = I64Vec3::splat(1 << 30);
            PackedPlacement {
                x_axis: placement.cells_from_local.x_axis.into(),
                y_axis: placement.cells_from_local.y_axis.into(),
                z_axis: placement.cells_from_local.z_axis.into(),
                first_node,
                node_count: placement.proxy.nodes.len() as u32,
                first_triangle,
                origin_cell: (placement.origin_cell - window).clamp(-limit, limit).as_ivec3(),
                orientation: placement.orientation(),
                origin_fraction: placement.origin_fraction.into(),
                slack: placement.slack,
            }
        };
        let levels = (0..).zip(&self.levels).map(|(index, level)| (self.layout.window(index).min, level));
        levels
            .flat_map(|(window, level)| level.placements.iter().map(move |placement| pack(placement, window)))
            .collect()
    }

    /// Returns all bricks, binning them a batch at a time.
    pub fn batches(&self) -> impl Iterator<Item = BrickBatch> {
        let mut rows = self.rows.iter();
        std::iter::from_fn(move || {
            let mut batch = BrickBatch::default();
            while batch.bricks.len() < BATCH_BRICKS
                && batch.binned.len() < BATCH_BINNED
                && let Some(row) = rows.next()
            {
                self.bin(row, |brick, binned| self.pack_brick(&mut batch, row.level, brick, binned));
            }
            batch.bricks.sort_by_key(|brick| std::cmp::Reverse(brick.steps));
            (!batch.bricks.is_empty()).then_some(batch)
        })
    }

    fn pack_brick(&self, batch: &mut BrickBatch, level: u32, brick: &Brick, binned: &[u32]) {
        let first_placement: usize = self.levels[..level as usize].iter().map(|level| level.placements.len()).sum();
        let first_binned = batch.binned.len() as u32;
        batch.binned.extend(binned.iter().map(|index| first_placement as u32 + index));
        let proxies = binned.iter().map(|&index| &self.levels[level as usize].placements[index as usize].proxy);
        // A solid is walked twice: once for the sign, once for the distance.
        let steps = proxies.map(|proxy| (proxy.nodes.len() as u32 + 1) << u32::from(proxy.solid));
        batch.bricks.push(PackedBrick {
            corner: (brick.corner - self.layout.window(level).min).as_ivec3(),
            first_binned,
            texel: self.layout.grid.wrap(brick.corner),
            end_binned: batch.binned.len() as u32,
            wanted: [brick.wanted as u32, (brick.wanted >> 32) as u32],
            first_slice: self.layout.grid.first_slice(level),
            steps: steps.fold(1, u32::saturating_add),
        });
    }
}
