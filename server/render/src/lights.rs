//! Lays a frame's lights out for shading.

use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};
use oriel_packet::{FramePacket, Lighting, PlacedLight};
use oriel_scene::{Camera, LightKind, Shadows};

use crate::{RenderError, Variant};

/// Lavapipe 22.3 ends a shader's loops, silently, after 65,535 turns in all. Every adapter takes the same frames.
const MAX_LIGHTS: u64 = 60_000;
/// The shadow slot of a light that has none. A float holds it exactly.
const NO_SHADOW: u32 = 1 << 20;

/// A light and its shadow slot.
type Slotted<'a> = (&'a PlacedLight, u32);

pub struct Lights {
    /// The first directional light that casts a shadow, else the first of all. It is shaded without any lookup.
    pub sun: Option<Sun>,
    /// The others. Those that reach everywhere come first.
    pub listed: Vec<LightRecord>,
    /// One for each of the last of `listed`.
    pub reaches: Vec<Reach>,
    /// Culling changes only `LISTED_SHADOWS`, which multiplies an unshadowed light by exactly one.
    pub(crate) flags: Variant,
}

pub struct Sun {
    pub to_light: Vec3,
    pub illuminance: Vec3,
}

/// `Light` in `lights.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LightRecord {
    /// Its position and one over its range squared; or the unit vector to a directional light, and -1.
    pub place: Vec4,
    /// Its colour times its intensity, and its shadow slot.
    pub color: Vec4,
    /// A spot's strength is `w` less the dot product of `xyz` and the direction to it, squared.
    pub cone: Vec4,
}

impl LightRecord {
    #[inline]
    pub fn casts_shadow(&self) -> bool {
        self.color.w != NO_SHADOW as f32
    }
}

/// A ball round all that a light reaches. It is in view space, but z is in metres along the view axis.
#[derive(Clone, Copy)]
pub struct Reach {
    pub center: Vec3,
    pub radius: f32,
}

impl Lights {
    pub fn new(FramePacket { lighting, main, view, .. }: &FramePacket) -> Result<Self, RenderError> {
        RenderError::check_limit("the number of lights in view", lighting.lights.len() as u64, MAX_LIGHTS)?;
        let (camera, mut lights) = (&main.camera, with_shadow_slots(lighting));
        let suns = lights.iter().enumerate().filter(|(_, (placed, _))| placed.is_directional());
        let sun = suns.min_by_key(|(_, (_, slot))| *slot).map(|(index, _)| index).map(|index| lights.remove(index));
        let listed = lighting.world_has_local_lights || !lights.is_empty();
        let shadowed =
            view.options.shadows == Shadows::Soft && lights.iter().any(|(placed, _)| placed.light.casts_shadow);
        lights.sort_by_cached_key(|(placed, _)| reach(camera, placed).is_some());
        Ok(Self {
            flags: Variant::SUN.when(sun.is_some())
                | Variant::LISTED_LIGHTS.when(listed)
                | Variant::LISTED_SHADOWS.when(shadowed),
            sun: sun.map(|(placed, _)| Sun { to_light: -placed.direction, illuminance: illuminance(placed) }),
            listed: lights.iter().map(|&light| record(camera, light)).collect(),
            reaches: lights.iter().filter_map(|(placed, _)| reach(camera, placed)).collect(),
        })
    }
}

fn with_shadow_slots(lighting: &Lighting) -> Vec<Slotted<'_>> {
    let mut slots = 0..;
    let mut slot =
        |placed: &PlacedLight| placed.light.casts_shadow.then(|| slots.next()).flatten().unwrap_or(NO_SHADOW);
    lighting.lights.iter().map(|placed| (placed, slot(placed))).collect()
}

/// The smallest ball round all that the light reaches, if that is bounded.
fn reach(camera: &Camera, placed: &PlacedLight) -> Option<Reach> {
    let range = placed.light.range.filter(|&range| !placed.is_directional() && range < 1e12)?;
    let (ahead, radius) = match placed.light.kind {
        LightKind::Spot { outer, .. } if outer < std::f32::consts::FRAC_PI_4 => {
            (range * 0.5 / libm::cosf(outer), range * 0.5 / libm::cosf(outer))
        }
        _ => (0.0, range),
    };
    let center = camera.rotation.inverse() * (placed.position - camera.eye + placed.direction * ahead);
    Some(Reach { center: center.with_z(-center.z), radius: radius * 1.001 })
}

fn record(camera: &Camera, (placed, slot): Slotted<'_>) -> LightRecord {
    let light = &placed.light;
    let place = match light.kind {
        LightKind::Directional => (-placed.direction).extend(-1.0),
        _ => (placed.position - camera.eye).extend(light.range.map_or(0.0, |range| (range * range).recip().min(1e18))),
    };
    let cone = match light.kind {
        LightKind::Spot { inner, outer } => {
            placed.direction.extend(-libm::cosf(outer)) / (libm::cosf(inner) - libm::cosf(outer)).max(1e-3)
        }
        _ => Vec4::W,
    };
    LightRecord { place, color: illuminance(placed).extend(slot as f32), cone }
}

/// Bounded, so that no product in a shader is infinite.
fn illuminance(placed: &PlacedLight) -> Vec3 {
    (placed.light.color * placed.light.intensity).min(Vec3::splat(1e18))
}
