//! What the simplifier is told about a mesh: which vertices are one, which must stay, and what else they carry.

use glam::{Vec2, Vec3};
use meshopt::{SimplifyVertex, VertexDataAdapter, VertexStream};

const NORMAL_WEIGHT: f32 = 0.5;
const COLOR_WEIGHT: f32 = 1.0;
/// The weight of texture coordinates, once they are scaled to run from 0 to 1 across the mesh.
const UV_WEIGHT: f32 = 8.0;

/// Clustering takes time with the square of the triangles around one point, so those around a busier one stay as given.
const MOST_TRIANGLES_AT_A_POINT: u32 = 2048;

/// A triangle mesh. Each attribute is empty or has one value a position.
#[derive(Clone, Copy, Default)]
pub struct SourceMesh<'a> {
    pub positions: &'a [Vec3],
    /// There are three indices for each triangle, all within `positions`.
    pub indices: &'a [u32],
    pub normals: &'a [Vec3],
    pub uv_sets: [&'a [Vec2]; 2],
    pub colors: &'a [[f32; 4]],
}

/// Everything but positions, interleaved.
pub(super) struct ShadingAttributes {
    pub values: Vec<f32>,
    pub weights: Vec<f32>,
    /// A bit for each attribute whose seams must not be crossed.
    pub seams: u32,
}

impl SourceMesh<'_> {
    pub(super) fn vertices(&self) -> VertexDataAdapter<'_> {
        VertexDataAdapter {
            reader: std::io::Cursor::new(bytemuck::cast_slice(self.positions)),
            vertex_count: self.positions.len(),
            vertex_stride: size_of::<Vec3>(),
            position_offset: 0,
        }
    }

    pub(super) fn attributes(&self) -> ShadingAttributes {
        let normals: Vec<Vec3> = self.normals.iter().map(|normal| normal.normalize_or_zero()).collect();
        let mut columns: Vec<(&[f32], usize, f32, bool)> = vec![
            (bytemuck::cast_slice(&normals), 3, NORMAL_WEIGHT, false),
            (bytemuck::cast_slice(self.colors), 4, COLOR_WEIGHT, true),
        ];
        columns.extend(self.uv_sets.map(|uvs| (bytemuck::cast_slice(uvs), 2, UV_WEIGHT * self.uv_scale(uvs), true)));
        columns.retain(|(values, ..)| !values.is_empty());

        let mut attributes = ShadingAttributes { values: Vec::new(), weights: Vec::new(), seams: 0 };
        for &(_, width, weight, keeps_seams) in &columns {
            for _ in 0..width {
                attributes.seams |= u32::from(keeps_seams) << attributes.weights.len();
                attributes.weights.push(weight);
            }
        }
        for vertex in 0..self.positions.len() {
            for &(values, width, ..) in &columns {
                attributes.values.extend_from_slice(&values[vertex * width..][..width]);
            }
        }
        attributes
    }

    /// The share of the mesh's size that one unit of texture space covers, on average.
    fn uv_scale(&self, uvs: &[Vec2]) -> f32 {
        if uvs.is_empty() {
            return 0.0;
        }
        let uv_area: f32 = (self.indices.chunks_exact(3))
            .map(|triangle| [0, 1, 2].map(|corner| uvs[triangle[corner] as usize]))
            .map(|[a, b, c]| 0.5 * (b - a).perp_dot(c - a).abs())
            .sum();
        if uv_area.is_normal() { uv_area.sqrt().recip() } else { 0.0 }
    }

    /// The triangles over the first of each set of equal vertices, without those that have two corners in one place.
    /// Other triangles of no area stay, since they close T-junctions.
    pub(super) fn welded_triangles(&self, attributes: &ShadingAttributes, places: &[u32]) -> Vec<u32> {
        let mut streams = vec![VertexStream::new(self.positions.as_ptr())];
        if !attributes.weights.is_empty() {
            let size = size_of_val(&attributes.weights[..]);
            let mut stream = VertexStream::new(attributes.values.as_ptr());
            (stream.size, stream.stride) = (size, size);
            streams.push(stream);
        }
        let welded = meshopt::generate_shadow_indices_multi(self.indices, self.positions.len(), &streams);
        let has_three_places = |triangle: &&[u32]| {
            let [a, b, c] = [0, 1, 2].map(|corner| places[triangle[corner] as usize]);
            a != b && b != c && c != a
        };
        welded.chunks_exact(3).filter(has_three_places).flatten().copied().collect()
    }
}

/// Takes out, and returns, the triangles that the simplifier must not see. They leave an open border behind.
pub(super) fn split_off_hubs(indices: &mut Vec<u32>, places: &[u32]) -> Vec<u32> {
    let mut valences = vec![0; places.len()];
    for &index in &*indices {
        valences[places[index as usize] as usize] += 1;
    }
    let is_hub = |&index: &u32| valences[places[index as usize] as usize] > MOST_TRIANGLES_AT_A_POINT;
    let (hubs, rest): (Vec<[u32; 3]>, _) = indices.as_chunks().0.iter().partition(|corners| corners.iter().any(is_hub));
    *indices = rest.into_flattened();
    hubs.into_flattened()
}

/// Locks both ends of every edge that is not run along equally often in both directions. Other meshes may meet this
/// one there. `places` maps each vertex to the first one at its position.
pub(super) fn lock_open_borders(indices: &[u32], places: &[u32]) -> Vec<SimplifyVertex> {
    let mut edges: Vec<(u32, u32, bool)> = (indices.chunks_exact(3))
        .flat_map(|t| [(t[0], t[1]), (t[1], t[2]), (t[2], t[0])])
        .map(|(from, to)| (places[from as usize], places[to as usize]))
        .map(|(from, to)| (from.min(to), from.max(to), from < to))
        .collect();
    edges.sort_unstable();

    let mut on_border = vec![false; places.len()];
    for uses in edges.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        if 2 * uses.iter().filter(|(.., forward)| *forward).count() != uses.len() {
            on_border[uses[0].0 as usize] = true;
            on_border[uses[0].1 as usize] = true;
        }
    }
    let lock = |&place: &u32| if on_border[place as usize] { SimplifyVertex::Lock } else { SimplifyVertex::None };
    places.iter().map(lock).collect()
}
