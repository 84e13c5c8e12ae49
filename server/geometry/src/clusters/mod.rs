//! Virtualized geometry: a mesh as a graph of clusters at every detail, from which a view takes a crack-free cut.
//!
//! The scheme is Nanite's (Karis, Stubbe and Wihlidal, 2021), built by meshoptimizer. Neighbouring clusters form a
//! group, which is simplified with its rim held still and split into coarser clusters. A group is *open* when a view
//! would notice that simplification. A cluster is drawn when its own group is open and the one it was made from is not.

mod build;
mod cut;
mod cut_camera;
mod ladder;
mod surface;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use glam::Vec3;

pub use cut_camera::{CutCamera, Placement, Tolerance};
pub use surface::SourceMesh;

/// Clusters that together cover a mesh once, without cracks, less those that cannot be seen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cut {
    /// The clusters are in ascending order.
    pub clusters: Arc<[u32]>,
    pub triangles: u32,
    /// The number of a ready-made cut. Instances with the same number have the same cut, and culling never changes it.
    pub rung: Option<u32>,
}

/// Every cluster of a mesh, at every detail. All of them index the mesh's own vertices.
#[derive(Debug)]
pub struct Hierarchy {
    id: u64,
    indices: Vec<u32>,
    clusters: Vec<Cluster>,
    /// Finer groups come before the groups that hold what was made from them.
    groups: Vec<Group>,
    /// The groups that could not be simplified, and so are always open.
    roots: Vec<u32>,
    /// A sphere that encloses every vertex.
    bounds: Sphere,
    /// Cuts of even detail, coarsest first.
    ladder: Vec<ladder::Rung>,
}

impl Hierarchy {
    /// Differs between any two hierarchies of one process.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The triangles of all clusters.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// Where one cluster lies in [`Self::indices`].
    pub fn range(&self, cluster: u32) -> Range<usize> {
        let indices = &self.clusters[cluster as usize].indices;
        indices.start as usize..indices.end as usize
    }

    /// The range of each cluster in turn.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.clusters.len() as u32).map(|cluster| self.range(cluster))
    }

    fn triangles(&self, cluster: u32) -> u32 {
        (self.range(cluster).len() / 3) as u32
    }
}

#[derive(Clone, Copy, Debug)]
struct Sphere {
    center: Vec3,
    radius: f32,
}

#[derive(Debug)]
struct Cluster {
    indices: Range<u32>,
    /// The group whose simplification made this cluster; none for the mesh's own triangles.
    source: Option<u32>,
    /// Set on one cluster of each source, so that a walk from the roots reaches every group once.
    leads_to_source: bool,
    bounds: Sphere,
    /// The cone of its triangles' normals, as meshoptimizer defines it.
    cone_axis: Vec3,
    cone_cutoff: f32,
}

#[derive(Debug)]
struct Group {
    clusters: Range<u32>,
    /// Encloses the bounds of all finer groups below.
    bounds: Sphere,
    /// What simplifying it costs, in the mesh's units: no less than for any group below, and infinite for a root.
    error: f32,
}
