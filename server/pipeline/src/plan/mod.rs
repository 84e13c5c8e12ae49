//! Plans a frame: poses, culling, level of detail, cluster cuts and the list of what to draw.

mod cameras;
mod collector;
mod cuts;
mod fitting;
mod layers;
mod lighting;
mod selection;

use std::mem;
use std::time::{Duration, Instant};

use oriel_field::FieldJob;
use oriel_proto::v1;
use oriel_scene::{At, DebugView, Error, ErrorKind, OutputKind, Shadows, View};
use oriel_visibility::Culled;
use rayon::prelude::*;

use crate::anchor::anchor_near;
use crate::frame::{IsCancelled, check_cancelled};
use crate::{Completeness, History, Pipeline, PlannedFrame, Step};
use cameras::Cameras;
use collector::Collector;

impl Pipeline {
    /// Plans a frame of a stream, or without `history` a frame that is a function of the world and the view alone.
    /// The history is left as it was unless a frame is returned. `reserve` is asked for the bytes of the draw list and
    /// of the posed meshes.
    pub fn plan(
        &mut self,
        view: &View,
        mut history: Option<&mut History>,
        completeness: Completeness,
        reserve: impl FnOnce(u64) -> Result<(), Error>,
        is_cancelled: IsCancelled,
    ) -> Result<Step<PlannedFrame>, Error> {
        self.settle();
        let (start, extracted) = (Instant::now(), self.extract_time);
        let extent = reads_field(view).then(|| self.extent_at_rest()).transpose()?;
        let ground = (view.is_lit() && view.options.ground).then(|| self.ground_at_rest()).transpose()?.flatten();
        let mut roots = self.pose_cameras(view, view.time).at("view")?;
        let camera = self.camera(view)?;
        let culling_camera = self.culling_camera(view)?.unwrap_or(camera);
        let has_assets = self.extraction.is_complete(&self.world);
        if completeness == Completeness::Complete && !has_assets {
            let gaps = self.extraction.describe_gaps(&self.world);
            return Err(Error::new(ErrorKind::Precondition, format_args!("the world is incomplete; {gaps}")));
        }

        let fitted = extent.map(|extent| fitting::fit_field(view, &camera, self.world.settings().field, extent));
        let (view, layout) = fitted.as_ref().map_or((view, None), |(view, layout)| (view, Some(*layout)));
        let anchor = layout.map_or_else(|| anchor_near(camera.exact_eye(), None), |layout| layout.anchor);
        let cameras = Cameras { camera, culling_camera, anchor };
        let field_reach =
            layout.map(|layout| layout.grid.reach() + view.options.ambient_occlusion_radius.unwrap_or(0.0));
        roots.extend(self.rigs_in_picture(view, &culling_camera, field_reach));
        check_cancelled(is_cancelled)?;
        let culled = self.pose_and_cull(roots, view, &culling_camera);
        self.deform(view, &culled, reserve, is_cancelled)?;

        let is_ambient = view.options.ambient_occlusion;
        let field = layout.map(|layout| self.field().map(|field| field.jobs(layout, is_ambient))).transpose()?;
        let (casters, mut pending) = match reads_casters(view) {
            true => self.casters.refresh(&self.world, &self.extraction),
            false => Default::default(),
        };
        let mut collector = (!view.outputs.is_empty()).then(|| Collector::new(self, view, cameras));
        let previous = history.as_deref().map(|history| &history.levels);
        let selection = self.select(view, &cameras, &culled, previous, &mut collector, is_cancelled)?;
        pending.extend(selection.jobs);
        if completeness != Completeness::Now && !pending.is_empty() {
            return Ok(Step::Prepare(pending));
        }
        let demand = collector.as_ref().and_then(Collector::field_demand);
        let field = field.map(|jobs| jobs.map(|job| FieldJob { demand, ..job }));
        let drawing = collector.map(|collector| collector.finish(&culled, casters, ground));

        let mut events = Vec::new();
        if let Some(history) = &mut history {
            history.levels = selection.levels;
            if let Some(presence) = view.presence {
                events = self.visibility.presence(&self.world, culling_camera.eye, presence, &mut history.presence);
            }
        }
        // Posing counts as extraction.
        let cull_ms = milliseconds(start.elapsed().saturating_sub(self.extract_time - extracted));
        let extract_ms = milliseconds(mem::take(&mut self.extract_time));
        Ok(Step::Done(PlannedFrame {
            revision: self.world.revision(),
            drawing,
            field,
            camera: camera.to_proto(),
            drawn: selection.drawn,
            events,
            complete: has_assets && pending.is_empty(),
            is_playing: !self.visibility.playing_rigs().is_empty(),
            pending,
            stats: v1::FrameStats {
                extraction: Some(self.extraction.stats(history.map(|history| &mut history.activity))),
                cull: Some(culled.stats),
                lod: Some(selection.stats),
                field: Some(v1::FieldStats::default()),
                timings: Some(v1::Timings { extract_ms, cull_ms, ..v1::Timings::default() }),
                draw: None,
            },
        }))
    }

    /// Reserves the frame's memory, and then skins and morphs what survived culling, on all cores.
    fn deform(
        &mut self,
        view: &View,
        culled: &Culled,
        reserve: impl FnOnce(u64) -> Result<(), Error>,
        is_cancelled: IsCancelled,
    ) -> Result<(), Error> {
        self.extraction.check_poses()?;
        let unmade = self.extraction.unmade_poses(&culled.visible);
        if !view.outputs.is_empty() {
            reserve(collector::peak_bytes(self, culled) + unmade.iter().map(|posed| posed.bytes).sum::<u64>())?;
        }
        if !unmade.is_empty() {
            let start = Instant::now();
            unmade.par_iter().try_for_each(|posed| check_cancelled(is_cancelled).map(|()| _ = posed.model()))?;
            self.extract_time += start.elapsed();
        }
        Ok(())
    }
}

fn reads_field(view: &View) -> bool {
    let options = &view.options;
    (view.is_lit() && options.traces_field())
        || (view.wants(OutputKind::Color) && options.debug_view == Some(DebugView::Field))
}

fn reads_casters(view: &View) -> bool {
    view.is_lit() && (view.options.shadows != Shadows::None || view.options.ground)
}

fn milliseconds(time: Duration) -> f32 {
    time.as_secs_f32() * 1e3
}
