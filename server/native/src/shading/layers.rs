//! The reflectance model of a material with glTF's extensions. One without any takes the shorter way of `brdf`.

use std::f32::consts::FRAC_1_PI;

use glam::Vec3;
use oriel_render::{LayerFactors, Variant};
use oriel_scene::MapSlot;

use super::brdf::{Point, albedo_curve, fifth_power, metal_albedo};
use super::frame::Uniforms;
use super::iridescence::film_reflectance;
use super::material::Patch;
use super::sheen::{LEAST_SHEEN_ROUGHNESS, sheen_albedo, sheen_lobe};
use crate::lanes::*;

/// What the extensions make of a point. A field is read only under its flag.
pub(crate) struct Layers<'a, S: Simd> {
    variant: Variant,
    factors: &'a LayerFactors,
    /// A dielectric's reflectance at normal incidence, and what all of its reflection is multiplied by.
    f0: Vectors<S>,
    specular: Floats<S>,
    transmission: Floats<S>,
    /// The thickness in metres, and the share of the light that is left after it.
    thickness: Floats<S>,
    attenuation: Vectors<S>,
    diffuse_transmission: Floats<S>,
    diffuse_transmission_color: Vectors<S>,
    /// The share of the light that the coat reflects, which the layers under it lose.
    coat: Floats<S>,
    coat_roughness: Floats<S>,
    coat_normal: Vectors<S>,
    sheen_color: Vectors<S>,
    sheen_roughness: Floats<S>,
    iridescence: Floats<S>,
    /// The film's reflectance over a dielectric and over a metal.
    films: [Vectors<S>; 2],
    anisotropy: Floats<S>,
    /// The direction in which highlights stretch, and the one across it.
    grain: [Vectors<S>; 2],
}

impl<'a, S: Simd> Layers<'a, S> {
    /// A material that is given by its glossiness changes the point's metalness and roughness.
    #[inline(never)]
    pub fn new(patch: &Patch<S>, factors: &'a LayerFactors, surface_normal: &Vectors<S>, p: &mut Point<S>) -> Self {
        let Patch { simd, variant, .. } = *patch;
        vectorized!(simd, {
            let (zero, black) = (splat(simd, 0.0), Vectors::splat(simd, Vec3::ZERO));
            let mut f0_map = MapSlot::SpecularColor;
            if variant.contains(Variant::SPECULAR_GLOSSINESS) {
                f0_map = MapSlot::SpecularGlossiness;
                (p.metallic, p.roughness) = (zero, 1.0 - patch.times_alpha(factors.glossiness, f0_map));
            }
            let mut layers = Self {
                variant,
                factors,
                f0: patch.times_map(factors.f0, f0_map).at_most(1.0),
                specular: patch.times_alpha(factors.specular, MapSlot::Specular),
                transmission: patch.times_map(Vec3::splat(factors.transmission), MapSlot::Transmission).x,
                thickness: zero,
                attenuation: black + 1.0,
                diffuse_transmission: patch.times_alpha(factors.diffuse_transmission, MapSlot::DiffuseTransmission),
                diffuse_transmission_color: patch
                    .times_map(factors.diffuse_transmission_color, MapSlot::DiffuseTransmissionColor),
                coat: zero,
                coat_roughness: patch
                    .times_map(Vec3::splat(factors.clearcoat_roughness), MapSlot::ClearcoatRoughness)
                    .y,
                coat_normal: patch.bent_normal(
                    *surface_normal,
                    MapSlot::ClearcoatNormal,
                    factors.clearcoat_normal_scale,
                ),
                sheen_color: patch.times_map(factors.sheen_color, MapSlot::SheenColor),
                sheen_roughness: patch
                    .times_alpha(factors.sheen_roughness, MapSlot::SheenRoughness)
                    .at_least(LEAST_SHEEN_ROUGHNESS),
                iridescence: zero,
                films: [black; 2],
                anisotropy: zero,
                grain: [black; 2],
            };
            if variant.contains(Variant::VOLUME) {
                layers.thickness = patch.times_map(Vec3::splat(factors.thickness), MapSlot::Thickness).y;
                let lost = Vectors::grey(layers.thickness) * factors.absorption;
                layers.attenuation = Vectors::new(exp2(lost.x), exp2(lost.y), exp2(lost.z));
            }
            if variant.contains(Variant::CLEARCOAT) {
                let grazing = fifth_power(1.0 - layers.coat_normal.dot(p.to_eye).abs().at_most(1.0));
                layers.coat =
                    patch.times_map(Vec3::splat(factors.clearcoat), MapSlot::Clearcoat).x * (0.04 + 0.96 * grazing);
            }
            if variant.contains(Variant::IRIDESCENCE) {
                let [thinnest, thickest] = factors.iridescence_thickness.to_array();
                let thickness =
                    patch.times_map(Vec3::splat(thickest - thinnest), MapSlot::IridescenceThickness).y + thinnest;
                let film = [thickness, p.n_dot_v.abs().at_most(1.0)];
                let share = patch.times_map(Vec3::splat(factors.iridescence), MapSlot::Iridescence).x;
                layers.iridescence = share.only(thickness.simd_gt(0.0));
                layers.films[0] = film_reflectance(&(layers.f0 * layers.specular), factors.iridescence_ior, &film);
                if variant.contains(Variant::METAL) {
                    layers.films[1] = film_reflectance(&p.base, factors.iridescence_ior, &film);
                }
            }
            if variant.contains(Variant::ANISOTROPY) {
                let texel = patch.map(MapSlot::Anisotropy).unwrap_or(Vectors::splat(simd, Vec3::new(1.0, 0.5, 1.0)));
                let (x, y, turn) = (2.0 * texel.x - 1.0, 2.0 * texel.y - 1.0, factors.anisotropy_turn);
                let [tangent, bitangent] = patch.tangent_frame(*surface_normal);
                let across =
                    p.normal.cross(tangent * (x * turn.x - y * turn.y) + bitangent * (x * turn.y + y * turn.x)).unit();
                // Without a direction there is no grain.
                layers.anisotropy = (texel.z * factors.anisotropy).only(across.dot(across).simd_gt(0.5));
                layers.grain = [across.cross(p.normal), across];
            }
            layers
        })
    }

    /// What gets through the coat of the light that the material gives off.
    #[inline(always)]
    pub fn emitted(&self, emission: Vectors<S>) -> Vectors<S> {
        emission * (1.0 - self.coat)
    }

    /// The radiance towards the eye from the environment, times `intensity`, and from what is behind glass.
    #[inline(never)]
    pub fn ambient(&self, frame: &Uniforms, p: &Point<S>, position: &Vectors<S>, intensity: &Floats<S>) -> Vectors<S> {
        let (environment, variant) = (&frame.environment, self.variant);
        vectorized!(intensity.simd, {
            let n_dot_v = p.n_dot_v.abs().at_most(1.0);
            let diffuse_light = environment.diffuse_light(p.normal, n_dot_v, variant);
            let mut mirror = p.normal;
            if variant.contains(Variant::ANISOTROPY) {
                // A stretched lobe is looked up once, with a normal that is bent round the grain.
                let bent = self.grain[1].cross(p.to_eye).cross(self.grain[1]).unit();
                let kept = 1.0 - self.anisotropy * (1.0 - p.roughness);
                mirror = bent.mix(p.normal, (kept * kept) * (kept * kept)).unit();
            }
            let specular_light =
                reflection(frame, &[mirror, p.to_eye, diffuse_light], &p.roughness, variant) * *intensity;

            let mut under = p.base * diffuse_light * *intensity;
            if variant.contains(Variant::DIFFUSE_TRANSMISSION) {
                let behind = environment.diffuse_light(-p.normal, splat(n_dot_v.simd, 0.0), variant) * *intensity;
                under =
                    under.mix(behind * self.diffuse_transmission_color * self.attenuation, self.diffuse_transmission);
            }
            if let Some(behind) = frame.behind_glass.filter(|_| variant.contains(Variant::TRANSMISSION)) {
                let (ray, eta) = ([*position, p.normal, p.to_eye], self.factors.eta);
                let glass = [self.thickness, p.roughness * self.factors.transmission_roughness];
                let mut seen = behind.refracted(&ray, &glass, eta.y);
                if variant.contains(Variant::DISPERSION) {
                    (seen.x, seen.z) =
                        (behind.refracted(&ray, &glass, eta.x).x, behind.refracted(&ray, &glass, eta.z).z);
                }
                under =
                    under.mix(seen * p.base * self.attenuation * (1.0 / frame.exposure.max(1e-20)), self.transmission);
            }

            let curve = albedo_curve(p.roughness, n_dot_v);
            let reflectances = [metal_albedo(&curve, self.f0) * self.specular, metal_albedo(&curve, p.base)];
            let mut light = self.base(p, reflectances, under, specular_light);
            if variant.contains(Variant::SHEEN) {
                let albedo = self.sheen_color * sheen_albedo(n_dot_v, self.sheen_roughness);
                light = light * (1.0 - albedo.max_element()) + albedo * diffuse_light * *intensity;
            }
            if variant.contains(Variant::CLEARCOAT) {
                let coat =
                    reflection(frame, &[self.coat_normal, p.to_eye, diffuse_light], &self.coat_roughness, variant);
                light = light.mix(coat * *intensity, self.coat);
            }
            light
        })
    }

    /// The radiance towards the eye from a light in this direction, for an illuminance of one.
    #[inline(never)]
    pub fn reflected(&self, p: &Point<S>, to_light: &Vectors<S>) -> Vectors<S> {
        let variant = self.variant;
        vectorized!(p.roughness.simd, {
            let (height, n_dot_v) = (p.normal.dot(*to_light), p.n_dot_v.abs().at_least(1e-4).at_most(1.0));
            let (front, back) = (height.saturate(), (-height).saturate());
            // Light from behind is mirrored to the front, where it has the same lobes.
            let mirrored = *to_light + p.normal * (back + back);
            let halfway = (mirrored + p.to_eye).unit();
            let cosines = [front + back, n_dot_v, p.normal.dot(halfway).saturate()];
            let alpha = (p.roughness * p.roughness).at_least(0.002);
            let mut specular = microfacets(cosines, alpha);
            if variant.contains(Variant::ANISOTROPY) {
                let stretched = self.stretched(cosines, [mirrored, p.to_eye, halfway], alpha);
                specular = self.anisotropy.simd_gt(0.0).select(stretched, specular);
            }

            let mut under = p.base * (front * FRAC_1_PI);
            if variant.contains(Variant::DIFFUSE_TRANSMISSION) {
                let behind = self.diffuse_transmission_color * self.attenuation * (back * FRAC_1_PI);
                under = under.mix(behind, self.diffuse_transmission);
            }
            if variant.contains(Variant::TRANSMISSION) {
                let lobe = microfacets(cosines, (alpha * self.factors.transmission_roughness).at_least(0.002));
                under = under.mix(p.base * self.attenuation * (lobe * back), self.transmission);
            }

            let (grazing, white) =
                (fifth_power(1.0 - p.to_eye.dot(halfway).saturate()), Vectors::splat(front.simd, Vec3::ONE));
            let reflectances = [self.f0.mix(white, grazing) * self.specular, p.base.mix(white, grazing)];
            let mut light = self.base(p, reflectances, under, Vectors::grey(specular * front));
            if variant.contains(Variant::SHEEN) {
                let roughness = self.sheen_roughness;
                let albedo = sheen_albedo(n_dot_v, roughness).at_least(sheen_albedo(cosines[0], roughness));
                light = light * (1.0 - self.sheen_color.max_element() * albedo)
                    + self.sheen_color * (sheen_lobe(cosines, roughness) * front);
            }
            if variant.contains(Variant::CLEARCOAT) {
                let (normal, halfway) = (self.coat_normal, (*to_light + p.to_eye).unit());
                let n_dot_l = normal.dot(*to_light).saturate();
                let cosines = [n_dot_l, normal.dot(p.to_eye).abs().at_least(1e-4), normal.dot(halfway).saturate()];
                let lobe = microfacets(cosines, (self.coat_roughness * self.coat_roughness).at_least(0.002));
                light = light.mix(Vectors::grey(lobe * n_dot_l), self.coat);
            }
            light
        })
    }

    /// Mixes the dielectric and the metal. `under` is what a dielectric sends out of the light that it does not reflect.
    #[inline(always)]
    fn base(
        &self,
        p: &Point<S>,
        [mut dielectric, mut metal]: [Vectors<S>; 2],
        under: Vectors<S>,
        specular: Vectors<S>,
    ) -> Vectors<S> {
        if self.variant.contains(Variant::IRIDESCENCE) {
            (dielectric, metal) =
                (dielectric.mix(self.films[0], self.iridescence), metal.mix(self.films[1], self.iridescence));
        }
        (under * (1.0 - dielectric.max_element()) + dielectric * specular).mix(metal * specular, p.metallic)
    }

    /// [`microfacets`] with more roughness along the grain.
    #[inline(always)]
    fn stretched(
        &self,
        cosines: [Floats<S>; 3],
        [to_light, to_eye, halfway]: [Vectors<S>; 3],
        alpha: Floats<S>,
    ) -> Floats<S> {
        let ([n_dot_l, n_dot_v, n_dot_h], [along, across]) = (cosines, self.grain);
        let wide = alpha.mix(splat(alpha.simd, 1.0), self.anisotropy * self.anisotropy);
        let slope = Vectors::new(along.dot(halfway) / wide, across.dot(halfway) / alpha, n_dot_h);
        let spread = slope.dot(slope).at_least(1e-6);
        let masking = n_dot_l * Vectors::new(wide * along.dot(to_eye), alpha * across.dot(to_eye), n_dot_v).length()
            + n_dot_v * Vectors::new(wide * along.dot(to_light), alpha * across.dot(to_light), n_dot_l).length();
        (0.5 * FRAC_1_PI) / (wide * alpha * spread * spread * masking.at_least(1e-9))
    }
}

/// The GGX distribution times its height-correlated visibility.
#[inline(always)]
fn microfacets<S: Simd>([n_dot_l, n_dot_v, n_dot_h]: [Floats<S>; 3], alpha: Floats<S>) -> Floats<S> {
    let alpha2 = alpha * alpha;
    let spread = (1.0 - n_dot_h * n_dot_h) + n_dot_h * n_dot_h * alpha2;
    let masking = n_dot_l * (n_dot_v * n_dot_v * (1.0 - alpha2) + alpha2).sqrt()
        + n_dot_v * (n_dot_l * n_dot_l * (1.0 - alpha2) + alpha2).sqrt();
    (0.5 * FRAC_1_PI) * alpha2 / (spread * spread * masking)
}

/// The environment's specular light, out of line since a material may look it up twice.
#[inline(never)]
fn reflection<S: Simd>(
    frame: &Uniforms,
    vectors: &[Vectors<S>; 3],
    roughness: &Floats<S>,
    variant: Variant,
) -> Vectors<S> {
    vectorized!(roughness.simd, {
        frame.environment.specular_light(*vectors, vectors[0].dot(vectors[1]), *roughness, variant)
    })
}
