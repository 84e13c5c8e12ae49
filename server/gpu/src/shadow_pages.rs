//! The pages of sharp shadows on the device: bind group 3.
//!
//! Only shading knows which pages a picture reads. So a frame is drawn with those that the last one read, and notes each
//! that it reads or misses. If it has missed any, they are drawn on the host, and the frame is drawn again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};
use oriel_render::shadow::{FrameShadows, Layer, Page, PageName};
use oriel_render::{Budget, Lease, Pool, RenderError, Supervisor};
use wgpu::BufferUsages;

use crate::gpu::Gpu;
use crate::gpu::scratch::ScratchBuffer;
use crate::layouts;

/// The most entries of the table, which is kept half empty, and the hashes of missing pages: see `shadows.wesl`.
const TABLE_BITS: u32 = 17;
const MISSING_BITS: u32 = 21;
const MOST_PAGES: usize = 1 << (TABLE_BITS - 1);
const REQUEST_BYTES: u64 = 8 * (1 + MOST_PAGES as u64);
const PLANE_WORDS: usize = 4;
const SMALLEST_POOL: u64 = 1 << 20;

/// `PageEntry` in `shadows.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PageEntry {
    light: u32,
    key: u32,
    tints: u32,
    padding: u32,
    opaque: [u32; 2],
    glass: [u32; 2],
    shift: Vec3,
    tail: u32,
    umbra: Vec4,
}

/// The pages that earlier frames have left on the device. New ones are appended until it is full, and it then starts anew.
#[derive(Default)]
pub(crate) struct PagePool {
    buffer: Option<wgpu::Buffer>,
    used_bytes: u64,
    /// The pages are keyed by their address, which stays unique while the page is held.
    placed: BTreeMap<usize, (Arc<Page>, PageEntry)>,
    last_read: Vec<PageName>,
}

pub(crate) struct ShadowPages<'a> {
    shadows: FrameShadows<'a>,
    pool: Lease<(), PagePool>,
    /// The slot and key of each page that is wanted.
    wanted: BTreeSet<(u32, u32)>,
}

/// The pages of one attempt at a frame.
pub(crate) struct BoundPages {
    pub bind_group: wgpu::BindGroup,
    requests: ScratchBuffer,
    readback: ScratchBuffer,
    _leases: [ScratchBuffer; 3],
}

impl<'a> ShadowPages<'a> {
    pub fn new(pools: &Pool<(), PagePool>, shadows: FrameShadows<'a>) -> Result<Self, RenderError> {
        let pool = pools.lease((), 0, || Ok(PagePool::default()))?;
        Ok(Self { wanted: shadows.locate(pool.last_read.iter()).into_iter().collect(), shadows, pool })
    }

    /// Draws and uploads those of the wanted pages that the device lacks.
    pub fn bind(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        supervisor: &dyn Supervisor,
    ) -> Result<BoundPages, RenderError> {
        let wanted: Vec<_> = self.wanted.iter().copied().collect();
        let pages = self.shadows.pages(&wanted, &Budget::new(supervisor))?;
        let words = self.pool.place(gpu, &pages)?;
        let mut table = vec![PageEntry::zeroed(); (2 * pages.len()).next_power_of_two()];
        let mask = table.len() - 1;
        for ((slot, key), page) in wanted.into_iter().zip(&pages) {
            let mixed = (key ^ (slot + 1).wrapping_mul(0x0123_4567)).wrapping_mul(0x9e37_79b9);
            let mut place = (mixed ^ mixed >> 15) as usize & mask;
            while table[place].light != 0 {
                place = (place + 1) & mask;
            }
            let placed = self.pool.placed[&Arc::as_ptr(page).addr()].1;
            table[place] = PageEntry { light: slot + 1, key, shift: self.shadows.shift(page), ..placed };
        }

        let sources: Vec<_> = self.shadows.sources().copied().collect();
        let requests =
            gpu.scratch_buffer("page requests", REQUEST_BYTES, BufferUsages::STORAGE | BufferUsages::COPY_SRC)?;
        gpu.queue.write_buffer(&requests, 0, bytemuck::bytes_of(&[0, mask as u32]));
        let leases = [
            gpu.scratch_upload("shadow sources", bytemuck::cast_slice(&sources), BufferUsages::STORAGE)?,
            gpu.scratch_upload("page table", bytemuck::cast_slice(&table), BufferUsages::STORAGE)?,
            gpu.scratch_buffer(
                "requested pages",
                ((1 << TABLE_BITS) + (1 << MISSING_BITS)) / 8,
                BufferUsages::STORAGE,
            )?,
        ];
        encoder.clear_buffer(&leases[2], 0, None);
        let resources =
            [&*leases[0], &leases[1], &words, &words, &requests, &leases[2]].map(wgpu::Buffer::as_entire_binding);
        let bind_group = layouts::bind_group(&gpu.device, "shadows", &layouts::shadow_layout(&gpu.device), resources);
        let readback = gpu.scratch_buffer("page readback", REQUEST_BYTES, BufferUsages::MAP_READ)?;
        Ok(BoundPages { bind_group, requests, readback, _leases: leases })
    }

    /// Waits for an attempt, and says whether it had every page that it read. If not, the next attempt has more.
    pub fn were_enough(
        &mut self,
        gpu: &Gpu,
        bound: &BoundPages,
        submission: &wgpu::SubmissionIndex,
    ) -> Result<bool, RenderError> {
        let (count, read) = gpu.read((&bound.readback, REQUEST_BYTES), submission, |bytes| {
            let pairs: Vec<[u32; 2]> = bytemuck::pod_collect_to_vec(bytes);
            let count = pairs[0][0] as usize;
            (count, BTreeSet::from_iter(pairs[1..].iter().take(count).map(|&pair| <(u32, u32)>::from(pair))))
        })?;
        RenderError::check_limit("the number of pages of shadow in view", count as u64, MOST_PAGES as u64)?;
        self.pool.last_read = read.iter().map(|&(slot, key)| self.shadows.name(slot, key)).collect();
        Ok(read.is_subset(&std::mem::replace(&mut self.wanted, read.clone())))
    }
}

impl BoundPages {
    /// Comes after every pass that reads the pages.
    pub fn download(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.requests, 0, &self.readback, 0, REQUEST_BYTES);
    }
}

impl PagePool {
    /// Returns the buffer, in which all of `pages` then are.
    fn place(&mut self, gpu: &Gpu, pages: &[Arc<Page>]) -> Result<wgpu::Buffer, RenderError> {
        let (mut words, mut placed) = self.append(pages);
        if self.buffer.as_ref().is_none_or(|buffer| self.used_bytes + 4 * words.len() as u64 > buffer.size()) {
            *self = Self::default();
            (words, placed) = self.append(pages);
            let (bytes, most) =
                (4 * words.len() as u64, gpu.limits.max_storage_buffer_binding_size.min(gpu.limits.max_buffer_size));
            RenderError::check_limit("the size in bytes of the shadows in view", bytes, most)?;
            self.buffer = Some(gpu.guarded(|| {
                let (size, usage) =
                    ((2 * bytes).max(SMALLEST_POOL).min(most & !15), BufferUsages::STORAGE | BufferUsages::COPY_DST);
                Ok(gpu.device.create_buffer(&wgpu::BufferDescriptor {
                    label: Some("shadow pages"),
                    size,
                    usage,
                    mapped_at_creation: false,
                }))
            })?);
        }
        let buffer = self.buffer.clone().expect("it was just made");
        gpu.queue.write_buffer(&buffer, self.used_bytes, bytemuck::cast_slice(&words));
        self.used_bytes += 4 * words.len() as u64;
        self.placed.extend(placed.into_iter().map(|(page, entry)| (Arc::as_ptr(&page).addr(), (page, entry))));
        Ok(buffer)
    }

    /// The words of the pages that are not placed yet, and where they would then be.
    fn append(&self, pages: &[Arc<Page>]) -> (Vec<u32>, Vec<(Arc<Page>, PageEntry)>) {
        // All starts at a whole plane, and the first of the buffer is never used, so that 0 can stand for none.
        let mut words = vec![0; if self.used_bytes == 0 { PLANE_WORDS } else { 0 }];
        let mut push = |more: &[u32]| {
            let start = (self.used_bytes / 4) as u32 + words.len() as u32;
            words.extend(more);
            words.resize(words.len().next_multiple_of(PLANE_WORDS), 0);
            if more.is_empty() { 0 } else { start }
        };
        let mut entry = |page: &Page| {
            let tints = page.glass.as_ref().map_or(0, |glass| push(&glass.tints));
            let mut layer = |layer: &Layer| {
                [push(bytemuck::cast_slice(&layer.planes)) / PLANE_WORDS as u32, push(&layer.samples.to_words())]
            };
            let glass = page.glass.as_ref().map_or([0; 2], |glass| layer(&glass.nearest));
            PageEntry { opaque: layer(&page.opaque), glass, tints, umbra: page.umbra, ..Zeroable::zeroed() }
        };
        let new = pages.iter().filter(|page| !self.placed.contains_key(&Arc::as_ptr(page).addr()));
        let placed = new.map(|page| (page.clone(), entry(page))).collect();
        (words, placed)
    }
}
