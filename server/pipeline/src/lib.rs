//! Internal to oriel-server: extraction, level of detail and frame planning.
//!
//! A [`Pipeline`] owns a world and all that is derived from it, and is the one type through which the server drives it.
//! It is synchronous and does nothing slow. Slow work comes back as values that run without the world: a [`Job`], a
//! [`Drawing`], a [`RaycastTask`], a [`SampleTask`] or a [`ViewpointTask`].

mod anchor;
mod blockers;
mod casters;
mod drawing;
mod extraction;
mod frame;
mod ground;
mod lod;
mod near_plane;
mod occlusion;
mod pipeline;
mod plan;
mod posing;
mod prepare;
mod query;
mod raycast;
mod sample;
mod viewpoint;

pub use drawing::{Drawing, Finished};
pub use frame::{Completeness, History, IsCancelled, PlannedFrame, Step};
pub use occlusion::AdapterProfile;
pub use oriel_field::{FieldJob, WithGlass};
pub use pipeline::Pipeline;
pub use prepare::{Caches, Job};
pub use raycast::RaycastTask;
pub use sample::SampleTask;
pub use viewpoint::ViewpointTask;
