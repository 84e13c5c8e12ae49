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

mod animations;
mod attachments;
mod buffers;
mod contents;
mod deformation;
mod document;
mod error;
mod extras;
mod geometry;
mod materials;
mod meshes;
mod nodes;
pub mod planes;
mod rigs;
mod skins;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use oriel_client::{Bytes, World};
use oriel_proto::v1::{self, buffer::Source};

use crate::contents::Contents;
pub use crate::error::Error;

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

/// Exports every entity of the world's current revision, the assets in use, and the settings.
pub async fn world(world: &World) -> Result<Glb, Error> {
    download_and_write(world, Selection::world(world.snapshot().await?.ops)).await
}

/// Exports an entity and its descendants, with the assets that they use.
///
/// Its ancestors, and the rooms that its portals link to, come along as bare transforms and hulls.
pub async fn entity(world: &World, id: &str) -> Result<Glb, Error> {
    download_and_write(world, Selection::entity(world.snapshot().await?.ops, id)?).await
}

async fn download_and_write(world: &World, mut selection: Selection) -> Result<Glb, Error> {
    let download = |blob: String| async move { world.download(&blob).await.map(|bytes| (blob, bytes)) };
    let downloads = stream::iter(selection.blobs()).map(download).buffer_unordered(PARALLEL_DOWNLOADS);
    selection.write(&downloads.try_collect().await?)
}

/// The part of a snapshot that an export holds, for a program that has the ops and the blobs at hand.
#[derive(Debug)]
pub struct Selection {
    ops: Vec<v1::Op>,
    /// One entity was asked for, and not the whole world.
    is_partial: bool,
}

impl Selection {
    /// Selects what [`world`] exports.
    pub fn world(snapshot: Vec<v1::Op>) -> Self {
        Self { ops: contents::drop_unused_assets(snapshot), is_partial: false }
    }

    /// Selects what [`entity`] exports.
    pub fn entity(snapshot: Vec<v1::Op>, id: &str) -> Result<Self, Error> {
        Ok(Self { ops: contents::narrow_to_entity(snapshot, id)?, is_partial: true })
    }

    /// The names of the blobs that the export needs.
    pub fn blobs(&mut self) -> BTreeSet<String> {
        let blobs = self.ops.iter_mut().flat_map(v1::Op::buffers_mut).filter_map(|buffer| match &buffer.source {
            Some(Source::Blob(blob)) => Some(blob.clone()),
            _ => None,
        });
        blobs.collect()
    }

    /// Writes the file, given the bytes of the blobs that it needs.
    pub fn write(mut self, blobs: &BTreeMap<String, Bytes>) -> Result<Glb, Error> {
        for buffer in self.ops.iter_mut().flat_map(v1::Op::buffers_mut) {
            if let Some(Source::Blob(blob)) = &buffer.source {
                *buffer = v1::Buffer::inline(blobs.get(blob).ok_or_else(|| Error::MissingBlob(blob.clone()))?.clone());
            }
        }
        nodes::write(&Contents::new(self.ops), self.is_partial).map(|(bytes, warnings)| Glb { bytes, warnings })
    }
}
