//! Sorts lights into a grid of screen tiles and depth slices, so that a pixel pays only for those that reach it.
//!
//! A light adds exactly nothing beyond its range, so the grid's shape never shows in the picture.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec2};
use oriel_render::Reach;
use oriel_scene::Camera;

const SLICES: u32 = 16;
/// Tiles start at 32 pixels, and double until the grid has at most `MAX_TILES` and its lists fit `MAX_ENTRIES`.
const FINEST_TILE_SHIFT: u32 = 5;
const MAX_TILES: u32 = 4096;
const MAX_ENTRIES: u64 = 2 << 20;
/// Covers the driver's `log2`, and the rounding of interpolated positions.
const DEPTH_MARGIN: f32 = 1e-3;

/// `LightGrid` in `frame.wesl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct GridShape {
    columns: u32,
    rows: u32,
    slices: u32,
    tile_shift: u32,
    slice_start: f32,
    slice_scale: f32,
    unbounded: u32,
    padding: u32,
}

/// The pixels that one light reaches in one slice.
struct Footprint {
    light: u32,
    slice: u32,
    min: UVec2,
    max: UVec2,
}

/// The grid, and `light_lists` of `lights.wesl`. The lights that have a reach are numbered from `unbounded`.
pub(super) fn bin(camera: &Camera, unbounded: u32, reaches: &[Reach]) -> (GridShape, Vec<u32>) {
    let nearest = reaches.iter().map(|reach| reach.center.z - reach.radius).fold(f32::MAX, f32::min);
    let farthest = reaches.iter().map(|reach| reach.center.z + reach.radius).fold(0.0, f32::max);
    let slice_start = warp(nearest.min(farthest));
    let slice_scale = SLICES as f32 / (warp(farthest) - slice_start).max(0.05);
    let mut shape = GridShape { slices: SLICES, slice_start, slice_scale, unbounded, ..Default::default() };
    let footprints: Vec<Footprint> =
        reaches.iter().zip(unbounded..).flat_map(|(&reach, light)| shape.footprints(camera, reach, light)).collect();

    let tiles = |shift: u32| ((UVec2::new(camera.width, camera.height) - 1) >> shift) + 1;
    let entries = |shift: u32| -> u64 {
        footprints
            .iter()
            .map(|print| u64::from(((print.max >> shift) - (print.min >> shift) + 1).element_product()))
            .sum()
    };
    let fits = |&shift: &u32| tiles(shift).element_product() <= MAX_TILES && entries(shift) <= MAX_ENTRIES;
    shape.tile_shift = (FINEST_TILE_SHIFT..31).find(fits).unwrap_or(31);
    [shape.columns, shape.rows] = tiles(shape.tile_shift).to_array();
    (shape, shape.lists(&footprints))
}

/// Slices are even near the eye, and grow with distance.
fn warp(depth: f32) -> f32 {
    (depth.max(0.0) + 1.0).log2()
}

impl GridShape {
    /// The most lights that any pixel pays for.
    pub(super) fn most_lights(&self, lists: &[u32]) -> u32 {
        let starts = &lists[..lists.len().min((self.columns * self.rows * self.slices) as usize + 1)];
        self.unbounded + starts.windows(2).map(|cell| cell[1] - cell[0]).max().unwrap_or(0)
    }

    fn slice_at(&self, depth: f32, margin: f32) -> u32 {
        (((warp(depth) + margin - self.slice_start) * self.slice_scale) as u32).min(SLICES - 1)
    }

    fn depths_of(&self, slice: u32) -> Range<f32> {
        let edge = |slice: u32, margin: f32| (self.slice_start + slice as f32 / self.slice_scale + margin).exp2() - 1.0;
        edge(slice, -DEPTH_MARGIN)..edge(slice + 1, DEPTH_MARGIN)
    }

    fn footprints(
        self,
        camera: &Camera,
        Reach { center, radius }: Reach,
        light: u32,
    ) -> impl Iterator<Item = Footprint> {
        let slices = self.slice_at(center.z - radius, -DEPTH_MARGIN)..=self.slice_at(center.z + radius, DEPTH_MARGIN);
        slices.filter_map(move |slice| {
            let depths = self.depths_of(slice);
            let (near, far) = (depths.start.max(center.z - radius).max(camera.near), depths.end.min(center.z + radius));
            if near > far {
                return None;
            }
            let widest = (radius * radius - (center.z.clamp(near, far) - center.z).powi(2)).max(0.0).sqrt();
            let (mut low, mut high) = (center.truncate() - widest, center.truncate() + widest);
            if !camera.orthographic {
                (low, high) = ((low / near).min(low / far), (high / near).max(high / far));
            }
            let size = UVec2::new(camera.width, camera.height).as_vec2();
            let (top_left, bottom_right) = (Vec2::new(camera.left, camera.top), Vec2::new(camera.right, camera.bottom));
            let [a, b] = [low, high].map(|point| (point - top_left) / (bottom_right - top_left) * size);
            let (min, max) = ((a.min(b) - 1.0).max(Vec2::ZERO), (a.max(b) + 1.0).min(size - 1.0));
            min.cmple(max).all().then(|| Footprint { light, slice, min: min.as_uvec2(), max: max.as_uvec2() })
        })
    }

    fn cells(&self, footprint: &Footprint) -> impl Iterator<Item = usize> {
        let (min, max) = (footprint.min >> self.tile_shift, footprint.max >> self.tile_shift);
        let row_start = move |row: u32| (footprint.slice * self.rows + row) * self.columns;
        (min.y..max.y + 1)
            .flat_map(move |row| row_start(row) + min.x..row_start(row) + max.x + 1)
            .map(|cell| cell as usize)
    }

    /// A counting sort, which keeps each list in the order of the lights.
    fn lists(&self, footprints: &[Footprint]) -> Vec<u32> {
        let cells = (self.columns * self.rows * self.slices) as usize;
        let mut table = vec![0; cells + 1];
        footprints.iter().for_each(|footprint| self.cells(footprint).for_each(|cell| table[cell] += 1));
        let mut end = table.len() as u32;
        for entry in &mut table {
            end += *entry;
            *entry = end;
        }
        table.resize(end as usize, 0);
        for footprint in footprints.iter().rev() {
            self.cells(footprint).for_each(|cell| {
                table[cell] -= 1;
                let place = table[cell] as usize;
                table[place] = footprint.light;
            });
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};
    use oriel_proto::v1::Intrinsics;
    use oriel_scene::{Lens, Projection};

    use super::*;

    #[test]
    fn a_cell_lists_every_light_that_reaches_it_and_few_others() {
        let mut random = fastrand::Rng::with_seed(9);
        let pinhole = Lens::Pinhole(Intrinsics { fx: 500.0, fy: 400.0, cx: 100.0, cy: 300.0 });
        for lens in [Lens::Perspective { fov_y: 1.0 }, Lens::Orthographic { height: 20.0 }, pinhole] {
            let camera = Camera::new(Vec3::ZERO, Quat::IDENTITY, Projection { lens, ..Default::default() }, 641, 360);
            let mut reach = |_| {
                let center = Vec3::new(random.f32() - 0.5, random.f32() - 0.5, random.f32() - 0.1) * 30.0;
                Reach { center, radius: 0.2 + random.f32() * 2.0 }
            };
            let reaches: Vec<Reach> = (0..1000).map(&mut reach).collect();
            let (shape, table) = bin(&camera, 3, &reaches);
            let (mut listed, mut needed) = (0, 0);
            for _ in 0..2000 {
                let (pixel, depth) = (UVec2::new(random.u32(..641), random.u32(..360)), 0.05 + random.f32() * 35.0);
                let (origin, direction) = camera.ray(pixel.as_vec2() + 0.5);
                let point = (origin + direction * depth).with_z(depth);
                let tile = pixel >> shape.tile_shift;
                let cell = ((shape.slice_at(depth, 0.0) * shape.rows + tile.y) * shape.columns + tile.x) as usize;
                let list = &table[table[cell] as usize..table[cell + 1] as usize];
                assert!(list.is_sorted());
                for (_, light) in
                    reaches.iter().zip(3..).filter(|(reach, _)| reach.center.distance(point) < reach.radius)
                {
                    assert!(list.contains(&light), "{lens:?}: light {light} is missing at {pixel}, {depth} m");
                    needed += 1;
                }
                listed += list.len();
            }
            assert!(needed > 300 && listed < 2000 * 6, "{lens:?}: {listed} listed for {needed} needed");
        }
    }
}
