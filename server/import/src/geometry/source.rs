//! Where a primitive's attributes come from: accessors or a Draco stream, plus morph targets.

use oriel_proto::v1::Topology;

use super::{draco::DracoMesh, topology};
use crate::error::{Locate, Result, invalid, require};
use crate::file::schema::{AccessorType, Attributes, Int, Primitive};
use crate::file::{Array, Component, File};

pub struct AttributeReader<'a> {
    file: &'a File<'a>,
    primitive: &'a Primitive,
    /// The weights of the morph targets that are added to each attribute as it is read.
    weights: &'a [f32],
    draco: Option<DracoMesh<'a>>,
    /// How many vertices the file has.
    stored: usize,
    /// The vertices in use, unless all are. Some writers give every primitive the whole model's vertices.
    kept: Option<Vec<u32>>,
}

impl<'a> AttributeReader<'a> {
    /// Returns the reader, the topology, and the indices unless the vertices are simply in order. Returns `None` if
    /// there is nothing to draw.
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
            file.floats(positions, &[AccessorType::Vec3]).at("POSITION")?;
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

    /// Reads an attribute with its morph targets added. The result is empty if the primitive lacks the attribute.
    pub fn attribute(&self, name: &str, shapes: &[AccessorType]) -> Result<Array<f32>> {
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

    fn read(&self, index: Int, shapes: &[AccessorType]) -> Result<Array<f32>> {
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

    /// Reads what a morph target adds to an attribute, `width` numbers to a vertex. It is empty if nothing is added.
    pub fn displacement(&self, target: usize, name: &str, width: usize) -> Result<Array<f32>> {
        let Some(&index) = self.primitive.targets[target].get(name) else { return Ok(Array::default()) };
        // A tangent's displacement has no handedness, and a colour's may have no alpha.
        let shapes = [AccessorType::Vec3, AccessorType::Vec2, AccessorType::Vec4];
        let read = || {
            let given = self.file.accessor(index, &shapes)?.shape.width();
            let changes = self.keep(self.read(index, &shapes)?, given)?;
            self.file.budget.charge(self.vertex_count(), if given == width { 1 } else { width * size_of::<f32>() })?;
            if given == width {
                return Ok(changes);
            }
            let widened =
                changes.chunks_exact(given).flat_map(|change| change.iter().copied().chain([0.0; 4]).take(width));
            Ok(widened.collect::<Vec<_>>().into())
        };
        read().at(name).at_item("targets", target)
    }

    fn morph(&self, name: &str, values: &mut Array<f32>, width: usize) -> Result<()> {
        let weights = self.weights.iter().take(self.primitive.targets.len()).enumerate();
        for (target, &weight) in weights.filter(|(_, weight)| **weight != 0.0) {
            let changes = self.displacement(target, name, width)?;
            values.make_mut().iter_mut().zip(changes.iter()).for_each(|(value, change)| *value += weight * change);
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
