//! Shades a tile whose solid surfaces are in its visibility buffer.
//!
//! Each block shades at once the pixels that share a style with its first. What is left, at the borders between
//! materials and at anti-aliased edges, waits in a queue for its style until there are sixteen. Where two triangles of
//! a smooth surface meet in a pixel, it is shaded once for both (after Fatahalian and others, 2010).

use glam::{Vec3, Vec4};
use oriel_packet::ANTIALIASING_SAMPLES;
use oriel_render::{RenderError, Variant};
use oriel_scene::Background;

use super::film::{Film, Format};
use super::overlay::Overlay;
use super::rasterizer::Rasterizer;
use super::tiles::TileWords;
use crate::lanes::*;
use crate::raster::{BinnedMeshlet, Cover, Rect, Samples, VisibilityBuffer, block_centers, pixel_centers};
use crate::scene::{NOTHING, PrimitiveId, Scene};
use crate::shading::display::{displayed, stored};
use crate::shading::frame::{Uniforms, ray_through};
use crate::shading::lights::lights_at;
use crate::shading::material::Patch;
use crate::shading::shade::Shader;
use crate::shading::shadow_pages::PageReader;
use crate::shading::varyings::Fragments;

/// A pixel's centre can lie outside its triangle, and so a little outside the depths that a tile holds.
const DEPTH_MARGIN: f32 = 0.02;

/// Stands for a pixel's centre, in place of the number of a sample.
const CENTER: u8 = u8::MAX;

/// Fragments of one style that wait to be shaded.
#[derive(Clone, Copy, Default)]
struct Queue {
    count: usize,
    ids: [i32; LANES],
    pixels: [i32; LANES],
    weights: [f32; LANES],
    /// One sample that each fragment covers.
    samples: [u8; LANES],
}

pub(super) struct Painter<'a, S: Simd, const N: usize> {
    pub rasterizer: Rasterizer<'a, S>,
    frame: &'a Uniforms<'a>,
    overlay: &'a Overlay<'a>,
    film: Film<S, N>,
    tile: Rect,
    shader: Shader<'a, S>,
    /// There is one queue for each style.
    queues: Vec<Queue>,
    /// The styles whose queues may hold something.
    waiting: Vec<usize>,
}

impl<'a, S: Simd, const N: usize> Painter<'a, S, N> {
    #[inline(always)]
    pub fn new(rasterizer: Rasterizer<'a, S>, frame: &'a Uniforms<'a>, overlay: &'a Overlay<'a>) -> Self {
        let (film, queues) = (Film::new(rasterizer.simd), vec![Queue::default(); rasterizer.pass.scene.styles.len()]);
        Self {
            rasterizer,
            frame,
            overlay,
            film,
            tile: Rect::default(),
            shader: Shader::new(frame),
            queues,
            waiting: Vec::new(),
        }
    }

    /// `blended` goes against the drawing order.
    #[inline(never)]
    pub fn paint(
        &mut self,
        buffer: &mut VisibilityBuffer<S, N>,
        (tile, blended): (Rect, &[&BinnedMeshlet]),
        (format, words): (Format, &mut [TileWords]),
    ) -> Result<(), RenderError> {
        let pass = self.rasterizer.pass;
        vectorized!(self.rasterizer.simd, {
            self.tile = tile;
            self.shader.pages.iter_mut().for_each(PageReader::start_tile);
            if !self.frame.lights.listed.is_empty() {
                self.choose_lights(buffer, !blended.is_empty());
            }
            self.overlay.draw(self.rasterizer.simd, buffer, tile, &mut self.film);
            if !blended.is_empty() {
                self.blend(buffer, blended)?;
            }
            let background = self.frame.background;
            for block in tile.blocks() {
                if block % LANES == 0 {
                    pass.budget.proceed()?;
                }
                match buffer.filling(block) {
                    Some(id) => self.shade_whole(block, id),
                    None => self.resolve(buffer, block, &background),
                }
            }
            while let Some(style) = self.waiting.pop() {
                self.flush(style);
            }
            self.film.develop(tile, matches!(background, Background::Color(color) if color.w < 1.0), (format, words));
            self.frame.pages.map_or(Ok(()), |pages| pages.check())
        })
    }

    #[inline(always)]
    fn choose_lights(&mut self, buffer: &VisibilityBuffer<S, N>, has_blended: bool) {
        let (viewport, camera) = (&self.rasterizer.pass.viewport, &self.rasterizer.pass.scene.packet.main.camera);
        let (least, most) = buffer.nearness_range();
        let (near, far) =
            if has_blended { (camera.near, camera.far) } else { (viewport.depth(most), viewport.depth(least)) };
        let depths = near.min(1e18) * (1.0 - DEPTH_MARGIN)..far.min(1e18) * (1.0 + DEPTH_MARGIN);
        lights_at(self.frame.lights, camera, (self.tile, depths), &mut self.shader.lights);
    }

    #[inline(never)]
    fn blend(&mut self, buffer: &mut VisibilityBuffer<S, N>, entries: &[&BinnedMeshlet]) -> Result<(), RenderError> {
        let (simd, scene, tile) = (self.rasterizer.simd, self.rasterizer.pass.scene, self.tile);
        vectorized!(simd, {
            let mut scratch = Vec::new();
            self.shader.inside = None;
            for entry in entries {
                let Some(triangles) = self.rasterizer.triangles(buffer, tile, entry, &mut scratch)? else { continue };
                let style = scene.items[entry.item as usize].style as usize;
                let (style, variant) = (&scene.styles[style], self.rasterizer.interpolator.variant(style));
                for triangle in triangles.iter().rev() {
                    let rect = triangle.rect.intersection(tile);
                    if rect.is_empty() {
                        continue;
                    }
                    self.rasterizer.pass.budget.proceed()?;
                    let mut cover = Cover::<S, N>::new(simd, triangle, rect, style.traits.is_decal());
                    while let Some(block) = cover.next_block(simd) {
                        let ids = Ints::splat(simd, triangle.id);
                        let (covered, lanes) = cover.visible(&block, buffer.samples(block.number), ids);
                        if lanes == 0 {
                            continue;
                        }
                        let (x, y) = block_centers(simd, tile, block.number);
                        let fragments = Fragments { x, y, ids, lanes };
                        let kept = self.rasterizer.is_covered(&fragments);
                        let patch =
                            Patch { simd, style, variant, at: self.rasterizer.interpolator.at(&fragments, variant) };
                        let (color, alpha) = match variant.contains(Variant::GROUND) {
                            true => (Vectors::splat(simd, Vec3::ZERO), self.shader.ground_shadow(&patch)),
                            false => (self.shader.shade(&patch), patch.alpha().saturate()),
                        };
                        self.film.veil(block.number, &covered, color, alpha.only(kept));
                    }
                }
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn shade_whole(&mut self, block: usize, id: PrimitiveId) {
        let Rasterizer { simd, pass, interpolator, .. } = &mut self.rasterizer;
        let style = pass.scene.item_of(id).style as usize;
        let variant = interpolator.variant(style);
        let at = interpolator.at_whole(id, (self.tile, block), variant);
        self.shader.inside = None;
        let color = self.shader.shade(&Patch { simd: *simd, style: &pass.scene.styles[style], variant, at });
        self.film.fill(block, color);
    }

    /// Gives each primitive in each pixel of a block the shares of its samples.
    #[inline(always)]
    fn resolve(&mut self, buffer: &mut VisibilityBuffer<S, N>, block: usize, background: &Background) {
        let (simd, samples, shares) = (self.rasterizer.simd, &*buffer.samples(block), self.film.shares(block));
        let (ids, mut weight, mut uncovered) = (samples[0].ids, shares[0], splat(simd, 0.0));
        let mut is_edge = Mask::splat(simd, false);
        for sample in 0..N {
            uncovered += shares[sample].only(samples[sample].ids.simd_eq(NOTHING));
            if sample > 0 {
                let is_same = samples[sample].ids.simd_eq(ids);
                weight += shares[sample].only(is_same);
                is_edge |= !is_same;
            }
        }
        let (x, y) = block_centers(simd, self.tile, block);
        if uncovered.simd_gt(0.0).any_true() {
            self.fill_background(block, background, [x, y, uncovered]);
        }
        if N > 1 && is_edge.any_true() {
            self.resolve_edges(block, samples, &mut weight);
        }
        if N > 1 && self.shader.pages.is_some() {
            let [across, down] = sample_offset(0);
            let inside = [splat(simd, across).only(is_edge), splat(simd, down).only(is_edge)];
            self.shader.inside = is_edge.any_true().then_some(inside);
        }
        if let lanes @ 1.. = bits(ids.simd_gt(NOTHING)) {
            let mut fragments = Fragments { x, y, ids, lanes };
            let (style, others) = fragments.split_by_style(self.rasterizer.pass.scene);
            let color = self.shade(&fragments, style);
            self.film.add(block, color, weight.only(Mask::from_bitmask(simd, fragments.lanes.into())));
            if others != 0 {
                let at_edge = if N > 1 { others & bits(is_edge) } else { 0 };
                self.enqueue((block, CENTER), others & !at_edge, &ids, &weight);
                self.enqueue((block, 0), at_edge, &ids, &weight);
            }
        }
    }

    /// Queues the primitives at a block's later samples. One that continues the first sample's surface adds to `weight`.
    #[inline(always)]
    fn resolve_edges(&mut self, block: usize, samples: &[Samples<S>; N], weight: &mut Floats<S>) {
        let (scene, shares, first) = (self.rasterizer.pass.scene, self.film.shares(block), samples[0].ids);
        for sample in 1..N {
            let (ids, mut share) = (samples[sample].ids, shares[sample]);
            let mut is_new = ids.simd_gt(NOTHING);
            for other in 0..N {
                match other.cmp(&sample) {
                    std::cmp::Ordering::Less => is_new &= !samples[other].ids.simd_eq(ids),
                    std::cmp::Ordering::Equal => {}
                    std::cmp::Ordering::Greater => share += shares[other].only(samples[other].ids.simd_eq(ids)),
                }
            }
            let mut joined = 0;
            for lane in each_lane(bits(is_new & Scene::items_of(ids).simd_eq(Scene::items_of(first)))) {
                joined |= u16::from(scene.are_one_surface([samples[0].ids[lane], samples[sample].ids[lane]])) << lane;
            }
            *weight += share.only(Mask::from_bitmask(ids.simd, joined.into()));
            self.enqueue((block, sample as u8), bits(is_new) & !joined, &ids, &share);
        }
    }

    #[inline(always)]
    fn fill_background(&mut self, block: usize, background: &Background, [x, y, weight]: [Floats<S>; 3]) {
        let color = match background {
            Background::Color(color) => {
                let color = color.clamp(Vec4::ZERO, Vec4::ONE);
                self.film.set_clearness(block, weight * (1.0 - color.w));
                Vectors::splat(x.simd, Vec3::from_slice(color.as_ref()) * color.w)
            }
            Background::Environment => backdrop(self.frame, &x, &y),
        };
        self.film.add(block, color, weight);
    }

    #[inline(always)]
    fn shade(&mut self, fragments: &Fragments<S>, style: usize) -> Vectors<S> {
        let Rasterizer { simd, pass, interpolator, .. } = &mut self.rasterizer;
        let variant = interpolator.variant(style);
        let patch =
            Patch { simd: *simd, style: &pass.scene.styles[style], variant, at: interpolator.at(fragments, variant) };
        self.shader.shade(&patch)
    }

    #[inline(never)]
    fn enqueue(&mut self, (block, sample): (usize, u8), lanes: u16, ids: &[i32; LANES], weights: &[f32; LANES]) {
        for lane in each_lane(lanes) {
            let style = self.rasterizer.pass.scene.item_of(ids[lane]).style as usize;
            let queue = &mut self.queues[style];
            if queue.count == 0 {
                self.waiting.push(style);
            }
            let at = queue.count % LANES;
            (queue.ids[at], queue.pixels[at], queue.weights[at]) =
                (ids[lane], (block * LANES + lane) as i32, weights[lane]);
            queue.samples[at] = sample;
            queue.count += 1;
            if queue.count == LANES {
                self.flush(style);
            }
        }
    }

    #[inline(never)]
    fn flush(&mut self, style: usize) {
        let simd = self.rasterizer.simd;
        vectorized!(simd, {
            let Queue { count, ids, pixels, weights, samples } = self.queues[style];
            if count == 0 {
                return;
            }
            self.queues[style].count = 0;
            if N > 1 && self.shader.pages.is_some() {
                let offsets = samples.map(sample_offset);
                let (across, down) = (offsets.map(|[across, _]| across), offsets.map(|[_, down]| down));
                self.shader.inside = Some([Floats::load_array(simd, across), Floats::load_array(simd, down)]);
            }
            let (x, y) = pixel_centers(self.tile, Ints::load_array(simd, pixels));
            let color = self.shade(
                &Fragments { x, y, ids: Ints::load_array(simd, ids), lanes: u16::MAX >> (LANES - count) },
                style,
            );
            self.film.scatter(&pixels[..count], color, Floats::load_array(simd, weights));
        })
    }
}

/// The offset from a pixel's centre to one of its samples.
#[inline(always)]
fn sample_offset(sample: u8) -> [f32; 2] {
    ANTIALIASING_SAMPLES.get(usize::from(sample)).map_or([0.0; 2], |at| [at[0] as f32 - 0.5, at[1] as f32 - 0.5])
}

#[inline(never)]
fn backdrop<S: Simd>(frame: &Uniforms, x: &Floats<S>, y: &Floats<S>) -> Vectors<S> {
    vectorized!(x.simd, {
        let direction = ray_through(&frame.rays, *x, *y).direction.unit();
        stored(frame, displayed(frame, frame.environment.backdrop(direction)))
    })
}
