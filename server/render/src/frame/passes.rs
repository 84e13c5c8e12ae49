//! The passes of a frame. A plain frame has only the colour pass.

use glam::{UVec2, Vec4};
use oriel_packet::FramePacket;
use oriel_scene::{Background, DebugView, OutputKind};
use wgpu::{Color, TextureFormat, TextureUsages};

use super::batches::Batch;
use super::recorder::{Recorder, Step, Targets};
use crate::RenderError;
use crate::field::FieldVolume;
use crate::layouts::{self, LineVertex};
use crate::pipelines::Program;
use crate::projection::DepthMapping;
use crate::readback::Download;
use crate::scratch::{ScratchBuffer, ScratchTexture, TextureShape};
use crate::srgb::SRGB;
use crate::variant::Variant;

pub(super) struct Passes<'a> {
    pub packet: &'a FramePacket,
    pub recorder: Recorder<'a>,
    pub downloads: Vec<Download>,
    /// No other frame may take these until this one is submitted.
    pub textures: Vec<ScratchTexture>,
    pub buffers: Vec<ScratchBuffer>,
}

impl<'a> Passes<'a> {
    /// Draws normals and depth at a reduced size, and traces ambient occlusion and shadows from them.
    pub(super) fn trace(&mut self, volume: &FieldVolume) -> Result<(), RenderError> {
        let gpu = self.recorder.gpu;
        let field = gpu.field_passes()?;
        let divisor = field.divisor(self.packet);
        let size = self.size().map(|side| side.div_ceil(divisor));
        let surface = self.target(size, layouts::SURFACE_FORMAT, 1)?;
        let depth = self.target(size, layouts::DEPTH_FORMAT, 1)?;
        let targets = Targets {
            viewport: self.size().as_vec2() / divisor as f32,
            ..self.targets([(Some(&surface), Color::TRANSPARENT)], &depth)
        };
        let flags = self.camera_flags() | Variant::WRITES_SURFACE;
        let traced = self.batches().filter(|batch| batch.traits.is_traced());
        self.recorder.pass(&targets, &traced.map(|batch| measure_step(batch, flags)).collect::<Vec<_>>())?;
        self.recorder.visibility =
            Some(field.light(&gpu.device, &mut self.recorder.encoder, volume, self.packet, &surface)?);
        Ok(())
    }

    pub(super) fn show_field(&mut self, volume: &FieldVolume) -> Result<(), RenderError> {
        let gpu = self.recorder.gpu;
        let color = self.target(self.size(), layouts::COLOR_FORMAT, 1)?;
        gpu.field_passes()?.debug_view(&gpu.device, &mut self.recorder.encoder, volume, self.packet, &color)?;
        self.download(OutputKind::Color, &color)
    }

    /// Draws the colour output: opaque batches, the environment behind them, blended batches, and then overlays.
    pub(super) fn shade(&mut self, light_flags: Variant) -> Result<(), RenderError> {
        let options = &self.packet.view.options;
        let samples = if options.antialias { layouts::SAMPLES } else { 1 };
        let color = self.target(self.size(), layouts::COLOR_FORMAT, 1)?;
        let multisampled =
            options.antialias.then(|| self.target(self.size(), layouts::COLOR_FORMAT, samples)).transpose()?;
        let depth = self.target(self.size(), layouts::DEPTH_FORMAT, samples)?;
        let lines = self.upload_lines()?;

        let common = self.camera_flags() | Variant::MULTISAMPLE.when(options.antialias);
        let tinted = matches!(options.debug_view, Some(DebugView::Rooms | DebugView::Levels | DebugView::Clusters));
        let flags = common | light_flags | self.field_flag() | Variant::TINT.when(tinted);
        // A software driver's sRGB targets cost more than the shading does, so there opaque surfaces encode for themselves.
        let encode = Variant::ENCODE_SRGB.when(self.recorder.gpu.software && !options.antialias);
        let is_blended = |batch: &&Batch| batch.traits.contains(Variant::BLEND);
        let mut steps: Vec<_> =
            self.batches().filter(|batch| !is_blended(batch)).map(|batch| shade_step(batch, flags | encode)).collect();
        let opaque = steps.len();
        if options.background == Background::Environment {
            let light = light_flags
                & (Variant::ENVIRONMENT_MAP | Variant::ENVIRONMENT_COLOR | Variant::TURNED | Variant::TONE_MAP);
            steps.push(Step::Plain(Program::Backdrop, common | light | Variant::TRIANGLES, None, 3));
        }
        steps.extend(self.batches().filter(is_blended).map(|batch| shade_step(batch, flags)));
        if let Some(lines) = &lines {
            let (overlay, count) = (common | Variant::LINES | Variant::BLEND, 2 * self.packet.lines.len() as u32);
            steps.extend(
                [overlay | Variant::HIDDEN, overlay]
                    .map(|flags| Step::Plain(Program::Overlay, flags, Some(lines), count)),
            );
        }

        let drawn = (Some(multisampled.as_ref().unwrap_or(&color)), clear_color(options.background));
        let targets = Targets { resolve: options.antialias.then_some(&color), ..self.targets([drawn], &depth) };
        if encode.is_empty() {
            self.recorder.pass(&targets, &steps)?;
        } else {
            self.encode_and_blend(targets, &color, steps.split_at(opaque))?;
        }
        self.download(OutputKind::Color, &color)
    }

    /// Runs the first steps on the colour's bytes, and the others, if there are any, in linear light.
    fn encode_and_blend(
        &mut self,
        targets: Targets<'_>,
        color: &wgpu::TextureView,
        (encoded, linear): (&[Step<'_>], &[Step<'_>]),
    ) -> Result<(), RenderError> {
        let format = Some(layouts::ENCODED_COLOR_FORMAT);
        let bytes = color.texture().create_view(&wgpu::TextureViewDescriptor { format, ..Default::default() });
        let Color { r, g, b, a } = targets.clear_colors[0];
        let [r, g, b] = [r, g, b].map(|channel| f64::from(SRGB.encode(channel as f32)) / 255.0);
        self.recorder.pass(&self.targets([(Some(&bytes), Color { r, g, b, a })], targets.depth), encoded)?;
        if linear.is_empty() { Ok(()) } else { self.recorder.pass(&Targets { resumed: true, ..targets }, linear) }
    }

    /// Draws the outputs other than colour, with one sample at the centre of each pixel.
    pub(super) fn measure(&mut self, download_ids: bool) -> Result<(), RenderError> {
        let view = &self.packet.view;
        let mut optional = |kind, format| view.wants(kind).then(|| self.target(self.size(), format, 1)).transpose();
        let normal = optional(OutputKind::Normal, layouts::NORMAL_FORMAT)?;
        let occlusion = optional(OutputKind::Occlusion, layouts::OCCLUSION_FORMAT)?;
        let id = self.target(self.size(), layouts::ID_FORMAT, 1)?;
        let depth = self.target(self.size(), layouts::DEPTH_FORMAT, 1)?;

        let flags = self.camera_flags()
            | Variant::WRITES_ID
            | Variant::WRITES_NORMAL.when(normal.is_some())
            | (Variant::WRITES_OCCLUSION | self.field_flag()).when(occlusion.is_some());
        let colors = [
            (Some(&id), Color::TRANSPARENT),
            (normal.as_ref(), Color::TRANSPARENT),
            (occlusion.as_ref(), Color::WHITE),
        ];
        let used = colors.iter().rposition(|(target, _)| target.is_some()).map_or(0, |last| last + 1);
        let steps: Vec<_> = self.batches().map(|batch| measure_step(batch, flags)).collect();
        self.recorder.pass(&self.targets(colors.into_iter().take(used), &depth), &steps)?;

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

    fn batches(&self) -> impl Iterator<Item = &'a Batch> + use<'a> {
        self.recorder.batches.list.iter()
    }

    fn size(&self) -> UVec2 {
        UVec2::new(self.packet.camera.width, self.packet.camera.height)
    }

    fn camera_flags(&self) -> Variant {
        Variant::ORTHOGRAPHIC.when(self.packet.camera.orthographic)
    }

    fn field_flag(&self) -> Variant {
        Variant::FIELD.when(self.recorder.visibility.is_some())
    }

    fn target(&mut self, size: UVec2, format: TextureFormat, samples: u32) -> Result<wgpu::TextureView, RenderError> {
        let read = if samples == 1 {
            TextureUsages::COPY_SRC | TextureUsages::TEXTURE_BINDING
        } else {
            TextureUsages::empty()
        };
        let usage = TextureUsages::RENDER_ATTACHMENT | read;
        let lease = self.recorder.gpu.scratch_texture(TextureShape { size, format, samples, usage })?;
        let view = lease.clone();
        self.textures.push(lease);
        Ok(view)
    }

    fn targets<'t>(
        &self,
        colors: impl IntoIterator<Item = (Option<&'t wgpu::TextureView>, Color)>,
        depth: &'t wgpu::TextureView,
    ) -> Targets<'t> {
        let (colors, clear_colors) = colors.into_iter().unzip();
        let clear_depth = DepthMapping::new(&self.packet.camera).farthest();
        Targets {
            colors,
            resolve: None,
            depth,
            resumed: false,
            clear_colors,
            clear_depth,
            viewport: self.size().as_vec2(),
        }
    }

    fn upload_lines(&mut self) -> Result<Option<wgpu::Buffer>, RenderError> {
        if self.packet.lines.is_empty() {
            return Ok(None);
        }
        let ends = self.packet.lines.iter().flat_map(|line| [(line.from, line.color), (line.to, line.color)]);
        let vertices: Vec<_> =
            ends.map(|(at, color)| LineVertex { position: (at - self.packet.camera.eye).into(), color }).collect();
        let lease = self.recorder.gpu.scratch_upload(bytemuck::cast_slice(&vertices), wgpu::BufferUsages::VERTEX)?;
        let buffer = lease.clone();
        self.buffers.push(lease);
        Ok(Some(buffer))
    }

    fn download(&mut self, kind: OutputKind, target: &wgpu::TextureView) -> Result<(), RenderError> {
        self.downloads.push(Download::record(self.recorder.gpu, &mut self.recorder.encoder, kind, target.texture())?);
        Ok(())
    }
}

fn shade_step(batch: &Batch, flags: Variant) -> Step<'_> {
    Step::Batch(batch, Program::Shade { maps: batch.maps() }, batch.traits.shaded(flags))
}

fn measure_step(batch: &Batch, flags: Variant) -> Step<'_> {
    Step::Batch(batch, Program::Measure { maps: batch.maps() }, batch.traits.measured(flags))
}

/// Multiplied by alpha, as blending and resolving need.
fn clear_color(background: Background) -> Color {
    let straight = match background {
        Background::Color(color) => color.clamp(Vec4::ZERO, Vec4::ONE),
        Background::Environment => Vec4::W,
    };
    let [r, g, b, a] = (straight * straight.w).with_w(straight.w).as_dvec4().to_array();
    Color { r, g, b, a }
}
