//! The global distance field. Internal to `oriel-server`: its API can change in any release.
//!
//! On its world's thread, [`FieldSources`] turns the world into a [`FieldJob`]. Away from it, a [`Clipmap`] compares
//! that job with the one before and returns an [`Update`], which [`Cells`] or a compute shader carries out.
//!
//! A cell is the distance to the nearest triangle, after each mesh has been simplified by a small part of a cell. So
//! any transform works, and a wall of no thickness is as good as any other.

pub mod batch;
mod blocker;
mod cells;
mod clipmap;
mod cluster;
mod composite;
mod demand;
mod dirty;
mod extent;
mod glass;
mod lanes;
mod layout;
mod proxy;
mod sampler;
#[cfg(test)]
mod samples;
mod shape;
mod snapshot;
mod sources;
#[cfg(test)]
mod tests;
mod update;
mod weld;

pub use crate::blocker::{Blocker, Cutout};
pub use crate::cells::Cells;
pub use crate::clipmap::{Clipmap, FieldJob};
pub use crate::demand::Demand;
pub use crate::extent::Extent;
pub use crate::glass::{ByGrade, GLASS_OPACITIES, WithGlass, grade_of};
pub use crate::layout::{Grid, Layout};
pub use crate::proxy::Proxy;
pub use crate::sampler::FieldSampler;
pub use crate::shape::Shape;
pub use crate::snapshot::{Source, SourceSnapshot};
pub use crate::sources::{FieldShapes, FieldSources, is_in_field};
pub use crate::update::Update;

/// Distances are clamped to this many cells. The half cell lets a filtered sample prove a distance of four.
pub const BAND: f32 = 4.5;
