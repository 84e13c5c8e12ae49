//! Ambient occlusion. Above open ground the distance equals the height, and whatever is nearer than that occludes.

use oriel_field::BAND;

use super::field_sample::{Field, TETRAHEDRON, along_surface};
use crate::lanes::*;

/// Where some samples lie, in radii, and what they count for together.
struct Ring {
    height: f32,
    width: f32,
    weight: f32,
}

/// One sample above the point, and two rings of four that are turned against each other. They are fitted to the share
/// of cosine-weighted rays that hit within the radius.
const LOW: Ring = Ring { height: 0.2, width: 0.0, weight: 0.1 };
const MIDDLE: Ring = Ring { height: 0.35, width: 0.25, weight: 0.3 };
const HIGH: Ring = Ring { height: 0.6, width: -0.42, weight: 0.41 };

impl Field<'_> {
    /// The occlusion runs from 0 in the open to about 0.8. It fades out at the edge of the field.
    #[inline(always)]
    pub(super) fn ambient_occlusion<S: Simd>(
        &self,
        position: Vectors<S>,
        normal: Vectors<S>,
        radius: f32,
    ) -> Floats<S> {
        let (simd, levels) = (position.x.simd, self.clipmap.levels);
        // The samples must stay within the band, so a large radius takes a coarser level.
        let widest = |level: u32| BAND / HIGH.height * self.clipmap.cell_size * (1 << level) as f32;
        let radius = radius.min(widest(levels - 1));
        let finest = (0..levels).find(|&level| radius <= widest(level) * 1.0007).unwrap_or(levels - 1) as i32;
        // This sphere holds all of the samples.
        let level = self.field_level(position + normal * (0.4 * radius), 0.47 * radius, 0.0);
        let coarser_share = level.blend.only(level.index.simd_ge(finest));
        let (mut index, mut occlusion) = (level.index.max(finest), splat(simd, 0.0));
        for share in [1.0 - coarser_share, coarser_share] {
            let counts = self.is_in_field(index) & share.simd_gt(0.0);
            if counts.any_true() {
                occlusion += (share * self.occlusion_in(index, position, normal, radius)).only(counts);
            }
            index += 1;
        }
        occlusion
    }

    #[inline(always)]
    fn occlusion_in<S: Simd>(
        &self,
        level: Ints<S>,
        position: Vectors<S>,
        normal: Vectors<S>,
        radius: f32,
    ) -> Floats<S> {
        let mut occlusion =
            self.occlusion_at(level, position + normal * (LOW.height * radius), LOW.height * radius) * LOW.weight;
        for corner in TETRAHEDRON {
            let sideways = along_surface(corner, normal);
            for Ring { height, width, weight } in [MIDDLE, HIGH] {
                let sample = position + normal * (height * radius) + sideways * (width * radius);
                occlusion += self.occlusion_at(level, sample, height * radius) * (weight / 4.0);
            }
        }
        occlusion
    }

    #[inline(always)]
    fn occlusion_at<S: Simd>(&self, level: Ints<S>, position: Vectors<S>, height: f32) -> Floats<S> {
        (1.0 - self.field_distance(&position, &level) * (1.0 / height)).saturate()
    }
}
