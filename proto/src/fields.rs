//! A message as the fields that masks, conditions, undos and merges name by path.
//!
//! A path is field names joined by dots. It ends at a scalar, a list, a vector, a colour or a message with a `oneof`,
//! since the parts of those mean nothing apart. For the same reason a translation's path covers its offset. Below user
//! data, all the rest of a path is one key.

use std::borrow::Cow;
use std::collections::BTreeSet;

use prost_reflect::{DynamicMessage, FieldDescriptor, MapKey, MessageDescriptor, ReflectMessage, Value};

use crate::json;

const USER_DATA: &str = "google.protobuf.Struct";
const ATOMS: [&str; 6] =
    ["oriel.v1.Vec2", "oriel.v1.Vec3", "oriel.v1.Offset", "oriel.v1.Quat", "oriel.v1.Color", "oriel.v1.Bounds"];
/// The end of the name of an `Offset` field. The rest is the name of the vector that it is added to.
const OFFSET: &str = "_offset";
/// These mean the same absent as empty, so adding one changes only the fields that it sets.
const IMPLICIT: [&str; 3] = ["oriel.v1.Transform", "oriel.v1.CullInstance", USER_DATA];

/// A path that leads to no field.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{path:?} is not a field of {message}: {advice}")]
pub struct UnknownField {
    path: String,
    message: String,
    advice: String,
}

/// Any message of the protocol, with its fields reached by path.
#[derive(Clone, Debug)]
pub struct Fields(DynamicMessage);

/// What a three-way merge does with the fields that the other side changed.
#[derive(Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Merge {
    /// The fields that only the other side changed.
    pub taken: Vec<String>,
    /// The fields that both sides changed, to different values.
    pub conflicts: Vec<String>,
}

impl Fields {
    /// The fields of a message.
    pub fn of<M: prost::Name>(message: &M) -> Self {
        Self(json::dynamic(message))
    }

    /// The message again. `M` must be the type that it was made from.
    pub fn to_message<M: prost::Name + Default>(&self) -> M {
        json::typed(&self.0)
    }

    /// The narrowest paths at which two messages of one type differ.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let mut paths = Vec::new();
        collect_differences(&self.0, &other.0, "", &mut paths);
        paths
    }

    /// The first of `paths` at or below which two messages of one type differ. No paths stand for all.
    pub fn first_difference(&self, other: &Self, paths: &[String]) -> Result<Option<String>, UnknownField> {
        if paths.is_empty() {
            return Ok(self.differences(other).into_iter().next());
        }
        let mut patched = self.clone();
        patched.copy(other, paths)?;
        let mut differences = self.differences(&patched);
        // A field whose component has gone differs too, though there was nothing to copy it from.
        let has_gone =
            |path: &&String| self.has(parent_of(path)) != other.has(parent_of(path)) && !self.is_implicit(path);
        differences.extend(paths.iter().filter(|path| path.contains('.')).find(has_gone).cloned());
        Ok(differences.into_iter().next())
    }

    /// Sets each of `paths` to what `source` has there, and resets those that it lacks.
    pub fn copy(&mut self, source: &Self, paths: &[String]) -> Result<(), UnknownField> {
        paths.iter().try_for_each(|path| {
            copy(&mut self.0, &source.0, path).map_err(|advice| UnknownField {
                path: path.chars().take(200).collect(),
                message: source.0.descriptor().name().to_owned(),
                advice,
            })
        })
    }

    /// Sorts the fields in which `theirs` differs from this message, by who changed them since `base`.
    ///
    /// Without a base, a field that only one side has is taken to be that side's addition.
    pub fn merge(&self, base: Option<&Self>, theirs: &Self) -> Merge {
        let disputed = self.differences(theirs);
        let Some(base) = base else {
            let stated = disputed.into_iter().filter(|path| theirs.has(path));
            let (conflicts, taken) = stated.partition(|path| self.has(path));
            return Merge { taken, conflicts };
        };
        let (ours, disputed) = (BTreeSet::from_iter(base.differences(self)), BTreeSet::from_iter(disputed));
        let changed = base.differences(theirs).into_iter().filter(|path| overlaps(&disputed, path));
        let (conflicts, taken) = changed.partition(|path| overlaps(&ours, path));
        Merge { taken, conflicts }
    }

    fn has(&self, path: &str) -> bool {
        has(&self.0, path)
    }

    fn is_implicit(&self, path: &str) -> bool {
        let field = self.0.descriptor().get_field_by_name(parent_of(path));
        field.and_then(|field| divisible(&field)).is_some_and(|inner| IMPLICIT.contains(&inner.full_name()))
    }
}

fn parent_of(path: &str) -> &str {
    path.split_once('.').map_or(path, |(parent, _)| parent)
}

/// Whether `paths` holds `path`, a path above it or one below it. A key of user data is never divided.
fn overlaps(paths: &BTreeSet<String>, path: &str) -> bool {
    if parent_of(path) == "user_data" {
        return paths.contains(path);
    }
    let below = format!("{path}.");
    paths.contains(path)
        || path.match_indices('.').any(|(end, _)| paths.contains(&path[..end]))
        || paths.range(below.clone()..).next().is_some_and(|next| next.starts_with(&below))
}

/// The type of a field that paths lead into.
fn divisible(field: &FieldDescriptor) -> Option<MessageDescriptor> {
    let message = field.kind().as_message().filter(|_| !field.is_list() && !field.is_map())?.clone();
    let is_atom = ATOMS.contains(&message.full_name()) || message.oneofs().any(|oneof| !oneof.is_synthetic());
    (!is_atom).then_some(message)
}

fn is_offset(field: &FieldDescriptor) -> bool {
    field.kind().as_message().is_some_and(|kind| kind.full_name() == "oriel.v1.Offset")
}

/// A field, and its offset if it can have one.
fn with_offset(field: FieldDescriptor) -> impl Iterator<Item = FieldDescriptor> {
    let offset = field.parent_message().get_field_by_name(&format!("{}{OFFSET}", field.name())).filter(is_offset);
    [field].into_iter().chain(offset)
}

/// The message in a field, which is empty if the field is unset.
fn inner<'a>(
    message: &'a DynamicMessage,
    field: &FieldDescriptor,
    kind: &MessageDescriptor,
) -> Cow<'a, DynamicMessage> {
    match message.get_field(field) {
        Cow::Borrowed(Value::Message(inner)) => Cow::Borrowed(inner),
        _ => Cow::Owned(DynamicMessage::new(kind.clone())),
    }
}

fn entry<'a>(user_data: &'a DynamicMessage, key: &str) -> Option<&'a Value> {
    user_data.fields().next()?.1.as_map()?.get(&MapKey::String(key.to_owned()))
}

fn keys(user_data: &DynamicMessage) -> impl Iterator<Item = &str> {
    user_data.fields().filter_map(|(_, entries)| entries.as_map()).flat_map(|map| map.keys()).filter_map(MapKey::as_str)
}

fn collect_differences(a: &DynamicMessage, b: &DynamicMessage, prefix: &str, paths: &mut Vec<String>) {
    let descriptor = a.descriptor();
    if descriptor.full_name() == USER_DATA {
        let keys: BTreeSet<&str> = keys(a).chain(keys(b)).collect();
        paths.extend(keys.into_iter().filter(|key| entry(a, key) != entry(b, key)).map(|key| format!("{prefix}{key}")));
        return;
    }
    for field in descriptor.fields() {
        let (in_a, in_b) = (a.has_field(&field), b.has_field(&field));
        if in_a == in_b && (!in_a || a.get_field(&field) == b.get_field(&field)) {
            continue;
        }
        let path = format!("{prefix}{}", field.name());
        match divisible(&field).filter(|kind| in_a == in_b || IMPLICIT.contains(&kind.full_name())) {
            Some(kind) => collect_differences(&inner(a, &field, &kind), &inner(b, &field, &kind), &(path + "."), paths),
            None if is_offset(&field) => {
                let path = path.trim_end_matches(OFFSET).to_owned();
                paths.extend((!paths.contains(&path)).then_some(path));
            }
            None => paths.push(path),
        }
    }
}

fn has(message: &DynamicMessage, path: &str) -> bool {
    if message.descriptor().full_name() == USER_DATA {
        return entry(message, path).is_some();
    }
    let Some((name, rest)) = path.split_once('.') else {
        let field = message.descriptor().get_field_by_name(path);
        return field.into_iter().flat_map(with_offset).any(|field| message.has_field(&field));
    };
    message.get_field_by_name(name).is_some_and(|value| value.as_message().is_some_and(|inner| has(inner, rest)))
}

/// The error is advice on what to write.
fn copy(target: &mut DynamicMessage, source: &DynamicMessage, path: &str) -> Result<(), String> {
    let descriptor = target.descriptor();
    if descriptor.full_name() == USER_DATA {
        let entries = target.get_field_by_name_mut("fields").and_then(Value::as_map_mut).expect("a Struct is a map");
        match entry(source, path) {
            Some(value) => entries.insert(MapKey::String(path.to_owned()), value.clone()),
            None => entries.remove(&MapKey::String(path.to_owned())),
        };
        return Ok(());
    }
    let name = parent_of(path);
    let field =
        descriptor.get_field_by_name(name).or_else(|| descriptor.get_field_by_json_name(name)).ok_or_else(|| {
            let names: Vec<String> = descriptor.fields().map(|field| field.name().to_owned()).collect();
            format!("{} has {}", descriptor.name(), names.join(", "))
        })?;
    let Some((_, rest)) = path.split_once('.') else {
        for field in with_offset(field) {
            match source.has_field(&field) {
                true => target.set_field(&field, source.get_field(&field).into_owned()),
                false => target.clear_field(&field),
            }
        }
        return Ok(());
    };
    let kind = divisible(&field).ok_or_else(|| format!("`{name}` is only set whole"))?;
    let keeps_empty = !IMPLICIT.contains(&kind.full_name()) && (target.has_field(&field) || source.has_field(&field));
    let below = target.get_field_mut(&field).as_message_mut().expect("the field is a message");
    copy(below, &inner(source, &field, &kind), rest)?;
    if !keeps_empty && below.fields().next().is_none() {
        target.clear_field(&field);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::v1;

    fn entity(text: &str) -> Fields {
        Fields::of(&json::from_str::<v1::Entity>(text).unwrap())
    }

    #[test]
    fn copying_the_differences_makes_two_messages_equal() {
        let a = entity(r#"{"light": {"kind": 2, "range": 3}, "userData": {"a.b": 1, "c": [2]}, "room": {}}"#);
        let b = entity(r#"{"light": {"kind": 2}, "transform": {"scale": {"x": 2}}, "userData": {"c": [2]}}"#);
        assert_eq!(a.differences(&b), ["transform.scale", "room", "light.range", "user_data.a.b"]);
        for (from, to) in [(&a, &b), (&b, &a)] {
            let mut patched = from.clone();
            patched.copy(to, &from.differences(to)).unwrap();
            assert_eq!(patched.to_message::<v1::Entity>(), to.to_message());
        }
    }

    #[test]
    fn a_path_into_a_vector_or_past_the_message_says_what_to_write() {
        let advice = |path: &str| entity("{}").copy(&entity("{}"), &[path.into()]).unwrap_err().advice;
        assert_eq!(advice("transform.scale.x"), "`scale` is only set whole");
        assert_eq!(advice("transform.position"), "Transform has translation, rotation, scale, translation_offset");
    }

    #[test]
    fn a_field_of_a_component_that_has_gone_differs_even_at_its_default() {
        let (open, none) = (entity(r#"{"portal": {}}"#), entity("{}"));
        assert!(none.first_difference(&open, &["portal.closed".into()]).unwrap().is_some());
        let moved = entity(r#"{"transform": {"translation": {"x": 1}}}"#);
        assert_eq!(moved.first_difference(&none, &["transform.scale".into()]), Ok(None));
    }

    #[test]
    fn a_merge_takes_what_only_the_other_side_changed() {
        let base = entity(r#"{"name": "a", "light": {"kind": 2}, "hidden": true}"#);
        let ours = entity(r#"{"name": "b", "light": {"kind": 2, "range": 1}}"#);
        let theirs = entity(r#"{"name": "b", "hidden": true, "room": {}}"#);
        assert_eq!(
            ours.merge(Some(&base), &theirs),
            Merge { taken: vec!["room".into()], conflicts: vec!["light".into()] }
        );
    }
}
