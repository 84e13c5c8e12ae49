//! Mesh preparation over plain slices: cluster hierarchies, ray casts, and a cache that shares them by content.
//!
//! Internal to `oriel-server`; its API may change in any release.

mod cache;
mod clusters;
mod rays;
#[cfg(test)]
mod shapes;
mod shell;

pub use cache::{Cache, Slot};
pub use clusters::{Cut, Hierarchy, Placement, SourceMesh, Tolerance, Viewer};
pub use rays::{BoxTree, Faces, Ray, TriangleHit, TriangleTree};
pub use shell::Shell;
