use std::io::ErrorKind;
use std::path::PathBuf;

use oriel_proto::BlobId;

/// Why the store did not do what it was asked. Only failures to open it name a path, and none holds a password.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The disk, a quota or a limit on the size of files left no room.
    #[error("the server's disk is full, so nothing was changed ({0})")]
    DiskFull(String),
    /// The blobs in memory would pass their limit.
    #[error("{wanted} is past the server's limit `blob_memory_bytes` of {allowed}")]
    MemoryFull {
        /// The size that they would have.
        wanted: u64,
        /// The limit.
        allowed: u64,
    },
    /// An edit names a blob that the store does not have.
    #[error("there is no blob {blob}; upload it first")]
    MissingBlob {
        /// The blob's name.
        blob: BlobId,
    },
    /// A later release wrote the folder.
    #[error("{} has data of format {found}, and this server reads up to {known}; it was left as it is", folder.display())]
    NewerFormat {
        /// The data folder.
        folder: PathBuf,
        /// The format of the folder's data.
        found: u32,
        /// The newest format that this release knows.
        known: u32,
    },
    /// Another server has the folder open.
    #[error("another server is using {}; give this one its own --data-dir, or --in-memory", .0.display())]
    InUse(PathBuf),
    /// The folder cannot be made, read or understood.
    #[error("cannot open the data in {}: {cause}", folder.display())]
    Open {
        /// The data folder.
        folder: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// A write that was reported as failed reached the disk, which no longer agrees with the worlds in memory.
    #[error("a write that the disk reported as failed took effect after all; restart the server")]
    Diverged,
    /// The URL of a database cannot be used.
    #[error("the store's URL {0}")]
    Url(String),
    /// A later release has upgraded the database.
    #[error("the database has a schema of version {found}, and this server reads up to {known}; it was left as it is")]
    NewerSchema {
        /// The version of the database's schema.
        found: u32,
        /// The newest version that this release knows.
        known: u32,
    },
    /// The database did not answer. A write may or may not have been made.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    /// Another node has made a world of this name.
    #[error("the world {0:?} already exists")]
    WorldExists(String),
    /// Another node has deleted the world.
    #[error("the world has been deleted")]
    WorldDeleted,
    /// The database's log does not lead on from the journal's, which is far behind it or holds rows that it has lost.
    #[error("this node's copy of the world is out of step with the database")]
    OutOfStep,
    /// The disk failed, or holds something that was never written.
    #[error("the server's store failed: {0}")]
    Failed(String),
}

impl Error {
    /// Whether making room would help.
    pub fn is_full(&self) -> bool {
        matches!(self, Self::DiskFull(_) | Self::MemoryFull { .. })
    }

    /// Whether the same request may succeed later, or on another node.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::OutOfStep | Self::NewerSchema { .. })
    }
}

impl From<redb::Error> for Error {
    fn from(error: redb::Error) -> Self {
        match error {
            redb::Error::Io(error)
                if matches!(
                    error.kind(),
                    ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge
                ) =>
            {
                Self::DiskFull(error.to_string())
            }
            error => Self::Failed(error.to_string()),
        }
    }
}

impl From<prost::DecodeError> for Error {
    fn from(error: prost::DecodeError) -> Self {
        Self::Failed(error.to_string())
    }
}
