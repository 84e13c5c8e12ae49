//! Records and submits one frame.

mod batches;
mod globals;
mod light_grid;
mod passes;
mod recorder;

use std::sync::Arc;

use oriel_field::WithGlass;
use oriel_packet::FramePacket;
use oriel_render::{ColorPass, Finish, RenderError, Supervisor, TracePlan};
use oriel_scene::{DebugView, OutputKind};

use self::batches::Batches;
use self::globals::{Globals, Pictures};
use self::passes::Passes;
use self::recorder::Recorder;
use crate::field::FieldVolume;
use crate::gpu::Gpu;
use crate::projection::DepthMapping;
use crate::readback::Pending;
use crate::resident::Resident;
use crate::shadow_pages::{BoundPages, ShadowPages};
use crate::slices::Slicer;

/// The most texels that are traced through the distance field for a frame without anti-aliasing.
const TRACED_TEXELS: u32 = 1280 * 720;

pub(crate) fn draw(
    resident: &Resident,
    packet: &FramePacket,
    field: Option<&WithGlass<FieldVolume>>,
    supervisor: &dyn Supervisor,
) -> Result<Pending, RenderError> {
    let gpu = &resident.gpu;
    let (globals, batches) = (Globals::upload(resident, packet)?, Batches::upload(resident, packet)?);
    let attempt = |slicer, pages: Option<&BoundPages>| {
        let (pictures, shadows) = (Pictures::default(), pages.map(|pages| pages.bind_group.clone()));
        let recorder = Recorder { resident, globals: &globals, batches: &batches, pictures, visibility: None, shadows };
        let passes =
            Passes { packet, slicer, recorder, downloads: Vec::new(), textures: Vec::new(), buffers: Vec::new() };
        submit(gpu, passes, field, pages)
    };
    let Some(shadows) = resident.shadows.for_frame(packet) else { return attempt(Slicer::new(gpu, supervisor), None) };
    let mut pages = ShadowPages::new(&resident.shadow_pages, shadows)?;
    // Each attempt but the last finds a page that the one before it lacked, so this ends. Most frames take one or two.
    loop {
        let mut slicer = Slicer::new(gpu, supervisor);
        let bound = pages.bind(gpu, &mut slicer.encoder, supervisor)?;
        let pending = attempt(slicer, Some(&bound))?;
        if pages.were_enough(gpu, &bound, &pending.submission)? {
            return Ok(pending);
        }
        supervisor.proceed()?;
    }
}

fn submit(
    gpu: &Arc<Gpu>,
    mut passes: Passes,
    field: Option<&WithGlass<FieldVolume>>,
    pages: Option<&BoundPages>,
) -> Result<Pending, RenderError> {
    let packet = passes.packet;
    let (view, finish) = (&packet.view, Finish::new(packet));
    if let Some((volume, plan)) = field.zip(TracePlan::new(packet, TRACED_TEXELS)?) {
        passes.trace(volume, &plan)?;
    }
    if pages.is_some()
        && view.options.antialias
        && (view.wants(OutputKind::Color) || view.wants(OutputKind::LinearColor))
    {
        passes.draw_solid_depth()?;
    }
    if ColorPass::is_glass_seen(packet) {
        passes.draw_behind_glass()?;
    }
    match field.filter(|_| view.options.debug_view == Some(DebugView::Field)) {
        _ if !view.wants(OutputKind::Color) => {}
        Some(volume) => passes.show_field(volume)?,
        None => passes.draw_color(ColorPass::Displayed)?,
    }
    if view.wants(OutputKind::LinearColor) {
        passes.draw_color(ColorPass::Linear)?;
    }
    if finish.kinds().any(|kind| !matches!(kind, OutputKind::Color | OutputKind::LinearColor)) {
        passes.measure(finish.kinds().any(|kind| kind == OutputKind::Id))?;
    }
    if let Some(pages) = pages {
        pages.download(&mut passes.slicer.encoder);
    }
    let (submission, timestamps) = passes.slicer.finish()?;
    Ok(Pending {
        gpu: gpu.clone(),
        submission,
        downloads: passes.downloads,
        timestamps,
        depth: DepthMapping::new(&packet.main.camera),
        stats: passes.recorder.batches.stats(),
        finish,
    })
}
