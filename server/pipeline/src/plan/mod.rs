//! Plans a frame: culling, level of detail, cluster cuts and the list of what to draw.

mod cuts;
mod drawing;
mod ground;
mod layers;
mod lighting;

use std::mem;
use std::time::{Duration, Instant};

use oriel_field::{FieldJob, Grid};
use oriel_proto::v1;
use oriel_scene::{Camera, DebugView, EntityKey, Error, ErrorKind, OutputKind, Shadows, View};
use oriel_visibility::Culled;

use crate::lod::{Choice, LevelHistory, LevelPicker};
use crate::{Frame, History, Need, Pipeline, Step};
use cuts::{Cutter, Detail};
use drawing::Collector;
pub use drawing::{Drawing, Finished};

/// What level of detail made of the entities that survived culling.
struct Selection {
    stats: v1::LodStats,
    levels: LevelHistory,
    drawn: Vec<(EntityKey, Choice)>,
}

impl Pipeline {
    /// Plans a frame of a stream, or without `history` a frame that is a function of the world and the view alone.
    /// The history is left as it was unless a frame is returned. `reserve` is asked for the draw list's bytes.
    pub fn plan(
        &mut self,
        view: &View,
        mut history: Option<&mut History>,
        need: Need,
        reserve: impl FnOnce(u64) -> Result<(), Error>,
    ) -> Result<Step<Frame>, Error> {
        self.settle();
        let start = Instant::now();
        let camera = self.camera(view)?;
        let culling_camera = self.culling_camera(view)?.unwrap_or(camera);
        let has_assets = self.extraction.is_complete(&self.world);
        if need == Need::Complete && !has_assets {
            let gaps = self.extraction.describe_gaps(&self.world);
            return Err(Error::new(ErrorKind::Precondition, format_args!("the world is incomplete; {gaps}")));
        }

        let fitted = reads_field(view).then(|| self.fit_field(view, &camera));
        let view = fitted.as_ref().map_or(view, |(view, _)| view);
        let (casters, mut pending) = match reads_casters(view) {
            true => self.casters.refresh(&self.world, &self.extraction),
            false => Default::default(),
        };
        let culled = self.visibility.cull(&self.world, &culling_camera, view.options.culling);
        if !view.outputs.is_empty() {
            reserve(drawing::peak_bytes(self, &culled))?;
        }
        let mut cutter = Cutter::new(&culling_camera, &view.options);
        let mut collector = (!view.outputs.is_empty()).then(|| Collector::new(self, view, camera));
        let previous = history.as_deref().map(|history| &history.levels);
        let selection = self.select(view, &culling_camera, &culled, previous, &mut cutter, &mut collector);
        pending.extend(cutter.into_jobs());
        if need != Need::Now && !pending.is_empty() {
            return Ok(Step::Prepare(pending));
        }
        let drawing = collector.map(|collector| collector.finish(&culled, &culling_camera, casters));

        let mut events = Vec::new();
        if let Some(history) = &mut history {
            history.revision = Some(self.world.revision());
            history.pending.clone_from(&pending);
            history.levels = selection.levels;
            if let Some(presence) = view.presence {
                events = self.visibility.presence(&self.world, culling_camera.eye, presence, &mut history.presence);
            }
        }
        Ok(Step::Done(Frame {
            revision: self.world.revision(),
            drawing,
            field: fitted.map(|(_, job)| job),
            camera: camera.to_proto(),
            drawn: self.list_drawn(&selection.drawn),
            events,
            complete: has_assets && pending.is_empty(),
            pending,
            stats: v1::FrameStats {
                extraction: Some(self.extraction.stats(history.map(|history| &mut history.activity))),
                cull: Some(culled.stats),
                lod: Some(selection.stats),
                field: Some(v1::FieldStats::default()),
                timings: Some(v1::Timings {
                    extract_ms: milliseconds(mem::take(&mut self.extract_time)),
                    cull_ms: milliseconds(start.elapsed()),
                    ..v1::Timings::default()
                }),
                draw: None,
            },
        }))
    }

    /// The view with its occlusion radius filled in, and the field that it reads.
    fn fit_field(&mut self, view: &View, camera: &Camera) -> (View, FieldJob) {
        let (mut view, mut settings) = (view.clone(), self.world.settings().field);
        let field = self.field();
        let extent = field.extent();
        let radius = extent.occlusion_radius(camera.eye);
        view.options.ambient_occlusion_radius.get_or_insert(radius);
        let cell_size = *settings.cell_size.get_or_insert_with(|| Grid::cell_size_for(radius));
        let center = view.options.field_center.unwrap_or_else(|| extent.center(camera.eye, cell_size));
        (view, field.job(settings, center))
    }

    fn select(
        &self,
        view: &View,
        camera: &Camera,
        culled: &Culled,
        previous: Option<&LevelHistory>,
        cutter: &mut Cutter,
        collector: &mut Option<Collector>,
    ) -> Selection {
        let mut picker = LevelPicker::new(&self.world, &self.extraction, camera, previous);
        let (mut clusters, mut triangles) = (0, 0);
        let mut drawn = Vec::new();
        for (index, &key) in culled.visible.iter().enumerate() {
            let Some(model) = self.extraction.model(&self.world, key) else { continue };
            let choice = picker.pick(key);
            drawn.extend(view.list_drawn.then_some((key, choice)));
            let instance = collector.as_mut().map(|collector| collector.instance(key));
            let may_show_layers =
                model.is_virtualized && self.world.bounds(key).is_some_and(|bounds| cutter.resolves(&bounds));
            let neighbours = if may_show_layers { self.parts_around(key) } else { Vec::new() };
            for (level, coverage) in choice.layers(model.levels.len()) {
                for part in &model.levels[usize::from(level)] {
                    let world_from_local = self.world.world_from_local(key);
                    let is_layer = layers::is_layer(part, world_from_local, &neighbours);
                    let detail = cutter.detail(part, world_from_local, is_layer, || culled.region(index));
                    let cut = match &detail {
                        Detail::Nothing => continue,
                        Detail::Whole => None,
                        Detail::Cut(hierarchy, cut) => Some((*hierarchy, cut)),
                    };
                    clusters += cut.map_or(0, |(_, cut)| cut.clusters.len() as u64);
                    triangles +=
                        cut.map_or(part.shape.geometry.triangles().len() as u64, |(_, cut)| cut.triangles.into());
                    if let Some((collector, instance)) = collector.as_mut().zip(instance) {
                        collector.push(part, cut, oriel_packet::Instance { level, coverage, ..instance });
                    }
                }
            }
        }
        let (stats, levels) = picker.finish();
        let clusters = u32::try_from(clusters).unwrap_or(u32::MAX);
        Selection { stats: v1::LodStats { clusters, triangles, ..stats }, levels, drawn }
    }

    fn list_drawn(&self, drawn: &[(EntityKey, Choice)]) -> Vec<v1::Drawn> {
        let entry = |&(key, Choice { level, fade })| v1::Drawn {
            entity: self.world.id(key).to_string(),
            level: level.into(),
            fade,
        };
        let mut list: Vec<_> = drawn.iter().map(entry).collect();
        list.sort_unstable_by(|a, b| a.entity.cmp(&b.entity));
        list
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
