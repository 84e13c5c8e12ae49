//! Places a frame's lights, and says what casts their shadows.

use glam::{Vec3, Vec3A};
use oriel_packet::{Casters, Lighting, PlacedLight, ShadowScene};
use oriel_scene::{EntityKey, Light, LightKind, Shadows, View};

use super::cameras::Cameras;

use crate::{Pipeline, lod};

/// The sun that a view can add. A white surface that faces it is about as bright as one that faces up in the studio.
const SUN: Light =
    Light { kind: LightKind::Directional, color: Vec3::ONE, intensity: 3.0, range: None, casts_shadow: true };

impl Pipeline {
    pub(super) fn lighting(
        &self,
        view: &View,
        &Cameras { camera, culling_camera, anchor }: &Cameras,
        keys: &[EntityKey],
        casters: Casters,
    ) -> Lighting {
        let world = &self.world;
        let has_pages = match view.options.shadows {
            Shadows::None => false,
            Shadows::Soft => casters.has_translucent(),
            Shadows::Sharp => true,
        };
        let place = |&key| {
            let world_from_local = world.world_from_local(key);
            let direction = (-world_from_local.z_axis).normalize_or(Vec3A::NEG_Z).into();
            let light = *world.light(key)?;
            let crowding = if has_pages && light.casts_shadow { self.visibility.crowding(world, key) } else { 1 };
            let position = (world.position(key) - anchor).as_vec3();
            Some((world.id(key), PlacedLight { light, position, direction, crowding }))
        };
        let mut lights: Vec<_> = keys.iter().filter_map(place).collect();
        lights.sort_unstable_by_key(|(id, light)| (!light.is_directional(), *id));
        let sun = |to_sun: Vec3| PlacedLight { light: SUN, position: Vec3::ZERO, direction: -to_sun, crowding: 1 };
        Lighting {
            lights: view.options.sun.map(sun).into_iter().chain(lights.into_iter().map(|(_, light)| light)).collect(),
            world_has_local_lights: self.extraction.has_local_lights(),
            shadows: has_pages.then(|| ShadowScene {
                casters,
                eye: camera.exact_eye(),
                lod_eye: culling_camera.exact_eye(),
                lod_scale: lod::view_factor(world, &culling_camera),
            }),
        }
    }
}
