//! Sums the light from all around under a lobe, over a quadtree of patches of the sphere.
//!
//! Patches are small near the lobe's axis and large far from it, as in a Barnes-Hut tree. Unlike importance sampling,
//! this counts every patch exactly once, so a small sun leaves one smooth highlight and no ghosts.

use std::f32::consts::{PI, TAU};

use glam::{DVec3, UVec2, Vec2, Vec3A, Vec4};

/// The finest patches across and down. They are a third as wide as the narrowest lobe.
pub(crate) const GRID: UVec2 = UVec2::new(256, 128);
const DEPTH: usize = 6;
/// A patch is split while its squared width exceeds this share of the square of the scale on which the lobe changes.
const COARSENESS: f32 = 0.15;

#[derive(Clone, Copy)]
struct Patch {
    /// The direction to the centre of the patch's light.
    direction: Vec3A,
    /// Radiance times solid angle, and the solid angle.
    light: Vec4,
}

/// Equirectangular grids, finest first, each half as wide as the one before.
pub(crate) struct Patches([Vec<Patch>; DEPTH]);

impl Patches {
    /// `radiance` takes texture coordinates.
    pub(crate) fn new(radiance: impl Fn(Vec2) -> Vec3A) -> Self {
        let finest = |n: u32| {
            let uv = (UVec2::new(n % GRID.x, n / GRID.x).as_vec2() + 0.5) / GRID.as_vec2();
            let (across, (ring, height)) = ((uv.x - 0.5) * TAU, libm::sincosf(uv.y * PI));
            let direction = Vec3A::new(libm::sinf(across) * ring, height, -libm::cosf(across) * ring);
            Patch { direction, light: radiance(uv).min(Vec3A::splat(1e12)).extend(1.0) * ring }
        };
        let mut levels: [Vec<Patch>; DEPTH] = Default::default();
        levels[0] = (0..GRID.element_product()).map(finest).collect();
        for level in 1..DEPTH {
            let merged = |index| {
                let parts = children(level, index).map(|child| levels[level - 1][child]);
                // The solid angle counts a little, so that a black patch has a centre too.
                let pull = |part: &Patch| part.direction * part.light.dot(Vec4::new(1.0, 1.0, 1.0, 1e-6));
                let direction = parts.iter().map(pull).sum::<Vec3A>().normalize_or(parts[0].direction);
                Patch { direction, light: parts.iter().map(|part| part.light).sum() }
            };
            levels[level] = (0..levels[level - 1].len() / 4).map(merged).collect();
        }
        Self(levels)
    }

    /// The irradiance over pi, as coefficients of 1, x, y, z, xy, yz, zx, 3y² - 1 and x² - z². See Ramamoorthi and
    /// Hanrahan, "An Efficient Representation for Irradiance Environment Maps", 2001.
    pub(crate) fn irradiance(&self) -> [Vec4; 9] {
        // One over each polynomial's mean square on the sphere, times the cosine lobe's gain for its band.
        const GAINS: [f32; 9] = [1.0, 2.0, 2.0, 2.0, 3.75, 3.75, 3.75, 0.3125, 0.9375];
        let (mut sums, mut area) = ([DVec3::ZERO; 9], 0.0);
        for Patch { direction, light } in &self.0[0] {
            let [x, y, z] = direction.to_array();
            let basis = [1.0, x, y, z, x * y, y * z, z * x, 3.0 * y * y - 1.0, x * x - z * z];
            sums.iter_mut().zip(basis).for_each(|(sum, factor)| *sum += (light.truncate() * factor).as_dvec3());
            area += f64::from(light.w);
        }
        std::array::from_fn(|n| ((sums[n] / area).as_vec3() * GAINS[n]).extend(0.0))
    }

    /// The mean radiance under the GGX lobe of a surface that is seen along its normal.
    pub(crate) fn reflected(&self, normal: Vec3A, roughness: f32) -> Vec3A {
        let (roots, alpha) = (0..self.0[DEPTH - 1].len(), roughness * roughness);
        let sum: Vec4 = roots.map(|root| self.weighted(DEPTH - 1, root, normal, alpha * alpha)).sum();
        Vec3A::from_vec4(sum / sum.w)
    }

    fn weighted(&self, level: usize, index: usize, normal: Vec3A, alpha2: f32) -> Vec4 {
        let Patch { direction, light } = self.0[level][index];
        let cosine = direction.dot(normal);
        // About a quarter of the squared angle from the axis, plus `alpha2`.
        let spread = 1.0 - 0.5 * (1.0 + cosine) * (1.0 - alpha2);
        let width = TAU / (GRID.x >> level) as f32;
        if level > 0 && cosine > -width && width * width > COARSENESS * 4.0 * spread {
            return children(level, index)
                .into_iter()
                .map(|child| self.weighted(level - 1, child, normal, alpha2))
                .sum();
        }
        light * (cosine.max(0.0) / (spread * spread))
    }
}

/// The four patches of the level below that make up one of `level`.
fn children(level: usize, index: usize) -> [usize; 4] {
    let columns = (GRID.x >> level) as usize;
    let first = 4 * index - 2 * (index & (columns - 1));
    [first, first + 1, first + 2 * columns, first + 2 * columns + 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn irradiance_under_a_white_sky_follows_the_closed_form() {
        // It is (1 + y) / 2.
        let expected = [0.5, 0.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
        let found = Patches::new(|uv| Vec3A::splat(f32::from(uv.y < 0.5))).irradiance();
        for (found, expected) in found.iter().zip(expected) {
            assert!((found.x - expected).abs() < 2e-3, "{found} against {expected}");
        }
    }

    #[test]
    fn reflections_of_a_small_sun_equal_the_sum_over_every_patch() {
        let sky = |uv: Vec2| if uv.distance(Vec2::new(0.8, 0.3)) < 0.005 { 5000.0 } else { 1.5 - uv.y };
        let patches = Patches::new(|uv| Vec3A::splat(sky(uv)));
        let sun = patches.0[0].iter().find(|patch| patch.light.x > 100.0).unwrap().direction;
        let mut random = fastrand::Rng::with_seed(8);
        for roughness in [0.2f32, 0.4, 0.8] {
            for _ in 0..30 {
                let offset = Vec3A::new(random.f32(), random.f32(), random.f32()) - 0.5;
                let normal = (sun + offset * 4.0 * random.f32().powi(2)).normalize();
                let weighted = |patch: &Patch| {
                    let n_dot_h = (patch.direction + normal).normalize_or_zero().dot(normal);
                    let ggx = (n_dot_h * n_dot_h * (roughness.powi(4) - 1.0) + 1.0).powi(-2);
                    patch.light * ggx * patch.direction.dot(normal).max(0.0)
                };
                let sum: Vec4 = patches.0[0].iter().map(weighted).sum();
                let error = patches.reflected(normal, roughness).x / (sum.x / sum.w) - 1.0;
                assert!(error.abs() < 0.05, "{error} towards {normal} at roughness {roughness}");
            }
        }
    }
}
