//! A glTF document being written, with its binary chunk.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::Error;

pub(crate) const ARRAY_BUFFER: u32 = 34962;
pub(crate) const ELEMENT_ARRAY_BUFFER: u32 = 34963;

#[derive(Default)]
pub(crate) struct Document {
    lists: BTreeMap<&'static str, Vec<Value>>,
    binary: Vec<u8>,
    used: BTreeSet<&'static str>,
    required: BTreeSet<&'static str>,
}

impl Document {
    /// Appends to a top-level list, or to the lights, and returns the index.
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
        let extensions = self.extensions([("KHR_lights_punctual", lights)]);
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
