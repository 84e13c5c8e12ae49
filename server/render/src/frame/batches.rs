//! Turns a packet's draws into instance records and draw calls, which every pass of the frame shares.

use std::ops::Range;
use std::sync::Arc;

use glam::Vec3A;
use oriel_packet::{Coverage, Cut, Draw, Faces, FramePacket, Instance, Sifted, palette};
use oriel_scene::DebugView;
use wgpu::util::DrawIndexedIndirectArgs as Command;

use crate::RenderError;
use crate::assets::{ResidentGeometry, ResidentMaterial, Span};
use crate::gpu::Gpu;
use crate::layouts::InstanceRecord;
use crate::scratch::ScratchBuffer;
use crate::variant::Variant;

/// As in `material.wesl`.
const DITHER_RANKS: u16 = 64;
/// In a debug view, the colour of what it says nothing about.
const NEUTRAL_TINT: [u8; 3] = [90; 3];

/// Commands that need no change of state between them: one draw call.
#[derive(Clone)]
pub(super) struct Batch {
    pub geometry: Arc<ResidentGeometry>,
    pub indices: Indices,
    pub material: Arc<ResidentMaterial>,
    pub traits: Variant,
    pub commands: Range<usize>,
    /// How many indices it draws, over all instances.
    pub corners: u64,
}

/// Which indices a batch reads.
#[derive(Clone)]
pub(super) enum Indices {
    Geometry,
    Clusters(Arc<Span>),
    /// [`Batches::sifted`].
    Sifted,
}

pub(super) struct Batches {
    pub list: Vec<Batch>,
    pub commands: Vec<Command>,
    pub instances: ScratchBuffer,
    /// The indices that were picked for this frame alone.
    pub sifted: ScratchBuffer,
    /// `commands` on the device, if a batch has several and the adapter can draw them in one call.
    pub indirect: Option<ScratchBuffer>,
}

impl Batches {
    /// A batch is cut off once it has `max_corners`, unless one instance has more.
    pub(super) fn upload(gpu: &Gpu, packet: &FramePacket, max_corners: u64) -> Result<Self, RenderError> {
        let records = Vec::with_capacity(packet.draws.iter().map(|draw| draw.instances.len()).sum());
        let mut builder =
            Builder { packet, max_corners, list: Vec::new(), commands: Vec::new(), records, sifted: Vec::new() };
        for draw in packet.draws.iter().filter(|draw| !draw.instances.is_empty()) {
            builder.add(gpu, draw)?;
        }
        let Builder { list, commands, records, sifted, .. } = builder;
        let multi_draw =
            commands.len() > list.len() && gpu.device.features().contains(wgpu::Features::INDIRECT_FIRST_INSTANCE);
        let indirect =
            multi_draw.then(|| gpu.scratch_upload(bytemuck::cast_slice(&commands), wgpu::BufferUsages::INDIRECT));
        let instances = gpu.scratch_upload(bytemuck::cast_slice(&records), wgpu::BufferUsages::VERTEX)?;
        let sifted = gpu.scratch_upload(bytemuck::cast_slice(&sifted), wgpu::BufferUsages::INDEX)?;
        Ok(Self { list, commands, instances, sifted, indirect: indirect.transpose()? })
    }

    pub(super) fn triangles(&self) -> u64 {
        self.list.iter().filter(|batch| batch.traits.contains(Variant::TRIANGLES)).map(|batch| batch.corners / 3).sum()
    }

    /// In one pass.
    pub(super) fn draw_calls(&self) -> u32 {
        (if self.indirect.is_some() { self.list.len() } else { self.commands.len() }) as u32
    }
}

struct Builder<'a> {
    packet: &'a FramePacket,
    max_corners: u64,
    list: Vec<Batch>,
    commands: Vec<Command>,
    records: Vec<InstanceRecord>,
    sifted: Vec<u32>,
}

impl Builder<'_> {
    fn add(&mut self, gpu: &Gpu, draw: &Draw) -> Result<(), RenderError> {
        match &draw.sifted {
            Some(sifted) => self.add_sifted(gpu, draw, sifted),
            None => self.add_whole(gpu, draw, &draw.instances),
        }
    }

    fn add_whole(&mut self, gpu: &Gpu, draw: &Draw, instances: &[Instance]) -> Result<(), RenderError> {
        let clusters = draw.cut.as_ref().map(|cut| gpu.cluster_indices(&draw.geometry, &cut.hierarchy));
        self.open_batch(gpu, draw, clusters.transpose()?.map_or(Indices::Geometry, Indices::Clusters))?;
        let by_cluster = self.packet.view.options.debug_view == Some(DebugView::Clusters);
        match &draw.cut {
            None => self.add_instances(instances, std::slice::from_ref(&(0..draw.geometry.indices.len()))),
            Some(cut) if by_cluster => self.add_tinted_clusters(instances, cut),
            Some(cut) => self.add_instances(instances, &merged_ranges(cut)),
        }
        Ok(())
    }

    fn add_sifted(&mut self, gpu: &Gpu, draw: &Draw, sifted: &Sifted) -> Result<(), RenderError> {
        let mut is_open = false;
        for (instance, kept) in draw.instances.chunks(1).zip(sifted.iter()) {
            match kept {
                Some([]) => {}
                Some(kept) => {
                    if !std::mem::replace(&mut is_open, true) {
                        self.open_batch(gpu, draw, Indices::Sifted)?;
                    }
                    let range = self.sifted.len()..self.sifted.len() + kept.len();
                    self.sifted.extend(kept);
                    self.add_instances(instance, &[range]);
                }
                None => {
                    self.add_whole(gpu, draw, instance)?;
                    is_open = false;
                }
            }
        }
        Ok(())
    }

    /// Makes the last batch one that `draw` can join.
    fn open_batch(&mut self, gpu: &Gpu, draw: &Draw, indices: Indices) -> Result<(), RenderError> {
        let (geometry, material) = (gpu.geometry(&draw.geometry)?, gpu.material(&draw.surface)?);
        let traits = traits(draw, geometry.traits, material.traits);
        let batch = Batch {
            geometry,
            indices,
            material,
            traits,
            commands: self.commands.len()..self.commands.len(),
            corners: 0,
        };
        if self.list.last().is_none_or(|last| last.state() != batch.state()) {
            self.list.push(batch);
        }
        Ok(())
    }

    fn add_instances(&mut self, instances: &[Instance], ranges: &[Range<usize>]) {
        // Several ranges are drawn instance by instance: how instances are grouped must not change their order.
        let together = match ranges {
            [only] => (self.max_corners / only.len().max(1) as u64).max(1) as usize,
            _ => 1,
        };
        for group in instances.chunks(together) {
            let first = self.records.len();
            self.records
                .extend(group.iter().map(|instance| record(self.packet, instance, tint(self.packet, instance))));
            ranges.iter().for_each(|range| self.add_command(range.clone(), first..first + group.len()));
        }
    }

    fn add_tinted_clusters(&mut self, instances: &[Instance], cut: &Cut) {
        for instance in instances {
            for &cluster in cut.clusters.iter() {
                self.records.push(record(self.packet, instance, palette(cluster)));
                self.add_command(cut.hierarchy.range(cluster), self.records.len() - 1..self.records.len());
            }
        }
    }

    fn add_command(&mut self, indices: Range<usize>, instances: Range<usize>) {
        let corners = indices.len() as u64 * instances.len() as u64;
        let next = self.commands.len();
        if let Some(full) =
            self.list.last().filter(|last| last.corners > 0 && last.corners + corners > self.max_corners)
        {
            self.list.push(Batch { commands: next..next, corners: 0, ..full.clone() });
        }
        let batch = self.list.last_mut().expect("a batch is open");
        batch.commands.end += 1;
        batch.corners += corners;
        self.commands.push(Command {
            index_count: indices.len() as u32,
            instance_count: instances.len() as u32,
            first_index: batch.resident_indices().map_or(0, |span| span.as_indices().1) + indices.start as u32,
            base_vertex: 0,
            first_instance: instances.start as u32,
        });
    }
}

impl Batch {
    pub(super) fn resident_indices(&self) -> Option<&Span> {
        match &self.indices {
            Indices::Geometry => Some(&self.geometry.indices),
            Indices::Clusters(span) => Some(span),
            Indices::Sifted => None,
        }
    }

    /// The maps in its material's bind group, whether they are read or not.
    pub(super) fn maps(&self) -> Variant {
        self.material.traits & Variant::MAPS
    }

    fn state(&self) -> impl PartialEq + use<> {
        let indices = self.resident_indices().map(std::ptr::from_ref);
        (Arc::as_ptr(&self.geometry), indices, Arc::as_ptr(&self.material), self.traits)
    }
}

/// The material's needs, less the attributes that it does not read or the geometry does not have.
fn traits(draw: &Draw, geometry: Variant, material: Variant) -> Variant {
    let sets = Variant::UV0 | Variant::UV1;
    let mut traits = ((geometry | material) - sets) | (geometry & material & sets);
    // glTF ignores tangents without normals, and leaves lines and points without normals unlit.
    traits -= Variant::TANGENTS.when(!traits.contains(Variant::NORMALS | Variant::NORMAL_MAP));
    if !traits.contains(Variant::TRIANGLES) {
        traits |= Variant::UNLIT.when(!traits.contains(Variant::NORMALS));
        traits -= Variant::DOUBLE_SIDED | Variant::NORMAL_MAP.when(!traits.contains(Variant::TANGENTS));
    }
    traits
        | Variant::CULL_BACK.when(draw.faces == Faces::Front)
        | Variant::CULL_FRONT.when(draw.faces == Faces::Back)
        | Variant::MIRRORED.when(draw.mirrored)
        | Variant::FADE.when(draw.fading)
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

fn tint(packet: &FramePacket, instance: &Instance) -> [u8; 3] {
    match packet.view.options.debug_view {
        Some(DebugView::Levels) => palette(instance.level.into()),
        _ => instance.tint.unwrap_or(NEUTRAL_TINT),
    }
}

fn record(packet: &FramePacket, instance: &Instance, [red, green, blue]: [u8; 3]) -> InstanceRecord {
    let linear = instance.world_from_object.matrix3.transpose();
    let offset = instance.world_from_object.translation - Vec3A::from(packet.camera.eye);
    let split = |fade: f32| (fade * f32::from(DITHER_RANKS)).round() as u16;
    InstanceRecord {
        rows: [0, 1, 2].map(|row| linear.col(row).extend(offset[row]).to_array()),
        id: instance.entity.0 + 1,
        dither_range: match instance.coverage {
            Coverage::Whole => [0, DITHER_RANKS],
            Coverage::FadingOut(fade) => [split(fade), DITHER_RANKS],
            Coverage::FadingIn(fade) => [0, split(fade)],
        },
        tint: [red, green, blue, 255],
    }
}
