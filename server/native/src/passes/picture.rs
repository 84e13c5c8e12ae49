//! The pass that draws a frame's outputs. Without anti-aliasing they all come from one visibility buffer.

use oriel_render::{RenderError, Variant};

use super::color::Painter;
use super::film::Format;
use super::measure::Measurements;
use super::overlay::Overlay;
use super::rasterizer::{Pass, Rasterizer};
use super::tiles::{Canvas, TileWords, Tiles};
use crate::lanes::*;
use crate::raster::{BinnedMeshlet, Rect, VisibilityBuffer};
use crate::shading::frame::Uniforms;
use crate::shading::shadow_pages::PageReader;

/// Where colour goes.
pub(super) enum ColorTarget<'a> {
    Encoded(Canvas<'a, u32, 1>),
    Linear(Canvas<'a, u32, 4>),
    Radiance(Canvas<'a, u32, 1>),
}

impl ColorTarget<'_> {
    fn format(&self) -> Format {
        match self {
            Self::Encoded(_) => Format::Encoded,
            Self::Linear(_) => Format::Linear,
            Self::Radiance(_) => Format::Radiance,
        }
    }

    fn write(&self, tile: Rect, [red, green, blue, alpha, _]: &[TileWords; 5]) {
        match self {
            Self::Encoded(canvas) | Self::Radiance(canvas) => canvas.write(tile, [red], |word| word),
            Self::Linear(canvas) => canvas.write(tile, [red, green, blue, alpha], |word| word),
        }
    }
}

pub(super) struct Picture<'a, 'b> {
    pub pass: &'a Pass<'a>,
    pub frame: &'a Uniforms<'a>,
    pub overlay: Overlay<'a>,
    pub color: Option<ColorTarget<'b>>,
    pub measurements: Measurements<'b>,
    /// The variant of each style for the colour output, and for the other outputs.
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
        let mut pages = self.frame.pages.filter(|_| self.measurements.occlusion.is_some()).map(PageReader::new);
        let format = self.color.as_ref().map_or(Format::Encoded, ColorTarget::format);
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

        let mut entries: Vec<&BinnedMeshlet> = Vec::new();
        while let Some(tile) = tiles.take()? {
            entries.clear();
            entries.extend(self.pass.bins.of_tile(tile));
            // A view that tints surfaces draws them all as solid.
            let (solid, blended) = entries.split_at(entries.partition_point(|entry| is_tinted || !entry.is_blended));
            if let Some((painter, samples)) = &mut smooth {
                samples.clear(tile, farthest);
                painter.rasterizer.draw(samples, tile, solid)?;
                painter.paint(samples, (tile, blended), (format, &mut words))?;
            } else if let Some(painter) = &mut plain {
                centers.clear(tile, farthest);
                painter.rasterizer.draw(&mut centers, tile, solid)?;
                painter.paint(&mut centers, (tile, blended), (format, &mut words))?;
            }
            if let Some(target) = &self.color {
                target.write(tile, &words);
            }
            if self.measurements.any() {
                let has_solid = plain.is_some() && !is_tinted;
                if !has_solid {
                    centers.clear(tile, farthest);
                }
                let scene = self.pass.scene;
                entries.drain(..if has_solid { solid.len() } else { 0 });
                entries
                    .retain(|entry| !scene.parts(&scene.items[entry.item as usize]).0.traits.contains(Variant::GROUND));
                measurer.draw(&mut centers, tile, &entries)?;
                self.measurements.take((&mut measurer, self.frame, &mut pages), (&mut centers, tile), &mut words);
            }
        }
        self.frame.pages.map_or(Ok(()), |pages| pages.check())
    }
}
