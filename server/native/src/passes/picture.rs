//! The pass that draws a frame's outputs. Without anti-aliasing they all come from one visibility buffer.

use oriel_render::{RenderError, Variant};

use super::color::Painter;
use super::measure::Measurements;
use super::overlay::Overlay;
use super::rasterizer::{Pass, Rasterizer};
use super::tiles::{Canvas, TileWords, Tiles};
use crate::lanes::*;
use crate::raster::{Entry, VisibilityBuffer};
use crate::shading::frame::Uniforms;

pub(super) struct Picture<'a, 'b> {
    pub pass: &'a Pass<'a>,
    pub frame: &'a Uniforms<'a>,
    pub overlay: Overlay<'a>,
    pub color: Option<Canvas<'b, u32, 1>>,
    pub measurements: Measurements<'b>,
    /// By style, what the colour reads and what the other outputs do.
    pub shaded: Vec<Variant>,
    pub measured: Vec<Variant>,
}

impl Picture<'_, '_> {
    /// Draws tiles until none is left.
    #[inline(always)]
    pub fn draw<S: Simd>(&self, simd: S, tiles: &Tiles) -> Result<(), RenderError> {
        let farthest = self.pass.viewport.farthest;
        let (antialias, is_tinted) =
            (self.frame.flags.contains(Variant::MULTISAMPLE), self.frame.flags.contains(Variant::TINT));
        let mut words: [TileWords; 5] = Default::default();
        let mut centers = VisibilityBuffer::<S, 1>::new(simd);
        let mut measurer = Rasterizer::new(simd, self.pass, &self.measured);
        let (mut plain, mut smooth) = (None, None);
        if self.color.is_some() {
            let rasterizer = Rasterizer::new(simd, self.pass, &self.shaded);
            match antialias {
                true => {
                    smooth =
                        Some((Painter::new(rasterizer, self.frame, &self.overlay), VisibilityBuffer::<S, 4>::new(simd)))
                }
                false => plain = Some(Painter::new(rasterizer, self.frame, &self.overlay)),
            }
        }

        let mut entries: Vec<&Entry> = Vec::new();
        while let Some(tile) = tiles.take()? {
            entries.clear();
            entries.extend(self.pass.bins.of_tile(tile));
            // A view that tints surfaces draws them all as solid.
            let (solid, blended) = entries.split_at(entries.partition_point(|entry| is_tinted || !entry.is_blended));
            if let Some((painter, samples)) = &mut smooth {
                samples.clear(farthest);
                painter.rasterizer.draw(samples, tile, solid)?;
                painter.paint(samples, (tile, blended), &mut words[0])?;
            } else if let Some(painter) = &mut plain {
                centers.clear(farthest);
                painter.rasterizer.draw(&mut centers, tile, solid)?;
                painter.paint(&centers, (tile, blended), &mut words[0])?;
            }
            if let Some(canvas) = &self.color {
                canvas.write(tile, [&words[0]], |word| word);
            }
            if self.measurements.any() {
                let has_solid = plain.is_some() && !is_tinted;
                if !has_solid {
                    centers.clear(farthest);
                }
                measurer.draw(&mut centers, tile, if has_solid { blended } else { &entries })?;
                self.measurements.take(&mut measurer, (&centers, tile), &mut words);
            }
        }
        Ok(())
    }
}
