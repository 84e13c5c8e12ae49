//! Records and submits one frame.

mod batches;
mod globals;
mod light_grid;
mod lights;
mod passes;
mod recorder;

use std::sync::Arc;

use oriel_packet::FramePacket;
use oriel_scene::{Background, DebugView, OutputKind};

use self::batches::Batches;
use self::globals::Globals;
use self::passes::Passes;
use self::recorder::Recorder;
use crate::RenderError;
use crate::field::FieldVolume;
use crate::gpu::Gpu;
use crate::projection::DepthMapping;
use crate::readback::{Finish, Pending};

/// The most indices in one submission: on either kind of adapter, some tenths of a second at worst.
const SOFTWARE_SLICE: u64 = 3_000_000;
const HARDWARE_SLICE: u64 = 300_000_000;

pub(crate) fn draw(gpu: &Arc<Gpu>, packet: &FramePacket, field: Option<&FieldVolume>) -> Result<Pending, RenderError> {
    let max_corners = if gpu.software { SOFTWARE_SLICE } else { HARDWARE_SLICE };
    let globals = Globals::upload(gpu, packet)?;
    let batches = Batches::upload(gpu, packet, max_corners)?;
    let finish = finish(packet, &batches);
    let encoder = gpu.device.create_command_encoder(&Default::default());
    let recorder =
        Recorder { gpu, encoder, globals: &globals.bind_group, batches: &batches, visibility: None, max_corners };
    let mut passes = Passes { packet, recorder, downloads: Vec::new(), textures: Vec::new(), buffers: Vec::new() };

    let (view, options) = (&packet.view, &packet.view.options);
    if let Some(volume) = field.filter(|_| options.ambient_occlusion || options.shadows) {
        passes.trace(volume)?;
    }
    match field.filter(|_| options.debug_view == Some(DebugView::Field)) {
        _ if !view.wants(OutputKind::Color) => {}
        Some(volume) => passes.show_field(volume)?,
        None => passes.shade(globals.light_flags)?,
    }
    let outlined = !finish.selected.is_empty();
    if outlined || view.outputs.iter().any(|output| output.kind != OutputKind::Color) {
        passes.measure(outlined || view.wants(OutputKind::Id))?;
    }
    let submission = passes.recorder.submit()?;
    Ok(Pending { gpu: gpu.clone(), submission, downloads: passes.downloads, finish })
}

fn finish(packet: &FramePacket, batches: &Batches) -> Finish {
    let view = &packet.view;
    let mut selected = Vec::new();
    if view.wants(OutputKind::Color) && !view.options.selection.is_empty() {
        for instance in packet.draws.iter().flat_map(|draw| &draw.instances).filter(|instance| instance.selected) {
            selected.resize(packet.entities.len(), false);
            selected[instance.entity.0 as usize] = true;
        }
    }
    Finish {
        outputs: view.outputs.iter().map(|output| output.kind).collect(),
        depth: DepthMapping::new(&packet.camera),
        translucent: matches!(view.options.background, Background::Color(color) if color.w < 1.0),
        names: if view.wants(OutputKind::Id) { packet.entities.clone() } else { Vec::new() },
        selected,
        draw_calls: batches.draw_calls(),
        triangles: batches.triangles(),
    }
}
