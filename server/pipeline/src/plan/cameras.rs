//! A frame's two cameras, and the origin of its packet.

use glam::DVec3;
use oriel_scene::{Aabb, Camera};

/// The cameras are in the world's space. All of a packet but its casters is relative to the anchor.
#[derive(Clone, Copy)]
pub(super) struct Cameras {
    pub camera: Camera,
    pub culling_camera: Camera,
    pub anchor: DVec3,
}

impl Cameras {
    /// A world box, relative to the anchor.
    #[inline]
    pub fn anchored(&self, bounds: Aabb) -> Aabb {
        if self.anchor == DVec3::ZERO { bounds } else { bounds.shifted(-self.anchor) }
    }
}
