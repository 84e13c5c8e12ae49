//! User data to and from JSON.

use prost_types::value::Kind;
pub use prost_types::{ListValue, Struct, Value};
use serde_json::{Map, Value as Json};

/// Each level takes three of the hundred that protobuf's decoders allow.
pub const MOST_DEPTH: usize = 24;

/// Every whole number up to this is exact as an `f64`.
const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;
/// A larger integer, such as a 64-bit id, is an object with its digits under this one key.
const LONG_INTEGER: &str = "$numberLong";

/// The user data that a JSON object stands for.
pub fn from_json(object: Map<String, Json>) -> Struct {
    Struct { fields: object.into_iter().map(|(key, value)| (key, value_from_json(value))).collect() }
}

/// One value of user data.
pub fn value_from_json(json: Json) -> Value {
    let kind = match json {
        Json::Null => Kind::NullValue(0),
        Json::Bool(flag) => Kind::BoolValue(flag),
        Json::Number(number) if number.as_i128().is_some_and(|whole| whole.abs() > EXACT_INTEGERS as i128) => {
            Kind::StructValue(from_json(Map::from_iter([(LONG_INTEGER.to_owned(), number.to_string().into())])))
        }
        Json::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or_default()),
        Json::String(text) => Kind::StringValue(text),
        Json::Array(items) => Kind::ListValue(ListValue { values: items.into_iter().map(value_from_json).collect() }),
        Json::Object(members) => Kind::StructValue(from_json(members)),
    };
    Value { kind: Some(kind) }
}

/// User data as a JSON object, with whole numbers written as integers.
pub fn to_json(data: &Struct) -> Map<String, Json> {
    data.fields.iter().map(|(key, value)| (key.clone(), value_to_json(value))).collect()
}

fn value_to_json(value: &Value) -> Json {
    match &value.kind {
        None | Some(Kind::NullValue(_)) => Json::Null,
        Some(Kind::BoolValue(flag)) => (*flag).into(),
        Some(Kind::NumberValue(number)) if number.fract() == 0.0 && number.abs() <= EXACT_INTEGERS => {
            (*number as i64).into()
        }
        Some(Kind::NumberValue(number)) => (*number).into(),
        Some(Kind::StringValue(text)) => text.as_str().into(),
        Some(Kind::ListValue(list)) => list.values.iter().map(value_to_json).collect(),
        Some(Kind::StructValue(data)) => long_integer(data).unwrap_or_else(|| to_json(data).into()),
    }
}

fn long_integer(data: &Struct) -> Option<Json> {
    let Some(Kind::StringValue(digits)) = &data.fields.get(LONG_INTEGER)?.kind else { return None };
    let number = Json::Number(digits.parse().ok()?);
    (value_from_json(number.clone()).kind == Some(Kind::StructValue(data.clone()))).then_some(number)
}

/// Says why user data could not be stored, or written as JSON.
pub fn check(data: &Struct) -> Result<(), String> {
    data.fields.iter().try_for_each(|(key, value)| check_value(value, 1).map_err(|fault| format!("{key:?} {fault}")))
}

fn check_value(value: &Value, depth: usize) -> Result<(), String> {
    match &value.kind {
        _ if depth > MOST_DEPTH => Err(format!("is nested more than {MOST_DEPTH} deep")),
        None => Err("holds a value of no kind".into()),
        Some(Kind::NumberValue(number)) if !number.is_finite() => Err(format!("holds {number}, which is not finite")),
        Some(Kind::ListValue(list)) => list.values.iter().try_for_each(|item| check_value(item, depth + 1)),
        Some(Kind::StructValue(data)) => data.fields.values().try_for_each(|member| check_value(member, depth + 1)),
        Some(_) => Ok(()),
    }
}
