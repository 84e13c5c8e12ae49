//! What a file says for people and for other programs: names, `extras` and the copyright.

use oriel_proto::user_data::{self, Struct};
use oriel_proto::v1;
use prost::Message;
use serde_json::Value;

use crate::error::Result;
use crate::extras::{AssetNotes, EXACT_DEPTH, exact};
use crate::file::File;
use crate::file::schema::{Extras, Node, Text};

/// The most bytes of extras that one object may have. Several such objects must fit one op.
const MOST_EXTRAS_BYTES: usize = 256 << 10;
const MOST_TEXT_BYTES: usize = 64 << 10;
/// A digit and a comma of JSON become a value of about twice this size, in each of a few copies.
const MEMORY_PER_BYTE: usize = 64;

pub fn text(text: &Text) -> String {
    let mut text: String = text.as_ref().and_then(|text| serde_json::from_str(text.get()).ok()).unwrap_or_default();
    text.truncate(text.floor_char_boundary(MOST_TEXT_BYTES));
    text
}

impl File<'_> {
    /// Converts all of `extras` but the `oriel` member to user data.
    /// A value that is not an object goes under the empty key.
    pub fn user_data(&self, extras: &Extras, subject: &str) -> Result<Option<Struct>> {
        let Some(extras) = extras else { return Ok(None) };
        self.budget.admits(extras.get().len(), MEMORY_PER_BYTE)?;
        let data = match exact(extras, EXACT_DEPTH) {
            Ok(Value::Object(mut members)) => {
                members.remove("oriel");
                Ok(members)
            }
            other => {
                other.map(|value| [(String::new(), value)].into_iter().collect()).map_err(|error| error.to_string())
            }
        };
        let data = data.map(user_data::from_json).and_then(|data| match data.encoded_len() {
            0..=MOST_EXTRAS_BYTES => user_data::check(&data).map(|()| data),
            bytes => Err(format!("they take {bytes} bytes, and may take {MOST_EXTRAS_BYTES}")),
        });
        let skip = |cause: &String| {
            self.warnings.add("gltf_extras_skipped", subject, format!("its extras are left out: {cause}"))
        };
        let data = data.inspect_err(skip).ok().filter(|data| !data.fields.is_empty());
        self.budget.charge(data.as_ref().map_or(0, Message::encoded_len), MEMORY_PER_BYTE / 4)?;
        Ok(data)
    }

    /// An asset's name and user data. An export names an asset that has no name by its id.
    pub fn labels(&self, name: &Text, extras: &Extras, subject: &str) -> Result<(String, Option<Struct>)> {
        let (notes, name) = (AssetNotes::read(extras), text(name));
        let user_data = match notes.user_data {
            Some(Value::Object(members)) => Some(user_data::from_json(members)),
            _ => self.user_data(extras, subject)?,
        };
        self.budget.charge(name.len(), 1)?;
        Ok((if name == notes.id { String::new() } else { name }, user_data))
    }

    /// Collects the file's copyright and extras, for the root of the import.
    pub fn info(&self, scene: Option<u32>, root: &str) -> Result<Option<Box<v1::FileInfo>>> {
        let document = &self.document;
        let scene = scene.map(|scene| scene as usize).or(document.scene.map(|scene| scene.0)).unwrap_or_default();
        Ok(unless_empty(v1::FileInfo {
            copyright: text(&document.asset.copyright),
            asset_extras: self.user_data(&document.asset.extras, root)?,
            extras: self.user_data(&document.extras, root)?,
            scene_extras: self.user_data(document.scenes.get(scene).map_or(&None, |scene| &scene.extras), root)?,
            ..Default::default()
        }))
    }

    /// Collects the extras of a node's camera and light.
    pub fn attachment_info(&self, node: &Node, subject: &str) -> Result<Option<Box<v1::FileInfo>>> {
        let camera = node.camera.and_then(|camera| self.document.cameras.get(camera.0));
        let light = node
            .extensions
            .light
            .as_ref()
            .and_then(|light| self.document.extensions.punctual.lights.get(light.light.0));
        Ok(unless_empty(v1::FileInfo {
            camera_extras: self.user_data(camera.map_or(&None, |camera| &camera.extras), subject)?,
            light_extras: self.user_data(light.map_or(&None, |light| &light.extras), subject)?,
            ..Default::default()
        }))
    }
}

fn unless_empty(info: v1::FileInfo) -> Option<Box<v1::FileInfo>> {
    (info != v1::FileInfo::default()).then(|| Box::new(info))
}
