//! Reads glTF's metallic-roughness material at a pixel.

use glam::{Affine2, Mat2, Vec2, Vec3, Vec4Swizzles};
use oriel_render::Variant;
use oriel_scene::{MapSlot, TextureInfo};

use super::sampler::{Coordinates, sample};
use super::varyings::Varyings;
use crate::assets::Mipmap;
use crate::lanes::*;
use crate::scene::Style;

/// Sixteen pixels of one material.
#[derive(Clone, Copy)]
pub(crate) struct Patch<'a, S: Simd> {
    pub simd: S,
    pub style: &'a Style<'a>,
    /// What the pass reads of the style.
    pub variant: Variant,
    pub at: &'a Varyings<S>,
}

impl<S: Simd> Patch<'_, S> {
    /// The texture coordinates and their footprint in an image whose first level has this size.
    #[inline(always)]
    fn coordinates(&self, info: &TextureInfo, size: Vec2) -> Coordinates<S> {
        let (at, set, zero) = (self.at, info.tex_coord, splat(self.simd, 0.0));
        let Affine2 { matrix2, translation } = info.image_from_uv;
        if !self.variant.contains(if set == 0 { Variant::UV0 } else { Variant::UV1 }) {
            return Coordinates { u: zero + translation.x, v: zero + translation.y, footprint: zero };
        }
        let (mut u, mut v) = (at.coordinate(set, 0), at.coordinate(set, 1));
        if self.variant.contains(Variant::MAPPED) {
            let [across, down] = transformed(matrix2, [u, v]);
            (u, v) = (across + translation.x, down + translation.y);
        }
        let texels_from_uv = Mat2::from_cols(matrix2.x_axis * size, matrix2.y_axis * size);
        let footprint = if at.whole_block.is_some() {
            let [across, down] = at.uv_slopes.map(|slopes| if set == 0 { slopes.xy() } else { slopes.zw() });
            splat(self.simd, (texels_from_uv * across).length_squared().max((texels_from_uv * down).length_squared()))
        } else {
            let (u, v) = (at.coordinate_slopes(set, 0), at.coordinate_slopes(set, 1));
            let ([a, b], [c, d]) =
                (transformed(texels_from_uv, [u[0], v[0]]), transformed(texels_from_uv, [u[1], v[1]]));
            (a * a + b * b).at_least(c * c + d * d)
        };
        Coordinates { u, v, footprint }
    }

    #[inline(never)]
    fn read(&self, info: &TextureInfo, mipmap: &Mipmap) -> Vectors<S> {
        vectorized!(self.simd, {
            sample(mipmap, &info.sampler, &self.coordinates(info, mipmap.levels[0].size.as_vec2()))
        })
    }

    /// Returns `None` if the pass reads no such map.
    #[inline(always)]
    pub fn map(&self, slot: MapSlot) -> Option<Vectors<S>> {
        if !self.variant.contains(Variant::map(slot)) {
            return None;
        }
        Some(self.read(self.style.material.map(slot)?, self.style.maps.colors[slot as usize].as_deref()?))
    }

    #[inline(always)]
    pub fn times_map(&self, factor: Vec3, slot: MapSlot) -> Vectors<S> {
        match self.map(slot) {
            Some(texel) => texel * factor,
            None => Vectors::splat(self.simd, factor),
        }
    }

    #[inline(always)]
    pub fn times_alpha(&self, factor: f32, slot: MapSlot) -> Floats<S> {
        match (self.style.material.map(slot), &self.style.maps.alphas[slot as usize]) {
            (Some(info), Some(mipmap)) => self.read(info, mipmap).x * factor,
            _ => splat(self.simd, factor),
        }
    }

    #[inline(always)]
    pub fn base_color(&self) -> Vectors<S> {
        let color = self.times_map(self.style.material.base_color.truncate(), MapSlot::BaseColor);
        if self.variant.contains(Variant::COLORS) { color * self.at.color().at_least(0.0) } else { color }
    }

    /// The alpha of the base colour.
    #[inline(always)]
    pub fn alpha(&self) -> Floats<S> {
        let mut alpha = splat(self.simd, self.style.material.base_color.w);
        if self.variant.contains(Variant::COLORS) {
            alpha *= self.at.alpha().at_least(0.0);
        }
        if let (Some(info), Some(mipmap)) =
            (self.style.material.map(MapSlot::BaseColor), &self.style.maps.alphas[MapSlot::BaseColor as usize])
        {
            alpha *= self.read(info, mipmap).x;
        }
        alpha
    }

    #[inline(always)]
    pub fn metallic_roughness(&self) -> (Floats<S>, Floats<S>) {
        let material = self.style.material;
        let factors = self.times_map(Vec3::new(0.0, material.roughness, material.metallic), MapSlot::MetallicRoughness);
        (factors.z, factors.y)
    }

    #[inline(always)]
    pub fn baked_occlusion(&self) -> Floats<S> {
        match self.map(MapSlot::Occlusion) {
            Some(baked) => 1.0 + (baked.x - 1.0) * self.style.material.occlusion_strength,
            None => splat(self.simd, 1.0),
        }
    }

    #[inline(always)]
    pub fn emission(&self) -> Vectors<S> {
        self.times_map(self.style.material.emissive, MapSlot::Emissive)
    }

    /// The normal of the side that is seen, without the normal map.
    #[inline(always)]
    pub fn surface_normal(&self) -> Vectors<S> {
        self.at.normal()
    }

    #[inline(always)]
    pub fn shading_normal(&self, normal: Vectors<S>) -> Vectors<S> {
        self.bent_normal(normal, MapSlot::Normal, self.style.material.normal_scale)
    }

    /// A normal as the map in a slot bends it, if there is one.
    #[inline(always)]
    pub fn bent_normal(&self, normal: Vectors<S>, slot: MapSlot, scale: f32) -> Vectors<S> {
        let Some(texel) = self.map(slot) else { return normal };
        let (bent, [tangent, bitangent]) = (texel * 2.0 - 1.0, self.tangent_frame(normal));
        ((tangent * bent.x + bitangent * bent.y) * scale + normal * bent.z).unit()
    }

    #[inline(always)]
    pub fn tangent_frame(&self, normal: Vectors<S>) -> [Vectors<S>; 2] {
        let (along, handedness) = self.at.tangent();
        let tangent = (along - normal * normal.dot(along)).unit();
        let bitangent = normal.cross(tangent);
        [tangent, (-bitangent).or(handedness.simd_lt(0.0), bitangent)]
    }
}

#[inline(always)]
fn transformed<S: Simd>(matrix: Mat2, [u, v]: [Floats<S>; 2]) -> [Floats<S>; 2] {
    [u * matrix.x_axis.x + v * matrix.y_axis.x, u * matrix.x_axis.y + v * matrix.y_axis.y]
}

/// A pixel's rank, from 0 to 63, in the 8 x 8 Bayer matrix.
#[inline(always)]
pub(crate) fn dither_rank<S: Simd>(x: Floats<S>, y: Floats<S>) -> Ints<S> {
    let (a, b) = (x.to_ints() ^ y.to_ints(), y.to_ints());
    ((a & 1) << 5) | ((b & 1) << 4) | ((a & 2) << 2) | ((b & 2) << 1) | ((a & 4) >> 1) | ((b & 4) >> 2)
}
