//! Lays a frame's lights out for shading.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, Vec4};
use oriel_packet::{FramePacket, PlacedLight};
use oriel_scene::{Camera, EnvironmentSource, Light, LightKind, Shadows};

use crate::{RenderError, environment_turn};

/// Lavapipe 22.3 ends a shader's loops, silently, after 65,535 turns in all. Every adapter takes the same frames.
const MAX_LIGHTS: u64 = 60_000;
/// The shadow slot of a light that has none. A float holds it exactly.
const NO_SHADOW: u32 = 1 << 20;
/// The direction to the studio's brightest soft box, as in `environment.wesl`.
const TO_STUDIO_KEY: Vec3 = Vec3::new(-0.4, 0.72, 0.567);
const STUDIO_BESIDE_SUN: f32 = 0.4;

/// A light and its shadow slot, which is its place among those that cast shadows.
type Slotted = (PlacedLight, u32);

pub struct Lights {
    /// The first directional light that casts a shadow, else the first of all. It is shaded without any lookup.
    pub sun: Option<Sun>,
    /// The lights other than the sun. Those that reach everywhere come first.
    pub listed: Vec<LightRecord>,
    /// The reaches of the lights that have one, which are the last of `listed`.
    pub reaches: Vec<Reach>,
}

pub struct Sun {
    pub to_light: Vec3,
    pub illuminance: Vec3,
    /// If it does, its shadow slot is the first.
    pub casts_shadow: bool,
}

/// `Light` in `lights.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LightRecord {
    /// The light's position and one over its range squared; or the unit vector to a directional light, and -1.
    pub place: Vec4,
    /// The light's colour times its intensity, and its shadow slot.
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
    pub fn new(packet: &FramePacket) -> Result<Self, RenderError> {
        RenderError::check_limit("the number of lights in view", packet.lighting.lights.len() as u64, MAX_LIGHTS)?;
        let (camera, mut lights) = (&packet.main.camera, with_shadow_slots(packet));
        let suns = lights.iter().enumerate().filter(|(_, (placed, _))| placed.is_directional());
        let sun = suns.min_by_key(|(_, (_, slot))| *slot).map(|(index, _)| index).map(|index| lights.remove(index));
        lights.sort_by_cached_key(|(placed, _)| reach(camera, placed).is_some());
        Ok(Self {
            sun: sun.map(|(placed, _)| Sun {
                to_light: -placed.direction,
                illuminance: illuminance(&placed),
                casts_shadow: placed.light.casts_shadow,
            }),
            listed: lights.iter().map(|light| record(camera, light)).collect(),
            reaches: lights.iter().filter_map(|(placed, _)| reach(camera, placed)).collect(),
        })
    }
}

/// Whether the built-in studio is all the light that there is.
pub(crate) fn is_in_studio(packet: &FramePacket) -> bool {
    packet.lighting.is_empty() && has_studio(packet)
}

fn has_studio(packet: &FramePacket) -> bool {
    packet.environment_map.is_none() && !matches!(packet.environment.source, EnvironmentSource::Uniform(_))
}

/// A frame's lights. The studio casts shadows through one that adds no light, and takes some away where it is hidden.
pub(crate) fn placed_lights(packet: &FramePacket) -> impl Iterator<Item = PlacedLight> {
    let key = (is_in_studio(packet) && packet.view.options.shadows != Shadows::None).then(|| {
        let level =
            (environment_turn(packet) * Vec2::new(1.0, -1.0)).rotate(Vec2::new(TO_STUDIO_KEY.x, TO_STUDIO_KEY.z));
        let direction = -Vec3::new(level.x, TO_STUDIO_KEY.y, level.y).normalize();
        let light =
            Light { kind: LightKind::Directional, color: Vec3::ONE, intensity: 0.0, range: None, casts_shadow: true };
        PlacedLight { light, position: Vec3::ZERO, direction, crowding: 1 }
    });
    key.into_iter().chain(packet.lighting.lights.iter().cloned())
}

/// What the environment's light is multiplied by. A view's own sun takes the place of most of the studio's.
pub fn environment_intensity(packet: &FramePacket) -> f32 {
    let gives_way = packet.view.options.sun.is_some() && has_studio(packet);
    packet.environment.intensity * if gives_way { STUDIO_BESIDE_SUN } else { 1.0 }
}

/// A pixel's side at a depth of one metre, or at any depth when orthographic.
pub fn pixel_size(camera: &Camera) -> f32 {
    ((camera.right - camera.left) / camera.width as f32).max((camera.top - camera.bottom) / camera.height as f32)
}

fn with_shadow_slots(packet: &FramePacket) -> Vec<Slotted> {
    let mut slots = 0..;
    let slotted = |placed: PlacedLight| {
        let slot = placed.light.casts_shadow.then(|| slots.next()).flatten();
        (placed, slot.unwrap_or(NO_SHADOW))
    };
    placed_lights(packet).map(slotted).collect()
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

fn record(camera: &Camera, (placed, slot): &Slotted) -> LightRecord {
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
    LightRecord { place, color: illuminance(placed).extend(*slot as f32), cone }
}

/// Bounded, so that no product in a shader is infinite.
fn illuminance(placed: &PlacedLight) -> Vec3 {
    (placed.light.color * placed.light.intensity).min(Vec3::splat(1e18))
}
