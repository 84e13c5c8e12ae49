//! What is the same for every draw of a frame: bind group 0.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3, Vec4};
use oriel_packet::FramePacket;
use oriel_render::{Lights, RenderError, Variant};
use oriel_scene::EnvironmentSource;
use wgpu::{BindingResource, BufferUsages};

use super::light_grid::{self, GridShape};
use crate::gpu::Gpu;
use crate::projection;
use crate::scratch::ScratchBuffer;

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
    irradiance: [Vec4; 9],
}

pub(super) struct Globals {
    pub bind_group: wgpu::BindGroup,
    /// What the camera, the light and the display need of a shader.
    pub flags: Variant,
    /// The most lights that any pixel pays for, besides the sun.
    pub most_lights: u32,
    _leases: [ScratchBuffer; 3],
}

impl Globals {
    pub(super) fn upload(gpu: &Gpu, packet: &FramePacket) -> Result<Self, RenderError> {
        let lights = Lights::new(packet)?;
        let flags = Variant::of_colors(packet, &lights);
        let unbounded = (lights.listed.len() - lights.reaches.len()) as u32;
        let (grid, lists) = match flags.contains(Variant::LISTED_LIGHTS) {
            true => light_grid::bin(&packet.main.camera, unbounded, &lights.reaches),
            false => Default::default(),
        };
        let environment = gpu.environment(packet.environment_map.as_ref())?;
        let uniforms = uniforms(packet, &lights, grid, environment.irradiance);
        let buffers = [
            gpu.scratch_upload("frame", bytemuck::bytes_of(&uniforms), BufferUsages::UNIFORM)?,
            gpu.scratch_upload("lights", bytemuck::cast_slice(&lights.listed), BufferUsages::STORAGE)?,
            gpu.scratch_upload("light lists", bytemuck::cast_slice(&lists), BufferUsages::STORAGE)?,
        ];
        let resources = buffers.iter().map(|buffer| buffer.as_entire_binding()).chain([
            BindingResource::TextureView(&environment.reflections),
            BindingResource::TextureView(&environment.panorama),
            BindingResource::Sampler(&environment.sampler),
        ]);
        let bind_group = crate::layouts::bind_group(&gpu.device, "frame", &gpu.frame_layout, resources);
        Ok(Self { bind_group, flags, most_lights: grid.most_lights(&lists), _leases: buffers })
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
        environment_intensity: packet.environment.intensity,
        ray_from_clip: [rays.x_axis, rays.y_axis, rays.z_axis].map(|column| column.extend(0.0)),
        light_grid,
        environment_turn: oriel_render::environment_turn(packet).extend(0.0).extend(0.0),
        irradiance,
    }
}
