//! Edits: prepared without the world, then applied to it whole or not at all.

mod apply;
mod buffers;
mod change;
mod condition;
mod journal;
mod merge;
mod op_list;
mod parsed;
mod prepare;
mod restore;
mod restructure;
#[cfg(test)]
mod tests;
mod undo;
mod usage;
mod verify;

use std::sync::Arc;

pub use apply::Applied;
use bytes::Bytes;
pub use merge::recover_import_records;
use oriel_proto::{BlobId, Reference, v1};
pub use prepare::PreparedEdit;

use crate::{Error, Limits, Texture};

/// Where blobs are read from.
pub trait BlobSource: Sync {
    /// Returns `None` if there is no such blob.
    fn get(&self, id: BlobId) -> Result<Option<Bytes>, Error>;

    /// The blob of this name, or the refusal that a client should see.
    fn read(&self, name: &str) -> Result<Bytes, Error> {
        let absent =
            || Error::new(crate::ErrorKind::Precondition, format_args!("the blob {name} has not been uploaded"));
        self.get(name.parse().map_err(Error::invalid)?)?.ok_or_else(absent)
    }
}

impl<F: Fn(BlobId) -> Result<Option<Bytes>, Error> + Sync> BlobSource for F {
    fn get(&self, id: BlobId) -> Result<Option<Bytes>, Error> {
        self(id)
    }
}

/// What an import expands to.
#[derive(Debug, Default)]
pub struct Expansion {
    /// The ops of a first import: assets named "ROOT/INDEX", then ROOT and the entities under it, parents first.
    pub ops: Vec<v1::Op>,
    /// The id that each entity or asset of an export had in the world that it came from, with its index in `ops`.
    pub exported_ids: Vec<(usize, String)>,
    /// The file is an export of one entity, and not of a whole world.
    pub is_partial: bool,
    pub warnings: Vec<(v1::Warning, SubjectKind)>,
    /// What to do about each texture whose image turns out to be unreadable.
    pub images: Vec<ImportedImage>,
}

#[derive(Debug)]
pub struct ImportedImage {
    /// The id of its texture.
    pub texture: String,
    /// The image's place in the file, for a warning or a refusal.
    pub description: String,
    /// Whether the import fails without it.
    pub is_required: bool,
}

/// Says what kind of thing a warning's subject is the id of, since a mesh and a material may share one.
pub type SubjectKind = fn(&str) -> Reference<'_>;

/// Expands an import. Its errors name fields from the `GltfImport` message down.
pub type Importer = fn(&v1::GltfImport, &dyn BlobSource, &Limits) -> Result<Expansion, Error>;

/// What preparing an edit needs.
#[derive(Clone, Copy)]
pub struct EditContext<'a> {
    pub blobs: &'a dyn BlobSource,
    pub importer: Importer,
    /// The ops that rebuild the world's version of this name.
    pub versions: &'a (dyn Fn(&str) -> Result<Vec<v1::Op>, Error> + Sync),
    /// The pixels of the image in a blob, if they are at hand.
    pub decoded: &'a (dyn Fn(BlobId) -> Option<Arc<Texture>> + Sync),
    pub limits: &'a Limits,
    /// A callback that is asked now and then. Returning true stops the work.
    pub cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl EditContext<'static> {
    /// The context for ops that neither name a blob nor import. It sets no limits.
    pub const INLINE: Self = Self {
        blobs: &|_| Ok(None),
        importer: |_, _, _| Err(Error::invalid("cannot be expanded here")),
        versions: &|name| Err(Error::not_found("version", name)),
        decoded: &|_| None,
        limits: &Limits::NONE,
        cancelled: &|| false,
    };
}

/// Which op of the request a step came from.
#[derive(Clone, Copy, Debug)]
struct Origin {
    index: u32,
    field: &'static str,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ops[{}].{}", self.index, self.field)
    }
}
