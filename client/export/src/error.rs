/// Why nothing was exported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The world could not be read.
    #[error(transparent)]
    Client(#[from] oriel_client::Error),
    /// The world has no entity of this id.
    #[error("the world has no entity {0:?}")]
    NoSuchEntity(String),
    /// [`Selection::write`](crate::Selection::write) was not given a blob that the selection names.
    #[error("the blob {0} is missing")]
    MissingBlob(String),
    /// A frame's image could not be written in the format that was asked for.
    #[error("{0}")]
    Encoding(String),
    /// The file would be too large, since a `.glb` states its length in 32 bits.
    #[error("the export would take {bytes} bytes, and a .glb holds less than 4 GiB: export it entity by entity")]
    TooLarge {
        /// The length that the file would have.
        bytes: u64,
    },
}
