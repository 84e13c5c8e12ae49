//! Runs `field_composite.wesl`.

use bytemuck::Pod;
use oriel_field::Update;
use oriel_field::batch::{Batch, ProxyTable};

use super::bindings::bind_group;
use crate::cache::Cache;
use crate::upload::buffer_with;
use crate::{RenderError, shader};

/// A step turns the shader's loops at most six times, which keeps a round well under lavapipe's 65,535.
pub(super) const STEPS_A_ROUND: u32 = 8192;
/// The size of `Search` in the shader, for each cell of a brick.
const SEARCH_BYTES_A_BRICK: u64 = 24 * 64;
/// A binding cannot be empty, nor shorter than one element.
const SMALLEST_BUFFER: usize = 128;

#[derive(Default)]
pub(super) struct Compositor {
    pipeline: Cache<(), wgpu::ComputePipeline>,
}

/// The meshes that a volume has needed so far, kept on the device from one composite to the next.
#[derive(Default)]
pub(super) struct ResidentProxies {
    table: ProxyTable,
    /// The nodes and the triangles.
    buffers: Option<[wgpu::Buffer; 2]>,
}

impl ResidentProxies {
    fn admit(&mut self, device: &wgpu::Device, update: &Update) -> Result<[wgpu::Buffer; 2], RenderError> {
        let changed = self.table.admit(update);
        if let Some(buffers) = self.buffers.as_ref().filter(|_| !changed) {
            return Ok(buffers.clone());
        }
        let proxies = || self.table.proxies().iter();
        let nodes: Vec<_> = proxies().flat_map(|proxy| &proxy.nodes).copied().collect();
        let triangles: Vec<_> = proxies().flat_map(|proxy| &proxy.triangles).copied().collect();
        Ok(self.buffers.insert([storage(device, &nodes)?, storage(device, &triangles)?]).clone())
    }
}

impl Compositor {
    /// Submits the work that writes the cells of `update` to `cells`.
    pub fn run(
        &self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        update: &Update,
        proxies: &mut ResidentProxies,
        cells: &wgpu::TextureView,
    ) -> Result<(), RenderError> {
        let pipeline = self.pipeline.get_or_build((), Vec::new, || pipeline(device))?;
        let [nodes, triangles] = proxies.admit(device, update)?;
        let placements = storage(device, &update.packed_placements(&proxies.table))?;
        for batch in update.batches() {
            let (bricks, binned) = (storage(device, &batch.bricks)?, storage(device, &batch.binned)?);
            // A new buffer is all zeros, which is how a search starts.
            let searches = device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("field searches"),
                size: batch.bricks.len() as u64 * SEARCH_BYTES_A_BRICK,
                usage: wgpu::BufferUsages::STORAGE,
                mapped_at_creation: false,
            });
            let buffers = [&nodes, &triangles, &placements, &bricks, &binned, &searches];
            let resources = buffers.map(wgpu::Buffer::as_entire_binding).into_iter();
            let resources = resources.chain([wgpu::BindingResource::TextureView(cells)]);
            let group = bind_group(device, &pipeline.get_bind_group_layout(0), resources);
            queue.submit([rounds(device, &pipeline, &group, &batch)]);
        }
        Ok(())
    }
}

/// As many dispatches as the longest search can need, each of the bricks that may not have finished.
fn rounds(
    device: &wgpu::Device,
    pipeline: &wgpu::ComputePipeline,
    group: &wgpu::BindGroup,
    batch: &Batch,
) -> wgpu::CommandBuffer {
    let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("field composite") });
    let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, group, &[]);
    for steps_done in (0..batch.bricks[0].steps).step_by(STEPS_A_ROUND as usize) {
        pass.dispatch_workgroups(batch.bricks.partition_point(|brick| brick.steps > steps_done) as u32, 1, 1);
    }
    drop(pass);
    encoder.finish()
}

fn pipeline(device: &wgpu::Device) -> Result<wgpu::ComputePipeline, RenderError> {
    let constants = [("STEPS_A_ROUND", f64::from(STEPS_A_ROUND))];
    Ok(device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("field composite"),
        layout: None,
        module: &shader::module(device, "field_composite", &[])?,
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
