//! Internal to oriel-server: extraction, level of detail and frame planning.
//!
//! A [`Pipeline`] owns a world and all that is derived from it, and is the one type through which the server drives it.
//! It is synchronous and does nothing slow. Slow work comes back as values that run without the world: a [`Job`], a
//! [`Drawing`], a [`RaycastTask`], a [`SampleTask`] or a [`ViewpointTask`].

mod anchor;
mod blockers;
mod casters;
mod extraction;
mod frame;
mod lod;
mod near_plane;
mod pipeline;
mod plan;
mod posing;
mod prepare;
mod query;
mod raycast;
mod sample;
mod viewpoint;

pub use frame::{Frame, History, IsCancelled, Need, Step};
pub use oriel_field::FieldJob;
pub use oriel_occlusion::Adapter;
pub use pipeline::Pipeline;
pub use plan::{Drawing, Finished};
pub use prepare::{Caches, Job};
pub use raycast::RaycastTask;
pub use sample::SampleTask;
pub use viewpoint::ViewpointTask;
