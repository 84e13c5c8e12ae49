//! Oriel's gRPC protocol: the generated messages and services, and what both ends must agree on about them.
//!
//! Messages gain fields between releases, so end struct literals with `..Default::default()` and give matches a
//! wildcard arm.

mod blob;
mod boxed;
mod components;
mod convert;
mod fields;
mod framing;
pub mod json;
mod offset;
mod property;
mod references;
mod slots;
pub mod user_data;

pub use blob::{BlobId, InvalidBlobId};
pub use boxed::BOXED_FIELDS;
pub use components::UpdateError;
pub use fields::{Fields, Merge, UnknownField};
pub use offset::NEAR_ORIGIN;
pub use property::{Owner, Property};
pub use references::Reference;
pub use slots::{FactorSlot, MapSlot, TintSlot};

/// The package `oriel.v1`.
#[allow(clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("oriel.v1");
}

/// The encoded `FileDescriptorSet` of the protocol and its imports.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The metadata key that carries a world's id, for proxies to route on.
pub const WORLD_METADATA: &str = "oriel-world";
