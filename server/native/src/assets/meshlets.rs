//! Geometry cut into short runs of primitives, each with its own vertices and its box.
//!
//! A meshlet is culled as a whole, and its vertices are transformed sixteen at a time.

use std::ops::Range;

use glam::{Vec3, Vec3A};
use oriel_packet::is_sliver;
use oriel_render::{Budget, RenderError};
use oriel_scene::{Geometry, Topology};
use rayon::prelude::*;

use crate::lanes::LANES;

/// The most triangles, lines or points in a meshlet. A byte can then number any of its vertices.
pub(crate) const MESHLET_SIZE: usize = 64;

pub(crate) struct Meshlets {
    list: Vec<Meshlet>,
    /// The first meshlet of each cluster, and then the end of the last.
    starts: Vec<u32>,
}

pub(crate) struct Meshlet {
    /// Where its first primitive starts among the indices.
    pub first_index: u32,
    pub primitives: u32,
    pub cluster: u32,
    pub center: Vec3A,
    pub half_size: Vec3A,
    /// The x, the y and the z of sixteen vertices.
    pub positions: Box<[[[f32; LANES]; 3]]>,
    /// The first, second and third vertex of sixteen primitives. Slivers and spare lanes name vertex 0 three times.
    pub corners: [[[u8; LANES]; 3]; MESHLET_SIZE / LANES],
}

impl Meshlets {
    /// `clusters` are ranges of `indices`. No meshlet crosses from one into the next.
    pub(super) fn new(
        geometry: &Geometry,
        indices: &[u32],
        clusters: impl Iterator<Item = Range<usize>>,
        budget: &Budget,
    ) -> Result<Self, RenderError> {
        let step = MESHLET_SIZE * geometry.topology.corners();
        let (mut runs, mut starts) = (Vec::new(), vec![0]);
        for (range, cluster) in clusters.zip(0..) {
            runs.extend(range.clone().step_by(step).map(|start| (start..range.end.min(start + step), cluster)));
            starts.push(runs.len() as u32);
        }
        budget.reserve::<Meshlet>(runs.len())?;
        let build = |(run, cluster): (Range<usize>, u32)| {
            let meshlet = Meshlet::new(geometry, &indices[run.clone()], run.start as u32, cluster);
            budget.reserve::<u8>(size_of_val(&*meshlet.positions)).map(|()| meshlet)
        };
        Ok(Self { list: runs.into_par_iter().with_min_len(16).map(build).collect::<Result<_, _>>()?, starts })
    }

    pub fn of_cluster(&self, cluster: u32) -> Range<u32> {
        self.starts[cluster as usize]..self.starts[cluster as usize + 1]
    }

    #[inline(always)]
    pub fn get(&self, meshlet: u32) -> &Meshlet {
        &self.list[meshlet as usize]
    }
}

/// Numbers the vertices of a meshlet as they come. A posed mesh is cut anew for each frame, so this must be quick.
struct Numbering {
    vertices: [u32; 3 * MESHLET_SIZE],
    count: u8,
    /// The number of the latest vertex whose index had each low byte. A vertex that is pushed out is numbered again.
    latest: [u8; 256],
}

impl Default for Numbering {
    fn default() -> Self {
        Self { vertices: [u32::MAX; _], count: 0, latest: [0; _] }
    }
}

impl Numbering {
    #[inline]
    fn number(&mut self, index: u32) -> u8 {
        let latest = &mut self.latest[index as usize % 256];
        if self.vertices[usize::from(*latest)] != index {
            (*latest, self.vertices[usize::from(self.count)]) = (self.count, index);
            self.count += 1;
        }
        *latest
    }
}

impl Meshlet {
    /// Whether two of its triangles have a vertex in common.
    #[inline(always)]
    pub fn are_joined(&self, triangles: [usize; 2]) -> bool {
        let corner = |triangle: usize, corner: usize| self.corners[triangle / LANES][corner][triangle % LANES];
        (0..9).fold(false, |joined, pair| joined | (corner(triangles[0], pair / 3) == corner(triangles[1], pair % 3)))
    }

    fn new(geometry: &Geometry, indices: &[u32], first_index: u32, cluster: u32) -> Self {
        let mut numbering = Numbering::default();
        let position = |index: u32| geometry.positions[index as usize];

        let mut corners = [[[0; LANES]; 3]; MESHLET_SIZE / LANES];
        let primitives = indices.chunks_exact(geometry.topology.corners());
        for (n, primitive) in primitives.clone().enumerate() {
            let is_drawn =
                geometry.topology != Topology::Triangles || !is_sliver([0, 1, 2].map(|at| position(primitive[at])));
            for (corner, &index) in corners[n / LANES].iter_mut().zip(primitive) {
                corner[n % LANES] = numbering.number(index) * u8::from(is_drawn);
            }
        }
        let vertices = &numbering.vertices[..usize::from(numbering.count)];

        let transposed = |chunk: &[u32]| {
            let lanes: [Vec3; LANES] = std::array::from_fn(|lane| position(chunk[lane.min(chunk.len() - 1)]));
            [0, 1, 2].map(|axis| lanes.map(|position| position[axis]))
        };
        let (min, max) = vertices.iter().fold((Vec3::INFINITY, Vec3::NEG_INFINITY), |(min, max), &vertex| {
            (min.min(position(vertex)), max.max(position(vertex)))
        });
        Self {
            first_index,
            primitives: primitives.len() as u32,
            cluster,
            center: (0.5 * min + 0.5 * max).into(),
            half_size: (0.5 * max - 0.5 * min).into(),
            positions: vertices.chunks(LANES).map(transposed).collect(),
            corners,
        }
    }
}
