//! Tests of the embedded store and its files. Those that every backend must pass are in `tests/tests/operate/stores.rs`.

mod blobs;
mod failures;
mod format;
mod versions;
mod worlds;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use oriel_proto::{BlobId, v1};

use crate::embedded::disk::Disk;
use crate::embedded::{Embedded, schema};
use crate::{Commit, Error, Journal, Store};

/// A store with a way to its disk.
struct Opened {
    store: Store,
    disk: Arc<Disk>,
}

impl std::ops::Deref for Opened {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

fn open(folder: &Path) -> (Opened, Vec<Journal>) {
    open_on(Disk::open(folder).unwrap())
}

fn open_on(disk: Disk) -> (Opened, Vec<Journal>) {
    let backend = Embedded::on(disk).unwrap();
    let opened = Opened { disk: backend.disk.clone(), store: Store::on(Arc::new(backend), u64::MAX) };
    let saved = opened.list_worlds("", "", usize::MAX).unwrap();
    let journals = saved.iter().map(|world| opened.open_world(&world.id).unwrap().unwrap()).collect();
    (opened, journals)
}

fn commit(journal: &mut Journal, commit: Commit) -> Result<(), Error> {
    journal.append(&[commit], &v1::World::default())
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
    commit(journal, Commit { request_id: id, ..Commit::new(&response(revision), &[spawn(id)]) })
}

fn append_blobs(journal: &mut Journal, made_blobs: &[(BlobId, Bytes)], named_blobs: &[BlobId]) -> Result<(), Error> {
    commit(journal, Commit { made_blobs, named_blobs, ..Commit::new(&response(1), &[]) })
}

/// The last revision, and all ops.
fn replayed(journal: &mut Journal) -> (u64, Vec<v1::Op>) {
    let parts: Vec<_> = journal.replay().map(Result::unwrap).collect();
    (parts.last().map_or(0, |part| part.revision), parts.into_iter().flat_map(|part| part.ops).collect())
}

/// How many rows of the log and how many chunks the disk holds.
fn rows_and_chunks(store: &Opened) -> (u64, u64) {
    use redb::ReadableTableMetadata;
    let count = |transaction: &redb::ReadTransaction| {
        Ok((transaction.open_table(schema::LOG)?.len()?, transaction.open_table(schema::CHUNKS)?.len()?))
    };
    store.disk.read(count).unwrap()
}
