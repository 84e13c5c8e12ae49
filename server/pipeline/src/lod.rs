//! Picks an authored level for each placement that survived culling.

use foldhash::HashMap;
use glam::Vec3;
use oriel_packet::{Coverage, Switch};
use oriel_proto::v1;
use oriel_scene::{Camera, EntityKey, World};

use crate::extraction::{Epoch, Extraction};

/// The levels in one frame of a stream, of the placements that have a switch and survived culling.
#[derive(Default)]
pub(crate) struct LevelHistory {
    epoch: Epoch,
    levels: HashMap<EntityKey, u8>,
}

/// The level that a switch picked, which may be past the mesh's last.
#[derive(Clone, Copy, Default)]
pub(crate) struct Choice {
    pub level: u8,
    /// The share of the pixels that the next level draws.
    pub fade: f32,
}

impl Choice {
    /// The one or two levels that a mesh with this many draws, each with its share of the pixels.
    pub fn layers(self, levels: usize) -> impl Iterator<Item = (u8, Coverage)> {
        let last = u8::try_from(levels - 1).unwrap_or(u8::MAX);
        let level = self.level.min(last);
        let fades = self.fade > 0.0 && level < last;
        let finer = (level, if fades { Coverage::FadingOut(self.fade) } else { Coverage::Whole });
        std::iter::once(finer).chain(fades.then(|| (level + 1, Coverage::FadingIn(self.fade))))
    }
}

/// What distances are multiplied by, so that a long lens sees more detail.
pub(crate) fn view_factor(world: &World, camera: &Camera) -> f32 {
    let angles = camera.tan_half_fov_y().zip(world.settings().reference_fov_y);
    angles.map_or(1.0, |(tan_half_fov_y, reference)| tan_half_fov_y / libm::tanf(reference / 2.0))
}

/// Picks the levels of one frame.
pub(crate) struct LevelPicker<'a> {
    world: &'a World,
    extraction: &'a Extraction,
    eye: Vec3,
    view_factor: f32,
    previous: Option<&'a LevelHistory>,
    history: LevelHistory,
    stats: v1::LodStats,
}

impl<'a> LevelPicker<'a> {
    /// `previous` is `None` outside a stream.
    pub fn new(
        world: &'a World,
        extraction: &'a Extraction,
        camera: &Camera,
        previous: Option<&'a LevelHistory>,
    ) -> Self {
        let view_factor = view_factor(world, camera);
        let mut history = LevelHistory { epoch: extraction.epoch(), ..LevelHistory::default() };
        history.levels.reserve(previous.map_or(0, |previous| previous.levels.len()));
        Self { world, extraction, eye: camera.eye, view_factor, previous, history, stats: v1::LodStats::default() }
    }

    #[inline]
    pub fn pick(&mut self, key: EntityKey) -> Choice {
        let choice = self.extraction.record(key).has_lod_switch.then(|| self.switch(key)).flatten().unwrap_or_default();
        let level = usize::from(choice.level);
        if self.stats.per_level.len() <= level {
            self.stats.per_level.resize(level + 1, 0);
        }
        self.stats.per_level[level] += 1;
        choice
    }

    fn switch(&mut self, key: EntityKey) -> Option<Choice> {
        let switch = Switch(self.world.entity(key).lod_switch()?);
        let distance = self.world.bounds(key)?.distance(self.eye) * self.view_factor;
        // Keys are used again, so an entity that was spawned since the last frame must not inherit a level.
        let previous = self.previous.filter(|previous| self.extraction.record(key).spawned <= previous.epoch);
        let current = previous.and_then(|previous| previous.levels.get(&key).copied());
        let level = current.map_or_else(|| switch.level_at(distance), |current| switch.next(current, distance));
        let fade = switch.fade(distance);
        if self.previous.is_some() {
            self.history.levels.insert(key, level);
        }
        self.stats.switched += u32::from(current.is_some_and(|current| current != level));
        self.stats.in_band += u32::from(switch.in_band(distance));
        self.stats.fading += u32::from(fade > 0.0);
        Some(Choice { level, fade })
    }

    /// Returns the statistics, apart from clusters and triangles, and the history for the stream's next frame.
    pub fn finish(self) -> (v1::LodStats, LevelHistory) {
        (self.stats, self.history)
    }
}
