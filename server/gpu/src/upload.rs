//! Buffers that are written once.

/// A buffer that holds `contents`, whose length is a multiple of four.
///
/// Where the device is lost or full, the buffer is invalid and [`Gpu::guarded`](crate::gpu::Gpu::guarded) says why.
/// wgpu's own `create_buffer_init` panics there.
pub(crate) fn buffer_with(
    device: &wgpu::Device,
    label: &str,
    contents: &[u8],
    usage: wgpu::BufferUsages,
) -> wgpu::Buffer {
    let (label, size) = (Some(label), contents.len() as u64);
    let buffer = device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: true });
    if buffer.get_mapped_range_mut(..).map(|mut mapped| mapped.copy_from_slice(contents)).is_ok() {
        buffer.unmap();
    }
    buffer
}
