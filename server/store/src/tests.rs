//! Tests of the store as a whole.

mod blobs;
mod failures;
mod format;
mod versions;
mod worlds;

use std::path::Path;

use bytes::Bytes;
use oriel_proto::{BlobId, v1};

use crate::{Commit, Error, Journal, Store};

fn open(folder: &Path) -> (Store, Vec<Journal>) {
    Store::open(folder, u64::MAX).unwrap()
}

fn spawn(id: &str) -> v1::Op {
    v1::op::Kind::Spawn(v1::Entity { id: id.into(), ..Default::default() }).into()
}

fn response(revision: u64) -> v1::EditResponse {
    v1::EditResponse { revision, ..Default::default() }
}

/// A blob whose every chunk differs.
fn blob(seed: u64, size: usize) -> (BlobId, Bytes) {
    let mut data = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut data);
    (BlobId::of(&data), data.into())
}

/// Appends an edit that spawns `id`, with `id` as its request id too.
fn append(journal: &mut Journal, revision: u64, id: &str) -> Result<(), Error> {
    let ops = &[spawn(id)];
    journal.append(&[Commit {
        request_id: id,
        author: "",
        response: &response(revision),
        ops,
        made_blobs: &[],
        named_blobs: &[],
    }])
}

fn append_blobs(journal: &mut Journal, made_blobs: &[(BlobId, Bytes)], named_blobs: &[BlobId]) -> Result<(), Error> {
    journal.append(&[Commit { request_id: "", author: "", response: &response(1), ops: &[], made_blobs, named_blobs }])
}

/// The last revision, and all ops.
fn replayed(journal: &mut Journal) -> (u64, Vec<v1::Op>) {
    let parts: Vec<_> = journal.replay().map(Result::unwrap).collect();
    (parts.last().map_or(0, |part| part.revision), parts.into_iter().flat_map(|part| part.ops).collect())
}

/// How many rows of the log and how many chunks the disk holds.
fn rows_and_chunks(store: &Store) -> (u64, u64) {
    use redb::ReadableTableMetadata;
    let count = |transaction: &redb::ReadTransaction| {
        Ok((transaction.open_table(crate::schema::LOG)?.len()?, transaction.open_table(crate::schema::CHUNKS)?.len()?))
    };
    store.disk.as_ref().unwrap().read(count).unwrap()
}
