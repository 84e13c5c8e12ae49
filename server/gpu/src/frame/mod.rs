//! Records and submits one frame.

mod batches;
mod globals;
mod light_grid;
mod passes;
mod recorder;

use std::sync::Arc;

use oriel_packet::FramePacket;
use oriel_render::{Finish, RenderError, Supervisor, TracePlan};
use oriel_scene::{DebugView, OutputKind};

use self::batches::Batches;
use self::globals::Globals;
use self::passes::Passes;
use self::recorder::Recorder;
use crate::field::FieldVolume;
use crate::gpu::Gpu;
use crate::projection::DepthMapping;
use crate::readback::Pending;
use crate::slices::Slicer;

/// The most texels that are traced through the distance field for a frame without anti-aliasing.
const TRACED_TEXELS: u32 = 1280 * 720;

pub(crate) fn draw(
    gpu: &Arc<Gpu>,
    packet: &FramePacket,
    field: Option<&FieldVolume>,
    supervisor: &dyn Supervisor,
) -> Result<Pending, RenderError> {
    let (globals, batches) = (Globals::upload(gpu, packet)?, Batches::upload(gpu, packet)?);
    let mut passes = Passes {
        packet,
        slicer: Slicer::new(gpu, supervisor),
        recorder: Recorder { gpu, globals: &globals, batches: &batches, visibility: None },
        downloads: Vec::new(),
        textures: Vec::new(),
        buffers: Vec::new(),
    };

    let (view, finish) = (&packet.view, Finish::new(packet));
    if let Some((volume, plan)) = field.zip(TracePlan::new(packet, TRACED_TEXELS)?) {
        passes.trace(volume, &plan)?;
    }
    match field.filter(|_| view.options.debug_view == Some(DebugView::Field)) {
        _ if !view.wants(OutputKind::Color) => {}
        Some(volume) => passes.show_field(volume)?,
        None => passes.shade()?,
    }
    if finish.kinds().any(|kind| kind != OutputKind::Color) {
        passes.measure(finish.kinds().any(|kind| kind == OutputKind::Id))?;
    }
    let (submission, timestamps) = passes.slicer.finish()?;
    Ok(Pending {
        gpu: gpu.clone(),
        submission,
        downloads: passes.downloads,
        timestamps,
        depth: DepthMapping::new(&packet.main.camera),
        stats: batches.stats(),
        finish,
    })
}
