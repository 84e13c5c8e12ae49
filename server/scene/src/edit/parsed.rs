//! What preparing an edit hands on to applying it.

use std::sync::Arc;

use oriel_proto::v1;

use super::{SubjectKind, buffers::IncomingAsset};
use crate::Entity;

/// What is left to do for an op once the world is at hand.
pub(super) enum ParsedOp {
    Entity(Arc<Entity>),
    Asset(Box<IncomingAsset>),
    Import(Box<Import>),
    Restore(Box<Parsed>),
    /// The op itself says it all.
    AsWritten,
}

/// Ops in their stored form, each with its step.
pub(super) struct Parsed {
    pub ops: Vec<v1::Op>,
    pub steps: Vec<ParsedOp>,
}

/// A file, ready to be merged.
pub(super) struct Import {
    /// The file, with the ids of a first import.
    /// Its ops are [hashed](crate::asset::hashed), and its steps hold the bulk data.
    pub file: Parsed,
    /// See [`crate::Expansion::exported_ids`].
    pub exported_ids: Vec<(usize, String)>,
    pub is_partial: bool,
    pub warnings: Vec<(v1::Warning, SubjectKind)>,
}
