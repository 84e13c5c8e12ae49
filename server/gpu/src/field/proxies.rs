//! The meshes that a volume's composites read, kept on the device from one to the next.
//!
//! A new mesh is written after the others. When the buffers are full, or mostly hold meshes that have gone, they are
//! made anew at twice the size of what is left. So on average a mesh is uploaded a constant number of times.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use oriel_field::{Proxy, Update};
use oriel_render::RenderError;

use crate::gpu::Gpu;

/// A binding cannot be empty, nor shorter than one element.
const SMALLEST_BUFFER: u64 = 256;

#[derive(Default)]
pub(super) struct ResidentProxies {
    /// The places are keyed by the proxy's address, which the weak pointer keeps from being used again.
    places: BTreeMap<usize, Place>,
    /// The nodes and the triangles.
    buffers: Option<[wgpu::Buffer; 2]>,
    /// The bytes of each that are written.
    ends: [u64; 2],
}

struct Place {
    proxy: Weak<Proxy>,
    /// The indices of the proxy's first node and first triangle.
    first: [u32; 2],
}

impl ResidentProxies {
    /// Makes the buffers hold all that `update` needs, and returns how many bytes that took.
    pub fn admit(&mut self, gpu: &Gpu, update: &Update) -> Result<u64, RenderError> {
        self.places.retain(|_, place| place.proxy.strong_count() > 0);
        let kept: Vec<Arc<Proxy>> = self.places.values().filter_map(|place| place.proxy.upgrade()).collect();
        let new = update.proxies().filter(|proxy| !self.places.contains_key(&address(proxy)));
        let mut new: Vec<Arc<Proxy>> =
            new.map(|proxy| (address(proxy), proxy.clone())).collect::<BTreeMap<_, _>>().into_values().collect();
        let (kept_bytes, new_bytes) = (bytes_of(&kept), bytes_of(&new));
        let suits = |buffers: &[wgpu::Buffer; 2], n: usize| {
            let size = buffers[n].size();
            self.ends[n] + new_bytes[n] <= size && size <= (8 * (kept_bytes[n] + new_bytes[n])).max(SMALLEST_BUFFER)
        };
        if !self.buffers.as_ref().is_some_and(|buffers| suits(buffers, 0) && suits(buffers, 1)) {
            let [nodes, triangles] = [0, 1].map(|n| buffer(gpu, kept_bytes[n] + new_bytes[n]));
            *self = Self { buffers: Some([nodes?, triangles?]), ..Self::default() };
            new.extend(kept);
        }
        new.iter().for_each(|proxy| self.append(gpu, proxy));
        Ok(bytes_of(&new).iter().sum())
    }

    /// The nodes and the triangles.
    pub fn buffers(&self) -> &[wgpu::Buffer; 2] {
        self.buffers.as_ref().expect("an update was admitted")
    }

    /// The first node and the first triangle of a proxy that was admitted.
    pub fn first(&self, proxy: &Arc<Proxy>) -> [u32; 2] {
        self.places[&address(proxy)].first
    }

    fn append(&mut self, gpu: &Gpu, proxy: &Arc<Proxy>) {
        let mut first = [0; 2];
        for (n, (bytes, stride)) in parts(proxy).into_iter().enumerate() {
            gpu.queue.write_buffer(&self.buffers()[n], self.ends[n], bytes);
            first[n] = (self.ends[n] / stride) as u32;
            self.ends[n] += bytes.len() as u64;
        }
        self.places.insert(address(proxy), Place { proxy: Arc::downgrade(proxy), first });
    }
}

/// The bytes of a proxy's nodes and of its triangles, each with the size of one element.
fn parts(proxy: &Proxy) -> [(&[u8], u64); 2] {
    fn part<T: bytemuck::Pod>(items: &[T]) -> (&[u8], u64) {
        (bytemuck::cast_slice(items), size_of::<T>() as u64)
    }
    [part(&proxy.nodes), part(&proxy.triangles)]
}

fn bytes_of(proxies: &[Arc<Proxy>]) -> [u64; 2] {
    [0, 1].map(|n| proxies.iter().map(|proxy| parts(proxy)[n].0.len() as u64).sum())
}

fn address(proxy: &Arc<Proxy>) -> usize {
    Arc::as_ptr(proxy).addr()
}

/// Creates a buffer with room for twice `bytes`, as far as the device's limit allows.
fn buffer(gpu: &Gpu, bytes: u64) -> Result<wgpu::Buffer, RenderError> {
    let limit = gpu.limits.max_storage_buffer_binding_size;
    RenderError::check_limit("the size of the distance field's geometry", bytes, limit)?;
    Ok(gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("field meshes"),
        size: (2 * bytes).clamp(SMALLEST_BUFFER, limit & !3),
        usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    }))
}
