//! The passes of a frame. A plain frame has only the colour pass.

use glam::{UVec2, Vec4};
use oriel_field::WithGlass;
use oriel_packet::{DebugLine, FramePacket};
use oriel_render::{ColorPass, RenderError, TracePlan, Variant};
use oriel_scene::{Background, OutputKind};
use wgpu::{Color, TextureFormat, TextureUsages};

use super::batches::Batch;
use super::globals::solid_depth_shape;
use super::recorder::{PassStep, Recorder};
use crate::cover::{cover, cover_level};
use crate::field::FieldVolume;
use crate::gpu::scratch::{ScratchBuffer, ScratchTexture, TextureShape};
use crate::layouts::{self, LineVertex};
use crate::pipelines::Program;
use crate::projection::DepthMapping;
use crate::readback::Download;
use crate::resident::Resident;
use crate::slices::{Slicer, Targets};

pub(super) struct Passes<'a> {
    pub packet: &'a FramePacket,
    pub slicer: Slicer<'a>,
    pub recorder: Recorder<'a>,
    pub downloads: Vec<Download>,
    /// No other frame may take these until this one is submitted.
    pub textures: Vec<ScratchTexture>,
    pub buffers: Vec<ScratchBuffer>,
}

impl<'a> Passes<'a> {
    /// Draws normals and depth at a reduced size, and traces ambient occlusion and shadows from them.
    pub(super) fn trace(&mut self, volume: &WithGlass<FieldVolume>, plan: &TracePlan) -> Result<(), RenderError> {
        let size = self.size().map(|side| side.div_ceil(plan.divisor));
        let surface = self.target("surfaces", size, layouts::SURFACE_FORMAT, 1)?;
        let depth = self.target("depth", size, layouts::DEPTH_FORMAT, 1)?;
        let targets = Targets {
            size,
            viewport: self.size().as_vec2() / plan.divisor as f32,
            ..self.targets("surfaces", vec![Some((&surface, Color::TRANSPARENT))], &depth)
        };
        let flags = self.camera_flags() | Variant::WRITES_SURFACE;
        let traced = self.batches().filter(|batch| batch.traits.is_traced());
        let steps: Vec<_> = traced.map(|batch| measure_step(batch, flags)).collect();
        self.recorder.pass(&mut self.slicer, &targets, &steps)?;
        let field = self.recorder.resident.pipelines.field_passes()?;
        self.recorder.visibility =
            Some(field.tracer.light(&mut self.slicer, volume, (&self.packet.main.camera, plan), &surface)?);
        Ok(())
    }

    pub(super) fn show_field(&mut self, volume: &WithGlass<FieldVolume>) -> Result<(), RenderError> {
        let color = self.target("colour", self.size(), layouts::COLOR_FORMAT, 1)?;
        self.recorder.resident.pipelines.field_passes()?.tracer.debug_view(
            &mut self.slicer,
            volume,
            &self.packet.main.camera,
            &color,
        )?;
        self.encode(&color)
    }

    /// Tells shading which samples of a pixel a triangle wins, so that it looks its shadows up at one of those.
    pub(super) fn draw_solid_depth(&mut self) -> Result<(), RenderError> {
        let winners = self.lease(solid_depth_shape(self.size()))?;
        let depth = self.target("depth", self.size(), layouts::DEPTH_FORMAT, layouts::SAMPLES)?;
        let flags = self.camera_flags() | Variant::MULTISAMPLE;
        let solid = self.batches().filter(|batch| !batch.traits.intersects(Variant::BLEND | Variant::TRANSMISSION));
        let steps: Vec<_> = solid.map(|batch| measure_step(batch, flags)).collect();
        let nothing = Color { r: f32::MAX.into(), ..Color::TRANSPARENT };
        let targets = self.targets("solid depth", vec![Some((&winners, nothing))], &depth);
        self.recorder.pass(&mut self.slicer, &targets, &steps)?;
        self.recorder.pictures.solid_depth = Some(winners);
        Ok(())
    }

    /// Draws all that is not transmissive, blurs it, and lets the later passes read it.
    pub(super) fn draw_behind_glass(&mut self) -> Result<(), RenderError> {
        let (Resident { gpu, assets, pipelines, .. }, size) = (self.recorder.resident, self.size());
        let mips = size.max_element().ilog2() + 1;
        let picture =
            self.lease(TextureShape { mips, ..target_shape("behind glass", size, layouts::COLOR_FORMAT, 1) })?;
        let level = |base_mip_level| {
            let descriptor =
                wgpu::TextureViewDescriptor { base_mip_level, mip_level_count: Some(1), ..Default::default() };
            picture.texture().create_view(&descriptor)
        };
        self.shade(ColorPass::BehindGlass, &level(0))?;
        let (pipeline, sampler) = (pipelines.blur()?, assets.clamped_sampler()?);
        for mip in 1..mips {
            let source = level(mip - 1);
            let resources = [wgpu::BindingResource::TextureView(&source), wgpu::BindingResource::Sampler(&sampler)];
            let group = layouts::bind_group(&gpu.device, "blur", &layouts::blur_layout(&gpu.device), resources);
            cover_level(&mut self.slicer, "blur", (&pipeline, 2), &[group], (&level(mip), mip), 0)?;
        }
        self.recorder.pictures.behind_glass = Some(picture);
        Ok(())
    }

    /// Draws one of the two colour outputs.
    pub(super) fn draw_color(&mut self, pass: ColorPass) -> Result<(), RenderError> {
        let color = self.target("colour", self.size(), layouts::COLOR_FORMAT, 1)?;
        self.shade(pass, &color)?;
        if pass == ColorPass::Linear { self.download(OutputKind::LinearColor, &color) } else { self.encode(&color) }
    }

    /// Draws the solid phases, the environment behind them, the blended phases, and the overlay.
    fn shade(&mut self, pass: ColorPass, color: &wgpu::TextureView) -> Result<(), RenderError> {
        let (options, background) = (&self.packet.view.options, pass.background(self.packet));
        let samples = if options.antialias { layouts::SAMPLES } else { 1 };
        let multisampled = options
            .antialias
            .then(|| self.target("samples", self.size(), layouts::COLOR_FORMAT, samples))
            .transpose()?;
        let depth = self.target("depth", self.size(), layouts::DEPTH_FORMAT, samples)?;
        let lines = self.upload_lines(pass.lines(self.packet))?;

        let flags = self.color_flags(pass) | self.field_flag();
        let common = flags & (Variant::ORTHOGRAPHIC | Variant::MULTISAMPLE);
        let shown = self.batches().filter(|batch| pass.shows(batch.traits, flags));
        let mut steps: Vec<_> = shown.clone().map(|batch| shade_step(batch, flags)).collect();
        if background == Background::Environment {
            let light = flags
                & (Variant::ENVIRONMENT_MAP
                    | Variant::ENVIRONMENT_COLOR
                    | Variant::TURNED
                    | Variant::TONE_MAPS
                    | Variant::LINEAR);
            let solid = shown.take_while(|batch| !batch.traits.contains(Variant::BLEND)).count();
            steps.insert(solid, PassStep::Plain(Program::Backdrop, common | light | Variant::TRIANGLES, None, 3));
        }
        if let Some(lines) = &lines {
            let (overlay, count) = (common | Variant::LINES | Variant::BLEND, 2 * self.packet.main.lines.len() as u32);
            steps.extend(
                [overlay | Variant::HIDDEN, overlay]
                    .map(|flags| PassStep::Plain(Program::Overlay, flags, Some(lines), count)),
            );
        }

        let drawn = Some((multisampled.as_ref().unwrap_or(color), clear_color(background)));
        let targets =
            Targets { resolve: options.antialias.then_some(color), ..self.targets("shade", vec![drawn], &depth) };
        self.recorder.pass(&mut self.slicer, &targets, &steps)
    }

    fn encode(&mut self, color: &wgpu::TextureView) -> Result<(), RenderError> {
        let (Resident { gpu, pipelines, .. }, encoded) =
            (self.recorder.resident, self.target("encoded colour", self.size(), layouts::ENCODED_FORMAT, 1)?);
        let resources = [wgpu::BindingResource::TextureView(color)];
        let group = layouts::bind_group(&gpu.device, "encode", &layouts::encode_layout(&gpu.device), resources);
        cover(&mut self.slicer, "encode", (&*pipelines.encode()?, 1), &[group], &encoded, 0)?;
        self.download(OutputKind::Color, &encoded)
    }

    /// Draws the outputs other than colour, with one sample at the centre of each pixel.
    pub(super) fn measure(&mut self, download_ids: bool) -> Result<(), RenderError> {
        let view = &self.packet.view;
        let mut optional =
            |label, kind, format| view.wants(kind).then(|| self.target(label, self.size(), format, 1)).transpose();
        let normal = optional("normals", OutputKind::Normal, layouts::NORMAL_FORMAT)?;
        let occlusion = optional("occlusion", OutputKind::Occlusion, layouts::OCCLUSION_FORMAT)?;
        let id = self.target("ids", self.size(), layouts::ID_FORMAT, 1)?;
        let depth = self.target("depth", self.size(), layouts::DEPTH_FORMAT, 1)?;

        let flags = self.camera_flags()
            | Variant::WRITES_ID
            | Variant::WRITES_NORMAL.when(normal.is_some())
            | (Variant::WRITES_OCCLUSION | self.field_flag() | self.color_flags(ColorPass::Displayed).sun_shadow())
                .when(occlusion.is_some());
        let mut colors = vec![
            Some((&id, Color::TRANSPARENT)),
            normal.as_ref().map(|normal| (normal, Color::TRANSPARENT)),
            occlusion.as_ref().map(|occlusion| (occlusion, Color::WHITE)),
        ];
        while colors.pop_if(|target| target.is_none()).is_some() {}
        let measured = self.batches().filter(|batch| !batch.traits.contains(Variant::GROUND));
        let steps: Vec<_> = measured.map(|batch| measure_step(batch, flags)).collect();
        let targets = self.targets("measure", colors, &depth);
        self.recorder.pass(&mut self.slicer, &targets, &steps)?;

        let images = [
            (OutputKind::Id, download_ids.then_some(id)),
            (OutputKind::Depth, view.wants(OutputKind::Depth).then_some(depth)),
            (OutputKind::Normal, normal),
            (OutputKind::Occlusion, occlusion),
        ];
        images
            .iter()
            .try_for_each(|(kind, target)| target.as_ref().map_or(Ok(()), |target| self.download(*kind, target)))
    }

    fn batches(&self) -> impl Iterator<Item = &'a Batch> + Clone + use<'a> {
        self.recorder.batches.list.iter()
    }

    fn size(&self) -> UVec2 {
        UVec2::new(self.packet.main.camera.width, self.packet.main.camera.height)
    }

    fn camera_flags(&self) -> Variant {
        Variant::ORTHOGRAPHIC.when(self.packet.main.camera.orthographic)
    }

    fn color_flags(&self, pass: ColorPass) -> Variant {
        Variant::of_colors(self.packet, &self.recorder.globals.lights, pass)
    }

    fn field_flag(&self) -> Variant {
        Variant::FIELD.when(self.recorder.visibility.is_some())
    }

    fn target(
        &mut self,
        label: &'static str,
        size: UVec2,
        format: TextureFormat,
        samples: u32,
    ) -> Result<wgpu::TextureView, RenderError> {
        self.lease(target_shape(label, size, format, samples))
    }

    fn lease(&mut self, shape: TextureShape) -> Result<wgpu::TextureView, RenderError> {
        let lease = self.recorder.resident.gpu.scratch_texture(shape)?;
        let view = lease.clone();
        self.textures.push(lease);
        Ok(view)
    }

    fn targets<'t>(
        &self,
        label: &'static str,
        colors: Vec<Option<(&'t wgpu::TextureView, Color)>>,
        depth: &'t wgpu::TextureView,
    ) -> Targets<'t> {
        let depth = Some((depth, DepthMapping::new(&self.packet.main.camera).farthest()));
        Targets { label, colors, resolve: None, depth, size: self.size(), viewport: self.size().as_vec2() }
    }

    fn upload_lines(&mut self, lines: &[DebugLine]) -> Result<Option<wgpu::Buffer>, RenderError> {
        if lines.is_empty() {
            return Ok(None);
        }
        let ends = lines.iter().flat_map(|line| [(line.from, line.color), (line.to, line.color)]);
        let vertices: Vec<_> =
            ends.map(|(at, color)| LineVertex { position: (at - self.packet.main.camera.eye).into(), color }).collect();
        let lease = self.recorder.resident.gpu.scratch_upload(
            "overlay",
            bytemuck::cast_slice(&vertices),
            wgpu::BufferUsages::VERTEX,
        )?;
        let buffer = lease.clone();
        self.buffers.push(lease);
        Ok(Some(buffer))
    }

    fn download(&mut self, kind: OutputKind, target: &wgpu::TextureView) -> Result<(), RenderError> {
        self.downloads.push(Download::record(
            &self.recorder.resident.gpu,
            &mut self.slicer.encoder,
            kind,
            target.texture(),
        )?);
        Ok(())
    }
}

fn target_shape(label: &'static str, size: UVec2, format: TextureFormat, samples: u32) -> TextureShape {
    let read =
        if samples == 1 { TextureUsages::COPY_SRC | TextureUsages::TEXTURE_BINDING } else { TextureUsages::empty() };
    TextureShape { label, size, format, samples, mips: 1, usage: TextureUsages::RENDER_ATTACHMENT | read }
}

fn shade_step(batch: &Batch, flags: Variant) -> PassStep<'_> {
    PassStep::Batch(batch, Program::Shade { maps: batch.material.maps }, batch.traits.shaded(flags))
}

fn measure_step(batch: &Batch, flags: Variant) -> PassStep<'_> {
    PassStep::Batch(batch, Program::Measure { maps: batch.material.maps }, batch.traits.measured(flags))
}

/// The colour is premultiplied by alpha, as blending and resolving need.
fn clear_color(background: Background) -> Color {
    let straight = match background {
        Background::Color(color) => color.clamp(Vec4::ZERO, Vec4::ONE),
        Background::Environment => Vec4::W,
    };
    let [r, g, b, a] = (straight * straight.w).with_w(straight.w).as_dvec4().to_array();
    Color { r, g, b, a }
}
