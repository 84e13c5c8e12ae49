//! What Oriel reads from `extras`.

use std::collections::BTreeMap;

use oriel_proto::{json, v1};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Locate, Result, invalid};
use crate::file::schema::{Extras, Int};

/// One member of `extras`, if it is an object and has it.
pub fn member(extras: &Extras, name: &str) -> Option<Value> {
    exact(serde_json::from_str::<Members>(extras.as_ref()?.get()).ok()?.get(name)?, EXACT_DEPTH).ok()
}

type Members<'a> = BTreeMap<String, &'a RawValue>;

/// The depth to which JSON is parsed exactly. Each level reads its text once more, and user data is never deeper.
pub const EXACT_DEPTH: usize = 32;

/// Parses JSON with every number correctly rounded, so that writing it again gives the same digits. serde_json alone
/// can be a bit off.
pub fn exact(json: &RawValue, depth: usize) -> serde_json::Result<Value> {
    let text = json.get();
    match (text.as_bytes()[0], depth.checked_sub(1)) {
        (b'{', Some(depth)) => serde_json::from_str::<Members>(text)?
            .into_iter()
            .map(|(name, member)| Ok((name, exact(member, depth)?)))
            .collect(),
        (b'[', Some(depth)) => {
            serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter().map(|item| exact(item, depth)).collect()
        }
        _ => serde_json::from_str(text).map(|value: Value| match text.parse::<f64>() {
            Ok(number) if value.is_f64() => number.into(),
            _ => value,
        }),
    }
}

fn oriel<T, E: std::fmt::Display>(
    extras: &Extras,
    parse: impl Fn(&Value) -> std::result::Result<T, E>,
) -> Result<Option<T>> {
    let read = |value| {
        // Blender's custom properties hold JSON as a string.
        let value = match value {
            Value::String(text) => serde_json::from_str(&text).map_err(|error| invalid!("{error}"))?,
            value => value,
        };
        parse(&value).map_err(|error| invalid!("{error}"))
    };
    member(extras, "oriel").filter(|value| !value.is_null()).map(read).transpose().at("extras.oriel")
}

/// Reads the components in a node's `extras.oriel`.
pub fn components(extras: &Extras) -> Result<Option<v1::Entity>> {
    oriel(extras, json::from_value)
}

/// What `extras.oriel` says about a mesh, a material or a texture.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AssetNotes {
    /// The asset's id in the world that it was exported from.
    pub id: String,
    /// User data that has a key `oriel` of its own.
    pub user_data: Option<Value>,
    /// The buffer view that holds a texture's HDR image, which glTF's images cannot be.
    pub buffer_view: Option<Int>,
    /// The mesh is the one of this index, with these overrides of its materials written into it.
    pub variant_of: Option<(Int, Vec<Option<Int>>)>,
}

impl AssetNotes {
    /// Reads the notes. Notes that cannot be read are ignored, since they are no reason to refuse a file.
    pub fn read(extras: &Extras) -> Self {
        oriel(extras, |value| Self::deserialize(value)).ok().flatten().unwrap_or_default()
    }
}

/// Reads `detail` and `gltf_default_material` from a mesh's `extras.oriel`.
pub fn mesh(extras: &Extras) -> Result<v1::Mesh> {
    let read = |value: &Value| {
        let mut mesh = value.clone();
        mesh.as_object_mut().map(|members| members.remove("variantOf"));
        json::from_value::<v1::Mesh>(&mesh)
    };
    Ok(oriel(extras, read)?.unwrap_or_default())
}

/// Reads [`AssetNotes::buffer_view`] from a texture's `extras.oriel`.
pub fn image_view(extras: &Extras) -> Result<Option<Int>> {
    Ok(oriel(extras, |value| AssetNotes::deserialize(value))?.and_then(|notes| notes.buffer_view))
}

/// What the document's own `extras.oriel` says. An export writes it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ImportHints {
    /// The file says all that it means: no rooms come from names, no switches from `MSFT_lod`, and no tangents.
    pub explicit: bool,
    /// The file is an export: its nodes are named by their ids, and its [`AssetNotes`] hold.
    pub ids: bool,
    /// The export is of one entity, and not of a whole world.
    pub partial: bool,
    settings: Option<Value>,
}

impl ImportHints {
    pub fn read(extras: &Extras) -> Result<Self> {
        Ok(oriel(extras, |value| Self::deserialize(value))?.unwrap_or_default())
    }

    /// An environment's `texture` is the index of a glTF texture.
    pub fn settings(&self) -> Result<Option<v1::WorldSettings>> {
        let settings = self.settings.as_ref().map(json::from_value).transpose();
        settings.map_err(|error| invalid!("extras.oriel.settings: {error}"))
    }
}
