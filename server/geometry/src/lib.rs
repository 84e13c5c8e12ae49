//! Mesh preparation over plain slices: cluster hierarchies, ray casts, and a cache that shares them by content.
//!
//! Internal to `oriel-server`; its API may change in any release.

mod bvh;
mod cache;
mod clusters;
mod rays;
#[cfg(test)]
mod shapes;
mod shell;

pub use bvh::{BvhNode, build_bvh};
pub use cache::{Cache, Slot};
pub use clusters::{Cut, CutCamera, Hierarchy, Placement, SourceMesh, Tolerance};
pub use rays::{BoxTree, Faces, Ray, TriangleHit, TriangleTree};
pub use shell::Shell;
