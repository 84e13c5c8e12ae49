//! The immutable description of one frame. Internal to `oriel-server`: its API can change in any release.
//!
//! A [`FramePacket`] holds its assets by `Arc`, so it can be filtered and drawn while its world moves on.

mod blending;
mod caster;
mod casters;
mod draw;
mod light;
mod list;
mod opacity;
mod surface;
mod switch;

use std::sync::Arc;

use glam::Vec3;
use oriel_scene::{Camera, Environment, Texture, View};

pub use crate::caster::{Caster, CasterPart, CasterShape, DAabb};
pub use crate::casters::{CasterKey, Casters};
pub use crate::draw::{Coverage, Cut, Draw, EntityIndex, Faces, Instance, Phase, is_sliver, palette};
pub use crate::light::{Lighting, PlacedLight, ShadowScene};
pub use crate::list::{DrawList, ordered_bits};
pub use crate::opacity::SurfacePoint;
pub use crate::surface::Surface;
pub use crate::switch::Switch;

/// Where Vulkan and Metal put four samples in a pixel.
pub const ANTIALIASING_SAMPLES: [[f64; 2]; 4] = [[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]];
/// The distance field is traced from a picture whose pixels are up to this many times as wide. Coarser ones show.
pub const COARSEST_TRACE: u32 = 6;
/// The distance field holds a surface where it lets less than this share of light through. Under soft shadows, the
/// rest casts sharp ones.
pub const FIELD_TRANSMITTANCE: f32 = 0.15;
/// Masked and blended triangles are drawn nearer by this share of their depth, and by what snapping can tilt them. So a
/// sign in the plane of its wall shows whole.
pub const DECAL_BIAS: f32 = 1.0 / 65_536.0;

/// Everything that a renderer needs to draw one frame.
#[derive(Clone)]
pub struct FramePacket {
    /// The outputs and the options.
    pub view: View,
    /// What the view's camera draws.
    pub main: ViewDraws,
    /// The entities' ids, by [`EntityIndex`].
    pub entities: Vec<Arc<str>>,
    pub lighting: Lighting,
    pub environment: Environment,
    /// The texture that `environment` names, if it names one.
    pub environment_map: Option<Arc<Texture>>,
}

/// What is drawn from one point of view.
#[derive(Clone)]
pub struct ViewDraws {
    /// The camera, resolved against the world.
    pub camera: Camera,
    /// The draws are sorted by [`Phase`] and then in drawing order, by [`DrawList::finish`]. Instances and draws may be
    /// removed, but never reordered.
    pub draws: Vec<Draw>,
    /// The overlay, which comes after every phase and goes into the colour output only.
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
