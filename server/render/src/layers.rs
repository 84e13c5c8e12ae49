//! The numbers of a material's extensions, in the form in which shading reads them.

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Vec2, Vec3};
use oriel_scene::{Camera, FactorSlot, Material, TintSlot};

/// `LayerFactors` in `material.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LayerFactors {
    /// A dielectric's reflectance at normal incidence, before its map. It may be above one.
    pub f0: Vec3,
    pub specular: f32,
    /// One over the index of refraction, for red, green and blue.
    pub eta: Vec3,
    pub transmission: f32,
    /// The logarithm to base two of what is left of each colour after a metre.
    pub absorption: Vec3,
    pub thickness: f32,
    pub diffuse_transmission_color: Vec3,
    pub diffuse_transmission: f32,
    pub sheen_color: Vec3,
    pub sheen_roughness: f32,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub clearcoat_normal_scale: f32,
    /// How much of the roughness blurs what passes through. An index of one bends no light, and so blurs none.
    pub transmission_roughness: f32,
    pub iridescence: f32,
    pub iridescence_ior: f32,
    /// The film's thickness in nanometres, where the map is zero and where it is one.
    pub iridescence_thickness: Vec2,
    /// The cosine and the sine of its rotation.
    pub anisotropy_turn: Vec2,
    pub anisotropy: f32,
    pub glossiness: f32,
}

impl LayerFactors {
    pub fn new(material: &Material) -> Self {
        let factor = |slot| material.factor(slot);
        // Zero stands for an infinite index.
        let ior = if factor(FactorSlot::Ior) == 0.0 { 1e9 } else { factor(FactorSlot::Ior) };
        let spread = (ior - 1.0) * 0.025 * factor(FactorSlot::Dispersion);
        let root_f0 = (ior - 1.0) / (ior + 1.0);
        let absorbed = |left: f32| libm::log2f(left.max(1e-30)) / factor(FactorSlot::AttenuationDistance);
        let (sine, cosine) = libm::sincosf(factor(FactorSlot::AnisotropyRotation));
        Self {
            f0: match material.is_specular_glossiness {
                true => material.tint(TintSlot::Reflectance),
                false => material.tint(TintSlot::Specular) * (root_f0 * root_f0),
            },
            specular: factor(FactorSlot::Specular),
            eta: Vec3::new(ior - spread, ior, ior + spread).max(Vec3::ONE).recip(),
            transmission: factor(FactorSlot::Transmission),
            absorption: material.tint(TintSlot::Attenuation).map(absorbed),
            thickness: factor(FactorSlot::Thickness),
            diffuse_transmission_color: material.tint(TintSlot::DiffuseTransmission),
            diffuse_transmission: factor(FactorSlot::DiffuseTransmission),
            sheen_color: material.tint(TintSlot::Sheen),
            sheen_roughness: factor(FactorSlot::SheenRoughness),
            clearcoat: factor(FactorSlot::Clearcoat),
            clearcoat_roughness: factor(FactorSlot::ClearcoatRoughness),
            clearcoat_normal_scale: factor(FactorSlot::ClearcoatNormalScale),
            transmission_roughness: (2.0 * ior - 2.0).min(1.0),
            iridescence: factor(FactorSlot::Iridescence),
            iridescence_ior: factor(FactorSlot::IridescenceIor),
            iridescence_thickness: [FactorSlot::IridescenceThinnest, FactorSlot::IridescenceThickest]
                .map(factor)
                .into(),
            anisotropy_turn: Vec2::new(cosine, sine),
            anisotropy: factor(FactorSlot::Anisotropy),
            glossiness: factor(FactorSlot::Glossiness),
        }
    }
}

/// What a volume's thickness is multiplied by: the root of the mean square of the scales along the axes.
pub fn model_scale(world_from_object: &Affine3A) -> f32 {
    (world_from_object.matrix3.to_cols_array().iter().map(|entry| entry * entry).sum::<f32>() / 3.0).sqrt()
}

/// Glass of roughness `r` blurs what is behind it over `2^(10 r) - 1` times this many pixels. That is the blur of
/// Khronos's viewer, whose picture has 1,024 pixels a side and mip levels that are narrower by a quarter.
pub fn blur_scale(camera: &Camera) -> f32 {
    (camera.width as f32 * camera.height as f32).sqrt() * (0.77 / 1024.0)
}
