//! Generates MikkTSpace tangents, as the specification asks where a normal map has none.

use std::collections::HashMap;

use bytemuck::cast_slice;
use meshopt::TangentOptions;
use oriel_proto::v1::Topology;

use super::Geometry;
use super::deformation::TARGET_WIDTHS;
use crate::budget::Budget;
use crate::error::Result;

impl Geometry {
    /// Does nothing unless tangents are missing and can be derived. Splits the vertices where tangents differ.
    pub fn generate_tangents(&mut self, uv_set: usize, budget: &Budget) -> Result<()> {
        let derivable =
            self.topology == Topology::Triangles && !self.normals.is_empty() && !self.uvs[uv_set].is_empty();
        if !derivable || !self.tangents.is_empty() {
            return Ok(());
        }
        let indices = (!self.indices.is_empty()).then_some(&*self.indices);
        budget.charge(indices.map_or(self.points().len(), <[u32]>::len), size_of::<[f32; 4]>())?;
        // glTF's V runs down the image, and a normal map's green points up it.
        let uvs: Vec<[f32; 2]> = self.uvs[uv_set].as_chunks().0.iter().map(|&[u, v]| [u, 1.0 - v]).collect();
        let (positions, normals) = (cast_slice(&self.positions), cast_slice(&self.normals));
        let by_corner = meshopt::generate_tangents(indices, positions, normals, &uvs, TangentOptions::Compatible);
        if indices.is_some() {
            self.split_by_tangent(&by_corner, budget)?;
        } else {
            self.tangents = by_corner.into_flattened().into();
        }
        Ok(())
    }

    fn split_by_tangent(&mut self, by_corner: &[[f32; 4]], budget: &Budget) -> Result<()> {
        let mut numbers = HashMap::with_capacity(self.points().len());
        let (mut originals, mut tangents) = (Vec::new(), Vec::new());
        for (index, tangent) in self.indices.make_mut().iter_mut().zip(by_corner) {
            *index = *numbers.entry((*index, tangent.map(f32::to_bits))).or_insert_with(|| {
                originals.push(*index);
                tangents.extend(tangent);
                originals.len() as u32 - 1
            });
        }
        self.tangents = tangents.into();
        self.positions = self.positions.gather(&originals, 3);
        self.normals = self.normals.gather(&originals, 3);
        self.colors = self.colors.gather(&originals, 4);
        self.uvs = self.uvs.each_ref().map(|uvs| uvs.gather(&originals, 2));
        budget.charge(originals.len(), self.influences.per_vertex * size_of::<(u32, f32)>())?;
        self.influences = self.influences.gather(&originals);
        for (changes, width) in self.targets.iter_mut().flat_map(|target| target.iter_mut().zip(TARGET_WIDTHS)) {
            budget.charge(if changes.is_empty() { 0 } else { originals.len() }, width * size_of::<f32>())?;
            *changes = changes.gather(&originals, width);
        }
        Ok(())
    }
}
