//! Writes to a world's record in the database, under the world's lock.

use std::sync::Arc;
use std::time::Duration;

use oriel_proto::BlobId;
use prost::Message;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;

use super::blobs::{blob_id, names, unsigned};
use super::connections::{Connections, Parameters, Session, Traffic};
use super::monitor::Monitor;
use super::schema::check_version;
use crate::backend::{GRACE, Head, Mutation, Referred, Transaction, Write};
use crate::error::Error;
use crate::records::Checkpoint;

/// Each waits for the session's `lock_timeout`, so that a long checkpoint elsewhere is not taken for a silent database.
const LOCK_ATTEMPTS: usize = 4;
/// How long the blobs that a write brings are kept until it refers to them.
const WRITE_LEASE: Duration = Duration::from_secs(900);

/// Reads the schema's version and a head from the first columns.
pub(super) fn head_in(row: Option<&Row>) -> Result<Head, Error> {
    let row = row.ok_or(Error::WorldDeleted)?;
    check_version(row.try_get(0)?)?;
    Ok(Head { next_row: unsigned(row, 1)?, stamp: unsigned(row, 2)?, edition: unsigned(row, 3)? })
}

/// An open transaction that holds a world's lock. If the lock is taken away, the transaction goes with it, so a node
/// that was paused cannot write on what it knew before.
pub(super) struct LockedWorld {
    connections: Arc<Connections>,
    monitor: Arc<Monitor>,
    session: Arc<Session>,
    world: i64,
    head: Head,
    is_open: bool,
}

impl LockedWorld {
    pub fn lock(connections: &Arc<Connections>, monitor: &Arc<Monitor>, world: i64) -> Result<Self, Error> {
        let attempt = async || {
            let session = connections.session(Traffic::Locks).await?;
            match session.query_between([Some("BEGIN"), None], "SELECT * FROM oriel.lock_world($1)", &[&world]).await {
                Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => Ok(None),
                rows => Ok(Some((head_in(rows?.first())?, session))),
            }
        };
        let locked = (0..LOCK_ATTEMPTS).find_map(|_| connections.wait(attempt()).transpose());
        let (head, session) =
            locked.ok_or_else(|| Error::Unavailable("another node keeps the world locked".into()))??;
        let (connections, monitor, session) = (connections.clone(), monitor.clone(), connections.keep_alive(session));
        Ok(Self { connections, monitor, session, world, head, is_open: true })
    }

    fn query(&self, statement: &str, parameters: Parameters) -> Result<Vec<Row>, Error> {
        self.connections.wait(self.session.query(statement, parameters))
    }

    /// Runs the last statement, and commits.
    fn finish(&mut self, statement: &str, parameters: Parameters) -> Result<(), Error> {
        self.is_open = false;
        let last = self.session.query_between([None, Some("COMMIT")], statement, parameters);
        let outcome = self.connections.wait(async { Ok(last.await?) });
        // Even a commit that was not answered may have been made.
        self.monitor.announce(self.world);
        outcome.map(|_| self.session.mark_reusable())
    }

    fn refer(&self, name: &str, blobs: &Referred) -> Result<(), Error> {
        let brought = Vec::from_iter(blobs.iter().filter_map(|(id, data)| Some((*id, data.as_ref()?))));
        if !brought.is_empty() {
            self.connections.put_blobs(name, &brought, WRITE_LEASE)?;
        }
        // The row locks keep the collector away until the references are committed.
        let statement = "WITH found AS (SELECT id FROM oriel.blobs WHERE id = ANY ($2) FOR KEY SHARE),
            added AS (INSERT INTO oriel.refs SELECT $1, id FROM found ON CONFLICT DO NOTHING)
            SELECT unnest($2) EXCEPT SELECT id FROM found";
        match self.query(statement, &[&self.world, &names(blobs.keys())])?.first() {
            Some(missing) => Err(Error::MissingBlob { blob: blob_id(missing.try_get(0)?)? }),
            None => Ok(()),
        }
    }

    fn release<'a>(&self, kept: impl IntoIterator<Item = &'a BlobId>) -> Result<(), Error> {
        self.query("SELECT oriel.release($1, $2, $3)", &[&self.world, &names(kept), &GRACE.as_secs_f64()]).map(drop)
    }

    /// The rows that it includes stay for longer than their answers are owed, and so for the nodes that are behind.
    fn put_checkpoint(&self, checkpoint: Checkpoint) -> Result<(), Error> {
        let statement = "WITH named AS (DELETE FROM oriel.loose_runs WHERE run = $3 AND until > now() RETURNING run),
            pruned AS (DELETE FROM oriel.log WHERE world = $1 AND number < coalesce(
                (SELECT min(number) FROM oriel.log WHERE world = $1 AND written > now() - interval '11 minutes'), $4
            ))
            UPDATE oriel.worlds SET checkpoint = $2, checkpoint_run = run FROM named WHERE key = $1 RETURNING key";
        let [run, next_row] = [checkpoint.run, checkpoint.next_row].map(u64::cast_signed);
        let updated = self.query(statement, &[&self.world, &checkpoint.encode_to_vec(), &run, &next_row])?;
        updated.first().map(drop).ok_or_else(|| Error::Unavailable("a checkpoint took too long to write".into()))
    }
}

impl Transaction for LockedWorld {
    fn head(&self) -> Option<Head> {
        Some(self.head)
    }

    fn commit(mut self: Box<Self>, write: Write) -> Result<Option<Checkpoint>, Error> {
        let (world, next_row, mut made) = (self.world, write.from.next_row, None);
        if write.from != self.head {
            return Err(Error::OutOfStep);
        }
        if !write.blobs.is_empty() {
            self.refer(&write.name, &write.blobs)?;
        }
        match write.mutation {
            Mutation::Append { row, summary } => {
                let statement = "WITH appended AS (INSERT INTO oriel.log (world, number, data) VALUES ($1, $2, $3))
                    UPDATE oriel.worlds SET next_row = $2 + 1, stamp = $4, summary = $5 WHERE key = $1";
                let [number, stamp] = [next_row, write.to.stamp].map(u64::cast_signed);
                self.finish(statement, &[&world, &number, &row, &stamp, &summary.encode_to_vec()])?;
                return Ok(None);
            }
            Mutation::Checkpoint { revision, chunks, kept } => {
                let run = self.connections.new_runs(1)?[0];
                let mut checkpoint = Checkpoint { revision, run: run.cast_unsigned(), chunks: 0, bytes: 0, next_row };
                self.connections.write_chunks((0..).zip(chunks).map(|(index, chunk)| {
                    checkpoint.chunks += 1;
                    checkpoint.bytes += chunk.len() as u64;
                    (run, index, chunk)
                }))?;
                self.release(kept)?;
                self.put_checkpoint(checkpoint)?;
                made = Some(checkpoint);
            }
            Mutation::PutVersion { name, row } => {
                self.query("INSERT INTO oriel.versions VALUES ($1, $2, $3)", &[&world, &name, &row])?;
            }
            Mutation::RemoveVersion(name) => {
                self.query("DELETE FROM oriel.versions WHERE world = $1 AND name = $2", &[&world, &name])?;
            }
            Mutation::Refer => {}
        }
        self.finish("UPDATE oriel.worlds SET edition = $2 WHERE key = $1", &[&world, &write.to.edition.cast_signed()])?;
        Ok(made)
    }

    fn delete_world(mut self: Box<Self>, _: &str) -> Result<(), Error> {
        self.release([])?;
        let statement = "WITH pruned AS (DELETE FROM oriel.log WHERE world = $1)
            DELETE FROM oriel.worlds WHERE key = $1";
        let world = self.world;
        self.finish(statement, &[&world])
    }
}

impl Drop for LockedWorld {
    fn drop(&mut self) {
        if self.is_open {
            let session = self.session.clone();
            self.connections.runtime.spawn(async move {
                if let Ok(Ok(_)) = tokio::time::timeout(Duration::from_secs(1), session.query("ROLLBACK", &[])).await {
                    session.mark_reusable();
                }
            });
        }
    }
}
