//! Gathers what a frame draws, for a packet that is finished without the world.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use glam::{Affine3A, Vec3};
use oriel_field::Demand;
use oriel_geometry::{Cut, Hierarchy};
use oriel_packet::{Casters, Coverage, DebugLine, Draw, DrawList, FramePacket, Instance, ViewDraws, palette};
use oriel_proto::v1::PortalFallback;
use oriel_scene::{Aabb, ContentHash, DebugView, EntityKey, EnvironmentSource, OutputKind, Shadows, View};
use oriel_visibility::{Culled, DebugLayers};

use super::cameras::Cameras;
use crate::extraction::Part;
use crate::ground::Ground;
use crate::{Drawing, Pipeline};

/// About the most that the draw list takes: each part as collected, as a sort key, and in a draw of its own.
pub(super) fn peak_bytes(pipeline: &Pipeline, culled: &Culled) -> u64 {
    let models = culled.visible.iter().filter_map(|&key| pipeline.extraction.unposed_model(&pipeline.world, key));
    let parts: usize = models.filter_map(|model| model.levels.iter().map(|parts| parts.len()).max()).sum();
    parts as u64 * (3 * size_of::<Instance>() + size_of::<Draw>()) as u64
}

pub(super) struct Collector<'a> {
    pipeline: &'a Pipeline,
    view: &'a View,
    cameras: Cameras,
    list: DrawList,
    selection: HashSet<EntityKey>,
    /// The cuts, keyed by hierarchy and rung. Instances that hold the same `Arc` are drawn together.
    shared_cuts: HashMap<(u64, u32), Arc<oriel_packet::Cut>>,
}

impl<'a> Collector<'a> {
    pub fn new(pipeline: &'a Pipeline, view: &'a View, cameras: Cameras) -> Self {
        let selection = view.options.selection.iter().filter_map(|id| pipeline.world.key(id)).collect();
        let list = DrawList::new(&cameras.camera.relative_to(cameras.anchor));
        Self { pipeline, view, cameras, list, selection, shared_cuts: HashMap::default() }
    }

    /// Registers an entity, and returns what all of its parts share.
    pub fn instance(&mut self, key: EntityKey, world_from_object: Affine3A) -> Instance {
        let Pipeline { world, visibility, .. } = self.pipeline;
        let is_selected = |key| self.selection.contains(&key);
        let room = (self.view.options.debug_view == Some(DebugView::Rooms)).then(|| visibility.home_room(key));
        Instance {
            world_from_object,
            entity: self
                .list
                .entity(world.id(key).clone(), &self.cameras.anchored(world.bounds(key).unwrap_or(Aabb::EMPTY))),
            level: 0,
            coverage: Coverage::Whole,
            selected: !self.selection.is_empty() && (is_selected(key) || world.ancestors(key).any(is_selected)),
            tint: room.flatten().map(|room| palette(ContentHash::of([world.id(room).as_bytes()]).prefix() as u32)),
        }
    }

    pub fn push(&mut self, part: &Part, cut: Option<(&Arc<Hierarchy>, &Cut)>, instance: Instance) {
        let cut = cut.map(|(hierarchy, cut)| {
            let make = || {
                Arc::new(oriel_packet::Cut {
                    hierarchy: hierarchy.clone(),
                    clusters: cut.clusters.clone(),
                    rung: cut.rung,
                })
            };
            match cut.rung {
                Some(rung) => self.shared_cuts.entry((hierarchy.id(), rung)).or_insert_with(make).clone(),
                None => make(),
            }
        });
        self.list.push(&part.shape.geometry, &part.surface, cut.as_ref(), instance);
    }

    /// What the frame can read of the distance field. `None` if that may be all of it.
    pub fn field_demand(&self) -> Option<Demand> {
        let options = &self.view.options;
        let is_ambient_only = options.shadows != Shadows::Soft && options.debug_view != Some(DebugView::Field);
        let seen = if options.ground { Aabb::new(Vec3::NEG_INFINITY, Vec3::INFINITY) } else { self.list.bounds() };
        let camera = self.cameras.camera.relative_to(self.cameras.anchor);
        options.ambient_occlusion_radius.filter(|_| is_ambient_only).map(|radius| Demand::new(&camera, seen, radius))
    }

    pub fn finish(self, culled: &Culled, casters: Casters, ground: Option<Ground>) -> Drawing {
        let (world, Cameras { camera, anchor, .. }) = (&self.pipeline.world, self.cameras);
        let environment = world.settings().environment.clone();
        let environment_map = match &environment.source {
            EnvironmentSource::Texture(id) => world.texture(id).cloned(),
            EnvironmentSource::Studio | EnvironmentSource::Uniform(_) => None,
        };
        let ground = ground.map(|ground| ground.draw(anchor));
        let packet = FramePacket {
            view: self.view.clone(),
            main: ViewDraws { camera: camera.relative_to(anchor), draws: Vec::new(), lines: self.debug_lines() },
            entities: Vec::new(),
            lighting: self.pipeline.lighting(self.view, &self.cameras, &culled.lights, casters),
            environment,
            environment_map,
        };
        let through_portals = culled.stats.fallback() == PortalFallback::Unspecified;
        Drawing { list: self.list, ground, packet, through_portals }
    }

    fn debug_lines(&self) -> Vec<DebugLine> {
        let options = &self.view.options;
        let shows = |view| options.debug_view == Some(view);
        if options.debug_view.is_none() || !self.view.wants(OutputKind::Color) {
            return Vec::new();
        }
        let layers = DebugLayers {
            rooms: shows(DebugView::Rooms),
            portals: shows(DebugView::Portals),
            occluders: shows(DebugView::Portals),
            bounds: shows(DebugView::Bounds),
            frustum: options.culling_camera.is_some(),
        };
        let Pipeline { world, visibility, .. } = self.pipeline;
        let lines = visibility.debug_lines(world, &self.cameras.culling_camera, options.culling, layers);
        let anchored = |point: Vec3| (point.as_dvec3() - self.cameras.anchor).as_vec3();
        lines
            .into_iter()
            .map(|line| DebugLine { from: anchored(line.from), to: anchored(line.to), color: line.color })
            .collect()
    }
}
