//! Runs `field_composite.wesl`.

use bytemuck::Pod;
use oriel_field::Update;
use oriel_field::batch::BrickBatch;

use super::proxies::ResidentProxies;
use crate::gpu::Gpu;
use crate::layouts::bind_group;
use crate::shader;
use crate::upload::buffer_with;
use oriel_render::Cache;
use oriel_render::RenderError;
use oriel_render::Supervisor;

/// A step turns the shader's loops at most six times, which keeps a round well under lavapipe's 65,535.
pub(super) const STEPS_A_ROUND: u32 = 8192;
/// The size of `Search` in the shader, for each cell of a brick.
const SEARCH_BYTES_A_BRICK: u64 = 24 * 64;
/// A binding cannot be empty, nor shorter than one element.
const SMALLEST_BUFFER: usize = 128;

#[derive(Default)]
pub(crate) struct Compositor {
    pipeline: Cache<(), wgpu::ComputePipeline>,
}

impl Compositor {
    /// Submits the work that writes the cells of `update` to `cells`. Each batch waits for the one before it, so that
    /// other worlds' frames run between them.
    pub(super) fn run(
        &self,
        gpu: &Gpu,
        (update, proxies): (&Update, &ResidentProxies),
        cells: &wgpu::TextureView,
        supervisor: &dyn Supervisor,
    ) -> Result<(), RenderError> {
        let (device, mut running) = (&gpu.device, None);
        let pipeline = self.pipeline.get_or_build((), Vec::new, || pipeline(device))?;
        let [nodes, triangles] = proxies.buffers();
        let placements = storage(device, &update.packed_placements(|proxy| proxies.first(proxy)))?;
        for batch in update.batches() {
            let (bricks, binned) = (storage(device, &batch.bricks)?, storage(device, &batch.binned)?);
            // A new buffer is all zeros, which is how a search starts.
            let searches = device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("field searches"),
                size: batch.bricks.len() as u64 * SEARCH_BYTES_A_BRICK,
                usage: wgpu::BufferUsages::STORAGE,
                mapped_at_creation: false,
            });
            let buffers = [nodes, triangles, &placements, &bricks, &binned, &searches];
            let resources = buffers.map(wgpu::Buffer::as_entire_binding).into_iter();
            let resources = resources.chain([wgpu::BindingResource::TextureView(cells)]);
            let group = bind_group(device, "field composite", &pipeline.get_bind_group_layout(0), resources);
            running.take().map_or(Ok(()), |submission| gpu.wait_for(submission))?;
            supervisor.proceed()?;
            running = Some(gpu.submit(rounds(device, &pipeline, &group, &batch))?);
        }
        Ok(())
    }
}

/// Records as many dispatches as the longest search can need. Each covers the bricks that may not have finished.
fn rounds(
    device: &wgpu::Device,
    pipeline: &wgpu::ComputePipeline,
    group: &wgpu::BindGroup,
    batch: &BrickBatch,
) -> wgpu::CommandEncoder {
    let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("field composite") });
    let mut pass = encoder
        .begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some("field composite"), timestamp_writes: None });
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, group, &[]);
    for steps_done in (0..batch.bricks[0].steps).step_by(STEPS_A_ROUND as usize) {
        pass.dispatch_workgroups(batch.bricks.partition_point(|brick| brick.steps > steps_done) as u32, 1, 1);
    }
    drop(pass);
    encoder
}

fn pipeline(device: &wgpu::Device) -> Result<wgpu::ComputePipeline, RenderError> {
    let constants = [("STEPS_A_ROUND", f64::from(STEPS_A_ROUND))];
    Ok(device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("field composite"),
        layout: None,
        module: &shader::module(device, "field_composite", &[""; 0])?,
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() },
        cache: None,
    }))
}

fn storage<T: Pod>(device: &wgpu::Device, items: &[T]) -> Result<wgpu::Buffer, RenderError> {
    let contents = if items.is_empty() { &[0; SMALLEST_BUFFER] } else { bytemuck::cast_slice(items) };
    let limit = device.limits().max_storage_buffer_binding_size;
    RenderError::check_limit("the size of the distance field's geometry", contents.len() as u64, limit)?;
    Ok(buffer_with(device, "field composite", contents, wgpu::BufferUsages::STORAGE))
}
