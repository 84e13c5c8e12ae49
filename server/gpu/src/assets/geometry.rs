//! Vertices and indices on the device.

use std::sync::Arc;

use bytemuck::cast_slice;
use oriel_geometry::Hierarchy;
use oriel_packet::is_sliver;
use oriel_scene::{Geometry, Topology};

use super::{Assets, Span};
use crate::layouts::VERTEX_STREAMS;
use oriel_render::RenderError;
use oriel_render::Variant;
use oriel_render::source;

pub(crate) struct ResidentGeometry {
    /// The attributes that it has, in the order of [`VERTEX_STREAMS`], each with the flag that reads it.
    pub streams: Vec<(Variant, Span)>,
    pub indices: Span,
}

impl Assets {
    pub(crate) fn geometry(&self, geometry: &Arc<Geometry>) -> Result<Arc<ResidentGeometry>, RenderError> {
        let build = || self.gpu.guarded(|| upload(self, geometry));
        self.geometries.get_or_build(geometry.hash, || vec![source(geometry)], build)
    }

    /// Indices for one frame, which hold no sliver.
    pub(crate) fn sorted_indices(&self, indices: &[u32]) -> Result<Span, RenderError> {
        self.arena.upload(&self.gpu, cast_slice(indices))
    }

    /// The indices of every cluster of every level, so that a cut is only a list of ranges.
    pub(crate) fn cluster_indices(
        &self,
        geometry: &Geometry,
        hierarchy: &Arc<Hierarchy>,
    ) -> Result<Arc<Span>, RenderError> {
        let build = || self.gpu.guarded(|| upload_indices(self, geometry, hierarchy.indices()));
        self.cluster_indices.get_or_build(hierarchy.id(), || vec![source(hierarchy)], build)
    }
}

fn upload(assets: &Assets, geometry: &Geometry) -> Result<ResidentGeometry, RenderError> {
    let attributes: [&[u8]; VERTEX_STREAMS.len()] = [
        cast_slice(&geometry.positions),
        cast_slice(&geometry.normals),
        cast_slice(&geometry.tangents),
        cast_slice(&geometry.colors),
        cast_slice(&geometry.uvs[0]),
        cast_slice(&geometry.uvs[1]),
    ];
    let mut streams = Vec::new();
    for ((flag, _), data) in VERTEX_STREAMS.into_iter().zip(attributes).filter(|(_, data)| !data.is_empty()) {
        streams.push((flag, assets.arena.upload(&assets.gpu, data)?));
    }
    Ok(ResidentGeometry { streams, indices: upload_indices(assets, geometry, &geometry.indices)? })
}

/// Slivers are collapsed to a point, which draws nothing and keeps every range where it is.
fn upload_indices(assets: &Assets, geometry: &Geometry, indices: &[u32]) -> Result<Span, RenderError> {
    let mut indices = indices.to_vec();
    if geometry.topology == Topology::Triangles {
        for triangle in indices.as_chunks_mut::<3>().0 {
            if is_sliver(triangle.map(|index| geometry.positions[index as usize])) {
                *triangle = [triangle[0]; 3];
            }
        }
    }
    assets.arena.upload(&assets.gpu, cast_slice(&indices))
}
