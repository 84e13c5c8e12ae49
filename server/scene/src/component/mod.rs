//! The validated components of an entity.

mod animation;
mod instance;
mod light;
mod lod;
mod rooms;

pub use animation::Animation;
pub use instance::{Instance, Stages};
pub use light::{Light, LightKind};
pub use lod::{LodBand, LodBoundary, LodSwitch};
pub use rooms::{Cull, Occluder, Portal, PortalMode, Room};
