//! Ops as people write them: protobuf JSON, with lists for vectors, all the digits of a translation, and no silent
//! zeros in a scale or a rotation.

use std::collections::BTreeMap;
use std::fmt::Display;

use prost_reflect::{DynamicMessage, FieldDescriptor, MessageDescriptor, ReflectMessage, Value};
use serde_json::value::RawValue;

use super::{descriptor, dynamic, typed};
use crate::v1;

/// How far from 1 the length of a quaternion with few digits may be.
const UNIT_TOLERANCE: f32 = 0.02;

/// A mistake in an ops file, with its field and line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OpsFileError(String);

/// The text of an edit: an array of ops, one op after another, or an `EditRequest` with `ops`.
#[derive(Clone, Debug)]
pub struct OpsFile<'a> {
    text: &'a str,
    /// The whole request, if the file is one.
    request: Option<&'a RawValue>,
    ops: Vec<&'a RawValue>,
}

type Members<'a> = BTreeMap<String, &'a RawValue>;

fn members(value: &RawValue) -> Option<Members<'_>> {
    serde_json::from_str(value.get()).ok()
}

fn items(value: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(value.get()).ok()
}

impl<'a> OpsFile<'a> {
    /// Checks that the text is JSON. A byte-order mark is skipped.
    pub fn new(text: &'a str) -> Result<Self, OpsFileError> {
        let text = text.trim_start_matches('\u{feff}');
        let values = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<&RawValue>, _>>();
        let values = values.map_err(|error| OpsFileError(error.to_string()))?;
        let (request, ops) = match values[..] {
            [] => return Err(OpsFileError("there are no ops".into())),
            [one] => match members(one).and_then(|mut members| members.remove("ops")) {
                Some(ops) => (Some(one), items(ops).unwrap_or_default()),
                None => (None, items(one).unwrap_or(values)),
            },
            _ => (None, values),
        };
        Ok(Self { text, request, ops })
    }

    /// The edit that it holds.
    pub fn read(&self) -> Result<v1::EditRequest, OpsFileError> {
        if let Some(request) = self.request {
            return Ok(typed(&self.message(descriptor::<v1::EditRequest>(), request, "")?));
        }
        let op = |(index, op): (usize, &&RawValue)| {
            Ok(typed(&self.message(descriptor::<v1::Op>(), op, &format!("ops[{index}]"))?))
        };
        Ok(v1::EditRequest {
            ops: self.ops.iter().enumerate().map(op).collect::<Result<_, _>>()?,
            ..Default::default()
        })
    }

    /// The line of a field that a server names, such as `ops[2].spawn.transform`, or of the nearest one above it.
    pub fn line_of(&self, field: &str) -> Option<usize> {
        let mut steps = field.strip_prefix("ops")?.split(['.', '[', ']']).filter(|step| !step.is_empty());
        let mut value = *self.ops.get(steps.next()?.parse::<usize>().ok()?)?;
        for step in steps {
            let plain = |name: &str| name.replace('_', "").to_ascii_lowercase();
            let below = match step.parse::<usize>() {
                Ok(index) => items(value).and_then(|items| items.get(index).copied()),
                Err(_) => {
                    members(value).and_then(|all| Some(all.into_iter().find(|(name, _)| plain(name) == plain(step))?.1))
                }
            };
            let Some(below) = below else { break };
            value = below;
        }
        Some(self.line(value))
    }

    fn line(&self, value: &RawValue) -> usize {
        self.text[..value.get().as_ptr().addr() - self.text.as_ptr().addr()].matches('\n').count() + 1
    }

    fn mistake(&self, value: &RawValue, path: &str, cause: impl Display) -> OpsFileError {
        OpsFileError(format!("{path}, on line {}: {cause}", self.line(value)))
    }

    fn message(&self, kind: MessageDescriptor, value: &RawValue, path: &str) -> Result<DynamicMessage, OpsFileError> {
        let members = match (members(value), items(value), list_form(&kind)) {
            (Some(members), ..) => members,
            (_, Some(items), Some((least, _))) if (least..=kind.fields().len()).contains(&items.len()) => {
                kind.fields().map(|field| field.name().to_owned()).zip(items).collect()
            }
            (.., Some((_, form))) => return Err(self.mistake(value, path, format_args!("write it as {form}"))),
            _ => {
                return Err(self.mistake(
                    value,
                    path,
                    format_args!("must be an object, for the message {}", kind.name()),
                ));
            }
        };
        let mut message = DynamicMessage::new(kind.clone());
        for (name, member) in members {
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            let field =
                kind.get_field_by_json_name(&name).or_else(|| kind.get_field_by_name(&name)).ok_or_else(|| {
                    let known: Vec<String> = kind.fields().map(|field| field.json_name().to_owned()).collect();
                    self.mistake(
                        member,
                        &path,
                        format_args!("there is no such field; {} has {}", kind.name(), known.join(", ")),
                    )
                })?;
            if member.get() == "null" {
                continue;
            }
            let rival =
                field.containing_oneof().and_then(|oneof| oneof.fields().find(|other| message.has_field(other)));
            if let Some(rival) = rival {
                return Err(self.mistake(member, &path, format_args!("cannot be given beside {}", rival.json_name())));
            }
            message.set_field(&field, self.field(&field, member, &path)?);
        }
        if kind.name() == "Transform"
            && !message.has_field_by_name("translation_offset")
            && let Some(offset) = lost_digits(value)
        {
            message.set_field_by_name("translation_offset", Value::Message(dynamic(&offset)));
        }
        Ok(message)
    }

    fn field(&self, field: &FieldDescriptor, value: &RawValue, path: &str) -> Result<Value, OpsFileError> {
        let own_message =
            field.kind().as_message().filter(|kind| kind.package_name() == "oriel.v1" && !field.is_map()).cloned();
        let Some(kind) = own_message else {
            let read = || {
                let alone =
                    serde_json::json!({ field.name(): serde_json::from_str::<serde_json::Value>(value.get())? });
                DynamicMessage::deserialize(field.parent_message().clone(), alone)
            };
            let holder = read().map_err(|error| self.mistake(value, path, error))?;
            return Ok(holder.get_field(field).into_owned());
        };
        if field.is_list() {
            let items = items(value).ok_or_else(|| self.mistake(value, path, "must be an array"))?;
            let item =
                |(index, item)| self.message(kind.clone(), item, &format!("{path}[{index}]")).map(Value::Message);
            return items.into_iter().enumerate().map(item).collect::<Result<_, _>>().map(Value::List);
        }
        let message = self.message(kind, value, path)?;
        match members(value).and_then(|given| silent_zero(field, &message, given.len())) {
            Some(advice) => Err(self.mistake(value, path, advice)),
            None => Ok(Value::Message(message)),
        }
    }
}

/// What floats lose of the translation that a transform's text gives, where that matters.
fn lost_digits(transform: &RawValue) -> Option<v1::Offset> {
    let given: serde_json::Value = serde_json::from_str(members(transform)?.get("translation")?.get()).ok()?;
    let part = |(place, name): (usize, &str)| {
        let part = given.get(place).or(given.get(name));
        part.and_then(|part| part.as_f64().or_else(|| part.as_str()?.parse().ok())).unwrap_or_default()
    };
    v1::Offset::split([(0, "x"), (1, "y"), (2, "z")].map(part).into()).1
}

/// If a message may be written as a list of its fields, returns the fewest that it needs, and advice on what to write.
fn list_form(kind: &MessageDescriptor) -> Option<(usize, &'static str)> {
    match kind.name() {
        "Vec2" => Some((2, "[x, y]")),
        "Vec3" | "Offset" => Some((3, "[x, y, z]")),
        "Color" => Some((3, "[r, g, b] or [r, g, b, a]")),
        "Quat" => Some((4, "a quaternion [x, y, z, w], not as angles: 45 degrees about Y is [0, 0.3827, 0, 0.9239]")),
        _ => None,
    }
}

/// What to write in place of a scale or a rotation whose parts that were left out are hardly meant to be 0.
fn silent_zero(field: &FieldDescriptor, message: &DynamicMessage, given: usize) -> Option<String> {
    let kind = message.descriptor();
    if given == kind.fields().len() {
        return None;
    }
    let parts = || kind.fields().map(|part| message.get_field(&part).as_f32().unwrap_or_default());
    match (field.name(), kind.name()) {
        ("scale", "Vec2" | "Vec3") => {
            let meant: Vec<f32> = parts().map(|part| if part == 0.0 { 1.0 } else { part }).collect();
            Some(format!("an axis that is left out would be scaled by 0; give every axis, as in {meant:?}"))
        }
        (_, "Quat") if (parts().map(|part| part * part).sum::<f32>().sqrt() - 1.0).abs() > UNIT_TOLERANCE => {
            Some(format!("write it as {}", list_form(&kind)?.1))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    const SPAWN: &str = r#"{"spawn": {"id": "é", "userData": {"a": [1]}, "transform": {"translation": {"x": 2}}}}"#;
    const DESPAWN: &str = r#"{"despawn": "b"}"#;

    fn read(text: &str) -> Result<Vec<v1::Op>, String> {
        OpsFile::new(text).and_then(|file| file.read()).map(|edit| edit.ops).map_err(|error| error.to_string())
    }

    fn with_transform(transform: &str) -> String {
        format!("[{DESPAWN},\n{{\"put\": {{\"transform\":\n{transform}}}}}]")
    }

    #[test]
    fn every_layout_reads_as_protobuf_json_does_also_as_windows_saves_it() {
        let expected = [SPAWN, DESPAWN].map(|op| json::from_str::<v1::Op>(op).unwrap());
        let array = format!("[\n{SPAWN},\n{DESPAWN}\n]\n");
        for text in [format!("{SPAWN}\n\n{DESPAWN}\n"), format!("{{\"ops\":\n{array}}}"), array] {
            assert_eq!(read(&text).unwrap(), expected);
            assert_eq!(read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap(), expected);
        }
    }

    #[test]
    fn lists_are_vectors_and_a_report_reads_back_whatever_its_zeros() {
        let listed = read(&with_transform(r#"{"scale": [0, 2, 0], "rotation": [0, 45, 0, 0]}"#)).unwrap();
        let named = r#"{"put": {"transform": {"scale": {"y": 2}, "rotation": {"y": 45}}}}"#;
        assert_eq!(listed[1], json::from_str(named).unwrap());
        assert_eq!(read(&json::to_report(&listed[1]).to_string()).unwrap(), listed[1..]);
        assert!(read(&with_transform(r#"{"rotation": {"y": 0.71, "w": 0.71}}"#)).is_ok());
    }

    #[test]
    fn a_far_translation_keeps_its_digits_and_a_written_float_gains_none() {
        let transform = |text: &str| match read(&with_transform(text)).unwrap().remove(1).kind {
            Some(v1::op::Kind::Put(entity)) => entity.transform.unwrap(),
            other => panic!("{other:?}"),
        };
        for text in [r#"{"translation": [5173000.2, 0, 0]}"#, r#"{"translation": {"x": 5173000.2}}"#] {
            assert!((transform(text).exact_translation().x - 5_173_000.2).abs() < 1e-6);
        }
        let float = v1::Transform { translation: Some(glam::Vec3::splat(1_500_000.1).into()), ..Default::default() };
        for written in [json::to_value(&float), json::to_report(&float)] {
            assert_eq!(transform(&written.to_string()), float);
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_field_its_line_and_what_to_write() {
        for (transform, field, advice) in [
            (r#"{"scale": {"y": 2}}"#, "scale", "[1.0, 2.0, 1.0]"),
            (r#"{"scale": 2}"#, "scale", "[x, y, z]"),
            (r#"{"rotation": {"y": 45}}"#, "rotation", "[0, 0.3827, 0, 0.9239]"),
            (r#"{"rotation": [0, 45, 0]}"#, "rotation", "quaternion"),
            (r#"{"translation": [1, true, 3]}"#, "translation.y", "invalid type"),
            (r#"{"position": [1, 2, 3]}"#, "position", "translation, rotation, scale"),
        ] {
            let error = read(&with_transform(transform)).unwrap_err();
            assert!(error.starts_with(&format!("ops[1].put.transform.{field}, on line 3")), "{error}");
            assert!(error.contains(advice), "{error}");
        }
        assert!(read(r#"{"despawn": "a", "removeMesh": "b"}"#).unwrap_err().contains("beside despawn"));
        assert!(read(&format!("[{SPAWN},\n]")).unwrap_err().contains("line 2"));
        assert!(read(" \n").is_err());
    }

    #[test]
    fn a_field_that_a_server_names_is_found_in_either_spelling() {
        let file =
            OpsFile::new("{\"despawn\": \"a\"}\n{\"put\": {\n\"lodSwitch\": {\"boundaries\": [{},\n{}]}}}").unwrap();
        let lines = ["ops[0].despawn", "ops[1].put.id", "ops[1].put.lod_switch.boundaries[1].border", "world"];
        assert_eq!(lines.map(|field| file.line_of(field)), [Some(1), Some(2), Some(4), None]);
    }
}
