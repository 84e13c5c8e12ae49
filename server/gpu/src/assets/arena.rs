//! Sub-allocates geometry from large shared buffers. A buffer is added when none has room, and goes with its last span.

use std::sync::{Arc, Weak};

use offset_allocator::{Allocation, Allocator};
use parking_lot::Mutex;

use crate::gpu::Gpu;
use oriel_render::RenderError;

const PAGE_BYTES: u64 = 16 << 20;
/// Spans start at multiples of this.
const UNIT_BYTES: u64 = 4;
const SPANS_PER_PAGE: u32 = 16 << 10;

#[derive(Default)]
pub(crate) struct Arena {
    pages: Mutex<Vec<Weak<Page>>>,
}

struct Page {
    buffer: wgpu::Buffer,
    allocator: Mutex<Allocator>,
}

/// Bytes on the device, freed when dropped. The queue runs in order, so frames already submitted still see them.
pub(crate) struct Span {
    page: Arc<Page>,
    /// `None` if it has the page to itself.
    allocation: Option<Allocation>,
    bytes: u64,
}

impl Span {
    pub(crate) fn slice(&self) -> wgpu::BufferSlice<'_> {
        self.page.buffer.slice(self.offset()..self.offset() + self.bytes)
    }

    /// Returns the buffer up to the span's end, for use as an index buffer, and the first index of the span. Mesa 22's
    /// software driver ignores the offset of an index buffer in an indirect draw.
    pub(crate) fn as_indices(&self) -> (wgpu::BufferSlice<'_>, u32) {
        (self.page.buffer.slice(..self.offset() + self.bytes), (self.offset() / 4) as u32)
    }

    fn offset(&self) -> u64 {
        self.allocation.map_or(0, |allocation| u64::from(allocation.offset) * UNIT_BYTES)
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        if let Some(allocation) = self.allocation {
            self.page.allocator.lock().free(allocation);
        }
    }
}

impl Arena {
    /// Copies `data`, a whole number of words and at least one, to the device.
    pub(crate) fn upload(&self, gpu: &Gpu, data: &[u8]) -> Result<Span, RenderError> {
        let span = self.allocate(gpu, data.len() as u64)?;
        gpu.queue.write_buffer(&span.page.buffer, span.offset(), data);
        Ok(span)
    }

    fn allocate(&self, gpu: &Gpu, bytes: u64) -> Result<Span, RenderError> {
        if bytes > PAGE_BYTES / 2 {
            RenderError::check_limit("the size in bytes of a primitive's buffer", bytes, gpu.limits.max_buffer_size)?;
            return Ok(Span { page: new_page(gpu, bytes, 2)?, allocation: None, bytes });
        }
        let place = |page: Arc<Page>| {
            let allocation = page.allocator.lock().allocate(bytes.div_ceil(UNIT_BYTES) as u32)?;
            Some(Span { page, allocation: Some(allocation), bytes })
        };
        let mut pages = self.pages.lock();
        if let Some(span) = pages.iter().filter_map(Weak::upgrade).find_map(place) {
            return Ok(span);
        }
        let page = new_page(gpu, PAGE_BYTES, SPANS_PER_PAGE)?;
        clear(gpu, &page)?;
        pages.retain(|page| page.strong_count() > 0);
        pages.push(Arc::downgrade(&page));
        place(page).ok_or(RenderError::OutOfMemory)
    }

    #[cfg(test)]
    pub(crate) fn shared_pages(&self) -> usize {
        self.pages.lock().iter().filter(|page| page.strong_count() > 0).count()
    }
}

/// A draw binds indices from the start of a page, and wgpu zeroes what it finds unwritten there. If another thread writes
/// its span during that submission, the zeroes land on top. So a shared page is written whole before it is shared.
fn clear(gpu: &Gpu, page: &Page) -> Result<(), RenderError> {
    let mut encoder = gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("new page") });
    encoder.clear_buffer(&page.buffer, 0, None);
    gpu.submit(encoder).map(drop)
}

fn new_page(gpu: &Gpu, size: u64, spans: u32) -> Result<Arc<Page>, RenderError> {
    let usage = wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::INDEX | wgpu::BufferUsages::COPY_DST;
    let descriptor = wgpu::BufferDescriptor { label: Some("geometry"), size, usage, mapped_at_creation: false };
    let buffer = gpu.guarded(|| Ok(gpu.device.create_buffer(&descriptor)))?;
    let allocator = Allocator::with_max_allocs((PAGE_BYTES / UNIT_BYTES) as u32, spans);
    Ok(Arc::new(Page { buffer, allocator: Mutex::new(allocator) }))
}
