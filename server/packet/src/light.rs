//! The lights of a frame.

use glam::{DVec3, Vec3};
use oriel_scene::{Light, LightKind};

use crate::Casters;

/// A light at its place in the world.
#[derive(Clone, Debug)]
pub struct PlacedLight {
    pub light: Light,
    pub position: Vec3,
    /// The unit vector along which it shines.
    pub direction: Vec3,
    /// How many lights that cast shadows reach its place, itself included. They share the detail of their shadows.
    pub crowding: u32,
}

/// What casts sharp shadows, whether the camera sees it or not.
#[derive(Clone)]
pub struct ShadowScene {
    pub casters: Casters,
    /// Where the frame's camera is among the casters.
    pub eye: DVec3,
    /// Casters take the level of detail that they have from this point, with distances multiplied by `lod_scale`.
    pub lod_eye: DVec3,
    pub lod_scale: f32,
}

/// The lights that survived culling, and what the picture depends on of those that did not.
#[derive(Clone, Default)]
pub struct Lighting {
    /// Directional lights first, and by entity id within each of the two kinds.
    pub lights: Vec<PlacedLight>,
    /// Whether the world has a point or spot light that is not hidden, culled or not. Shaders are chosen by this,
    /// so that culling a light cannot change a pixel.
    pub world_has_local_lights: bool,
    /// Under soft shadows it is there only for what is translucent, which the distance field cannot hold.
    pub shadows: Option<ShadowScene>,
}

impl Lighting {
    /// Whether the world brings no light of its own.
    pub fn is_empty(&self) -> bool {
        self.lights.is_empty() && !self.world_has_local_lights
    }
}

impl PlacedLight {
    pub fn is_directional(&self) -> bool {
        matches!(self.light.kind, LightKind::Directional)
    }
}
