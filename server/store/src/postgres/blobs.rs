//! Blobs and runs of chunks in the database.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use oriel_proto::BlobId;
use tokio_postgres::Row;

use super::connections::{Connections, Traffic};
use crate::backend::{GRACE, StoredBlob};
use crate::error::Error;
use crate::records::chunks;

/// A statement that writes chunks closes at this size.
const STATEMENT_BYTES: usize = 4 << 20;

pub(super) fn names<'a>(ids: impl IntoIterator<Item = &'a BlobId>) -> Vec<&'a [u8]> {
    ids.into_iter().map(|id| &id.0[..]).collect()
}

pub(super) fn blob_id(name: &[u8]) -> Result<BlobId, Error> {
    name.try_into().map(BlobId).map_err(|_| Error::Failed("the name of a blob is malformed".into()))
}

pub(super) fn unsigned(row: &Row, column: usize) -> Result<u64, Error> {
    Ok(row.try_get::<_, i64>(column)?.cast_unsigned())
}

fn ids_of(rows: &[Row]) -> Result<BTreeSet<BlobId>, Error> {
    rows.iter().map(|row| blob_id(row.try_get(0)?)).collect()
}

impl Connections {
    /// Most reads are of blobs that something keeps already, and then write nothing.
    pub fn find_blob(&self, scope: &str, id: BlobId) -> Result<Option<StoredBlob>, Error> {
        let statement = "SELECT run, size, EXISTS (SELECT FROM oriel.refs WHERE blob = id)
                OR EXISTS (SELECT FROM oriel.leases WHERE blob = id AND until > now() + make_interval(secs => $3))
            FROM oriel.blobs WHERE id = $1 AND oriel.sees($2, id)";
        let rows = self.read(Traffic::Small, statement, &[&&id.0[..], &scope, &GRACE.as_secs_f64()])?;
        let Some(row) = rows.first() else { return Ok(None) };
        let is_kept = row.try_get(2)? || !self.lease(scope, scope, &[id], GRACE)?.is_empty();
        Ok(is_kept.then_some(StoredBlob { run: unsigned(row, 0)?, size: unsigned(row, 1)? }))
    }

    /// Leases the blobs that `scope` sees, and returns them.
    pub fn lease(&self, holder: &str, scope: &str, ids: &[BlobId], time: Duration) -> Result<BTreeSet<BlobId>, Error> {
        let statement = "SELECT id FROM oriel.lease($1, $2, $3, $4)";
        ids_of(&self.query(Traffic::Small, statement, &[&holder, &scope, &names(ids), &time.as_secs_f64()])?)
    }

    /// Stores the blobs that are new, and leases all.
    pub fn put_blobs(&self, holder: &str, blobs: &[(BlobId, &Bytes)], time: Duration) -> Result<(), Error> {
        let known = self.lease(holder, "", &Vec::from_iter(blobs.iter().map(|(id, _)| *id)), time)?;
        let (ids, contents): (Vec<BlobId>, Vec<&Bytes>) =
            blobs.iter().filter(|(id, _)| !known.contains(id)).copied().unzip();
        if ids.is_empty() {
            return Ok(());
        }
        let runs = self.new_runs(ids.len())?;
        let pieces = |(&run, data)| (0..).zip(chunks(data)).map(move |(index, chunk)| (run, index, chunk));
        self.write_chunks(runs.iter().zip(contents.iter().copied()).flat_map(pieces))?;
        let sizes = Vec::from_iter(contents.iter().map(|data| data.len() as i64));
        let statement = "SELECT id FROM oriel.add_blobs($1, $2, $3, $4, $5)";
        let added =
            self.query(Traffic::Small, statement, &[&holder, &names(&ids), &runs, &sizes, &time.as_secs_f64()])?;
        let collected = || Error::Unavailable("a blob was collected while it was being stored".into());
        (added.len() == ids.len()).then_some(()).ok_or_else(collected)
    }

    /// Numbers for runs, which are collected after a day unless something names them.
    pub fn new_runs(&self, count: usize) -> Result<Vec<i64>, Error> {
        let statement = "INSERT INTO oriel.loose_runs (until)
            SELECT now() + interval '1 day' FROM generate_series(1, $1::bigint) RETURNING run";
        self.query(Traffic::Small, statement, &[&(count as i64)])?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// Takes each chunk with its run and index. Other writers get their turn between the statements.
    pub fn write_chunks(&self, chunks: impl Iterator<Item = (i64, i64, Bytes)>) -> Result<(), Error> {
        let mut chunks = chunks.peekable();
        while chunks.peek().is_some() {
            let (mut runs, mut indices, mut contents, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
            while let Some((run, index, chunk)) = chunks.next_if(|_| bytes < STATEMENT_BYTES) {
                bytes += chunk.len();
                runs.push(run);
                indices.push(index);
                contents.push(chunk);
            }
            let statement = "INSERT INTO oriel.chunks SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bytea[])";
            let contents = Vec::from_iter(contents.iter().map(|chunk| &chunk[..]));
            self.query(Traffic::Bulk, statement, &[&runs, &indices, &contents])?;
        }
        Ok(())
    }

    pub fn read_chunk(&self, run: u64, index: u64) -> Result<Bytes, Error> {
        let statement = "SELECT data FROM oriel.chunks WHERE run = $1 AND index = $2";
        let rows = self.read(Traffic::Bulk, statement, &[&run.cast_signed(), &index.cast_signed()])?;
        let row = rows.first().ok_or_else(|| Error::Failed(format!("chunk {index} of run {run} is missing")))?;
        Ok(Bytes::copy_from_slice(row.try_get(0)?))
    }
}
