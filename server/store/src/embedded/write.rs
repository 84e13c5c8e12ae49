//! Writes to a world's record on the disk.

use std::collections::BTreeSet;
use std::sync::Arc;

use oriel_proto::BlobId;
use prost::Message;
use redb::{ReadableTable, WriteTransaction};

use super::blobs::DiskBlobs;
use super::disk::Disk;
use super::schema::{self, CHUNKS, LOG, REFERENCES, VERSIONS, WORLDS, WorldRow};
use crate::backend::{Head, Mutation, Transaction, Write};
use crate::error::Error;
use crate::idempotency;
use crate::records::{Checkpoint, LogRow};

/// It needs no lock, since a world on the disk has one journal.
pub(super) struct WorldWriter {
    pub disk: Arc<Disk>,
    pub blobs: Arc<DiskBlobs>,
    pub world: u64,
}

impl Transaction for WorldWriter {
    fn head(&self) -> Option<Head> {
        None
    }

    fn commit(self: Box<Self>, mut write: Write) -> Result<Option<Checkpoint>, Error> {
        let ids: Vec<BlobId> = write.blobs.keys().copied().collect();
        let referred = self.blobs.refer(self.world, &write.name, std::mem::take(&mut write.blobs));
        referred.and_then(|()| self.change(write, ids.clone())).inspect_err(|_| self.blobs.release(self.world, &ids))
    }

    fn delete_world(self: Box<Self>, name: &str) -> Result<(), Error> {
        let (key, name, blobs) = (self.world, name.to_owned(), self.references_beside(&BTreeSet::new())?);
        self.disk.remove(move |transaction| {
            let mut worlds = transaction.open_table(WORLDS)?;
            let row = worlds.remove(&*name)?.map(|row| schema::decode::<WorldRow>(row.value())).transpose()?;
            transaction.open_table(LOG)?.retain_in(schema::all_of(key), |_, _| false)?;
            transaction.open_table(REFERENCES)?.retain_in(schema::references_of(key), |_, ()| false)?;
            transaction.open_table(VERSIONS)?.retain_in(schema::versions_of(key), |_, _| false)?;
            row.and_then(|row| row.checkpoint).map_or(Ok(()), |old| schema::remove_run(transaction, old.run))
        })?;
        self.blobs.release(key, &blobs);
        Ok(())
    }
}

impl WorldWriter {
    fn change(&self, write: Write, blobs: Vec<BlobId>) -> Result<Option<Checkpoint>, Error> {
        let (world, next_row) = (self.world, write.from.next_row);
        let refer = move |transaction: &WriteTransaction| -> Result<(), redb::Error> {
            for id in blobs {
                transaction.open_table(REFERENCES)?.insert((world, id.0), ())?;
            }
            Ok(())
        };
        match write.mutation {
            Mutation::Refer => self.disk.write(refer)?,
            Mutation::Append { row, .. } => self.disk.write(move |transaction| {
                transaction.open_table(LOG)?.insert((world, next_row), &row[..])?;
                refer(transaction)
            })?,
            Mutation::PutVersion { name, row } => self.disk.write(move |transaction| {
                transaction.open_table(VERSIONS)?.insert((world, name.as_str()), &row[..])?;
                refer(transaction)
            })?,
            Mutation::RemoveVersion(name) => self.disk.remove(move |transaction| {
                transaction.open_table(VERSIONS)?.remove((world, name.as_str()))?;
                Ok(())
            })?,
            Mutation::Checkpoint { revision, chunks, kept } => {
                let (run, unused, mut made) = (self.blobs.next_key(), self.references_beside(kept)?, None);
                self.disk.write_run(run, chunks, |chunks, bytes| {
                    made = Some(Checkpoint { revision, run, chunks, bytes, next_row });
                    let row = WorldRow { key: world, uid: write.uid, checkpoint: made };
                    let (name, unused) = (write.name, unused.clone());
                    Box::new(move |transaction| {
                        let old = put_world(transaction, &name, &row)?;
                        drop_superseded(transaction, world, old, &unused)
                    })
                })?;
                self.blobs.release(world, &unused);
                return Ok(made);
            }
        }
        Ok(None)
    }

    fn references_beside(&self, kept: &BTreeSet<BlobId>) -> Result<Vec<BlobId>, Error> {
        self.disk.read(|transaction| {
            let mut others = Vec::new();
            for entry in transaction.open_table(REFERENCES)?.range(schema::references_of(self.world))? {
                others.extend(Some(BlobId(entry?.0.value().1)).filter(|id| !kept.contains(id)));
            }
            Ok(others)
        })
    }
}

/// Returns the checkpoint that the world had.
pub(super) fn put_world(
    transaction: &WriteTransaction,
    name: &str,
    row: &WorldRow,
) -> Result<Option<Checkpoint>, redb::Error> {
    let mut worlds = transaction.open_table(WORLDS)?;
    let old = worlds.insert(name, &row.encode_to_vec()[..])?;
    Ok(old.map(|old| schema::decode::<WorldRow>(old.value())).transpose()?.and_then(|old| old.checkpoint))
}

/// Removes what a new checkpoint replaces: the old one, unused blobs, and the log up to the first answer still owed.
fn drop_superseded(
    transaction: &WriteTransaction,
    world: u64,
    old: Option<Checkpoint>,
    unused: &[BlobId],
) -> Result<(), redb::Error> {
    if let Some(old) = old {
        transaction.open_table(CHUNKS)?.retain_in(schema::all_of(old.run), |_, _| false)?;
    }
    let mut references = transaction.open_table(REFERENCES)?;
    for id in unused {
        references.remove((world, id.0))?;
    }
    let (mut log, now, mut first_owed) = (transaction.open_table(LOG)?, idempotency::now(), u64::MAX);
    for entry in log.range(schema::all_of(world))? {
        let (key, row) = entry?;
        let row: LogRow = schema::decode(row.value())?;
        if row.written_at + idempotency::WINDOW >= now && row.edits.iter().any(|edit| !edit.request_id.is_empty()) {
            first_owed = key.value().1;
            break;
        }
    }
    Ok(log.retain_in((world, 0)..(world, first_owed), |_, _| false)?)
}
