//! The shadows of the occluders in one view, binned by the tiles of the picture that they may cover.
//!
//! A shadow that hides a box hides its centre, so a box is tried only against the tile of its centre. A tile keeps its
//! largest shadows, so the cost is linear in objects and O(n log n) in occluders, however those are piled up.

use glam::{UVec2, Vec2, Vec4Swizzles};
use oriel_scene::{Aabb, EntityKey, World};

use crate::occluder::{Occluders, Shadow};
use crate::view::{CullCamera, Window};

const SHADOWS_PER_TILE: usize = 64;
/// The tiles along each side of the picture, when one would not hold all the shadows.
const TILES_ACROSS: u32 = 32;

pub(crate) struct Shadows<'a> {
    lens: &'a CullCamera,
    shadows: Vec<(EntityKey, Window, Shadow)>,
    across: u32,
    /// The tiles, row by row. Each lists indices into `shadows`.
    tiles: Vec<Vec<usize>>,
}

impl<'a> Shadows<'a> {
    pub fn new(world: &World, lens: &'a CullCamera, occluders: &Occluders) -> Self {
        let mut shadows = occluders.cast(lens);
        let area = |window: &Window| {
            let seen = window.intersection(&lens.screen);
            (seen.max - seen.min).xy().max(Vec2::ZERO).element_product()
        };
        shadows
            .sort_unstable_by(|a, b| area(&b.1).total_cmp(&area(&a.1)).then_with(|| world.id(a.0).cmp(world.id(b.0))));
        let across = if shadows.len() > SHADOWS_PER_TILE { TILES_ACROSS } else { 1 };
        let mut tiles = vec![Vec::new(); (across * across) as usize];
        for (position, (_, window, _)) in shadows.iter().enumerate() {
            let [low, high] = [window.min, window.max].map(|corner| tile_at(lens, across, corner.xy()));
            for y in low.y..=high.y {
                let row = &mut tiles[(y * across + low.x) as usize..=(y * across + high.x) as usize];
                row.iter_mut().filter(|tile| tile.len() < SHADOWS_PER_TILE).for_each(|tile| tile.push(position));
            }
        }
        Self { lens, shadows, across, tiles }
    }

    pub fn is_empty(&self) -> bool {
        self.shadows.is_empty()
    }

    /// The occluders that hide a box.
    pub fn hiding(&self, bounds: &Aabb) -> impl Iterator<Item = EntityKey> {
        let at = tile_at(self.lens, self.across, self.lens.project(self.lens.to_view(bounds.center())));
        let candidates =
            self.tiles[(at.y * self.across + at.x) as usize].iter().map(|&position| &self.shadows[position]);
        candidates.filter(|(.., shadow)| shadow.hides(self.lens, bounds)).map(|&(key, ..)| key)
    }
}

/// The tiles at the edge also stand for all that is beyond it.
fn tile_at(lens: &CullCamera, across: u32, point: Vec2) -> UVec2 {
    let (min, max) = (lens.screen.min.xy(), lens.screen.max.xy());
    ((point - min) / (max - min) * across as f32).as_uvec2().min(UVec2::splat(across - 1))
}
