//! A world's versions. Each is a list of blobs of ops, so that what two versions have in common is stored once.

use std::collections::BTreeMap;
use std::time::Instant;

use bytes::Bytes;
use oriel_proto::BlobId;
use oriel_proto::v1::{self, op::Kind};
use prost::Message;

use crate::backend::Mutation;
use crate::blobs::Blobs;
use crate::error::Error;
use crate::journal::Journal;
use crate::records::{VersionRow, decode_ops, ids_in, pack};

/// An asset with this much inline data is a part by itself, and is shared whatever changes around it.
const OWN_PART_BYTES: usize = 4 << 10;

/// A version, which can be read without its journal.
pub struct SavedVersion {
    row: VersionRow,
    blobs: Blobs,
}

impl SavedVersion {
    /// The version's description.
    pub fn info(&self) -> &v1::Version {
        &self.row.version
    }

    /// The ops that rebuild it, as one edit.
    pub fn ops(&self) -> Result<Vec<v1::Op>, Error> {
        let mut ops = Vec::with_capacity(self.row.version.entities as usize);
        for blob in ids_in(&self.row.parts) {
            ops.extend(decode_ops(&self.blobs.get("", blob)?.ok_or(Error::MissingBlob { blob })?)?);
        }
        Ok(ops)
    }
}

impl Journal {
    /// The world's versions, in order of name.
    pub fn versions(&self) -> impl ExactSizeIterator<Item = &v1::Version> {
        self.versions.values().map(|row| &row.version)
    }

    /// The version of this name.
    pub fn version(&self, name: &str) -> Option<SavedVersion> {
        Some(SavedVersion { row: self.versions.get(name)?.clone(), blobs: self.blobs.clone() })
    }

    /// Keeps the `ops` of a snapshot and the `blobs` that they name. The caller sees to it that the name is free.
    pub fn save_version(
        &mut self,
        version: v1::Version,
        ops: impl Iterator<Item = v1::Op>,
        blobs: impl IntoIterator<Item = BlobId>,
    ) -> Result<(), Error> {
        let mut ops = ops.peekable();
        let assets = std::iter::from_fn(|| ops.next_if(|op| !matches!(op.kind, Some(Kind::Spawn(_)))));
        let (large, small): (Vec<_>, Vec<_>) = assets.partition(|op| op.encoded_len() >= OWN_PART_BYTES);
        let parts =
            large.into_iter().flat_map(|op| pack([op].into_iter())).chain(pack(small.into_iter())).chain(pack(ops));
        let parts: Vec<(BlobId, Bytes)> = parts.map(|part| (BlobId::of(&part), part)).collect();
        let blobs: Vec<BlobId> = blobs.into_iter().collect();
        let row = VersionRow {
            version,
            parts: parts.iter().flat_map(|(id, _)| id.0).collect(),
            blobs: blobs.iter().flat_map(|id| id.0).collect(),
        };
        let mut kept: BTreeMap<_, _> = blobs.into_iter().map(|id| (id, None)).collect();
        kept.extend(parts.iter().map(|(id, part)| (*id, Some(part.clone()))));
        self.write(kept, Mutation::PutVersion { name: row.version.name.clone(), row: row.encode_to_vec() })?;
        self.versions.insert(row.version.name.clone(), row);
        Ok(())
    }

    /// Says whether there was such a version. A later checkpoint lets go of its blobs.
    pub fn delete_version(&mut self, name: &str) -> Result<bool, Error> {
        if !self.versions.contains_key(name) {
            return Ok(false);
        }
        self.write(BTreeMap::new(), Mutation::RemoveVersion(name.to_owned()))?;
        self.backlog.note_unused_blobs(Instant::now());
        Ok(self.versions.remove(name).is_some())
    }
}
