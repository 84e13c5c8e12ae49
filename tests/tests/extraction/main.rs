//! Extraction, level of detail, virtualized geometry and ray casts, through a real server.

#![allow(clippy::unwrap_used)]

mod assets;
mod budget;
mod changes;
mod clusters;
mod fading;
mod levels;
mod rays;
mod skulls;
mod support;
mod transforms;
