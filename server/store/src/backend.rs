//! The interface behind which the embedded store and PostgreSQL stand.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use oriel_proto::{BlobId, v1};
use tokio::sync::watch;

use crate::error::Error;
use crate::records::{Checkpoint, VersionRow};

/// How long an upload is kept for the edit that will name it.
pub(crate) const LEASE: Duration = Duration::from_secs(3600);
/// How long a blob is kept after it was last read or referred to, for the calls in progress that know its name.
pub(crate) const GRACE: Duration = Duration::from_secs(120);
/// How much of a log is read at a time, unless one row is longer.
pub(crate) const LOG_READ_BYTES: usize = 1 << 20;

/// Blobs that a write refers to. One that may be new comes with its bytes.
pub(crate) type Referred = BTreeMap<BlobId, Option<Bytes>>;

/// How far a world's record has come. Every write moves it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub(crate) next_row: u64,
    /// The stamp of the last row.
    pub(crate) stamp: u64,
    /// The number of writes beside the log: checkpoints, and changes to versions.
    pub(crate) edition: u64,
}

/// What a store holds of a world, short of the bulk.
#[derive(Default)]
pub(crate) struct SavedWorld {
    pub name: String,
    /// Unlike the name, the key is never used for another world.
    pub key: u64,
    pub uid: String,
    pub head: Head,
    pub checkpoint: Option<Checkpoint>,
    pub blobs: BTreeSet<BlobId>,
    pub versions: BTreeMap<String, VersionRow>,
}

/// Where a blob's chunks are.
#[derive(Clone, Copy)]
pub(crate) struct StoredBlob {
    pub run: u64,
    pub size: u64,
}

/// One write to a world's record.
pub(crate) struct Write<'a> {
    pub name: Arc<str>,
    pub uid: String,
    /// The head that the writer knows, and the one that the write leads to.
    pub from: Head,
    pub to: Head,
    pub blobs: Referred,
    pub mutation: Mutation<'a>,
}

pub(crate) enum Mutation<'a> {
    /// A `LogRow`, and the description of the world for listings.
    Append {
        row: Vec<u8>,
        summary: &'a v1::World,
    },
    /// It also ends the references to all blobs but those `kept`.
    Checkpoint {
        revision: u64,
        chunks: &'a mut dyn Iterator<Item = Bytes>,
        kept: &'a BTreeSet<BlobId>,
    },
    PutVersion {
        name: String,
        row: Vec<u8>,
    },
    RemoveVersion(String),
    /// Nothing changes, except that the world refers to the write's blobs.
    Refer,
}

/// Where durable worlds and blobs are kept. Every call blocks unless it says otherwise.
///
/// A `scope` sees the blobs whose holders start with it. A holder is a token's prefix or a world's name.
pub(crate) trait Backend: Send + Sync {
    /// Whether other servers write to it too.
    fn is_shared(&self) -> bool;
    /// Fails while it does not work, unless it is merely full.
    fn check(&self) -> Result<(), Error>;

    fn create_world(&self, name: &str, uid: &str) -> Result<SavedWorld, Error>;
    fn read_world(&self, name: &str) -> Result<Option<SavedWorld>, Error>;
    /// Up to `most` worlds in order of name, with their names as ids.
    fn list_worlds(&self, prefix: &str, after: &str, most: usize) -> Result<Vec<v1::World>, Error>;
    /// The first rows among `numbers`, about [`LOG_READ_BYTES`] of them.
    fn read_log(&self, world: u64, numbers: std::ops::Range<u64>) -> Result<Vec<(u64, Vec<u8>)>, Error>;
    fn read_chunk(&self, run: u64, index: u64) -> Result<Bytes, Error>;
    /// Waits until nobody else writes the world.
    fn begin(&self, world: u64) -> Result<Box<dyn Transaction>, Error>;
    /// The world's head, or `None` if nobody else could have moved it.
    fn head(&self, world: u64) -> Result<Option<Head>, Error>;
    /// Signals soon after another server has written the world. It does not block.
    fn subscribe(&self, world: u64) -> Option<watch::Receiver<()>>;

    /// Stores a blob, and keeps it for [`LEASE`].
    fn put_blob(&self, holder: &str, id: BlobId, data: &Bytes) -> Result<(), Error>;
    /// Finds a blob that `scope` sees, and keeps it for [`GRACE`].
    fn find_blob(&self, scope: &str, id: BlobId) -> Result<Option<StoredBlob>, Error>;
    /// Keeps for [`LEASE`] those of the blobs that `scope` sees, and returns them.
    fn lease_blobs(&self, holder: &str, scope: &str, ids: &[BlobId]) -> Result<BTreeSet<BlobId>, Error>;
    fn total_size(&self, ids: &[BlobId]) -> Result<u64, Error>;
    /// Keeps blobs for a world in this server's memory. Unpin them after a failure too.
    fn pin_blobs(&self, world: u64, name: &str, ids: &[BlobId]) -> Result<(), Error>;
    /// It does not block.
    fn unpin_blobs(&self, world: u64, ids: &[BlobId]);
    /// Removes the blobs that nothing keeps, as if it were later by `ahead`.
    fn collect(&self, ahead: Duration) -> Result<(), Error>;
}

/// The right to write one world once. Dropping it gives that up, and does not block.
pub(crate) trait Transaction: Send {
    /// The world's head, as [`Backend::head`] gives it. It cannot move while this transaction lives.
    fn head(&self) -> Option<Head>;
    /// Makes all of the write durable or none. Returns the checkpoint if it made one.
    fn commit(self: Box<Self>, write: Write) -> Result<Option<Checkpoint>, Error>;
    fn delete_world(self: Box<Self>, name: &str) -> Result<(), Error>;
}
