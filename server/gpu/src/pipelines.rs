//! Builds each render pipeline when it is first needed.

use std::sync::Arc;
use std::time::Duration;

use oriel_render::{Cache, RenderError, Variant, WeakAsset};
use wgpu::{ColorTargetState, CompareFunction, VertexBufferLayout, VertexStepMode};

use crate::cover::cover_pipeline;
use crate::field::FieldPasses;
use crate::gpu::Gpu;
use crate::layouts::{self, InstanceRecord, LineVertex};
use crate::shader;

/// How long a pipeline outlives the geometry that it last drew, in case another world wants it.
const GRACE: Duration = Duration::from_secs(30);

/// A shader, and for those that draw geometry, the maps in the bind group of the material.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Program {
    Shade { maps: Variant },
    Measure { maps: Variant },
    Backdrop,
    Overlay,
}

impl Program {
    fn root(self) -> &'static str {
        match self {
            Self::Shade { .. } => "shade",
            Self::Measure { .. } => "measure",
            Self::Backdrop => "backdrop",
            Self::Overlay => "overlay",
        }
    }

    fn maps(self) -> Option<Variant> {
        match self {
            Self::Shade { maps } | Self::Measure { maps } => Some(maps),
            Self::Backdrop | Self::Overlay => None,
        }
    }
}

pub(crate) struct Pipelines {
    gpu: Arc<Gpu>,
    pub programs: Cache<(Program, Variant), wgpu::RenderPipeline>,
    field: Cache<(), FieldPasses>,
    /// These pipelines are keyed by their shader's name.
    covers: Cache<&'static str, wgpu::RenderPipeline>,
}

impl Pipelines {
    pub(crate) fn new(gpu: Arc<Gpu>) -> Self {
        Self { gpu, programs: Cache::default(), field: Cache::default(), covers: Cache::default() }
    }

    /// The pipeline is kept for as long as `user` is, and a little longer.
    pub(crate) fn program(
        &self,
        program: Program,
        variant: Variant,
        user: Option<&WeakAsset>,
    ) -> Result<Arc<wgpu::RenderPipeline>, RenderError> {
        let build = || {
            let field = variant.contains(Variant::FIELD).then(|| self.field_passes()).transpose()?;
            self.gpu.guarded(|| build(&self.gpu, program, variant, field.as_deref()))
        };
        self.programs.get_or_build((program, variant), || user.into_iter().cloned().collect(), build)
    }

    pub(crate) fn field_passes(&self) -> Result<Arc<FieldPasses>, RenderError> {
        self.field.get_or_build((), Vec::new, || self.gpu.guarded(|| FieldPasses::new(&self.gpu.device)))
    }

    pub(crate) fn encode(&self) -> Result<Arc<wgpu::RenderPipeline>, RenderError> {
        self.cover("encode", layouts::encode_layout, layouts::ENCODED_FORMAT)
    }

    pub(crate) fn blur(&self) -> Result<Arc<wgpu::RenderPipeline>, RenderError> {
        self.cover("blur", layouts::blur_layout, layouts::COLOR_FORMAT)
    }

    fn cover(
        &self,
        name: &'static str,
        layout: fn(&wgpu::Device) -> wgpu::BindGroupLayout,
        format: wgpu::TextureFormat,
    ) -> Result<Arc<wgpu::RenderPipeline>, RenderError> {
        let build = || {
            let module = shader::module(&self.gpu.device, name, &[""; 0])?;
            Ok(cover_pipeline(&self.gpu.device, name, &module, [&layout(&self.gpu.device)], format))
        };
        self.covers.get_or_build(name, Vec::new, || self.gpu.guarded(build))
    }

    pub(crate) fn trim(&self, max_idle: Duration) {
        self.programs.trim_with_grace(max_idle, GRACE);
    }
}

fn build(
    gpu: &Gpu,
    program: Program,
    variant: Variant,
    field: Option<&FieldPasses>,
) -> Result<wgpu::RenderPipeline, RenderError> {
    let _span = tracing::debug_span!("pipeline", ?program, ?variant).entered();
    let module = shader::module(&gpu.device, program.root(), &variant.names())?;
    let material = program.maps().map(|maps| layouts::material_layout(&gpu.device, maps));
    let shadows = variant.contains(Variant::SHADOWS).then(|| layouts::shadow_layout(&gpu.device));
    let field = field.map(|field| field.tracer.lookup_layout());
    let groups = [Some(&gpu.frame_layout), material.as_ref(), field, shadows.as_ref()];
    let layout = gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: Some(program.root()),
        bind_group_layouts: &groups[..=groups.iter().rposition(Option::is_some).unwrap_or(0)],
        immediate_size: 0,
    });
    let buffers = vertex_buffers(program, variant);
    let buffers: Vec<_> = buffers
        .iter()
        .map(|(stride, step_mode, attributes)| {
            Some(VertexBufferLayout { array_stride: *stride, step_mode: *step_mode, attributes })
        })
        .collect();
    let samples = if variant.contains(Variant::MULTISAMPLE) { layouts::SAMPLES } else { 1 };
    Ok(gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(&format!("{} {}", program.root(), variant.names().join(" "))),
        layout: Some(&layout),
        vertex: wgpu::VertexState {
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &buffers,
        },
        fragment: Some(wgpu::FragmentState {
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &targets(program, variant),
        }),
        primitive: primitive_state(variant),
        depth_stencil: Some(depth_state(program, variant, gpu.subpixel_bits)),
        multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
        multiview_mask: None,
        cache: None,
    }))
}

/// The stride, step and attributes of each vertex buffer slot.
fn vertex_buffers(program: Program, variant: Variant) -> Vec<(u64, VertexStepMode, Vec<wgpu::VertexAttribute>)> {
    match program {
        Program::Backdrop => Vec::new(),
        Program::Overlay => {
            vec![(size_of::<LineVertex>() as u64, VertexStepMode::Vertex, LineVertex::ATTRIBUTES.into())]
        }
        Program::Shade { .. } | Program::Measure { .. } => {
            let instances =
                (size_of::<InstanceRecord>() as u64, VertexStepMode::Instance, InstanceRecord::attributes(variant));
            let read = layouts::VERTEX_STREAMS.into_iter().zip(0..).filter(|((flag, _), _)| variant.contains(*flag));
            let streams = read.map(|((_, format), shader_location)| {
                let attribute = wgpu::VertexAttribute { format, offset: 0, shader_location };
                (format.size(), VertexStepMode::Vertex, vec![attribute])
            });
            std::iter::once(instances).chain(streams).collect()
        }
    }
}

fn targets(program: Program, variant: Variant) -> Vec<Option<ColorTargetState>> {
    let target = |flag, format: wgpu::TextureFormat| variant.contains(flag).then(|| format.into());
    match program {
        Program::Measure { .. } if variant.contains(Variant::WRITES_SURFACE) => {
            vec![Some(layouts::SURFACE_FORMAT.into())]
        }
        Program::Measure { .. } if variant.contains(Variant::MULTISAMPLE) => {
            vec![Some(layouts::SOLID_DEPTH_FORMAT.into())]
        }
        Program::Measure { .. } => {
            let mut targets = vec![
                target(Variant::WRITES_ID, layouts::ID_FORMAT),
                target(Variant::WRITES_NORMAL, layouts::NORMAL_FORMAT),
                target(Variant::WRITES_OCCLUSION, layouts::OCCLUSION_FORMAT),
            ];
            while targets.pop_if(|target| target.is_none()).is_some() {}
            targets
        }
        Program::Shade { .. } | Program::Backdrop | Program::Overlay => {
            let blend = variant.contains(Variant::BLEND).then_some(wgpu::BlendState::ALPHA_BLENDING);
            vec![Some(ColorTargetState { blend, ..layouts::COLOR_FORMAT.into() })]
        }
    }
}

fn primitive_state(variant: Variant) -> wgpu::PrimitiveState {
    let topology = if variant.contains(Variant::TRIANGLES) {
        wgpu::PrimitiveTopology::TriangleList
    } else if variant.contains(Variant::LINES) {
        wgpu::PrimitiveTopology::LineList
    } else {
        wgpu::PrimitiveTopology::PointList
    };
    let culled = [(Variant::CULL_BACK, wgpu::Face::Back), (Variant::CULL_FRONT, wgpu::Face::Front)];
    wgpu::PrimitiveState {
        topology,
        front_face: if variant.contains(Variant::MIRRORED) { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw },
        cull_mode: culled.into_iter().find(|(flag, _)| variant.contains(*flag)).map(|(_, face)| face),
        ..Default::default()
    }
}

/// At equal depth the later fragment wins, as on the native renderer.
fn depth_state(program: Program, variant: Variant, subpixel_bits: u32) -> wgpu::DepthStencilState {
    let compare = match (variant.contains(Variant::ORTHOGRAPHIC), variant.contains(Variant::HIDDEN)) {
        (false, false) => CompareFunction::GreaterEqual,
        (false, true) => CompareFunction::Less,
        (true, false) => CompareFunction::LessEqual,
        (true, true) => CompareFunction::Greater,
    };
    // Snapping moves each of two planes by up to half a step of the grid. `vertex.wesl` adds the rest of a decal's bias.
    let towards_eye = if variant.contains(Variant::ORTHOGRAPHIC) { -1.0 } else { 1.0 };
    let slope_scale = if variant.is_decal() { towards_eye * 3.0 / (1 << subpixel_bits.min(16)) as f32 } else { 0.0 };
    wgpu::DepthStencilState {
        format: layouts::DEPTH_FORMAT,
        depth_write_enabled: Some(program != Program::Backdrop && !variant.contains(Variant::BLEND)),
        depth_compare: Some(compare),
        stencil: Default::default(),
        bias: wgpu::DepthBiasState { slope_scale, ..Default::default() },
    }
}
