//! Writes an Oriel world, or one entity of it, as a `.glb`.
//!
//! The file is plain glTF 2.0 that any viewer opens. Rooms, portals, LOD switches and whatever else glTF has no word
//! for go in `extras.oriel`, so that importing the file gives the same picture.
//!
//! ```no_run
//! # async fn save(world: oriel_client::World) -> Result<(), Box<dyn std::error::Error>> {
//! let glb = oriel_export::world(&world).await?;
//! std::fs::write("world.glb", glb.bytes)?;
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod attachments;
mod contents;
mod document;
mod geometry;
mod materials;
mod meshes;
mod nodes;

use std::collections::BTreeMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use oriel_client::World;
use oriel_proto::v1::{self, buffer::Source};

use crate::contents::Contents;

const PARALLEL_DOWNLOADS: usize = 8;

/// A finished export.
#[derive(Debug)]
#[non_exhaustive]
pub struct Glb {
    /// The file.
    pub bytes: Vec<u8>,
    /// What had to be left out, for a person.
    pub warnings: Vec<String>,
}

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
    /// A `.glb` states its length in 32 bits.
    #[error("the export would take {bytes} bytes, and a .glb holds less than 4 GiB: export it entity by entity")]
    TooLarge {
        /// What it would take.
        bytes: u64,
    },
}

/// Exports every entity of the world's current revision, the assets in use, and the settings.
pub async fn world(world: &World) -> Result<Glb, Error> {
    write(world, contents::drop_unused_assets(world.snapshot().await?.ops)).await
}

/// Exports an entity and its descendants, with the assets that they use.
///
/// Its ancestors, and the rooms that its portals link to, come along as bare transforms and hulls.
pub async fn entity(world: &World, id: &str) -> Result<Glb, Error> {
    write(world, contents::narrow_to_entity(world.snapshot().await?.ops, id)?).await
}

async fn write(world: &World, mut ops: Vec<v1::Op>) -> Result<Glb, Error> {
    let mut by_blob: BTreeMap<String, Vec<&mut v1::Buffer>> = BTreeMap::new();
    for buffer in ops.iter_mut().flat_map(v1::Op::buffers_mut) {
        if let Some(Source::Blob(blob)) = &buffer.source {
            by_blob.entry(blob.clone()).or_default().push(buffer);
        }
    }
    let blobs: Vec<String> = by_blob.keys().cloned().collect();
    let download = |blob: String| async move { world.download(&blob).await.map(|bytes| (blob, bytes)) };
    let mut downloads = stream::iter(blobs).map(download).buffer_unordered(PARALLEL_DOWNLOADS);
    while let Some((blob, bytes)) = downloads.try_next().await? {
        by_blob.remove(&blob).into_iter().flatten().for_each(|buffer| *buffer = v1::Buffer::inline(bytes.clone()));
    }
    nodes::write(&Contents::new(ops))
}
