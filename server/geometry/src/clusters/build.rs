//! Builds a [`Hierarchy`] with meshoptimizer.

use std::mem;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::Vec3;
use meshopt::{ClodBounds, ClodConfig, ClodMesh, VertexDataAdapter};

use super::surface::{SourceMesh, lock_open_borders, split_off_hubs};
use super::{Cluster, Group, Hierarchy, Sphere, ladder};

const CLUSTER_TRIANGLES: usize = 128;

/// The share by which a group's sphere and error exceed those below it, so that rounding never opens a group whose
/// parent stays shut. That would draw a patch twice, or not at all.
const MARGIN: f32 = 1e-4;

/// The size of a cluster whose triangles may share no vertex. meshoptimizer bounds clusters of at most 256 vertices.
const LOOSE_CLUSTER_TRIANGLES: usize = 64;

impl Hierarchy {
    /// Takes time close to linear in the triangles, and gives the same hierarchy for the same surface.
    pub fn build(surface: &SourceMesh) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let hierarchy = Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            indices: Vec::new(),
            clusters: Vec::new(),
            groups: Vec::new(),
            roots: Vec::new(),
            bounds: bounding_sphere(surface.positions),
            ladder: Vec::new(),
        };
        let mut builder = Builder { hierarchy, vertices: &surface.vertices(), reached: Vec::new() };
        if !surface.indices.is_empty() {
            builder.add_surface(surface);
        }
        let Builder { mut hierarchy, reached, .. } = builder;
        hierarchy.indices.shrink_to_fit();
        hierarchy.roots = (0..).zip(reached).filter(|(_, reached)| !reached).map(|(group, _)| group).collect();
        hierarchy.ladder = ladder::build(&hierarchy);
        hierarchy
    }
}

struct Builder<'a> {
    hierarchy: Hierarchy,
    vertices: &'a VertexDataAdapter<'a>,
    /// This says for each group whether a cluster leads to it yet.
    reached: Vec<bool>,
}

impl Builder<'_> {
    fn add_surface(&mut self, surface: &SourceMesh) {
        let places = meshopt::generate_position_remap(self.vertices);
        let attributes = surface.attributes();
        let mut indices = surface.welded_triangles(&attributes, &places);
        let hubs = split_off_hubs(&mut indices, &places);
        if !hubs.is_empty() {
            let clusters = hubs.chunks(3 * LOOSE_CLUSTER_TRIANGLES).map(|indices| (indices, None));
            self.add_group(self.hierarchy.bounds, f32::INFINITY, clusters);
        }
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
            ..ClodMesh::new(&indices, self.vertices)
        };
        // The sloppy simplifier ignores topology, and would tear a closed mesh.
        let config = ClodConfig { simplify_fallback_sloppy: false, ..meshopt::clod_default_config(CLUSTER_TRIANGLES) };
        meshopt::clod_build(config, &mesh, |group, clusters| {
            let ClodBounds { center, radius, error } = group.simplified;
            let error = if error < f32::MAX { error } else { f32::INFINITY };
            let clusters = clusters.iter().map(|cluster| (cluster.indices, u32::try_from(cluster.refined).ok()));
            self.add_group(Sphere { center: center.into(), radius }, error, clusters);
            self.reached.len() as i32 - 1
        });
    }

    /// Each cluster is its triangles and its source.
    fn add_group<'c>(
        &mut self,
        mut bounds: Sphere,
        mut error: f32,
        members: impl Iterator<Item = (&'c [u32], Option<u32>)>,
    ) {
        let Hierarchy { indices, clusters, groups, .. } = &mut self.hierarchy;
        let first = clusters.len() as u32;
        for (triangles, source) in members {
            if let Some(finer) = source.map(|source| &groups[source as usize]) {
                let reach = bounds.center.distance(finer.bounds.center) + finer.bounds.radius;
                let rounding = 4.0 * f32::EPSILON * bounds.center.length();
                bounds.radius = bounds.radius.max(reach * (1.0 + MARGIN) + rounding);
                error = error.max(finer.error * (1.0 + MARGIN));
            }
            let start = indices.len() as u32;
            indices.extend_from_slice(triangles);
            let tight = meshopt::compute_cluster_bounds(triangles, self.vertices);
            clusters.push(Cluster {
                indices: start..indices.len() as u32,
                source,
                leads_to_source: source.is_some_and(|source| !mem::replace(&mut self.reached[source as usize], true)),
                bounds: Sphere { center: tight.center.into(), radius: tight.radius * (1.0 + MARGIN) },
                cone_axis: tight.cone_axis.into(),
                cone_cutoff: tight.cone_cutoff + MARGIN,
            });
        }
        groups.push(Group { clusters: first..clusters.len() as u32, bounds, error });
        self.reached.push(false);
    }
}

fn bounding_sphere(positions: &[Vec3]) -> Sphere {
    let (min, max) = positions.iter().fold((Vec3::MAX, Vec3::MIN), |(min, max), &p| (min.min(p), max.max(p)));
    let center = 0.5 * min + 0.5 * max;
    Sphere { center, radius: positions.iter().map(|p| p.distance(center)).fold(0.0, f32::max) }
}
