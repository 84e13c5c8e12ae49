//! What the end-to-end tests and benchmarks share: a real server, the real levels, and references to compare with.

pub mod bench;
mod data;
pub mod fleet;
pub mod heavy;
mod raycast;
pub mod rooms;
mod server;
pub mod shapes;
pub mod tours;

pub use data::{Tour, TourCamera, repository, shared};
pub use raycast::{RayHit, RayScene};
pub use server::{binary, client, level, server_url, world};
