//! The colour of a surface.

use glam::{Vec3, Vec4Swizzles};
use oriel_render::{LightRecord, Variant};

use super::brdf::{Lobes, Point, reflected};
use super::display::{displayed, stored};
use super::environment::studio_irradiance;
use super::frame::{Uniforms, ray_through};
use super::layers::Layers;
use super::lights::{IncidentLight, arrival, from_direction};
use super::material::Patch;
use super::shadow_pages::PageReader;
use super::shadows::Receiver;
use crate::lanes::*;

/// The share of the studio's light that a surface loses if it faces the brightest soft box and that is hidden.
const KEY_SHARE: f32 = 0.7;

/// What one thread shades a tile with.
pub(crate) struct Shader<'a, S: Simd> {
    pub frame: &'a Uniforms<'a>,
    /// The lights that may reach the tile, besides the sun.
    pub lights: Vec<&'a LightRecord>,
    pub pages: Option<PageReader<'a>>,
    /// The offsets from the centres of the next pixels to places that their triangles cover. It is `None` if the
    /// centres are covered.
    pub inside: Option<[Floats<S>; 2]>,
}

impl<'a, S: Simd> Shader<'a, S> {
    pub fn new(frame: &'a Uniforms<'a>) -> Self {
        Self { frame, lights: Vec::new(), pages: frame.pages.map(PageReader::new), inside: None }
    }

    /// Returns the patch's colour as it is displayed.
    #[inline(never)]
    pub fn shade(&mut self, patch: &Patch<S>) -> Vectors<S> {
        let frame = self.frame;
        vectorized!(patch.simd, {
            let color = if patch.variant.contains(Variant::LIT) {
                let light = match patch.variant.intersects(Variant::LAYERED.union(Variant::SHADOWS)) {
                    true => self.lit_with_extras(patch),
                    false => self.lit::<false, false>(patch),
                };
                displayed(frame, light)
            } else if patch.variant.contains(Variant::TINT) {
                tinted(frame, patch)
            } else if patch.variant.contains(Variant::EMISSIVE) {
                patch.base_color() + patch.emission()
            } else {
                patch.base_color()
            };
            stored(frame, color)
        })
    }

    /// The share of its light that the ground loses, which is the opacity with which it is drawn in black.
    #[inline(never)]
    pub fn ground_shadow(&mut self, patch: &Patch<S>) -> Floats<S> {
        const LUMINANCE: Vec3 = Vec3::new(0.2126, 0.7152, 0.0722);
        vectorized!(patch.simd, {
            let open = Patch { variant: patch.variant - Variant::FIELD - Variant::SHADOWS, ..*patch };
            let (shaded, open) =
                (self.lit_with_extras(patch).along(LUMINANCE), self.lit_with_extras(&open).along(LUMINANCE));
            ((open - shaded) / open.at_least(1e-20)).saturate()
        })
    }

    /// This is kept out of line, so that a plain material in a frame without sharp shadows pays nothing for the extras.
    #[inline(never)]
    fn lit_with_extras(&mut self, patch: &Patch<S>) -> Vectors<S> {
        match patch.variant.contains(Variant::LAYERED) {
            true => vectorized!(patch.simd, { self.lit::<true, true>(patch) }),
            false => vectorized!(patch.simd, { self.lit::<true, false>(patch) }),
        }
    }

    /// The radiance towards the eye. The constants say what the patch may need.
    #[inline(always)]
    fn lit<const PAGES: bool, const LAYERS: bool>(&mut self, patch: &Patch<S>) -> Vectors<S> {
        let (frame, Patch { simd, variant, at, .. }) = (self.frame, *patch);
        // The roots and quotients come first, so that they are found while the texels are awaited.
        let (surface_normal, ray) = (patch.surface_normal(), ray_through(&frame.rays, at.x, at.y));
        let to_eye = ray.direction * (-1.0 / ray.direction.length());
        std::hint::black_box((&surface_normal, &to_eye));
        let (base, (metallic, roughness)) = (patch.base_color(), patch.metallic_roughness());
        let mut intensity = patch.baked_occlusion() * frame.environment.intensity;
        let visibility = match frame.traced {
            Some(traced) if variant.contains(Variant::FIELD) => Some(traced.field_visibility(at, &surface_normal)),
            _ => None,
        };
        if let Some(visibility) = &visibility {
            intensity *= visibility.ambient;
        }
        let normal = patch.shading_normal(surface_normal);
        let mut p = Point { normal, to_eye, n_dot_v: normal.dot(to_eye), base, metallic, roughness };
        let layers = match &patch.style.layers {
            Some(factors) if LAYERS => Some(Layers::new(patch, factors, &surface_normal, &mut p)),
            _ => None,
        };
        let position = frame.point_at([at.x, at.y, at.depth], ray.direction);
        let mut shadows = match &mut self.pages {
            Some(pages) if PAGES && variant.contains(Variant::SHADOWS) => Some((
                Receiver::new(frame, (at, variant), self.inside.as_ref(), [position, to_eye, surface_normal]),
                pages,
            )),
            _ => None,
        };

        let mut sunlight = None;
        if let Some(sun) = &frame.lights.sun
            && let Some(mut source) = from_direction::<S, LAYERS>(sun.to_light, &p)
        {
            if let Some(visibility) = &visibility {
                source.attenuation *= visibility.sun;
            }
            let color = filtered(shadows.as_mut().filter(|_| sun.casts_shadow), 0, &mut source);
            if variant.contains(Variant::STUDIO_KEY) {
                let passed = color.unwrap_or(Vectors::splat(simd, Vec3::ONE)).max_element() * source.attenuation;
                intensity *= 1.0 - KEY_SHARE * source.cosines[0].saturate() * (1.0 - passed);
            } else {
                sunlight = Some((source, color, sun.illuminance));
            }
        }

        let mut light = match &layers {
            Some(layers) => layers.ambient(frame, &p, &position, &intensity),
            None => frame.environment.ambient(&p, variant) * intensity,
        };
        if variant.contains(Variant::EMISSIVE) {
            let emission = patch.emission();
            light = light + if let Some(layers) = &layers { layers.emitted(emission) } else { emission };
        }
        if sunlight.is_none() && self.lights.is_empty() {
            return light;
        }
        let lobes = Lobes::new(&p);
        if let Some((source, tint, illuminance)) = &sunlight
            && source.attenuation.simd_ne(0.0).any_true()
        {
            light = light + direct((&p, &lobes, &layers), source, tint) * *illuminance;
        }
        for &record in &self.lights {
            let Some(mut source) = arrival::<S, LAYERS>(record, &p, &position) else { continue };
            let slot = record.color.w as u32;
            if let Some(visibility) = visibility.as_ref().filter(|_| variant.contains(Variant::LISTED_SHADOWS)) {
                source.attenuation *= visibility.light_visibility(slot);
            }
            let tint = filtered(shadows.as_mut().filter(|_| record.casts_shadow()), slot, &mut source);
            if !PAGES || source.attenuation.simd_ne(0.0).any_true() {
                light = light + direct((&p, &lobes, &layers), &source, &tint) * record.color.xyz();
            }
        }
        light
    }
}

/// Takes a light's sharp shadow out of what arrives, and returns the colour of any glass on its way.
#[inline(always)]
fn filtered<S: Simd>(
    shadows: Option<&mut (Receiver<S>, &mut PageReader)>,
    slot: u32,
    source: &mut IncidentLight<S>,
) -> Option<Vectors<S>> {
    let (receiver, pages) = shadows?;
    let lanes = source.attenuation.simd_gt(0.0);
    if receiver.is_in_volume(pages, slot, lanes) {
        source.attenuation = splat(source.attenuation.simd, 0.0);
        return None;
    }
    let passed = receiver.passed(pages, slot, &lanes);
    source.attenuation *= passed.share;
    passed.tint
}

/// The radiance from one white light.
#[inline(always)]
fn direct<S: Simd>(
    (p, lobes, layers): (&Point<S>, &Lobes<S>, &Option<Layers<S>>),
    source: &IncidentLight<S>,
    tint: &Option<Vectors<S>>,
) -> Vectors<S> {
    let light = match layers {
        Some(layers) => layers.reflected(p, &source.to_light) * source.attenuation,
        None => reflected(p, lobes, source.cosines, source.attenuation),
    };
    if let Some(tint) = tint { light * *tint } else { light }
}

#[inline(always)]
fn tinted<S: Simd>(frame: &Uniforms, patch: &Patch<S>) -> Vectors<S> {
    let (normal, ray) = (patch.surface_normal(), ray_through(&frame.rays, patch.at.x, patch.at.y));
    patch.at.color() * (studio_irradiance(normal) + 0.4 * normal.dot(ray.direction.unit()).abs())
}
