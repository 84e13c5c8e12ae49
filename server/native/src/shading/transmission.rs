//! Reads what is behind glass, from a picture of all that is not transmissive.

use glam::{Affine3A, Vec3};

use super::sampler::{Levels, Taps, shared_exponent_sum};
use crate::assets::Level;
use crate::lanes::*;

pub(crate) struct BehindGlass {
    /// The mip levels of the exposed radiance, down to one texel.
    pub levels: Vec<Level>,
    pub image_from_relative: Affine3A,
    pub orthographic: bool,
    pub blur_scale: f32,
}

impl BehindGlass {
    /// The light along a ray that enters glass at `position`, is bent by `eta` and leaves after `thickness`.
    #[inline(never)]
    pub fn refracted<S: Simd>(
        &self,
        [position, normal, to_eye]: &[Vectors<S>; 3],
        [thickness, roughness]: &[Floats<S>; 2],
        eta: f32,
    ) -> Vectors<S> {
        vectorized!(roughness.simd, {
            let cosine = normal.dot(*to_eye);
            let inner_cosine = (1.0 - eta * eta * (1.0 - cosine * cosine)).at_least(0.0).sqrt();
            let exit = *position + (*normal * (eta * cosine - inner_cosine) - *to_eye * eta) * *thickness;
            let Affine3A { matrix3, translation } = self.image_from_relative;
            let image = exit.by_rows(matrix3.transpose().to_cols_array_2d()) + Vec3::from(translation);
            let scale = if self.orthographic { splat(cosine.simd, 1.0) } else { 1.0 / image.z.at_least(1e-30) };
            let size = self.levels[0].size.as_vec2();
            let (u, v) = ((image.x * scale * (1.0 / size.x)).saturate(), (image.y * scale * (1.0 / size.y)).saturate());

            let lod = precise_log2(1.0 + (exp2(10.0 * *roughness) - 1.0) * self.blur_scale);
            let mut levels = Levels::new(lod.at_least(0.0).at_most((self.levels.len() - 1) as f32));
            let mut sum = Vectors::grey(splat(cosine.simd, 0.0));
            while let Some((number, share)) = levels.next_level() {
                let level = &self.levels[number];
                let (x, y) = (u * level.size.x as f32 + 0.5, v * level.size.y as f32 + 0.5);
                sum = sum + shared_exponent_sum(Taps::new(level, x, y, share));
            }
            sum
        })
    }
}
