//! The lights of a frame.

use glam::Vec3;
use oriel_scene::{Light, LightKind};

/// A light at its place in the world.
#[derive(Clone, Debug)]
pub struct PlacedLight {
    pub light: Light,
    pub position: Vec3,
    /// The unit vector along which it shines.
    pub direction: Vec3,
}

/// The lights that survived culling, and what the picture depends on of those that did not.
#[derive(Clone, Debug, Default)]
pub struct Lighting {
    /// Directional lights first, and by entity id within each of the two kinds.
    pub lights: Vec<PlacedLight>,
    /// Whether the world has a point or spot light that is not hidden, culled or not. Shaders are chosen by this,
    /// so that culling a light cannot change a pixel.
    pub world_has_local_lights: bool,
}

impl Lighting {
    /// Whether the world brings no light of its own.
    pub fn is_empty(&self) -> bool {
        self.lights.is_empty() && !self.world_has_local_lights
    }

    /// The lights that cast shadows. A light's position in this sequence is its shadow slot.
    pub fn shadow_casters(&self) -> impl Iterator<Item = &PlacedLight> {
        self.lights.iter().filter(|placed| placed.light.casts_shadow)
    }
}

impl PlacedLight {
    pub fn is_directional(&self) -> bool {
        matches!(self.light.kind, LightKind::Directional)
    }
}
