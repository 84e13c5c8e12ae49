//! Extraction, level of detail, virtualized geometry and ray casts, through a real server.

#![allow(clippy::unwrap_used)]

mod animation;
mod assets;
mod budget;
mod changes;
mod clusters;
mod fading;
mod far;
mod layers;
mod levels;
mod near_plane;
mod posed;
mod rays;
mod skulls;
mod support;
mod transforms;
mod variants;
