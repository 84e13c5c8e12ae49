//! What is traced through the distance field for a frame. Positions are relative to the eye.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, Vec4};
use oriel_field::Layout;
use oriel_packet::{COARSEST_TRACE, FramePacket, PlacedLight};
use oriel_scene::{Camera, Shadows};

use crate::RenderError;
use crate::lights::placed_lights;

/// The most lights that cast shadows besides the sun: the length of `lights` in `field_view.wesl`.
pub const MOST_SHADOWS: usize = 256;

pub struct TracePlan {
    /// Pixels along the side of a traced texel.
    pub divisor: u32,
    /// The rays through the traced texels.
    pub rays: Rays,
    pub ambient_radius: Option<f32>,
    pub to_sun: Option<Vec3>,
    /// The other lights that cast shadows: the direction to one and 0, or its position and its range.
    pub lights: Vec<Vec4>,
}

impl TracePlan {
    /// Returns `None` if the view is not lit by the field. The traced image is scaled down to fit `texels`, or nine
    /// times that with anti-aliasing, as far as the coarsest divisor allows.
    pub fn new(packet: &FramePacket, texels: u32) -> Result<Option<Self>, RenderError> {
        let (options, camera) = (&packet.view.options, &packet.main.camera);
        if !options.traces_field() {
            return Ok(None);
        }
        let texels = if options.antialias { 9 * texels } else { texels };
        let fits =
            |&divisor: &u32| camera.width.div_ceil(divisor).saturating_mul(camera.height.div_ceil(divisor)) <= texels;
        let divisor = (1..COARSEST_TRACE).find(fits).unwrap_or(COARSEST_TRACE);

        let mut casters = placed_lights(packet)
            .filter(|placed| placed.light.casts_shadow && options.shadows == Shadows::Soft)
            .peekable();
        let to_sun = casters.next_if(|light| light.is_directional()).map(|sun| -sun.direction);
        let traced = |placed: PlacedLight| match placed.is_directional() {
            true => (-placed.direction).extend(0.0),
            false => (placed.position - camera.eye).extend(placed.light.range.unwrap_or(f32::MAX)),
        };
        let lights: Vec<Vec4> = casters.map(traced).collect();
        let what = "the number of lights in view that cast soft shadows, besides the sun,";
        RenderError::check_limit(what, lights.len() as u64, MOST_SHADOWS as u64)?;
        let ambient_radius = options.ambient_occlusion_radius.filter(|_| options.ambient_occlusion);
        Ok(Some(Self { divisor, rays: Rays::new(camera, divisor), ambient_radius, to_sun, lights }))
    }

    /// There is one layer for ambient occlusion and the sun, and one for each four other lights: see
    /// `field_texel.wesl`.
    pub fn layers(&self) -> u32 {
        1 + self.lights.len().div_ceil(4) as u32
    }
}

/// The point at a depth behind a pixel is `origin + direction * depth`. Each is a matrix that takes `(x, y, 1)`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Rays {
    pub origin_from_pixel: [Vec4; 3],
    pub direction_from_pixel: [Vec4; 3],
}

impl Rays {
    /// Makes the rays of a picture whose pixels are `divisor` times as wide as the camera's.
    pub fn new(camera: &Camera, divisor: u32) -> Self {
        let pixel = Vec2::new(camera.right - camera.left, camera.bottom - camera.top) * divisor as f32
            / Vec2::new(camera.width as f32, camera.height as f32);
        let on_picture = [Vec3::X * pixel.x, Vec3::Y * pixel.y, Vec3::new(camera.left, camera.top, 0.0)]
            .map(|column| (camera.rotation * column).extend(0.0));
        let origin_from_pixel = if camera.orthographic { on_picture } else { [Vec4::ZERO; 3] };
        let mut direction_from_pixel = if camera.orthographic { [Vec4::ZERO; 3] } else { on_picture };
        direction_from_pixel[2] += camera.forward().extend(0.0);
        Self { origin_from_pixel, direction_from_pixel }
    }
}

/// `Clipmap` of `field_sample.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ClipmapUniform {
    pub center: Vec3,
    pub cell_size: f32,
    pub phase: Vec3,
    pub reach: f32,
    pub resolution: f32,
    pub levels: u32,
    padding: [u32; 2],
}

impl ClipmapUniform {
    pub fn new(layout: &Layout, eye: Vec3) -> Self {
        let grid = layout.grid;
        let period = grid.cell_size_at(grid.levels - 1) * f64::from(grid.resolution);
        Self {
            center: layout.center - eye,
            cell_size: grid.cell_size,
            phase: (eye.as_dvec3() % period).as_vec3(),
            reach: layout.reach_in_cells(),
            resolution: grid.resolution as f32,
            levels: grid.levels,
            padding: [0; 2],
        }
    }
}
