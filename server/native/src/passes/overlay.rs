//! Debug lines.

use glam::{Vec3, Vec3A};
use oriel_packet::DebugLine;
use oriel_render::{Budget, RenderError};
use oriel_scene::Camera;

use super::film::Film;
use crate::lanes::*;
use crate::raster::{Clipper, Cover, Rect, Triangle, Viewport, VisibilityBuffer};

/// How many triangles a tile can pass over with one test.
const RUN: usize = 64;
/// What is left of a line's opacity where something hides it.
const FAINTNESS: f32 = 0.2;

pub(super) struct Overlay<'a> {
    lines: &'a [DebugLine],
    /// Each has the number of its line for an id.
    triangles: Vec<Triangle>,
    /// Around each run of triangles.
    runs: Vec<Rect>,
}

impl<'a> Overlay<'a> {
    pub fn new(
        (camera, lines): (&Camera, &'a [DebugLine]),
        viewport: &Viewport,
        budget: &Budget,
    ) -> Result<Self, RenderError> {
        budget.reserve::<[Triangle; 2]>(lines.len())?;
        // A little towards the eye, so that a line on a wall wins against the wall.
        let place = |point: Vec3| {
            let image = viewport.image_from_relative.transform_point3a(Vec3A::from(point - camera.eye));
            (image * if viewport.orthographic { Vec3A::new(1.0, 1.0, 0.998) } else { Vec3A::splat(0.995) }).as_dvec3()
        };
        let mut triangles = Vec::new();
        let mut clipper = Clipper { viewport, scissor: viewport.rect(), triangles: &mut triangles };
        lines.iter().zip(0..).for_each(|(line, number)| clipper.line([line.from, line.to].map(place), number));
        let around = |run: &[Triangle]| run.iter().map(|triangle| triangle.rect).reduce(Rect::union);
        Ok(Self { lines, runs: triangles.chunks(RUN).filter_map(around).collect(), triangles })
    }

    /// The parts that are seen lie over the parts that are hidden, and later lines over earlier ones.
    #[inline(never)]
    pub fn draw<S: Simd, const N: usize>(
        &self,
        simd: S,
        buffer: &mut VisibilityBuffer<S, N>,
        tile: Rect,
        film: &mut Film<S, N>,
    ) {
        vectorized!(simd, {
            let runs = self
                .triangles
                .chunks(RUN)
                .zip(&self.runs)
                .rev()
                .filter(|(_, rect)| !rect.intersection(tile).is_empty());
            for is_hidden in [false, true] {
                for triangle in runs.clone().flat_map(|(run, _)| run.iter().rev()) {
                    let rect = triangle.rect.intersection(tile);
                    if rect.is_empty() {
                        continue;
                    }
                    let [red, green, blue, alpha] = self.lines[triangle.id as usize].color;
                    let color = Vectors::splat(simd, Vec3::new(red, green, blue));
                    let alpha = splat(simd, if is_hidden { FAINTNESS * alpha } else { alpha });
                    let mut cover = Cover::<S, N>::new(simd, triangle, rect, false);
                    while let Some(block) = cover.next_block(simd) {
                        let mut masks = [Mask::splat(simd, false); N];
                        for (sample, mask) in masks.iter_mut().enumerate() {
                            let (line, held) =
                                (cover.sample(&block, sample), buffer.samples(block.number)[sample].nearness);
                            *mask = if is_hidden { line.simd_lt(held) } else { line.simd_ge(held) };
                        }
                        film.veil(block.number, &masks, color, alpha);
                    }
                }
            }
        })
    }
}
