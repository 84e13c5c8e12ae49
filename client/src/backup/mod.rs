//! Backups: worlds with their versions, copied from a running server into a folder, and back to any server.

mod folder;
mod restore;

use std::collections::BTreeSet;
use std::path::Path;

use oriel_proto::v1::{self, buffer::Source};
use prost::Message;
use serde::{Deserialize, Serialize};
use tonic::Code;

use self::folder::Folder;
use crate::{Error, Result, World, json};

/// Ops are cut into parts of about this many, so that no blob passes a server's limits.
const OPS_PER_PART: usize = 20_000;
/// A world can drop a blob between its snapshot and the download, and a newer snapshot then does without it.
const ATTEMPTS: usize = 3;

#[derive(Debug, Deserialize, Serialize)]
struct Manifest {
    worlds: Vec<SavedWorld>,
}

#[derive(Debug, Deserialize, Serialize)]
struct SavedWorld {
    id: String,
    /// The versions, oldest first, each with its `Version` in protobuf JSON.
    versions: Vec<(serde_json::Value, SavedRevision)>,
    current: SavedRevision,
}

/// One revision of a world.
#[derive(Debug, Deserialize, Serialize)]
struct SavedRevision {
    revision: u64,
    /// The names of the blobs that hold its snapshot, each an `OpList`.
    parts: Vec<String>,
}

fn blobs_named_by(ops: &mut [v1::Op]) -> BTreeSet<String> {
    let names = ops.iter_mut().flat_map(v1::Op::buffers_mut).filter_map(|buffer| match &buffer.source {
        Some(Source::Blob(name)) => Some(name.clone()),
        _ => None,
    });
    names.collect()
}

/// A backup that is being written. Its folder is no backup until [`finish`](Self::finish) has returned.
#[derive(Debug)]
pub struct BackupWriter {
    folder: Folder,
    worlds: Vec<SavedWorld>,
}

impl BackupWriter {
    /// Starts a backup in a folder that is empty or not there yet.
    pub async fn create(folder: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { folder: Folder::create(folder.as_ref()).await?, worlds: Vec::new() })
    }

    /// Copies one revision of a world, and its versions, while others go on editing. Returns that revision.
    pub async fn add(&mut self, world: &World) -> Result<u64> {
        let mut attempts = 1;
        let saved = loop {
            match self.copy_world(world).await {
                Err(error) if error.code() == Code::NotFound && attempts < ATTEMPTS => attempts += 1,
                saved => break saved?,
            }
        };
        let revision = saved.current.revision;
        self.worlds.push(saved);
        Ok(revision)
    }

    async fn copy_world(&self, world: &World) -> Result<SavedWorld> {
        let (current, mut versions) = (self.copy_state(world).await?, Vec::new());
        for version in world.versions().await?.into_iter().filter(|version| version.revision <= current.revision) {
            versions.push((json::to_value(&version), self.copy_state(&world.version(&version.name)).await?));
        }
        Ok(SavedWorld { id: world.id().to_owned(), versions, current })
    }

    async fn copy_state(&self, world: &World) -> Result<SavedRevision> {
        let mut snapshot = world.snapshot().await?;
        for name in blobs_named_by(&mut snapshot.ops) {
            if !self.folder.has_blob(&name).await?
                && self.folder.write_blob(world.download(&name).await?).await? != name
            {
                return Err(Error::local(
                    Code::DataLoss,
                    format!("the server sent other bytes than those of blob {name}"),
                ));
            }
        }
        let mut parts = Vec::new();
        for ops in split(&snapshot.ops) {
            parts.push(self.folder.write_blob(v1::OpList { ops: ops.to_vec() }.encode_to_vec().into()).await?);
        }
        Ok(SavedRevision { revision: snapshot.revision, parts })
    }

    /// Makes the backup durable, then reads all of it back and checks it.
    pub async fn finish(self) -> Result<Backup> {
        self.folder.write_manifest(&Manifest { worlds: self.worlds }).await?;
        Backup::verified(self.folder).await
    }
}

/// A large op is a part by itself, so that the versions of a world share those that they have in common.
fn split(ops: &[v1::Op]) -> impl Iterator<Item = &[v1::Op]> {
    let is_bulky = |op: &v1::Op| op.encoded_len() > 4 << 10;
    ops.chunk_by(move |a, b| !is_bulky(a) && !is_bulky(b)).flat_map(|run| run.chunks(OPS_PER_PART))
}

/// A backup whose every byte has been checked.
#[derive(Debug)]
pub struct Backup {
    folder: Folder,
    worlds: Vec<SavedWorld>,
}

impl Backup {
    /// Reads a whole backup. Anything missing or damaged is `DataLoss`, with the file's name.
    pub async fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Self::verified(Folder::at(folder.as_ref())).await
    }

    async fn verified(folder: Folder) -> Result<Self> {
        let backup = Self { worlds: folder.read_manifest().await?.worlds, folder };
        let mut blobs = BTreeSet::new();
        for state in backup.worlds.iter().flat_map(SavedWorld::states) {
            blobs.extend(blobs_named_by(&mut backup.ops(state).await?));
        }
        for name in blobs {
            backup.folder.read_blob(&name).await?;
        }
        Ok(backup)
    }

    /// The ids that its worlds had, each with the revision that was copied.
    pub fn worlds(&self) -> impl Iterator<Item = (&str, u64)> {
        self.worlds.iter().map(|world| (world.id.as_str(), world.current.revision))
    }

    async fn ops(&self, state: &SavedRevision) -> Result<Vec<v1::Op>> {
        let mut ops = v1::OpList::default();
        for part in &state.parts {
            let malformed =
                |error| Error::local(Code::DataLoss, format!("blob {part} of the backup holds no ops: {error}"));
            ops.merge(self.folder.read_blob(part).await?).map_err(malformed)?;
        }
        Ok(ops.ops)
    }
}

impl SavedWorld {
    fn states(&self) -> impl Iterator<Item = &SavedRevision> {
        self.versions.iter().map(|(_, state)| state).chain([&self.current])
    }
}
