//! Builds glTF files for tests.

use serde_json::{Value, json};

pub const BYTE: u32 = 5120;
pub const UNSIGNED_BYTE: u32 = 5121;
pub const SHORT: u32 = 5122;
pub const UNSIGNED_SHORT: u32 = 5123;
pub const UNSIGNED_INT: u32 = 5125;
pub const FLOAT: u32 = 5126;

pub const TRIANGLE: [[f32; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
/// The corners of a square, counter-clockwise as seen from +Z.
pub const SQUARE: [[f32; 3]; 4] = [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 1.0, 0.0], [-1.0, 1.0, 0.0]];
pub const SQUARE_INDICES: [u32; 6] = [0, 1, 2, 0, 2, 3];

/// A KTX2 file of sRGB texels, which says that it is a square of this side.
pub fn plain_ktx2(side: u32, texels: &[[u8; 4]]) -> Vec<u8> {
    let (format, descriptor, data, bytes) = (43, 104, 132, 4 * texels.len() as u32);
    let header = [format, 1, side, side, 0, 0, 1, 1, 0, descriptor, data - descriptor, 0, 0, 0, 0, 0, 0];
    let level = [data, 0, bytes, 0, bytes, 0];
    let colors = [data - descriptor, 0, 2 | (24 << 16), 0x02_01_01, 0, 4, 0];
    let words = [&header[..], &level, &colors].concat();
    [b"\xabKTX 20\xbb\r\n\x1a\n", bytemuck::cast_slice(&words), texels.as_flattened()].concat()
}

#[derive(Clone)]
pub struct Model {
    pub json: Value,
    pub binary: Vec<u8>,
}

impl Model {
    /// It has no scene, so every node shows.
    pub fn new() -> Self {
        Self { json: json!({ "asset": { "version": "2.0" } }), binary: Vec::new() }
    }

    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let items = self.json.as_object_mut().unwrap().entry(list).or_insert(json!([])).as_array_mut().unwrap();
        items.push(item);
        items.len() - 1
    }

    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len() });
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.json["buffers"] = json!([{ "byteLength": self.binary.len() }]);
        self.push("bufferViews", view)
    }

    pub fn accessor(&mut self, bytes: &[u8], component_type: u32, shape: &str, count: usize) -> usize {
        let view = self.view(bytes);
        self.push(
            "accessors",
            json!({ "bufferView": view, "componentType": component_type, "type": shape, "count": count }),
        )
    }

    pub fn floats<const N: usize>(&mut self, elements: &[[f32; N]]) -> usize {
        let shape = match N {
            1 => "SCALAR".into(),
            16 => "MAT4".into(),
            _ => format!("VEC{N}"),
        };
        self.accessor(bytemuck::cast_slice(elements.as_flattened()), FLOAT, &shape, elements.len())
    }

    pub fn indices(&mut self, indices: &[u32]) -> usize {
        self.accessor(bytemuck::cast_slice(indices), UNSIGNED_INT, "SCALAR", indices.len())
    }

    pub fn primitive(&mut self, primitive: Value) -> usize {
        self.push("meshes", json!({ "primitives": [primitive] }))
    }

    pub fn mesh(&mut self, positions: &[[f32; 3]], indices: &[u32]) -> usize {
        let primitive =
            json!({ "attributes": { "POSITION": self.floats(positions) }, "indices": self.indices(indices) });
        self.primitive(primitive)
    }

    pub fn node(&mut self, node: Value) -> usize {
        self.push("nodes", node)
    }

    /// One node, "shape", that shows a triangle.
    pub fn triangle() -> Self {
        let mut model = Self::new();
        model.mesh(&TRIANGLE, &[0, 1, 2]);
        model.node(json!({ "name": "shape", "mesh": 0 }));
        model
    }

    /// A copy with one member set, by JSON pointer. Its parent must exist.
    pub fn with(&self, pointer: &str, value: Value) -> Self {
        let (parent, name) = pointer.rsplit_once('/').unwrap();
        let mut copy = self.clone();
        copy.json.pointer_mut(parent).unwrap()[name] = value;
        copy
    }

    pub fn glb(&self) -> Vec<u8> {
        let mut json = self.json.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');
        let size = |bytes: usize| (bytes as u32).to_le_bytes();
        let header = [*b"glTF", size(2), size(28 + json.len() + self.binary.len()), size(json.len()), *b"JSON"];
        [header.as_flattened(), &json, &size(self.binary.len()), b"BIN\0", &self.binary].concat()
    }
}
