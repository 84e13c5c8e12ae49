//! An environment's image and its reflections, with a shared exponent in each texel.

use glam::{UVec2, Vec3, Vec4};
use oriel_render::{Budget, CUBE_LEVELS, CUBE_SIDE, Panorama, RenderError};
use oriel_scene::Texture;

use super::texture::{Border, Level};

pub(crate) struct EnvironmentMap {
    pub panorama: Level,
    /// Each roughness has one image, which holds the six faces one below the other, each with its border.
    pub reflections: Vec<Level>,
    pub irradiance: [Vec4; 9],
}

impl EnvironmentMap {
    /// A texel holds three fractions of nine bits, and above them five bits of exponent with this bias.
    pub const EXPONENT_BIAS: i32 = 24;

    pub(super) fn new(image: &Texture, budget: &Budget) -> Result<Self, RenderError> {
        budget.reserve::<Vec4>(image.width as usize * image.height as usize + 12 * CUBE_SIDE.pow(2) as usize)?;
        let panorama = Panorama::new(image);
        let faces = |mip| {
            budget.proceed()?;
            let texels = panorama.reflections(mip, 1).into_iter().map(pack).collect();
            Ok(Level { size: UVec2::splat(CUBE_SIDE >> mip), texels })
        };
        let borders = [Border::OppositeEdge, Border::SameEdge];
        Ok(Self {
            panorama: Level::new(panorama.image.size, &panorama.image.texels, borders, pack),
            reflections: (0..CUBE_LEVELS).map(faces).collect::<Result<_, RenderError>>()?,
            irradiance: panorama.irradiance(),
        })
    }
}

fn pack(radiance: Vec3) -> u32 {
    let radiance = radiance.clamp(Vec3::ZERO, Vec3::splat(65_408.0));
    let exponent = (libm::frexpf(radiance.max_element()).1 - 9 + EnvironmentMap::EXPONENT_BIAS).clamp(0, 31);
    let scale = libm::ldexpf(1.0, EnvironmentMap::EXPONENT_BIAS - exponent);
    let [red, green, blue] = (radiance * scale + 0.5).to_array().map(|fraction| (fraction as u32).min(511));
    red | green << 9 | blue << 18 | (exponent as u32) << 27
}
