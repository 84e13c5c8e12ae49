//! A glTF document being written, with its binary chunk.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::error::Error;

pub(crate) const ARRAY_BUFFER: u32 = 34962;
pub(crate) const ELEMENT_ARRAY_BUFFER: u32 = 34963;
pub(crate) const UNSIGNED_BYTE: u32 = 5121;
pub(crate) const UNSIGNED_SHORT: u32 = 5123;
pub(crate) const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;

#[derive(Default)]
pub(crate) struct Document {
    lists: BTreeMap<&'static str, Vec<Value>>,
    binary: Vec<u8>,
    used: BTreeSet<&'static str>,
    required: BTreeSet<&'static str>,
}

impl Document {
    /// Appends to a top-level list, or to the lights or the variants, and returns the index.
    pub fn push(&mut self, list: &'static str, item: Value) -> usize {
        let items = self.lists.entry(list).or_default();
        items.push(pruned(item));
        items.len() - 1
    }

    pub fn push_view(&mut self, bytes: &[u8], target: Option<u32>) -> usize {
        let view = json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len(), "target": target });
        self.binary.extend_from_slice(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    /// An accessor of elements of `width` numbers. `has_bounds` states the least and the greatest of each.
    pub fn push_floats(&mut self, values: &[f32], width: usize, target: Option<u32>, has_bounds: bool) -> usize {
        let bound = |pick: fn(f32, f32) -> f32| {
            let of_part = |part| values.iter().copied().skip(part).step_by(width).reduce(pick);
            has_bounds.then(|| Vec::from_iter((0..width).map(of_part)))
        };
        let kind = match width {
            1 => "SCALAR".into(),
            16 => "MAT4".into(),
            _ => format!("VEC{width}"),
        };
        let accessor = json!({
            "bufferView": self.push_view(bytemuck::cast_slice(values), target),
            "componentType": FLOAT,
            "count": values.len() / width,
            "type": kind,
            "min": bound(f32::min),
            "max": bound(f32::max),
        });
        self.push("accessors", accessor)
    }

    /// An item that has been pushed to a list.
    pub fn item(&mut self, list: &'static str, index: usize) -> &mut Value {
        &mut self.lists.entry(list).or_default()[index]
    }

    /// An item's member at a JSON pointer. It is made if need be, and the extensions on the way are listed as used.
    pub fn member(&mut self, list: &'static str, index: usize, pointer: &'static str) -> &mut Value {
        self.used.extend(pointer.split("/extensions/").skip(1).filter_map(|rest| rest.split('/').next()));
        pointer.split('/').skip(1).fold(self.item(list, index), |object, key| &mut object[key])
    }

    /// An `extensions` object that holds each of these that has a value.
    pub fn extensions<const N: usize>(&mut self, extensions: [(&'static str, Option<Value>); N]) -> Option<Value> {
        let present: Vec<_> = extensions.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        self.used.extend(present.iter().map(|(name, _)| name));
        (!present.is_empty()).then(|| present.into_iter().collect())
    }

    pub fn require(&mut self, extension: &'static str) {
        self.required.insert(extension);
    }

    pub fn into_glb(mut self, mut asset: Value, extras: Value) -> Result<Vec<u8>, Error> {
        if !self.binary.is_empty() {
            self.push("buffers", json!({ "byteLength": self.binary.len() }));
        }
        let lights = self.lists.remove("lights").map(|lights| json!({ "lights": lights }));
        let variants = self.lists.remove("variants").map(|variants| json!({ "variants": variants }));
        let extensions = self.extensions([("KHR_lights_punctual", lights), ("KHR_materials_variants", variants)]);
        asset["version"] = "2.0".into();
        asset["generator"] = concat!("Oriel ", env!("CARGO_PKG_VERSION")).into();
        let mut root = pruned(json!({
            "asset": asset,
            "scene": 0,
            "extensionsUsed": self.used,
            "extensionsRequired": self.required,
            "extensions": extensions,
            "extras": extras,
        }));
        self.lists.into_iter().for_each(|(list, items)| root[list] = items.into());
        let mut json = root.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');

        let chunks = [(b"JSON", json), (b"BIN\0", self.binary)].into_iter().filter(|(_, data)| !data.is_empty());
        let chunks: Vec<_> = chunks.collect();
        let size = 12 + chunks.iter().map(|(_, data)| 8 + data.len()).sum::<usize>();
        let length = u32::try_from(size).map_err(|_| Error::TooLarge { bytes: size as u64 })?;
        let mut glb = Vec::with_capacity(size);
        glb.extend([*b"glTF", 2u32.to_le_bytes(), length.to_le_bytes()].as_flattened());
        for (kind, data) in chunks {
            glb.extend([(data.len() as u32).to_le_bytes(), *kind].as_flattened());
            glb.extend(data);
        }
        Ok(glb)
    }
}

/// glTF allows neither `null` nor an empty list, so members that are either are left out. What `extras` holds is
/// not glTF's, and stays as it is.
fn pruned(value: Value) -> Value {
    let is_absent = |member: &Value| member.is_null() || member.as_array().is_some_and(Vec::is_empty);
    match value {
        Value::Object(members) => members
            .into_iter()
            .filter(|(_, member)| !is_absent(member))
            .map(|(name, member)| if name == "extras" { (name, member) } else { (name, pruned(member)) })
            .collect(),
        Value::Array(items) => items.into_iter().map(pruned).collect(),
        other => other,
    }
}
