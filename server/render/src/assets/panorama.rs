//! Prepares an equirectangular image for lighting: its irradiance, and its reflections at each roughness.
//!
//! The middle of the image is towards -Z, and its top is +Y.

use std::f32::consts::{PI, TAU};

use glam::{UVec2, Vec2, Vec3, Vec3A, Vec4};
use rayon::prelude::*;

use super::mips;

/// The side of the sharpest level of reflections.
pub(crate) const CUBE_SIDE: u32 = 256;
pub(crate) const CUBE_LEVELS: u32 = 5;
/// As in `environment.wesl`.
const LEVELS_PER_ROUGHNESS: f32 = 5.0;

/// An image of linear radiance, and its mip levels.
pub(crate) struct Panorama {
    pub levels: Vec<Level>,
}

pub(crate) struct Level {
    pub size: UVec2,
    pub texels: Vec<Vec3>,
}

impl Level {
    pub(crate) fn halved(size: UVec2, texels: &[Vec3]) -> Self {
        Self { size: mips::halved(size), texels: mips::halve(texels, size, |rgb| rgb.extend(0.0), Vec4::truncate) }
    }

    /// Bilinear, wrapping round the horizon.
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
    pub(crate) fn new(image: Level) -> Self {
        let mut levels = vec![image];
        while let Some(last) = levels.last().filter(|last| last.size.x >= 32) {
            levels.push(Level::halved(last.size, &last.texels));
        }
        Self { levels }
    }

    /// The irradiance over pi, as coefficients of 1, x, y, z, xy, yz, zx, 3y² - 1 and x² - z². See Ramamoorthi and
    /// Hanrahan, "An Efficient Representation for Irradiance Environment Maps", 2001.
    pub(crate) fn irradiance(&self) -> [Vec4; 9] {
        const GRID: UVec2 = UVec2::new(256, 128);
        // One over each polynomial's mean square on the sphere, times the cosine lobe's gain for its band.
        const GAINS: [f32; 9] = [1.0, 2.0, 2.0, 2.0, 3.75, 3.75, 3.75, 0.3125, 0.9375];
        let level = self.level_for(TAU / GRID.x as f32 / 2.0);
        let (mut sums, mut area) = ([glam::DVec3::ZERO; 9], 0.0);
        for n in 0..GRID.element_product() {
            let uv = (UVec2::new(n % GRID.x, n / GRID.x).as_vec2() + 0.5) / GRID.as_vec2();
            let (across, weight) = ((uv.x - 0.5) * TAU, (uv.y * PI).sin());
            let [x, y, z] = [across.sin() * weight, (uv.y * PI).cos(), -across.cos() * weight];
            let basis = [1.0, x, y, z, x * y, y * z, z * x, 3.0 * y * y - 1.0, x * x - z * z];
            let radiance = level.sample(uv) * weight;
            sums.iter_mut().zip(basis).for_each(|(sum, factor)| *sum += (radiance * factor).as_dvec3());
            area += f64::from(weight);
        }
        std::array::from_fn(|n| ((sums[n] / area).as_vec3() * GAINS[n]).extend(0.0))
    }

    /// The six faces of one mip level of the cube of reflections, by importance sampling of the GGX lobe.
    pub(crate) fn reflections(&self, mip: u32) -> Vec<Vec3> {
        let side = CUBE_SIDE >> mip;
        let taps = self.taps(mip);
        let total: f32 = taps.iter().map(|(direction, _)| direction.z).sum();
        let texel = |n: u32| {
            let uv = (UVec2::new(n % side, n / side % side).as_vec2() + 0.5) / side as f32 * 2.0 - 1.0;
            let normal = cube_direction(n / (side * side), uv);
            let (tangent, bitangent) = normal.any_orthonormal_pair();
            let tap = |(tap, level): &(Vec3A, &Level)| {
                level.sample(equirectangular(tangent * tap.x + bitangent * tap.y + normal * tap.z)) * tap.z
            };
            Vec3::from(taps.iter().map(tap).sum::<Vec3A>() / total)
        };
        (0..6 * side * side).into_par_iter().map(texel).collect()
    }

    /// Directions about +Z, each with the level whose texels are as large as its share of the lobe. See Křivánek and
    /// Colbert, "Real-time Shading with Filtered Importance Sampling", 2008.
    fn taps(&self, mip: u32) -> Vec<(Vec3A, &Level)> {
        let texel_angle = PI / 2.0 / (CUBE_SIDE >> mip) as f32;
        if mip == 0 {
            return vec![(Vec3A::Z, self.level_for(texel_angle))];
        }
        let alpha2 = (mip as f32 / LEVELS_PER_ROUGHNESS).powi(4);
        let count = 16u32 << mip;
        let tap = |n: u32| {
            let (share, turn) = ((n as f32 + 0.5) / count as f32, n.reverse_bits() as f32 / u32::MAX as f32 * TAU);
            let cos2 = (1.0 - share) / (1.0 + (alpha2 - 1.0) * share);
            let sideways = 2.0 * (cos2 * (1.0 - cos2)).sqrt();
            let direction = Vec3A::new(sideways * turn.cos(), sideways * turn.sin(), 2.0 * cos2 - 1.0);
            let density = alpha2 / (4.0 * PI * (cos2 * (alpha2 - 1.0) + 1.0).powi(2));
            (direction, self.level_for((1.5 / (density * count as f32).sqrt()).max(texel_angle)))
        };
        (0..count).map(tap).filter(|(direction, _)| direction.z > 0.0).collect()
    }

    /// The finest level whose texels span about `angle` or more.
    fn level_for(&self, angle: f32) -> &Level {
        let finer = self.levels.iter().take_while(|level| TAU / (level.size.x as f32) < angle * 0.75).count();
        &self.levels[finer.min(self.levels.len() - 1)]
    }
}

fn equirectangular(direction: Vec3A) -> Vec2 {
    Vec2::new(0.5 + direction.x.atan2(-direction.z) / TAU, direction.y.clamp(-1.0, 1.0).acos() / PI)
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
        Panorama::new(Level { size, texels: texels.collect() })
    }

    #[test]
    fn irradiance_under_a_white_sky_follows_the_closed_form() {
        // It is (1 + y) / 2.
        let expected = [0.5, 0.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
        for (found, expected) in white_sky().irradiance().iter().zip(expected) {
            assert!((found.x - expected).abs() < 2e-3, "{found} against {expected}");
        }
    }

    #[test]
    fn rough_reflections_see_the_sky_above_and_not_below() {
        let side = (CUBE_SIDE >> 3) as usize;
        let faces = white_sky().reflections(3);
        let middle = |face: usize| faces[(face * side + side / 2) * side + side / 2].x;
        assert!(middle(2) > 0.98 && middle(3) < 0.02, "{} and {}", middle(2), middle(3));
        assert!((middle(0) - 0.5).abs() < 0.06, "{}", middle(0));
    }
}
