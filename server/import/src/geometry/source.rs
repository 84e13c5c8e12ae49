//! Where a primitive's attributes come from: accessors or a Draco stream, plus morph targets.

use oriel_proto::v1::Topology;

use super::{draco::DracoMesh, topology};
use crate::error::{Locate, Result, invalid, require};
use crate::file::schema::{Attributes, Int, Primitive, Shape};
use crate::file::{Array, Component, File};

pub struct Source<'a> {
    file: &'a File<'a>,
    primitive: &'a Primitive,
    weights: &'a [f32],
    draco: Option<DracoMesh<'a>>,
    /// How many vertices the file has.
    stored: usize,
    /// The ones in use, when that is not all. Some writers give every primitive the whole model's vertices.
    kept: Option<Vec<u32>>,
}

impl<'a> Source<'a> {
    /// Also gives the topology, and the indices unless the vertices are simply in order. `None`: nothing to draw.
    pub fn open(
        file: &'a File,
        primitive: &'a Primitive,
        weights: &'a [f32],
    ) -> Result<Option<(Self, Topology, Vec<u32>)>> {
        let Some(&positions) = primitive.attributes.get("POSITION") else {
            return Ok(None);
        };
        file.budget.charge(primitive.targets.len(), size_of::<Attributes>())?;
        let mut mode = primitive.mode.map_or(topology::TRIANGLES, |mode| mode.0);
        let draco = primitive.extensions.draco.as_ref().map(|draco| DracoMesh::decode(file, draco));
        let draco = draco.transpose().at("KHR_draco_mesh_compression")?;
        let (stored, indices) = if let Some(draco) = &draco {
            // The stream holds faces, even where the primitive says that it is a strip.
            mode = topology::TRIANGLES;
            (draco.vertex_count(), Some(draco.indices()))
        } else {
            let stored = file.credible_count(positions).at("POSITION")?;
            // Reading shows that the count is true, before anything is sized by it.
            file.floats(positions, &[Shape::Vec3]).at("POSITION")?;
            (stored, primitive.indices.map(|indices| file.indices(indices)).transpose().at("indices")?)
        };
        if let Some(past) = indices.iter().flatten().find(|&&index| index as usize >= stored) {
            let restart = [0xff, 0xffff, u32::MAX].contains(past);
            let hint = if restart { " (glTF has no primitive restart)" } else { "" };
            return Err(invalid!("indices: index {past} is past the {stored} vertices{hint}"));
        }
        let (topology, mut indices) = topology::into_list(mode, indices, stored, &file.budget)?;
        if stored == 0 || indices.as_ref().is_some_and(Vec::is_empty) {
            return Ok(None);
        }
        let kept = indices.as_mut().and_then(|indices| drop_unused(indices, stored));
        Ok(Some((Self { file, primitive, weights, draco, stored, kept }, topology, indices.unwrap_or_default())))
    }

    pub fn vertex_count(&self) -> usize {
        self.kept.as_ref().map_or(self.stored, Vec::len)
    }

    /// An attribute with its morph targets added. Empty if the primitive lacks it.
    pub fn attribute(&self, name: &str, shapes: &[Shape]) -> Result<Array<f32>> {
        let Some(&index) = self.primitive.attributes.get(name) else {
            return Ok(Array::default());
        };
        let accessor = self.file.accessor(index, shapes).at(name)?;
        let width = accessor.shape.width();
        let values = match self.draco.as_ref().filter(|draco| draco.has(name)) {
            Some(draco) => {
                let scaled_like = accessor.normalized.then(|| Component::parse(accessor.component_type)).transpose();
                scaled_like.and_then(|scaled_like| draco.attribute(name, width, scaled_like, &self.file.budget))
            }
            None => self.read(index, shapes),
        };
        let mut values = values.and_then(|values| self.keep(values, width)).at(name)?;
        self.morph(name, &mut values, width)?;
        Ok(values)
    }

    fn read(&self, index: Int, shapes: &[Shape]) -> Result<Array<f32>> {
        let count = self.file.accessor(index, shapes)?.count.0;
        require!(count == self.stored, "accessors[{}] has count {count}, and POSITION has {}", index.0, self.stored);
        self.file.floats(index, shapes)
    }

    fn keep(&self, values: Array<f32>, width: usize) -> Result<Array<f32>> {
        let Some(kept) = &self.kept else {
            return Ok(values);
        };
        self.file.budget.charge(kept.len(), width * size_of::<f32>())?;
        Ok(values.gather(kept, width))
    }

    fn morph(&self, name: &str, values: &mut Array<f32>, width: usize) -> Result<()> {
        for (number, (target, &weight)) in self.primitive.targets.iter().zip(self.weights).enumerate() {
            let Some(&index) = target.get(name).filter(|_| weight != 0.0) else { continue };
            // A tangent's displacement has no handedness, and a colour's may have no alpha.
            let shapes = [Shape::Vec3, Shape::Vec2, Shape::Vec4];
            let read = || {
                let moved = self.file.accessor(index, &shapes)?.shape.width();
                Ok((self.keep(self.read(index, &shapes)?, moved)?, moved))
            };
            let (deltas, moved) = read().at(name).at_item("targets", number)?;
            self.file.budget.charge(deltas.len(), size_of::<f32>())?;
            for (value, delta) in values.make_mut().chunks_exact_mut(width).zip(deltas.chunks_exact(moved)) {
                value.iter_mut().zip(delta).for_each(|(value, delta)| *value += weight * delta);
            }
        }
        Ok(())
    }
}

/// Renumbers indices that plainly leave vertices out, and returns the vertices that they use, in order.
fn drop_unused(indices: &mut [u32], vertex_count: usize) -> Option<Vec<u32>> {
    let span = (indices.iter().max()? - indices.iter().min()?) as usize + 1;
    if span == vertex_count && indices.len() >= vertex_count {
        return None;
    }
    let mut kept = indices.to_vec();
    kept.sort_unstable();
    kept.dedup();
    indices.iter_mut().for_each(|index| *index = kept.partition_point(|vertex| vertex < index) as u32);
    Some(kept)
}
