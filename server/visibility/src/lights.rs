//! Light culling. A light without shadows shines through walls, so only its range and its cone limit it.

use glam::Vec3;
use oriel_scene::{Aabb, EntityKey, Light, LightKind, World};

use crate::objects::Objects;
use crate::shape::{BoxTree, TOUCH};
use crate::view::ViewVolume;

/// Stands for no limit, and is small enough to compute with.
const BOUNDLESS: f32 = 1e18;

/// The lights that are not hidden, by the box that they can reach.
#[derive(Default)]
pub(crate) struct Lights(BoxTree<EntityKey>);

impl Lights {
    pub fn follow(&mut self, world: &World, key: EntityKey) {
        match world.get(key).and_then(|entity| entity.light()).filter(|_| !world.is_hidden(key)) {
            Some(light) => self.0.set(key, Aabb::from_points([position(world, key)]).grown(reach(light))),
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

    /// The lights that may touch one of the `visible` objects, within `view`. The sun is always among them.
    pub fn touching(
        &self,
        world: &World,
        view: &ViewVolume,
        visible: &[EntityKey],
        objects: &Objects,
    ) -> Vec<EntityKey> {
        let mut lights = Vec::new();
        let mut lit = None;
        view.search(&self.0, |key, reached| {
            let Some(light) = world.entity(key).light() else { return };
            if light.kind != LightKind::Directional {
                let (all, boxes) = lit.get_or_insert_with(|| {
                    let boxes: Vec<Aabb> = visible.iter().map(|&key| objects.bounds(key)).collect();
                    (boxes.iter().fold(Aabb::EMPTY, |all, bounds| all.union(bounds)), boxes)
                });
                let (from, axis) = (position(world, key), Vec3::from(-world.world_from_local(key).z_axis));
                if !(all.intersects(reached) && boxes.iter().any(|bounds| may_touch(light, from, axis, bounds))) {
                    return;
                }
            }
            lights.push(key);
        });
        lights
    }
}

fn position(world: &World, key: EntityKey) -> Vec3 {
    world.world_from_local(key).translation.into()
}

fn reach(light: &Light) -> f32 {
    let range = light.range.filter(|_| light.kind != LightKind::Directional);
    range.map_or(BOUNDLESS, |range| range * (1.0 + 1e-5) + TOUCH).min(BOUNDLESS)
}

fn may_touch(light: &Light, from: Vec3, axis: Vec3, bounds: &Aabb) -> bool {
    if bounds.distance(from) > reach(light) {
        return false;
    }
    let (LightKind::Spot { outer, .. }, Some(axis)) = (light.kind, axis.try_normalize()) else { return true };
    // The cone lies behind the plane that touches it on the side of the box.
    let offset = bounds.center() - from;
    let sideways =
        offset.reject_from_normalized(axis).reject_from_normalized(axis).normalize_or(axis.any_orthonormal_vector());
    let (sin, cos) = libm::sincosf((outer + 0.01).min(std::f32::consts::FRAC_PI_2));
    let is_beyond =
        |normal: Vec3| normal.dot(offset) - normal.abs().dot(bounds.half_extent()) > TOUCH + 2e-3 * offset.length();
    !is_beyond(sideways * cos - axis * sin) && !is_beyond(-axis)
}
