//! Decodes a primitive under `KHR_draco_mesh_compression`.

use draco_core::{DataType, DecodeLimits, DecoderBuffer, ErrorKind, Mesh, MeshDecoder};

use crate::budget::Budget;
use crate::error::{Error, Result, invalid};
use crate::file::schema::Draco;
use crate::file::{Array, Component, File};

/// The fewest bytes that a point or a face takes: three 4-byte numbers.
const ELEMENT_BYTES: usize = 12;

pub struct DracoMesh<'a> {
    mesh: Mesh,
    extension: &'a Draco,
}

impl<'a> DracoMesh<'a> {
    pub fn decode(file: &File, extension: &'a Draco) -> Result<Self> {
        let encoded = file.view(extension.buffer_view)?;
        file.budget.charge(encoded.len(), 1)?;
        let (bytes, elements) = (file.budget.left(), file.budget.left() / ELEMENT_BYTES as u64);
        let limits = DecodeLimits::default().with_max_points(elements).with_max_faces(elements);
        let mut stream = DecoderBuffer::new(&encoded).with_limits(limits.with_max_decoded_bytes(bytes));
        let mut mesh = Mesh::new();
        MeshDecoder::new().decode(&mut stream, &mut mesh).map_err(|error| match error.kind() {
            ErrorKind::LimitExceeded => Error::new(
                oriel_scene::ErrorKind::Limit("import_bytes"),
                format_args!("{error}, from the limit `import_bytes`"),
            ),
            _ => invalid!("the compressed data is damaged: {error}"),
        })?;
        file.budget.charge(mesh.num_faces(), ELEMENT_BYTES)?;
        Ok(Self { mesh, extension })
    }

    pub fn vertex_count(&self) -> usize {
        self.mesh.num_points()
    }

    pub fn indices(&self) -> Vec<u32> {
        self.mesh.faces().iter().flatten().map(|point| point.0).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.extension.attributes.contains_key(name)
    }

    /// `scaled_like` is the component type of a normalized accessor.
    pub fn attribute(
        &self,
        name: &str,
        width: usize,
        scaled_like: Option<Component>,
        budget: &Budget,
    ) -> Result<Array<f32>> {
        let id = self.extension.attributes[name].0;
        let attribute = u32::try_from(id).ok().and_then(|id| self.mesh.attribute_by_unique_id(id));
        let attribute = attribute.ok_or_else(|| invalid!("the Draco stream has no attribute {id}"))?;
        budget.charge(self.vertex_count(), width * size_of::<f32>())?;
        let mut values = attribute.read_f32s(self.vertex_count(), width);
        if let Some(component) = scaled_like.filter(|_| attribute.data_type() != DataType::Float32) {
            component.normalize(&mut values);
        }
        Ok(values.into())
    }
}
