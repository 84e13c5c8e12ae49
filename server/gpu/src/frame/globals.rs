//! What is the same for every draw of a frame: bind group 0.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3, Vec4};
use oriel_packet::FramePacket;
use oriel_render::{ColorPass, Lights, RenderError, Variant};
use oriel_scene::EnvironmentSource;
use wgpu::{BindingResource, BufferUsages};

use super::light_grid::{self, GridShape};
use crate::assets::ResidentEnvironment;
use crate::gpu::scratch::{ScratchBuffer, ScratchTexture, TextureShape};
use crate::layouts::{SAMPLES, SOLID_DEPTH_FORMAT};
use crate::projection;
use crate::resident::Resident;

/// `Frame` in `frame.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Uniforms {
    clip_from_relative: Mat4,
    forward: Vec3,
    exposure: f32,
    to_sun: Vec3,
    decal_bias: f32,
    sun_color: Vec3,
    environment_intensity: f32,
    ray_from_clip: [Vec4; 3],
    light_grid: GridShape,
    environment_turn: Vec4,
    pixel_size: f32,
    pixel_error: f32,
    blur_scale: f32,
    padding: f32,
    irradiance: [Vec4; 9],
}

pub(super) struct Globals {
    pub lights: Lights,
    /// The most lights that any pixel pays for, besides the sun.
    pub most_lights: u32,
    buffers: [ScratchBuffer; 3],
    environment: Arc<ResidentEnvironment>,
    no_depth: ScratchTexture,
}

/// What earlier passes of a frame have drawn for later ones.
#[derive(Default)]
pub(super) struct Pictures {
    pub behind_glass: Option<wgpu::TextureView>,
    pub solid_depth: Option<wgpu::TextureView>,
}

pub(super) fn solid_depth_shape(size: glam::UVec2) -> TextureShape {
    let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING;
    TextureShape { label: "solid depth", size, format: SOLID_DEPTH_FORMAT, samples: SAMPLES, mips: 1, usage }
}

impl Globals {
    pub(super) fn upload(Resident { gpu, assets, .. }: &Resident, packet: &FramePacket) -> Result<Self, RenderError> {
        let lights = Lights::new(packet)?;
        let flags = Variant::of_colors(packet, &lights, ColorPass::Displayed);
        let unbounded = (lights.listed.len() - lights.reaches.len()) as u32;
        let (grid, lists) = match flags.contains(Variant::LISTED_LIGHTS) {
            true => light_grid::bin(&packet.main.camera, unbounded, &lights.reaches),
            false => Default::default(),
        };
        let environment = assets.environment(packet.environment_map.as_ref())?;
        let uniforms = uniforms(packet, &lights, grid, environment.irradiance);
        let buffers = [
            gpu.scratch_upload("frame", bytemuck::bytes_of(&uniforms), BufferUsages::UNIFORM)?,
            gpu.scratch_upload("lights", bytemuck::cast_slice(&lights.listed), BufferUsages::STORAGE)?,
            gpu.scratch_upload("light lists", bytemuck::cast_slice(&lists), BufferUsages::STORAGE)?,
        ];
        let no_depth = gpu.scratch_texture(solid_depth_shape(glam::UVec2::ONE))?;
        Ok(Self { lights, most_lights: grid.most_lights(&lists), buffers, environment, no_depth })
    }

    /// Until a picture is drawn, nothing reads it, and any texture of its kind can take its place.
    pub(super) fn bind_group(
        &self,
        Resident { gpu, assets, .. }: &Resident,
        Pictures { behind_glass, solid_depth }: &Pictures,
    ) -> Result<wgpu::BindGroup, RenderError> {
        let (environment, clamped) = (&self.environment, assets.clamped_sampler()?);
        let resources = self.buffers.iter().map(|buffer| buffer.as_entire_binding()).chain([
            BindingResource::TextureView(&environment.reflections),
            BindingResource::TextureView(&environment.panorama),
            BindingResource::Sampler(&environment.sampler),
            BindingResource::TextureView(behind_glass.as_ref().unwrap_or(&environment.panorama)),
            BindingResource::Sampler(&clamped),
            BindingResource::TextureView(solid_depth.as_ref().unwrap_or(&self.no_depth)),
        ]);
        Ok(crate::layouts::bind_group(&gpu.device, "frame", &gpu.frame_layout, resources))
    }
}

fn uniforms(packet: &FramePacket, lights: &Lights, light_grid: GridShape, mut irradiance: [Vec4; 9]) -> Uniforms {
    let (camera, sun) = (&packet.main.camera, lights.sun.as_ref());
    let rays = projection::ray_from_clip(camera);
    if let EnvironmentSource::Uniform(color) = packet.environment.source {
        irradiance[0] = color.extend(0.0);
    }
    Uniforms {
        clip_from_relative: projection::clip_from_relative(camera),
        forward: camera.forward(),
        exposure: packet.view.options.exposure,
        to_sun: sun.map_or(Vec3::Y, |sun| sun.to_light),
        decal_bias: oriel_packet::DECAL_BIAS,
        sun_color: sun.map_or(Vec3::ZERO, |sun| sun.illuminance),
        environment_intensity: oriel_render::environment_intensity(packet),
        ray_from_clip: [rays.x_axis, rays.y_axis, rays.z_axis].map(|column| column.extend(0.0)),
        light_grid,
        environment_turn: oriel_render::environment_turn(packet).extend(0.0).extend(0.0),
        pixel_size: oriel_render::pixel_size(camera),
        pixel_error: packet.view.options.pixel_error,
        blur_scale: oriel_render::blur_scale(camera),
        padding: 0.0,
        irradiance,
    }
}
