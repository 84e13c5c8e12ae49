//! Edits: prepared without the world, then applied to it whole or not at all.

mod apply;
mod buffers;
mod journal;
mod prepare;
#[cfg(test)]
mod tests;
mod verify;

pub use apply::Applied;
use bytes::Bytes;
use oriel_proto::{BlobId, v1};
pub use prepare::PreparedEdit;

use crate::{Error, Limits};

/// Where blobs are read from.
pub trait BlobSource: Sync {
    /// `None` when there is no such blob.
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
    /// Plain ops. Assets must be named "ROOT/INDEX", and entities be ROOT or under it, for the next import of that
    /// root to replace them.
    pub ops: Vec<v1::Op>,
    pub warnings: Vec<v1::Warning>,
}

/// Expands an import. Its errors name fields from the `GltfImport` message down.
pub type Importer = fn(&v1::GltfImport, &dyn BlobSource, &Limits) -> Result<Expansion, Error>;

/// What preparing an edit needs.
#[derive(Clone, Copy)]
pub struct EditContext<'a> {
    pub blobs: &'a dyn BlobSource,
    pub importer: Importer,
    pub limits: &'a Limits,
    /// Asked now and then; true stops the work.
    pub cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl EditContext<'static> {
    /// For ops that neither name a blob nor import, under no limits.
    pub const INLINE: Self = Self {
        blobs: &|_| Ok(None),
        importer: |_, _, _| Err(Error::invalid("cannot be expanded here")),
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
