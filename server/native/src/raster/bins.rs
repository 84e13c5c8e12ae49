//! Finds the meshlets that touch each tile.
//!
//! They are listed by rows of tiles, so time and memory are at worst the meshlets times the rows.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicU8, Ordering};

use fearless_simd::{Level, dispatch};
use oriel_proto::v1;
use oriel_render::{Budget, RenderError, Variant};
use rayon::prelude::*;

use super::{Rect, Setup, TILE, Triangle, Viewport};
use crate::scene::Scene;

/// A meshlet that touches more tiles than this is set up once for all of them. A smaller one is set up by each tile in
/// which it is not hidden, so the bulk of a heavy scene takes no memory, and next to no time where it is hidden.
const FEW_TILES: usize = 4;
/// How many meshlets are placed between two looks at whether the frame is still wanted.
const CHUNK: usize = 64;

pub(crate) struct Bins {
    /// The solid ones from near to far, and then the blended ones against their drawing order.
    entries: Vec<BinnedMeshlet>,
    /// The entries that touch each row of tiles.
    rows: Vec<Vec<Span>>,
}

/// A meshlet in view.
pub(crate) struct BinnedMeshlet {
    pub item: u32,
    pub rect: Rect,
    pub nearest: f32,
    pub is_blended: bool,
    /// The meshlet's triangles, if they are set up already.
    pub triangles: Option<Box<[Triangle]>>,
    verdicts: AtomicU8,
}

struct Span {
    entry: u32,
    left: u16,
    right: u16,
}

impl BinnedMeshlet {
    const HIDDEN: u8 = 1;
    const DRAWN: u8 = 2;

    /// Records what one tile found.
    #[inline(always)]
    pub fn note(&self, is_hidden: bool) {
        let verdict = if is_hidden { Self::HIDDEN } else { Self::DRAWN };
        if self.verdicts.load(Ordering::Relaxed) & verdict == 0 {
            self.verdicts.fetch_or(verdict, Ordering::Relaxed);
        }
    }
}

impl Bins {
    /// Takes the items whose traits are `wanted`.
    pub fn new(
        level: Level,
        scene: &Scene,
        viewport: &Viewport,
        wanted: &(dyn Fn(Variant) -> bool + Sync),
        budget: &Budget,
    ) -> Result<Self, RenderError> {
        // The entries are held twice while their chunks are joined.
        budget.reserve::<BinnedMeshlet>(2 * scene.items.len())?;
        let place = |(setup, triangles): &mut (Box<Setup>, Vec<Triangle>), item: u32| {
            let (batch, instance, meshlet) = scene.parts(&scene.items[item as usize]);
            if !wanted(batch.traits) {
                return None;
            }
            let (mut rect, nearest) = viewport.footprint(meshlet, &scene.relative_from_object(instance))?;
            let is_large = rect.in_squares(TILE).area() > FEW_TILES;
            if is_large {
                triangles.clear();
                dispatch!(level, simd => setup.run(simd, (scene, item), (viewport, rect), triangles));
                rect = triangles.iter().map(|triangle| triangle.rect).reduce(Rect::union)?;
            }
            let (is_blended, triangles) =
                (batch.traits.contains(Variant::BLEND), is_large.then(|| triangles[..].into()));
            Some(BinnedMeshlet { item, rect, nearest, is_blended, triangles, verdicts: AtomicU8::new(0) })
        };
        let place_chunk = |scratch: &mut _, first: usize| {
            budget.proceed()?;
            let items = first as u32..scene.items.len().min(first + CHUNK) as u32;
            let entries: Vec<BinnedMeshlet> = items.filter_map(|item| place(scratch, item)).collect();
            budget
                .reserve::<Triangle>(entries.iter().flat_map(|entry| &entry.triangles).map(|kept| kept.len()).sum())?;
            Ok(entries)
        };
        let chunks = (0..scene.items.len()).into_par_iter().step_by(CHUNK).map_init(Default::default, place_chunk);
        let mut entries: Vec<BinnedMeshlet> =
            chunks.collect::<Result<Vec<_>, RenderError>>()?.into_iter().flatten().collect();
        entries.par_sort_unstable_by_key(|entry| {
            let nearest = if entry.is_blended { 0 } else { oriel_packet::ordered_bits(entry.nearest) };
            (entry.is_blended, Reverse(nearest), Reverse(entry.item))
        });

        let tiles = || entries.iter().map(|entry| entry.rect.in_squares(TILE));
        budget.reserve::<Span>(tiles().map(|tiles| usize::from(tiles.bottom - tiles.top)).sum())?;
        let mut rows: Vec<Vec<Span>> = (0..viewport.size.y.div_ceil(TILE)).map(|_| Vec::new()).collect();
        for (Rect { left, top, right, bottom }, entry) in tiles().zip(0..) {
            rows[top.into()..bottom.into()].iter_mut().for_each(|row| row.push(Span { entry, left, right }));
        }
        Ok(Self { entries, rows })
    }

    /// The entries that touch a tile, in their order.
    pub fn of_tile(&self, tile: Rect) -> impl Iterator<Item = &BinnedMeshlet> {
        let Rect { left: column, top: row, .. } = tile.in_squares(TILE);
        let spans =
            self.rows[usize::from(row)].iter().filter(move |span| (span.left <= column) & (column < span.right));
        spans.map(|span| &self.entries[span.entry as usize])
    }

    /// What the tiles found. An instance is hidden if some tile skipped a meshlet of it, and none drew one.
    pub fn stats(&self, scene: &Scene) -> v1::DrawStats {
        let mut verdicts = vec![0; scene.items.len()];
        self.entries.iter().for_each(|entry| verdicts[entry.item as usize] = entry.verdicts.load(Ordering::Relaxed));
        let (mut stats, mut verdicts) = (v1::DrawStats::default(), verdicts.into_iter());
        for batch in scene.items.chunk_by(|a, b| a.batch == b.batch) {
            let hidden_before = stats.hidden_objects;
            for items in batch.chunk_by(|a, b| a.instance == b.instance) {
                if verdicts.by_ref().take(items.len()).fold(0, |all, verdict| all | verdict) == BinnedMeshlet::HIDDEN {
                    stats.hidden_objects += 1;
                } else if scene.parts(&items[0]).0.traits.contains(Variant::TRIANGLES) {
                    stats.triangles += items.iter().map(|item| u64::from(scene.parts(item).2.primitives)).sum::<u64>();
                }
            }
            let instances = scene.parts(&batch[0]).0.draw.instances.len() as u32;
            stats.draw_calls += u32::from(stats.hidden_objects - hidden_before < instances);
        }
        stats
    }
}
