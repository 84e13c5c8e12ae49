//! The protocol's messages and enums with their comments, from which the page builds its forms.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use oriel_client::json;
use prost_reflect::{FieldDescriptor, Kind};
use serde_json::{Value, json};

/// `Schema` in `page/types.d.ts` is its shape.
pub(crate) static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let (mut messages, mut enums) = (BTreeMap::new(), BTreeMap::new());
    for file in json::descriptors().files().filter(|file| file.package_name() == "oriel.v1") {
        let locations = file.file_descriptor_proto().source_code_info.iter().flat_map(|info| &info.location);
        let comments: BTreeMap<_, _> = locations.map(|at| (at.path.as_slice(), at.leading_comments())).collect();
        let comment = |path: &[i32]| comments.get(path).unwrap_or(&"").split_whitespace().collect::<Vec<_>>().join(" ");
        for message in file.messages() {
            let fields: Vec<_> = message.fields().map(|field| describe(&field, &comment(field.path()))).collect();
            messages.insert(message.name().to_owned(), fields);
        }
        for choices in file.enums() {
            let values =
                choices.values().map(|value| json!({ "name": value.name(), "comment": comment(value.path()) }));
            enums.insert(choices.name().to_owned(), values.collect::<Vec<_>>());
        }
    }
    json!({ "messages": messages, "enums": enums })
});

fn describe(field: &FieldDescriptor, comment: &str) -> Value {
    let (kind, type_name) = match field.kind() {
        Kind::Message(message) => ("message", message.name().to_owned()),
        Kind::Enum(choices) => ("enum", choices.name().to_owned()),
        Kind::Bool => ("bool", String::new()),
        Kind::String | Kind::Bytes => ("string", String::new()),
        Kind::Float | Kind::Double => ("float", String::new()),
        _ => ("integer", String::new()),
    };
    let oneof = field.containing_oneof().filter(|oneof| !oneof.is_synthetic());
    json!({
        "name": field.json_name(),
        "kind": kind,
        "type": type_name,
        "repeated": field.is_list(),
        "optional": field.supports_presence(),
        "oneof": oneof.as_ref().map(|oneof| oneof.name()),
        "comment": comment,
    })
}
