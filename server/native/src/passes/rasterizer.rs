//! Draws a tile's meshlets into its visibility buffer.

use oriel_render::{Budget, RenderError, Variant};

use crate::lanes::*;
use crate::raster::{BinnedMeshlet, Bins, Cover, Rect, Setup, Triangle, Viewport, VisibilityBuffer, block_centers};
use crate::scene::Scene;
use crate::shading::material::{Patch, dither_rank};
use crate::shading::varyings::{Fragments, Interpolator};

/// A scene as one viewport sees it.
pub(super) struct Pass<'a> {
    pub scene: &'a Scene<'a>,
    pub viewport: Viewport,
    pub bins: Bins,
    pub budget: &'a Budget<'a>,
}

pub(super) struct Rasterizer<'a, S: Simd> {
    pub simd: S,
    pub pass: &'a Pass<'a>,
    pub interpolator: Interpolator<'a, S>,
    setup: Box<Setup>,
    /// Whether meshlets that lie behind what is drawn are skipped.
    culls: bool,
}

impl<'a, S: Simd> Rasterizer<'a, S> {
    /// `variants` says, for each style, how this pass draws it.
    #[inline(always)]
    pub fn new(simd: S, pass: &'a Pass<'a>, variants: &'a [Variant]) -> Self {
        let interpolator = Interpolator::new(simd, pass.scene, &pass.viewport, variants);
        let culls = pass.scene.packet.view.options.culling == oriel_scene::Culling::Full;
        Self { simd, pass, interpolator, setup: Box::default(), culls }
    }

    /// Draws entries as solid. Each is first tested against those before it, so the nearest should come first.
    #[inline(never)]
    pub fn draw<const N: usize>(
        &mut self,
        buffer: &mut VisibilityBuffer<S, N>,
        tile: Rect,
        entries: &[&BinnedMeshlet],
    ) -> Result<(), RenderError> {
        vectorized!(self.simd, {
            let mut scratch = Vec::new();
            for entry in entries {
                let Some(triangles) = self.triangles(buffer, tile, entry, &mut scratch)? else { continue };
                let traits = self.pass.scene.styles[self.pass.scene.items[entry.item as usize].style as usize].traits;
                match traits.intersects(Variant::MASK.union(Variant::BLEND).union(Variant::FADE)) {
                    true => self.fill_with_holes(buffer, tile, triangles, traits.is_decal()),
                    false => buffer.fill(tile, triangles),
                }
            }
            Ok(())
        })
    }

    /// An entry's triangles, unless it is hidden in this tile.
    #[inline(always)]
    pub fn triangles<'t, const N: usize>(
        &mut self,
        buffer: &VisibilityBuffer<S, N>,
        tile: Rect,
        entry: &'t BinnedMeshlet,
        scratch: &'t mut Vec<Triangle>,
    ) -> Result<Option<&'t [Triangle]>, RenderError> {
        let is_hidden = self.culls && buffer.hides(entry.rect.intersection(tile), entry.nearest);
        entry.note(is_hidden);
        if is_hidden {
            return Ok(None);
        }
        self.pass.budget.proceed()?;
        // Depth is measured from a rectangle's first block, so one that is wider for anti-aliasing would round it
        // otherwise.
        let is_too_wide = N == 1 && self.pass.viewport.sample_reach > 0;
        scratch.clear();
        match &entry.triangles {
            Some(triangles) if !is_too_wide => return Ok(Some(triangles)),
            Some(triangles) => scratch.extend_from_slice(triangles),
            None => self.setup.run(self.simd, (self.pass.scene, entry.item), (&self.pass.viewport, tile), scratch),
        }
        if is_too_wide {
            scratch.retain_mut(|triangle| triangle.narrow(0));
        }
        Ok(Some(scratch))
    }

    #[inline(never)]
    fn fill_with_holes<const N: usize>(
        &mut self,
        buffer: &mut VisibilityBuffer<S, N>,
        tile: Rect,
        triangles: &[Triangle],
        is_decal: bool,
    ) {
        let simd = self.simd;
        vectorized!(simd, {
            for triangle in triangles {
                let rect = triangle.rect.intersection(tile);
                if rect.is_empty() {
                    continue;
                }
                let (mut cover, ids) =
                    (Cover::<S, N>::new(simd, triangle, rect, is_decal), Ints::splat(simd, triangle.id));
                while let Some(block) = cover.next_block(simd) {
                    let (_, lanes) = cover.visible(&block, buffer.samples(block.number), ids);
                    if lanes == 0 {
                        continue;
                    }
                    let (x, y) = block_centers(simd, tile, block.number);
                    let kept = self.is_covered(&Fragments { x, y, ids, lanes });
                    for (sample, samples) in buffer.samples(block.number).iter_mut().enumerate() {
                        samples.draw(kept.select(cover.sample(&block, sample), splat(simd, f32::NAN)), ids);
                    }
                }
            }
        })
    }

    /// The pixels of one primitive that its alpha mask and its cross-fade keep.
    #[inline(never)]
    pub fn is_covered(&mut self, fragments: &Fragments<S>) -> Mask<S> {
        let (simd, scene) = (self.simd, self.pass.scene);
        vectorized!(simd, {
            let item = scene.item_of(fragments.first_id());
            let (style, variant) = (&scene.styles[item.style as usize], self.interpolator.variant(item.style as usize));
            let mut covered = Mask::splat(simd, true);
            if variant.contains(Variant::MASK) {
                let patch = Patch { simd, style, variant, at: self.interpolator.at(fragments, variant) };
                covered = patch.alpha().simd_ge(oriel_render::alpha_cutoff(style.material));
            }
            if variant.contains(Variant::FADE) {
                let [first, end] = oriel_render::dither_range(scene.parts(item).1).map(i32::from);
                let rank = dither_rank(fragments.x, fragments.y);
                covered &= rank.simd_ge(first) & rank.simd_lt(end);
            }
            covered
        })
    }
}
