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
use crate::gpu::scratch::ScratchBuffer;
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
        Ok(Self { lights, most_lights: grid.most_lights(&lists), buffers, environment })
    }

    /// Until there is a picture of what is behind glass, nothing reads one, and any texture can take its place.
    pub(super) fn bind_group(
        &self,
        Resident { gpu, assets, .. }: &Resident,
        behind_glass: Option<&wgpu::TextureView>,
    ) -> Result<wgpu::BindGroup, RenderError> {
        let (environment, clamped) = (&self.environment, assets.clamped_sampler()?);
        let resources = self.buffers.iter().map(|buffer| buffer.as_entire_binding()).chain([
            BindingResource::TextureView(&environment.reflections),
            BindingResource::TextureView(&environment.panorama),
            BindingResource::Sampler(&environment.sampler),
            BindingResource::TextureView(behind_glass.unwrap_or(&environment.panorama)),
            BindingResource::Sampler(&clamped),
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
