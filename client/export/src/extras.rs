//! User data and Oriel's own notes, side by side in `extras`.

use std::collections::BTreeSet;

use oriel_proto::user_data::{self, Struct};
use oriel_proto::v1;
use serde_json::{Map, Value, json};

/// The `extras` of something with this user data. `notes` is an object, and its members that are null are left out.
pub(crate) fn of(data: Option<&Struct>, notes: Value) -> Value {
    let mut members = data.map(user_data::to_json).unwrap_or_default();
    let mut notes: Map<_, _> = notes
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, note)| !note.is_null())
        .map(|(name, note)| (name.clone(), note.clone()))
        .collect();
    if members.contains_key("oriel") {
        notes.insert("userData".into(), std::mem::take(&mut members).into());
    }
    if !notes.is_empty() {
        members.insert("oriel".into(), notes.into());
    }
    match (members.len(), members.get("")) {
        (0, _) => Value::Null,
        // An import puts `extras` that are no object under the empty key.
        (1, Some(alone)) if !alone.is_object() && !alone.is_null() => alone.clone(),
        _ => members.into(),
    }
}

/// The `extras` of something that has no notes.
pub(crate) fn plain(data: Option<&Struct>) -> Value {
    of(data, json!({}))
}

/// What to call an asset in a file.
pub(crate) fn name<'a>(name: &'a str, id: &'a str) -> &'a str {
    if name.is_empty() { id } else { name }
}

/// What the files of all these entities said about themselves. Of two values for one key, the first is kept.
pub(crate) fn merged_file_info(entities: &[v1::Entity]) -> v1::FileInfo {
    let files = || entities.iter().filter_map(|entity| entity.file.as_deref());
    let merged = |extras: fn(&v1::FileInfo) -> &Option<Struct>| {
        Some(Struct { fields: files().rev().flat_map(extras).flat_map(|data| data.fields.clone()).collect() })
    };
    let mut seen = BTreeSet::new();
    let notices = files().flat_map(|file| file.copyright.lines()).filter(|line| seen.insert(*line));
    v1::FileInfo {
        copyright: notices.collect::<Vec<_>>().join("\n"),
        asset_extras: merged(|file| &file.asset_extras),
        extras: merged(|file| &file.extras),
        scene_extras: merged(|file| &file.scene_extras),
        ..Default::default()
    }
}
