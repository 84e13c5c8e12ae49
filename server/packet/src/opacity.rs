//! What a surface lets through at one point, for rays and shadows. It reads the full-size images.

use glam::{Vec2, Vec3, Vec4};
use oriel_scene::{AlphaMode, FactorSlot, Filter, Geometry, MapSlot, Pixels, Sampler, Texture, TintSlot, Wrap};

use crate::Surface;

/// A point of a geometry: the vertices of its triangle, and their weights there.
#[derive(Clone, Copy)]
pub struct SurfacePoint<'a> {
    pub geometry: &'a Geometry,
    pub corners: [u32; 3],
    pub weights: Vec3,
}

impl Surface {
    /// Whether light passes through it where it is drawn.
    pub fn is_translucent(&self) -> bool {
        self.material.alpha_mode == AlphaMode::Blend || self.material.transmits()
    }

    /// Whether what it lets through is the same all over a geometry.
    pub fn is_even(&self, geometry: &Geometry) -> bool {
        let read = [MapSlot::BaseColor, MapSlot::MetallicRoughness, MapSlot::Transmission];
        let read = &read[..if self.material.transmits() { read.len() } else { 1 }];
        (self.material.alpha_mode == AlphaMode::Opaque && !self.material.transmits())
            || (geometry.colors.is_empty() && read.iter().all(|&slot| self.texture(slot).is_none()))
    }

    /// Whether it is drawn at a point.
    pub fn covers(&self, at: SurfacePoint) -> bool {
        self.material.alpha_mode != AlphaMode::Mask || self.base_color(at).w >= self.material.alpha_cutoff
    }

    /// The share of each colour that goes straight through a point.
    pub fn transmittance(&self, at: SurfacePoint) -> Vec3 {
        let (material, base) = (&*self.material, self.base_color(at));
        let cover = match material.alpha_mode {
            AlphaMode::Opaque => 1.0,
            AlphaMode::Mask => f32::from(base.w >= material.alpha_cutoff),
            AlphaMode::Blend => base.w.min(1.0),
        };
        if !material.transmits() {
            return Vec3::splat(1.0 - cover);
        }
        let share = material.factor(FactorSlot::Transmission)
            * self.texel(MapSlot::Transmission, at).x
            * (1.0 - material.metallic * self.texel(MapSlot::MetallicRoughness, at).z);
        let depth = material.factor(FactorSlot::Thickness) / material.factor(FactorSlot::AttenuationDistance);
        let left = material.tint(TintSlot::Attenuation).map(|channel| libm::powf(channel, depth));
        (base.truncate() * left).min(Vec3::ONE) * (share * cover) + (1.0 - cover)
    }

    /// Its colour is read only if light passes through it.
    fn base_color(&self, at: SurfacePoint) -> Vec4 {
        let mut texel = self.texel(MapSlot::BaseColor, at);
        if self.material.transmits() {
            texel = texel.truncate().map(|encoded| libm::powf(encoded, 2.2)).extend(texel.w);
        }
        let color = |n: usize| Some(Vec4::from(*at.geometry.colors.get(at.corners[n] as usize)?) * at.weights[n]);
        let painted: Option<Vec4> = (0..3).map(color).sum();
        self.material.base_color * texel * painted.map_or(Vec4::ONE, |color| color.max(Vec4::ZERO))
    }

    fn texel(&self, slot: MapSlot, at: SurfacePoint) -> Vec4 {
        let (Some(map), Some(texture)) = (self.material.map(slot), self.texture(slot)) else { return Vec4::ONE };
        let uv_at = |n: usize| at.geometry.uvs[map.tex_coord].get(at.corners[n] as usize).copied().unwrap_or_default();
        let uv: Vec2 = (0..3).map(|n| uv_at(n) * at.weights[n]).sum();
        sample(texture, &map.sampler, map.image_from_uv.transform_point2(uv))
    }
}

fn sample(texture: &Texture, sampler: &Sampler, uv: Vec2) -> Vec4 {
    let Pixels::Rgba8(pixels) = &texture.pixels else { return Vec4::ONE };
    let texel = |at: Vec2| {
        let (x, y) = (wrapped(at.x, texture.width, sampler.wrap_s), wrapped(at.y, texture.height, sampler.wrap_t));
        Vec4::from(pixels.as_chunks::<4>().0[y * texture.width as usize + x].map(f32::from)) / 255.0
    };
    let at = uv * Vec2::new(texture.width as f32, texture.height as f32);
    if sampler.mag_filter == Filter::Nearest {
        return texel(at.floor());
    }
    let (first, share) = ((at - 0.5).floor(), (at - 0.5).fract_gl());
    let row = |start: Vec2| texel(start) * (1.0 - share.x) + texel(start + Vec2::X) * share.x;
    row(first) * (1.0 - share.y) + row(first + Vec2::Y) * share.y
}

/// The texel of an image that stands at a whole-numbered place, which may lie outside it.
fn wrapped(place: f32, size: u32, wrap: Wrap) -> usize {
    let (place, size) = (place as i64, i64::from(size));
    let texel = match wrap {
        Wrap::Repeat => place.rem_euclid(size),
        Wrap::ClampToEdge => place.clamp(0, size - 1),
        Wrap::MirroredRepeat => {
            let within_pair = place.rem_euclid(2 * size);
            within_pair.min(2 * size - 1 - within_pair)
        }
    };
    texel as usize
}
