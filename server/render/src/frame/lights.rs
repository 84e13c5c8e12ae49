//! Lays a frame's lights out for the shaders.

use bytemuck::Pod;
use glam::{UVec2, Vec3, Vec4};
use oriel_packet::{FramePacket, Lighting, PlacedLight};
use oriel_scene::{Camera, LightKind};
use wgpu::{TextureFormat, TextureUsages};

use super::light_grid::{self, GridShape, Reach};
use crate::RenderError;
use crate::gpu::Gpu;
use crate::scratch::{ScratchTexture, TextureShape};
use crate::variant::Variant;

/// As in `lights.wesl`.
const TABLE_WIDTH: usize = 1 << 11;
/// Older software drivers end a shader's loops, silently, after 65,535 turns in all.
const MAX_LIGHTS: u64 = 60_000;
/// The shadow slot of a light that has none. A float holds it exactly.
const NO_SHADOW: u32 = 1 << 20;

/// A light and its shadow slot.
type Slotted<'a> = (&'a PlacedLight, u32);

pub(super) struct Lights {
    /// The first directional light that casts a shadow, else the first of all. It is shaded without any lookup.
    pub sun: Option<PlacedLight>,
    pub shape: GridShape,
    pub table: ScratchTexture,
    pub lists: ScratchTexture,
    /// Culling changes only `LISTED_SHADOWS`, which multiplies an unshadowed light by exactly one.
    pub flags: Variant,
}

impl Lights {
    pub(super) fn upload(
        gpu: &Gpu,
        FramePacket { lighting, camera, view, .. }: &FramePacket,
    ) -> Result<Self, RenderError> {
        RenderError::check_limit("the number of lights in view", lighting.lights.len() as u64, MAX_LIGHTS)?;
        let mut lights = with_shadow_slots(lighting);
        let suns = lights.iter().enumerate().filter(|(_, (placed, _))| placed.is_directional());
        let sun = suns.min_by_key(|(_, (_, slot))| *slot).map(|(index, _)| index).map(|index| lights.remove(index));
        let listed = lighting.world_has_local_lights || !lights.is_empty();
        let shadowed = view.options.shadows && lights.iter().any(|(placed, _)| placed.light.casts_shadow);

        lights.sort_by_key(|(placed, _)| reach(camera, placed).is_some());
        let reaches: Vec<Reach> = lights.iter().filter_map(|(placed, _)| reach(camera, placed)).collect();
        let unbounded = (lights.len() - reaches.len()) as u32;
        let (shape, lists) = if listed { light_grid::bin(camera, unbounded, &reaches) } else { Default::default() };
        let table = lights.iter().flat_map(|&light| texels(camera, light)).collect();
        Ok(Self {
            flags: Variant::SUN.when(sun.is_some())
                | Variant::LISTED_LIGHTS.when(listed)
                | Variant::LISTED_SHADOWS.when(shadowed),
            sun: sun.map(|(placed, _)| placed.clone()),
            shape,
            table: upload_table(gpu, TextureFormat::Rgba32Float, table)?,
            lists: upload_table(gpu, TextureFormat::R32Uint, lists)?,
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
            (range * 0.5 / outer.cos(), range * 0.5 / outer.cos())
        }
        _ => (0.0, range),
    };
    let center = camera.rotation.inverse() * (placed.position - camera.eye + placed.direction * ahead);
    Some(Reach { center: center.with_z(-center.z), radius: radius * 1.001 })
}

/// The light's entry in `light_table` of `lights.wesl`.
fn texels(camera: &Camera, (placed, slot): Slotted<'_>) -> [Vec4; 3] {
    let light = &placed.light;
    let place = match light.kind {
        LightKind::Directional => (-placed.direction).extend(-1.0),
        _ => (placed.position - camera.eye).extend(light.range.map_or(0.0, |range| range.powi(-2).min(1e18))),
    };
    let cone = match light.kind {
        LightKind::Spot { inner, outer } => {
            placed.direction.extend(-outer.cos()) / (inner.cos() - outer.cos()).max(1e-3)
        }
        _ => Vec4::W,
    };
    [place, illuminance(placed).extend(slot as f32), cone]
}

/// Bounded, so that no product in a shader is infinite.
pub(super) fn illuminance(placed: &PlacedLight) -> Vec3 {
    (placed.light.color * placed.light.intensity).min(Vec3::splat(1e18))
}

fn upload_table<T: Pod>(gpu: &Gpu, format: TextureFormat, mut entries: Vec<T>) -> Result<ScratchTexture, RenderError> {
    // One entry more, since the shader reads the list after an empty last one.
    let rows = (entries.len() + 1).div_ceil(TABLE_WIDTH).next_power_of_two();
    let size = UVec2::new(TABLE_WIDTH as u32, rows as u32);
    let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST;
    let table = gpu.scratch_texture(TextureShape { size, format, samples: 1, usage })?;
    if !entries.is_empty() {
        entries.resize(TABLE_WIDTH * rows, T::zeroed());
        gpu.write_level(table.texture(), 0, bytemuck::cast_slice(&entries));
    }
    Ok(table)
}
