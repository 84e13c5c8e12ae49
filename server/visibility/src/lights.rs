//! Light culling. A light without shadows shines through walls, so only its range and its cone limit it.

use std::cell::Cell;

use glam::{Vec3, Vec4};
use oriel_scene::{Aabb, EntityKey, Light, LightKind, World};

use crate::objects::Objects;
use crate::shape::{BoxTree, TOUCH, rounding_at};
use crate::view::ViewVolume;

/// Stands for no limit, and is small enough to compute with.
const BOUNDLESS: f32 = 1e18;
/// With up to this many lamps, each scans the visible objects, which is cheaper than indexing them.
const FEW_LAMPS: usize = 64;
/// A lamp that has narrowly missed this many boxes of the index is kept, so the cost is never lamps times objects.
const MOST_TESTS: u32 = 512;

/// Counting stops here, so that it does not take lights times lights.
const MOST_CROWDING: u32 = 1024;

/// The lights that are not hidden, by the box that they can reach.
#[derive(Default)]
pub(crate) struct Lights(BoxTree<EntityKey>);

impl Lights {
    pub fn follow(&mut self, world: &World, key: EntityKey) {
        match world.light(key).filter(|_| !world.is_hidden(key)) {
            Some(light) => self.0.set(
                key,
                Aabb::from_points([position(world, key)]).grown(reach(light) + rounding_at(position(world, key))),
            ),
            None => self.0.remove(key),
        }
    }

    pub fn tidy(&mut self) {
        self.0.tidy();
    }

    pub fn all(&self) -> Vec<EntityKey> {
        let mut lights = Vec::new();
        self.0.for_each(|key, _| lights.push(key));
        lights
    }

    /// How many lights that cast shadows may reach one of them. Only others like it count for a directional light.
    pub fn crowding(&self, world: &World, key: EntityKey) -> u32 {
        let is_directional = |key| world.entity(key).light().is_some_and(|light| light.kind == LightKind::Directional);
        let (at, among_suns, mut count) = (position(world, key), is_directional(key), 0);
        let is_everywhere = |bounds: &Aabb| bounds.size() >= BOUNDLESS;
        self.0.any(
            |bounds| if among_suns { is_everywhere(bounds) } else { bounds.contains(at) },
            |other| {
                let casts = world.entity(other).light().is_some_and(|light| light.casts_shadow);
                count += u32::from(casts && (!among_suns || is_directional(other)));
                count == MOST_CROWDING
            },
        );
        count
    }

    /// The lights that cast shadows and may reach into a view, each with the box that it reaches. A lamp is given as its
    /// position and 1, and a directional light as the way to it and 0.
    pub fn casting_into(&self, world: &World, view: &ViewVolume) -> Vec<(Vec4, Aabb)> {
        let mut lights = Vec::new();
        view.search(&self.0, |key, reached| match world.light(key).filter(|light| light.casts_shadow) {
            Some(light) if light.kind == LightKind::Directional => {
                lights
                    .push((Vec3::from(world.world_from_local(key).z_axis).normalize_or(Vec3::Z).extend(0.0), *reached));
            }
            Some(_) => lights.push((position(world, key).extend(1.0), *reached)),
            None => {}
        });
        lights
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    /// The lights that may touch one of the `visible` objects, within `view`. The sun is always among them.
    pub fn touching(
        &self,
        world: &World,
        view: &ViewVolume,
        visible: &[EntityKey],
        objects: &Objects,
    ) -> Vec<EntityKey> {
        let (mut lights, mut lamps) = (Vec::new(), Vec::new());
        view.search(&self.0, |key, reached| match world.light(key) {
            Some(light) if light.kind != LightKind::Directional => lamps.push((key, light, *reached)),
            _ => lights.push(key),
        });
        if lamps.is_empty() {
            return lights;
        }
        let mut boxes: Vec<Aabb> = visible.iter().map(|&key| objects.bounds(key)).collect();
        let all = boxes.iter().fold(Aabb::EMPTY, |all, bounds| all.union(bounds));
        let index = (lamps.len() > FEW_LAMPS).then(|| {
            // The shape of the index bears on the answer, so it must not depend on the order of `visible`.
            boxes.sort_unstable_by_key(|bounds| [bounds.min, bounds.max].map(|at| at.to_array().map(f32::to_bits)));
            BoxTree::of(&boxes)
        });
        for (key, light, _) in lamps.into_iter().filter(|(.., reached)| all.intersects(reached)) {
            let (from, axis) = (position(world, key), Vec3::from(-world.world_from_local(key).z_axis));
            let touches = |bounds: &Aabb| may_touch(light, from, axis, bounds);
            if index.as_ref().map_or_else(|| boxes.iter().any(touches), |index| may_touch_any(index, touches)) {
                lights.push(key);
            }
        }
        lights
    }
}

fn may_touch_any(index: &BoxTree<usize>, touches: impl Fn(&Aabb) -> bool) -> bool {
    let tests = Cell::new(0);
    index.any(|bounds| tests.replace(tests.get() + 1) >= MOST_TESTS || touches(bounds), |_| true)
}

fn position(world: &World, key: EntityKey) -> Vec3 {
    world.world_from_local(key).translation.into()
}

fn reach(light: &Light) -> f32 {
    let range = light.range.filter(|_| light.kind != LightKind::Directional);
    range.map_or(BOUNDLESS, |range| range * (1.0 + 1e-5) + TOUCH).min(BOUNDLESS)
}

fn may_touch(light: &Light, from: Vec3, axis: Vec3, bounds: &Aabb) -> bool {
    if bounds.distance(from) > reach(light) + rounding_at(from) {
        return false;
    }
    let (LightKind::Spot { outer, .. }, Some(axis)) = (light.kind, axis.try_normalize()) else { return true };
    // The cone lies behind the plane that touches it on the side of the box.
    let offset = bounds.center() - from;
    let sideways =
        offset.reject_from_normalized(axis).reject_from_normalized(axis).normalize_or(axis.any_orthonormal_vector());
    let (sin, cos) = libm::sincosf((outer + 0.01).min(std::f32::consts::FRAC_PI_2));
    let is_beyond = |normal: Vec3| {
        normal.dot(offset) - normal.abs().dot(bounds.half_extent()) > TOUCH + rounding_at(from) + 2e-3 * offset.length()
    };
    !is_beyond(sideways * cos - axis * sin) && !is_beyond(-axis)
}
