//! The immutable description of one frame. Internal to `oriel-server`: its API can change in any release.
//!
//! A [`FramePacket`] holds its assets by `Arc`, so it can be filtered and drawn while its world moves on.

mod draw;
mod light;
mod list;

use std::sync::Arc;

use glam::Vec3;
use oriel_scene::{Camera, Environment, Texture, View};

pub use crate::draw::{
    Coverage, Cut, Draw, EntityIndex, Faces, Instance, Sifted, Surface, TEXTURE_SLOTS, is_sliver, palette,
};
pub use crate::light::{Lighting, PlacedLight};
pub use crate::list::DrawList;

/// Everything that the renderer needs to draw one frame.
#[derive(Clone)]
pub struct FramePacket {
    /// The outputs and the options.
    pub view: View,
    /// The camera that is looked through, resolved against the world.
    pub camera: Camera,
    /// In drawing order, from [`DrawList::finish`]. Instances and draws may be removed, but never reordered.
    pub draws: Vec<Draw>,
    /// The entities' ids, by [`EntityIndex`].
    pub entities: Vec<Arc<str>>,
    pub lighting: Lighting,
    pub environment: Environment,
    /// The texture that `environment` names, if it names one.
    pub environment_map: Option<Arc<Texture>>,
    /// Overlays, drawn into the colour output only.
    pub lines: Vec<DebugLine>,
}

/// A line one pixel wide, in world space. It is drawn faintly where something hides it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DebugLine {
    pub from: Vec3,
    pub to: Vec3,
    /// Linear RGBA.
    pub color: [f32; 4],
}
