//! Joins the primitives of a mesh into one surface, and finds out whether it has an inside.

use foldhash::HashMap;
use glam::Vec3;

use crate::cluster;

/// Seams that are open by less than this part of the mesh's size are rounding errors, as where a sphere's sines meet.
const SEAM_WIDTH: f32 = 1e-5;

/// A surface in which equal positions are one vertex.
pub(crate) struct WeldedMesh {
    positions: Vec<Vec3>,
    triangles: Vec<[u32; 3]>,
    /// The vertices, those of large faces first: they are the ones to keep, so that walls and floors stay in place.
    by_importance: Vec<u32>,
    /// Closed, and enclosing a positive volume.
    pub solid: bool,
}

impl WeldedMesh {
    pub fn new(corners: impl Iterator<Item = [Vec3; 3]>) -> Self {
        let mut positions = Vec::new();
        let mut vertex_at = HashMap::<[u32; 3], u32>::default();
        let mut vertex = |position: Vec3| {
            // Adding zero turns -0 into +0.
            *vertex_at.entry((position + 0.0).to_array().map(f32::to_bits)).or_insert_with(|| {
                positions.push(position);
                positions.len() as u32 - 1
            })
        };
        let mut triangles: Vec<_> = corners.map(|triangle| triangle.map(&mut vertex)).collect();
        let solid = close_seams(&positions, &mut triangles) && volume(&positions, &triangles) > 0.0;
        let by_importance = by_largest_face(&positions, &triangles);
        Self { positions, triangles, by_importance, solid }
    }

    /// Fewer triangles, nowhere farther than `tolerance` from these, nor these from them. Some may have no area.
    pub fn simplified(&self, tolerance: f32) -> Vec<[Vec3; 3]> {
        let chosen = cluster::representatives(&self.positions, &self.by_importance, tolerance);
        let collapsed = self.triangles.iter().map(|triangle| triangle.map(|vertex| chosen[vertex as usize]));
        let kept = cluster::without_repeats(collapsed, self.solid);
        kept.into_iter().map(|triangle| triangle.map(|vertex| self.positions[vertex as usize])).collect()
    }
}

/// Whether the surface is closed. If joining its hairline seams closes it, they are joined.
fn close_seams(positions: &[Vec3], triangles: &mut Vec<[u32; 3]>) -> bool {
    let border = border_vertices(triangles);
    if border.is_empty() {
        return true;
    }
    let (min, max) = positions.iter().fold((Vec3::MAX, Vec3::MIN), |(min, max), &p| (min.min(p), max.max(p)));
    let chosen = cluster::representatives(positions, &border, SEAM_WIDTH * (max - min).max_element());
    if border.iter().all(|&vertex| chosen[vertex as usize] == vertex) {
        return false;
    }
    let joined: Vec<_> = triangles.iter().map(|triangle| triangle.map(|vertex| chosen[vertex as usize])).collect();
    let closed = border_vertices(&joined).is_empty();
    if closed {
        *triangles = joined;
    }
    closed
}

/// The ends of the edges that are run along more often in one direction than in the other.
fn border_vertices(triangles: &[[u32; 3]]) -> Vec<u32> {
    let mut edges: Vec<_> = (triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]))
        .filter(|(from, to)| from != to)
        .map(|(from, to)| (u64::from(from.min(to)) << 32 | u64::from(from.max(to)), from < to))
        .collect();
    edges.sort_unstable_by_key(|edge| edge.0);
    let mut border: Vec<_> = (edges.chunk_by(|a, b| a.0 == b.0))
        .filter(|runs| 2 * runs.iter().filter(|run| run.1).count() != runs.len())
        .flat_map(|runs| [(runs[0].0 >> 32) as u32, runs[0].0 as u32])
        .collect();
    border.sort_unstable();
    border.dedup();
    border
}

fn volume(positions: &[Vec3], triangles: &[[u32; 3]]) -> f64 {
    let apex = positions.first().copied().unwrap_or_default().as_dvec3();
    let tetrahedra = triangles.iter().map(|triangle| triangle.map(|v| positions[v as usize].as_dvec3() - apex));
    tetrahedra.map(|[a, b, c]| a.dot(b.cross(c)) / 6.0).sum()
}

fn by_largest_face(positions: &[Vec3], triangles: &[[u32; 3]]) -> Vec<u32> {
    let mut largest = vec![0.0f32; positions.len()];
    for triangle in triangles {
        let [a, b, c] = triangle.map(|vertex| positions[vertex as usize]);
        let area = (b - a).cross(c - a).length_squared();
        for &vertex in triangle {
            largest[vertex as usize] = largest[vertex as usize].max(area);
        }
    }
    let mut order: Vec<_> = (0..positions.len() as u32).collect();
    order.sort_by(|&a, &b| largest[b as usize].total_cmp(&largest[a as usize]));
    order
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{cuboid, quad, sphere};

    fn is_solid(triangles: Vec<[Vec3; 3]>) -> bool {
        WeldedMesh::new(triangles.into_iter()).solid
    }

    #[test]
    fn only_a_closed_surface_that_faces_outward_is_solid() {
        assert!(is_solid(cuboid(Vec3::ONE)));
        assert!(!is_solid(cuboid(Vec3::ONE)[1..].to_vec()));
        assert!(!is_solid(cuboid(Vec3::ONE).into_iter().map(|[a, b, c]| [a, c, b]).collect()));
        assert!(!is_solid(quad(1.0)));
        assert!(!is_solid(Vec::new()));
    }

    #[test]
    fn a_seam_of_rounding_errors_does_not_open_a_sphere() {
        assert!(is_solid(sphere(1.0, 16)));
    }

    #[test]
    fn detail_below_the_tolerance_goes() {
        let welded = WeldedMesh::new(sphere(1.0, 64).into_iter());
        assert!(welded.simplified(0.25).len() < 600);
        assert_eq!(welded.simplified(3.0).len(), 1);
    }
}
