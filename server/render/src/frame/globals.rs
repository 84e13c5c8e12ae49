//! What is the same for every draw of a frame: bind group 0.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3, Vec4};
use oriel_packet::FramePacket;
use oriel_scene::{EnvironmentSource, ToneMapping};
use wgpu::BindingResource;

use super::light_grid::GridShape;
use super::lights::{self, Lights};
use crate::gpu::Gpu;
use crate::scratch::ScratchBuffer;
use crate::variant::Variant;
use crate::{RenderError, projection};

/// `Frame` in `frame.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Uniforms {
    clip_from_relative: Mat4,
    forward: Vec3,
    exposure: f32,
    to_sun: Vec4,
    sun_color: Vec3,
    environment_intensity: f32,
    ray_from_clip: [Vec4; 3],
    light_grid: GridShape,
    environment_turn: Vec4,
    irradiance: [Vec4; 9],
}

pub(super) struct Globals {
    pub bind_group: wgpu::BindGroup,
    /// What the light and the display need of a shader.
    pub light_flags: Variant,
    _leases: (ScratchBuffer, Lights),
}

impl Globals {
    pub(super) fn upload(gpu: &Gpu, packet: &FramePacket) -> Result<Self, RenderError> {
        let lights = Lights::upload(gpu, packet)?;
        let environment = gpu.environment(packet.environment_map.as_ref())?;
        let mut uniforms = uniforms(packet, &lights, environment.irradiance);
        // An image that has not arrived yet leaves the studio in its place.
        let source = match packet.environment.source {
            EnvironmentSource::Texture(_) if packet.environment_map.is_some() => Variant::ENVIRONMENT_MAP,
            EnvironmentSource::Uniform(color) => {
                uniforms.irradiance[0] = color.extend(0.0);
                Variant::ENVIRONMENT_COLOR
            }
            _ => Variant::FILL_LIGHT.when(packet.lighting.is_empty()),
        };
        let buffer = gpu.scratch_upload(bytemuck::bytes_of(&uniforms), wgpu::BufferUsages::UNIFORM)?;
        let resources = [
            buffer.as_entire_binding(),
            BindingResource::TextureView(&lights.table),
            BindingResource::TextureView(&lights.lists),
            BindingResource::TextureView(&environment.reflections),
            BindingResource::TextureView(&environment.panorama),
            BindingResource::Sampler(&environment.sampler),
        ];
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: Some("frame"), layout: &gpu.frame_layout, entries: &entries };
        let tone_map = Variant::TONE_MAP.when(packet.view.options.tone_mapping == ToneMapping::PbrNeutral);
        Ok(Self {
            bind_group: gpu.device.create_bind_group(&descriptor),
            light_flags: lights.flags | source | tone_map | Variant::TURNED.when(packet.environment.rotation != 0.0),
            _leases: (buffer, lights),
        })
    }
}

fn uniforms(packet: &FramePacket, lights: &Lights, irradiance: [Vec4; 9]) -> Uniforms {
    let rays = projection::ray_from_clip(&packet.camera);
    let (sine, cosine) = packet.environment.rotation.sin_cos();
    let sun = lights.sun.as_ref();
    Uniforms {
        clip_from_relative: projection::clip_from_relative(&packet.camera),
        forward: packet.camera.forward(),
        exposure: packet.view.options.exposure,
        to_sun: sun.map_or(Vec3::Y, |sun| -sun.direction).extend(0.0),
        sun_color: sun.map_or(Vec3::ZERO, lights::illuminance),
        environment_intensity: packet.environment.intensity,
        ray_from_clip: [rays.x_axis, rays.y_axis, rays.z_axis].map(|column| column.extend(0.0)),
        light_grid: lights.shape,
        environment_turn: Vec4::new(cosine, sine, 0.0, 0.0),
        irradiance,
    }
}
