//! Builds a [`Hierarchy`] with meshoptimizer.

use std::sync::atomic::{AtomicU64, Ordering};

use glam::Vec3;
use meshopt::{ClodCluster, ClodConfig, ClodGroup, ClodMesh, VertexDataAdapter};

use super::surface::{Surface, lock_open_borders};
use super::{Cluster, Group, Hierarchy, Sphere, ladder};

const CLUSTER_TRIANGLES: usize = 128;

/// By how much a group's sphere and error exceed those below it, so that rounding never opens a group whose parent
/// stays shut. That would draw a patch twice, or not at all.
const MARGIN: f32 = 1e-4;

impl Hierarchy {
    /// Takes time close to linear in the triangles, and gives the same hierarchy for the same surface.
    pub fn build(surface: &Surface) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut hierarchy = Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            indices: Vec::new(),
            clusters: Vec::new(),
            groups: Vec::new(),
            roots: Vec::new(),
            bounds: bounding_sphere(surface.positions),
            ladder: Vec::new(),
        };
        if !surface.indices.is_empty() {
            hierarchy.simplify(surface);
        }
        hierarchy.indices.shrink_to_fit();
        hierarchy.ladder = ladder::build(&hierarchy);
        hierarchy
    }

    fn simplify(&mut self, surface: &Surface) {
        let vertices = surface.vertices();
        let places = meshopt::generate_position_remap(&vertices);
        let attributes = surface.attributes();
        let indices = surface.welded_triangles(&attributes, &places);
        if indices.is_empty() {
            return;
        }
        let locks = lock_open_borders(&indices, &places);
        let mesh = ClodMesh {
            vertex_attributes: &attributes.values,
            vertex_attributes_stride: size_of_val(&attributes.weights[..]),
            vertex_lock: Some(&locks),
            attribute_weights: &attributes.weights,
            attribute_protect_mask: attributes.seams,
            ..ClodMesh::new(&indices, &vertices)
        };
        // The sloppy simplifier ignores topology, and would tear a closed mesh.
        let config = ClodConfig { simplify_fallback_sloppy: false, ..meshopt::clod_default_config(CLUSTER_TRIANGLES) };
        let mut reached = Vec::new();
        meshopt::clod_build(config, &mesh, |group, clusters| {
            self.add_group(&group, clusters, &vertices, &mut reached);
            self.groups.len() as i32 - 1
        });
    }

    /// `reached` says for each earlier group whether a cluster leads to it yet.
    fn add_group(
        &mut self,
        group: &ClodGroup,
        clusters: &[ClodCluster],
        vertices: &VertexDataAdapter,
        reached: &mut Vec<bool>,
    ) {
        let first = self.clusters.len() as u32;
        let mut bounds = Sphere { center: group.simplified.center.into(), radius: group.simplified.radius };
        let mut error = if group.simplified.error < f32::MAX { group.simplified.error } else { f32::INFINITY };
        for cluster in clusters {
            let source = u32::try_from(cluster.refined).ok();
            if let Some(finer) = source.map(|source| &self.groups[source as usize]) {
                let reach = bounds.center.distance(finer.bounds.center) + finer.bounds.radius;
                let rounding = 4.0 * f32::EPSILON * bounds.center.length();
                bounds.radius = bounds.radius.max(reach * (1.0 + MARGIN) + rounding);
                error = error.max(finer.error * (1.0 + MARGIN));
            }
            let start = self.indices.len() as u32;
            self.indices.extend_from_slice(cluster.indices);
            let tight = meshopt::compute_cluster_bounds(cluster.indices, vertices);
            self.clusters.push(Cluster {
                indices: start..self.indices.len() as u32,
                source,
                leads_to_source: source.is_some_and(|source| !std::mem::replace(&mut reached[source as usize], true)),
                bounds: Sphere { center: tight.center.into(), radius: tight.radius * (1.0 + MARGIN) },
                cone_axis: tight.cone_axis.into(),
                cone_cutoff: tight.cone_cutoff + MARGIN,
            });
        }
        if error.is_infinite() {
            self.roots.push(self.groups.len() as u32);
        }
        self.groups.push(Group { clusters: first..self.clusters.len() as u32, bounds, error });
        reached.push(false);
    }
}

fn bounding_sphere(positions: &[Vec3]) -> Sphere {
    let (min, max) = positions.iter().fold((Vec3::MAX, Vec3::MIN), |(min, max), &p| (min.min(p), max.max(p)));
    let center = 0.5 * min + 0.5 * max;
    Sphere { center, radius: positions.iter().map(|p| p.distance(center)).fold(0.0, f32::max) }
}
