//! Protobuf's JSON mapping for the protocol's messages.

mod ops_file;

use std::{any::type_name, sync::LazyLock};

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, SerializeOptions};
use serde_json::Value;

pub use self::ops_file::{OpsFile, OpsFileError};

static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
    DescriptorPool::decode(crate::FILE_DESCRIPTOR_SET).expect("the build script wrote the descriptors")
});

/// JSON that is not the message, with its line and column when it came from text.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] serde_json::Error);

/// The descriptors of the whole protocol.
pub fn descriptors() -> &'static DescriptorPool {
    &POOL
}

fn descriptor<M: prost::Name>() -> MessageDescriptor {
    POOL.get_message_by_name(&M::full_name()).unwrap_or_else(|| panic!("{} is not in the protocol", type_name::<M>()))
}

pub(crate) fn typed<M: Message + Default>(message: &DynamicMessage) -> M {
    message.transcode_to().expect("the type and the descriptor come from one file")
}

pub(crate) fn dynamic<M: prost::Name>(message: &M) -> DynamicMessage {
    let mut dynamic = DynamicMessage::new(descriptor::<M>());
    dynamic.transcode_from(message).expect("the type and the descriptor come from one file");
    dynamic
}

fn serialize<M: prost::Name>(message: &M, options: &SerializeOptions) -> Value {
    dynamic(message)
        .serialize_with_options(serde_json::value::Serializer, options)
        .expect("every message has a JSON form")
}

/// Parses a message. Unknown fields are errors; a byte-order mark is skipped.
pub fn from_str<M: prost::Name + Default>(text: &str) -> Result<M, Error> {
    let mut parser = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let message = DynamicMessage::deserialize(descriptor::<M>(), &mut parser)?;
    parser.end()?;
    Ok(typed(&message))
}

/// Reads a message from parsed JSON. Unknown fields are errors.
pub fn from_value<M: prost::Name + Default>(value: &Value) -> Result<M, Error> {
    Ok(typed(&DynamicMessage::deserialize(descriptor::<M>(), value)?))
}

/// The canonical JSON of a message: camel-case names, and no fields that have their default.
pub fn to_value<M: prost::Name>(message: &M) -> Value {
    serialize(message, &SerializeOptions::new())
}

/// JSON for reading and for scripts: the protocol's own field names, zeros included, and every integer a number.
pub fn to_report<M: prost::Name>(message: &M) -> Value {
    let options =
        SerializeOptions::new().use_proto_field_name(true).skip_default_fields(false).stringify_64_bit_integers(false);
    serialize(message, &options)
}
