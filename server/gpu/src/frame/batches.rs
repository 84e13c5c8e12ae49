//! Turns a packet's draws into instance records and draw calls, which every pass of the frame shares.

use std::ops::Range;
use std::sync::Arc;

use glam::{Vec3A, Vec3Swizzles};
use oriel_packet::{Cut, Draw, FramePacket, Instance};
use oriel_proto::v1;
use oriel_scene::{Aabb, Camera, DebugView};
use wgpu::util::DrawIndexedIndirectArgs as Command;

use crate::assets::{Assets, ResidentGeometry, ResidentMaterial, Span};
use crate::gpu::scratch::ScratchBuffer;
use crate::layouts::InstanceRecord;
use crate::resident::Resident;
use oriel_render::RenderError;
use oriel_render::{Variant, WeakAsset, source};

/// A batch is cut off once it has this many indices, unless one instance has more. A slice is of whole batches.
const MAX_CORNERS: u64 = 12_000_000;

/// Commands that need no change of state between them: one draw call.
#[derive(Clone)]
pub(super) struct Batch {
    pub geometry: Arc<ResidentGeometry>,
    /// The indices of a hierarchy, or sorted ones, which are read in place of the geometry's.
    pub other_indices: Option<Arc<Span>>,
    pub material: Arc<ResidentMaterial>,
    pub traits: Variant,
    /// What keeps its pipelines alive.
    pub source: WeakAsset,
    pub commands: Range<usize>,
    /// How many indices it draws, over all instances.
    pub corners: u64,
    /// About how many pixels its instances cover, counting each anew.
    pub pixels: u64,
}

pub(super) struct Batches {
    pub list: Vec<Batch>,
    pub commands: Vec<Command>,
    pub instances: ScratchBuffer,
    /// `commands` on the device, if a batch has several and the adapter can draw them in one call.
    pub indirect: Option<ScratchBuffer>,
}

impl Batches {
    pub(super) fn upload(Resident { gpu, assets, .. }: &Resident, packet: &FramePacket) -> Result<Self, RenderError> {
        let records = Vec::with_capacity(packet.main.draws.iter().map(|draw| draw.instances.len()).sum());
        let mut builder = Builder { packet, list: Vec::new(), commands: Vec::new(), records };
        for draw in packet.main.draws.iter().filter(|draw| !draw.instances.is_empty()) {
            builder.add(assets, draw)?;
        }
        let Builder { list, commands, records, .. } = builder;
        let multi_draw =
            commands.len() > list.len() && gpu.device.features().contains(wgpu::Features::INDIRECT_FIRST_INSTANCE);
        let indirect = multi_draw.then(|| {
            gpu.scratch_upload("draw commands", bytemuck::cast_slice(&commands), wgpu::BufferUsages::INDIRECT)
        });
        let instances = gpu.scratch_upload("instances", bytemuck::cast_slice(&records), wgpu::BufferUsages::VERTEX)?;
        Ok(Self { list, commands, instances, indirect: indirect.transpose()? })
    }

    /// The draw calls and triangles of one pass.
    pub(super) fn stats(&self) -> v1::DrawStats {
        let of_triangles = self.list.iter().filter(|batch| batch.traits.contains(Variant::TRIANGLES));
        v1::DrawStats {
            draw_calls: (if self.indirect.is_some() { self.list.len() } else { self.commands.len() }) as u32,
            triangles: of_triangles.map(|batch| batch.corners / 3).sum(),
            hidden_objects: 0,
        }
    }
}

struct Builder<'a> {
    packet: &'a FramePacket,
    list: Vec<Batch>,
    commands: Vec<Command>,
    records: Vec<InstanceRecord>,
}

impl Builder<'_> {
    fn add(&mut self, assets: &Assets, draw: &Draw) -> Result<(), RenderError> {
        self.open_batch(assets, draw)?;
        let by_cluster = self.packet.view.options.debug_view == Some(DebugView::Clusters);
        match &draw.cut {
            None => self.add_instances(draw, std::slice::from_ref(&(0..draw.indices().len()))),
            Some(cut) if by_cluster => self.add_tinted_clusters(draw, cut),
            Some(cut) => self.add_instances(draw, &merged_ranges(cut)),
        }
        Ok(())
    }

    /// Makes the last batch one that `draw` can join.
    fn open_batch(&mut self, assets: &Assets, draw: &Draw) -> Result<(), RenderError> {
        let batch = Batch {
            geometry: assets.geometry(&draw.geometry)?,
            other_indices: match (&draw.sorted, &draw.cut) {
                (Some(sorted), _) => Some(Arc::new(assets.sorted_indices(sorted)?)),
                (None, cut) => {
                    cut.as_ref().map(|cut| assets.cluster_indices(&draw.geometry, &cut.hierarchy)).transpose()?
                }
            },
            material: assets.material(&draw.surface)?,
            traits: Variant::of_draw(draw),
            source: source(&draw.geometry),
            commands: self.commands.len()..self.commands.len(),
            corners: 0,
            pixels: 0,
        };
        if self.list.last().is_none_or(|last| last.state() != batch.state()) {
            self.list.push(batch);
        }
        Ok(())
    }

    fn add_instances(&mut self, draw: &Draw, ranges: &[Range<usize>]) {
        // Several ranges are drawn instance by instance: how instances are grouped must not change their order.
        let together = match ranges {
            [only] => (MAX_CORNERS / only.len().max(1) as u64).max(1) as usize,
            _ => 1,
        };
        for group in draw.instances.chunks(together) {
            let first = self.records.len();
            self.records.extend(group.iter().map(|instance| record(self.packet, draw, instance, 0)));
            ranges.iter().for_each(|range| self.add_command(range.clone(), first..first + group.len()));
            self.add_pixels(draw, group);
        }
    }

    fn add_tinted_clusters(&mut self, draw: &Draw, cut: &Cut) {
        for instance in &draw.instances {
            for &cluster in cut.clusters.iter() {
                self.records.push(record(self.packet, draw, instance, cluster));
                self.add_command(cut.hierarchy.range(cluster), self.records.len() - 1..self.records.len());
            }
        }
        self.add_pixels(draw, &draw.instances);
    }

    fn add_command(&mut self, indices: Range<usize>, instances: Range<usize>) {
        let corners = indices.len() as u64 * instances.len() as u64;
        let next = self.commands.len();
        if let Some(full) = self.list.last().filter(|last| last.corners > 0 && last.corners + corners > MAX_CORNERS) {
            self.list.push(Batch { commands: next..next, corners: 0, pixels: 0, ..full.clone() });
        }
        let batch = self.list.last_mut().expect("a batch is open");
        batch.commands.end += 1;
        batch.corners += corners;
        self.commands.push(Command {
            index_count: indices.len() as u32,
            instance_count: instances.len() as u32,
            first_index: batch.indices().as_indices().1 + indices.start as u32,
            base_vertex: 0,
            first_instance: instances.start as u32,
        });
    }

    fn add_pixels(&mut self, draw: &Draw, instances: &[Instance]) {
        let camera = &self.packet.main.camera;
        let pixels = instances
            .iter()
            .map(|instance| footprint(camera, &draw.geometry.bounds.transformed(&instance.world_from_object)));
        self.list.last_mut().expect("a batch is open").pixels += pixels.sum::<u64>();
    }
}

impl Batch {
    pub(super) fn indices(&self) -> &Span {
        self.other_indices.as_deref().unwrap_or(&self.geometry.indices)
    }

    fn state(&self) -> impl PartialEq + use<> {
        (Arc::as_ptr(&self.geometry), std::ptr::from_ref(self.indices()), Arc::as_ptr(&self.material), self.traits)
    }
}

/// About the pixels that a box covers, were its largest side to face the camera from its nearest point.
fn footprint(camera: &Camera, bounds: &Aabb) -> u64 {
    let size = 2.0 * bounds.half_extent();
    let distance = if camera.orthographic { 1.0 } else { bounds.distance(camera.eye).max(camera.near) };
    let in_view = (camera.right - camera.left) * (camera.top - camera.bottom) * distance * distance;
    let share = ((size * size.yzx()).max_element() / in_view).min(1.0);
    (share * camera.width as f32 * camera.height as f32) as u64
}

/// The cut's ranges of indices, with neighbours joined.
fn merged_ranges(cut: &Cut) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for range in cut.clusters.iter().map(|&cluster| cut.hierarchy.range(cluster)) {
        match ranges.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => ranges.push(range),
        }
    }
    ranges
}

fn record(packet: &FramePacket, draw: &Draw, instance: &Instance, cluster: u32) -> InstanceRecord {
    let linear = instance.world_from_object.matrix3.transpose();
    let offset = instance.world_from_object.translation - Vec3A::from(packet.main.camera.eye);
    let [red, green, blue] = oriel_render::tint(packet, draw, instance, cluster);
    InstanceRecord {
        rows: [0, 1, 2].map(|row| linear.col(row).extend(offset[row]).to_array()),
        id: instance.entity.0 + 1,
        dither_range: oriel_render::dither_range(instance),
        tint: [red, green, blue, 255],
    }
}
