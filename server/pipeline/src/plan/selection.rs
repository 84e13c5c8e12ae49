//! Picks the level and the cut of each entity that survived culling, and hands its parts to the draw list.

use oriel_proto::v1;
use oriel_scene::{EntityKey, Error, View};
use oriel_visibility::Culled;

use super::cameras::Cameras;
use super::collector::Collector;
use super::cuts::{Cutter, Detail};
use super::layers;
use crate::frame::{IsCancelled, check_cancelled};
use crate::lod::{Choice, LevelHistory, LevelPicker};
use crate::{Job, Pipeline};

const ENTITIES_BETWEEN_CHECKS: usize = 64;

/// What level of detail made of the entities that survived culling.
pub(super) struct Selection {
    pub stats: v1::LodStats,
    pub levels: LevelHistory,
    /// What is drawn, sorted bytewise. It is filled in only if the view sets `list_drawn`.
    pub drawn: Vec<v1::Drawn>,
    /// The hierarchies that were wanted and are not there.
    pub jobs: Vec<Job>,
}

impl Pipeline {
    pub(super) fn select(
        &self,
        view: &View,
        cameras: &Cameras,
        culled: &Culled,
        previous: Option<&LevelHistory>,
        collector: &mut Option<Collector>,
        is_cancelled: IsCancelled,
    ) -> Result<Selection, Error> {
        let mut picker = LevelPicker::new(&self.world, &self.extraction, &cameras.culling_camera, previous);
        let anchored_camera = cameras.culling_camera.relative_to(cameras.anchor);
        let mut cutter = Cutter::new(&anchored_camera, &view.options);
        let (mut clusters, mut triangles) = (0, 0);
        let mut drawn = Vec::new();
        for (index, &key) in culled.visible.iter().enumerate() {
            if index % ENTITIES_BETWEEN_CHECKS == 0 {
                check_cancelled(is_cancelled)?;
            }
            let Some(model) = self.extraction.model(&self.world, key) else { continue };
            let choice = picker.pick(key);
            drawn.extend(view.list_drawn.then_some((key, choice)));
            // A statistics-only frame of plain meshes never looks at a transform.
            let is_placed = collector.is_some() || model.is_virtualized;
            let placed =
                if is_placed { self.world.anchored_from_mesh(key, cameras.anchor) } else { Default::default() };
            let instance = collector.as_mut().map(|collector| collector.instance(key, placed));
            let is_resolved = |bounds| cutter.resolves(&cameras.anchored(bounds));
            let may_show_layers = model.is_virtualized && self.world.bounds(key).is_some_and(is_resolved);
            let neighbours = if may_show_layers { self.parts_around(key, cameras.anchor) } else { Vec::new() };
            for (level, coverage) in choice.layers(model.levels.len()) {
                for part in &model.levels[usize::from(level)] {
                    let is_layer = layers::is_layer(part, &placed, &neighbours);
                    let detail = cutter.detail(part, &placed, is_layer, || culled.region(index));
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
        let stats = v1::LodStats { clusters: u32::try_from(clusters).unwrap_or(u32::MAX), triangles, ..stats };
        Ok(Selection { stats, levels, drawn: self.list_drawn(&drawn), jobs: cutter.into_jobs() })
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
