//! Prepares an equirectangular image for lighting: its irradiance, and its reflections at each roughness.
//!
//! The middle of the image is towards -Z, and its top is +Y.

use std::borrow::Cow;
use std::f32::consts::{PI, TAU};

use glam::{UVec2, Vec2, Vec3, Vec3A, Vec4};
use oriel_packet::FramePacket;
use oriel_scene::{Pixels, Texture};
use rayon::prelude::*;

use crate::patches::{self, Patches};
use crate::{SRGB, mips};

/// The side of the sharpest level of reflections.
pub const CUBE_SIDE: u32 = 256;
pub const CUBE_LEVELS: u32 = 5;
/// Mip levels of reflections for each unit of roughness, as in `environment.wesl`.
pub const LEVELS_PER_ROUGHNESS: f32 = 5.0;
/// A larger image is halved until it fits.
const MAX_SIDE: u32 = 4096;

/// The cosine and the sine of the environment's rotation.
pub fn environment_turn(packet: &FramePacket) -> Vec2 {
    let (sine, cosine) = libm::sincosf(packet.environment.rotation);
    Vec2::new(cosine, sine)
}

pub struct Panorama {
    pub image: Level,
    /// The image with texels as large as those of the cube's sharpest level, if its own are smaller.
    mirrored: Option<Level>,
    patches: Patches,
}

/// An image of linear radiance.
pub struct Level {
    pub size: UVec2,
    pub texels: Vec<Vec3>,
}

impl Level {
    fn halved(size: UVec2, texels: &[Vec3]) -> Self {
        Self { size: mips::halved(size), texels: mips::halve(texels, size, |rgb| rgb.extend(0.0), Vec4::truncate) }
    }

    /// Halves the panorama until it is less than one and a half times `width` wide. Returns `None` if it already is.
    fn reduced(&self, width: u32) -> Option<Self> {
        let smaller = (2 * self.size.x >= 3 * width).then(|| Self::halved(self.size, &self.texels))?;
        smaller.reduced(width).or(Some(smaller))
    }

    /// Samples bilinearly, wrapping round the horizon.
    fn sample(&self, uv: Vec2) -> Vec3A {
        let at = uv * self.size.as_vec2() - 0.5;
        let (corner, weight) = (at.floor().as_ivec2(), at - at.floor());
        let size = self.size.as_ivec2();
        let [left, right] = [corner.x, corner.x + 1].map(|x| x.rem_euclid(size.x));
        let row = |y: i32| {
            let texel = |x: i32| Vec3A::from(self.texels[(y.clamp(0, size.y - 1) * size.x + x) as usize]);
            texel(left).lerp(texel(right), weight.x)
        };
        row(corner.y).lerp(row(corner.y + 1), weight.y)
    }
}

impl Panorama {
    pub fn new(image: &Texture) -> Self {
        let mut size = UVec2::new(image.width, image.height);
        let decode = |[r, g, b, _]: &[u8; 4]| Vec3::from([r, g, b].map(|&byte| SRGB.decode(byte)));
        let mut texels: Cow<'_, [Vec3]> = match &image.pixels {
            Pixels::RgbF32(values) => bytemuck::cast_slice(values).into(),
            Pixels::Rgba8(bytes) => bytes.as_chunks().0.iter().map(decode).collect(),
        };
        while size.max_element() > MAX_SIDE {
            let smaller = Level::halved(size, &texels);
            (size, texels) = (smaller.size, smaller.texels.into());
        }
        Self::of_radiance(Level { size, texels: texels.into_owned() })
    }

    fn of_radiance(image: Level) -> Self {
        let mirrored = image.reduced(4 * CUBE_SIDE);
        let sharp = mirrored.as_ref().unwrap_or(&image);
        let coarse = sharp.reduced(patches::GRID.x);
        let patches = Patches::new(|uv| coarse.as_ref().unwrap_or(sharp).sample(uv));
        Self { image, mirrored, patches }
    }

    /// `irradiance` in `frame.wesl`.
    pub fn irradiance(&self) -> [Vec4; 9] {
        self.patches.irradiance()
    }

    /// The six faces of one mip level of the cube of reflections, each with `border` more texels on every side.
    pub fn reflections(&self, mip: u32, border: u32) -> Vec<Vec3> {
        let side = (CUBE_SIDE >> mip) + 2 * border;
        let texel = |n: u32| {
            let from_corner = UVec2::new(n % side, n / side % side).as_vec2() + 0.5 - border as f32;
            let uv = from_corner / (CUBE_SIDE >> mip) as f32 * 2.0 - 1.0;
            let direction = cube_direction(n / (side * side), uv);
            Vec3::from(match mip {
                0 => self.mirrored.as_ref().unwrap_or(&self.image).sample(equirectangular(direction)),
                _ => self.patches.reflected(direction, mip as f32 / LEVELS_PER_ROUGHNESS),
            })
        };
        (0..6 * side * side).into_par_iter().map(texel).collect()
    }
}

fn equirectangular(direction: Vec3A) -> Vec2 {
    Vec2::new(0.5 + libm::atan2f(direction.x, -direction.z) / TAU, libm::acosf(direction.y.clamp(-1.0, 1.0)) / PI)
}

/// The direction through a point of a cube face, with `uv` from -1 to 1, right and down.
fn cube_direction(face: u32, Vec2 { x: u, y: v }: Vec2) -> Vec3A {
    let faces = [[1.0, -v, -u], [-1.0, -v, u], [u, 1.0, v], [u, -1.0, -v], [u, -v, 1.0], [-u, -v, -1.0]];
    Vec3A::from(faces[face as usize]).normalize()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Radiance 1 above the horizon, and 0 below.
    fn white_sky() -> Panorama {
        let size = UVec2::new(128, 64);
        let texels = (0..size.element_product()).map(|n| Vec3::splat(f32::from(n / size.x < size.y / 2)));
        Panorama::of_radiance(Level { size, texels: texels.collect() })
    }

    #[test]
    fn rough_reflections_see_the_sky_above_and_not_below() {
        let side = (CUBE_SIDE >> 3) as usize;
        let faces = white_sky().reflections(3, 0);
        let middle = |face: usize| faces[(face * side + side / 2) * side + side / 2].x;
        assert!(middle(2) > 0.98 && middle(3) < 0.02, "{} and {}", middle(2), middle(3));
        assert!((middle(0) - 0.5).abs() < 0.06, "{}", middle(0));
    }
}
