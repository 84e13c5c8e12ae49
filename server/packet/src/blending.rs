//! Puts the triangles of each blended instance in order from far to near, by their centres.

use std::sync::Arc;

use glam::Vec3;
use oriel_scene::{Camera, Topology};

use crate::{Draw, Instance, Phase, ViewDraws, is_sliver, ordered_bits};

/// An instance with more triangles than this for each pixel of its box keeps its own order. That bounds the memory.
const MOST_TRIANGLES_A_PIXEL: f32 = 4.0;

impl ViewDraws {
    /// Gives each instance that needs it a draw of its own. It takes n log n for the n triangles of each.
    pub fn sort_blended_triangles(&mut self) {
        let blended = self.draws.split_off(self.draws.partition_point(|draw| draw.phase < Phase::Blended));
        for mut draw in blended {
            // What is flat can overlap itself only in layers, whose order is its author's.
            if draw.geometry.topology != Topology::Triangles || draw.geometry.bounds.half_extent().min_element() == 0.0
            {
                self.draws.push(draw);
                continue;
            }
            let instances = std::mem::take(&mut draw.instances);
            let is_large = |instance: &Instance| is_large(&self.camera, &draw, instance);
            for run in instances.chunk_by(|a, b| !is_large(a) && !is_large(b)) {
                let sorted: Option<Arc<[u32]>> =
                    is_large(&run[0]).then(|| far_to_near(&self.camera, &draw, &run[0]).into());
                if sorted.as_ref().is_none_or(|sorted| !sorted.is_empty()) {
                    let cut = draw.cut.clone().filter(|_| sorted.is_none());
                    self.draws.push(Draw { instances: run.to_vec(), sorted, cut, ..draw.clone() });
                }
            }
        }
    }
}

/// A cut always is, since its detail follows its size already and culling changes its count.
fn is_large(camera: &Camera, draw: &Draw, instance: &Instance) -> bool {
    let bounds = draw.geometry.bounds.transformed(&instance.world_from_object);
    let distance = if camera.orthographic { 1.0 } else { bounds.distance(camera.eye).max(camera.near) };
    let side =
        2.0 * bounds.half_extent().max_element() / distance * camera.height as f32 / (camera.top - camera.bottom);
    draw.cut.is_some() || draw.geometry.triangles().len() as f32 <= MOST_TRIANGLES_A_PIXEL * side * side
}

fn far_to_near(camera: &Camera, draw: &Draw, instance: &Instance) -> Vec<u32> {
    let ahead = instance.world_from_object.matrix3.transpose() * camera.forward();
    let corners = |triangle: &[u32; 3]| triangle.map(|index| draw.geometry.positions[index as usize]);
    let triangles = draw.index_runs().flat_map(|run| run.as_chunks::<3>().0);
    let mut triangles: Vec<[u32; 3]> = triangles.filter(|triangle| !is_sliver(corners(triangle))).copied().collect();
    triangles.sort_by_cached_key(|triangle| !ordered_bits(corners(triangle).into_iter().sum::<Vec3>().dot(ahead)));
    triangles.into_flattened()
}
