//! What the native renderer and the GPU renderer share. Internal to `oriel-server`: its API can change in any release.
//!
//! All that is decided about a picture outside a pixel's shading is decided here, so that the two cannot drift apart.
//! Transcendental functions come from `libm`, whose results do not depend on the platform.

mod cache;
mod cutout;
mod error;
mod frame;
mod instance;
mod layers;
mod lights;
mod mips;
mod outline;
mod panorama;
mod patches;
mod pool;
pub mod shadow;
mod srgb;
mod supervisor;
mod trace;
mod trial;
mod variant;

pub use crate::cache::{ASSET_IDLE, Cache, WeakAsset, source, sources};
pub use crate::error::RenderError;
pub use crate::frame::{Finish, Frame, Image, ImagePool};
pub use crate::instance::{alpha_cutoff, dither_range, tint};
pub use crate::layers::{LayerFactors, blur_scale, model_scale};
pub use crate::lights::{LightRecord, Lights, Reach, Sun, environment_intensity, pixel_size};
pub use crate::mips::{Mip, MipRule, for_each_mip};
pub use crate::panorama::{CUBE_LEVELS, CUBE_SIDE, LEVELS_PER_ROUGHNESS, Panorama, environment_turn};
pub use crate::pool::{Lease, Pool, SCRATCH_IDLE};
pub use crate::srgb::{ColorSpace, SRGB};
pub use crate::supervisor::{Budget, Supervisor, Unsupervised};
pub use crate::trace::{ClipmapUniform, MOST_SHADOWS, Rays, TracePlan};
pub use crate::trial::trial_packet;
pub use crate::variant::{ColorPass, MATTE, Variant};
