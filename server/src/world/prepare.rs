//! Prepares ops with the store's blobs, and within the server's memory.

use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use oriel_proto::BlobId;
use oriel_proto::v1::{self, buffer::Source, op::Kind};
use oriel_scene::{BlobSource, EditContext, ErrorKind, Limits, PreparedEdit};
use oriel_store::Blobs;
use parking_lot::RwLock;

use crate::config;
use crate::error::Error;
use crate::resources::reservation::{Reservation, memory_in_use};
use crate::telemetry::memory;

/// The sixteenths of the free memory that an edit may use at each attempt. Most edits need far less than the first.
const ALLOWANCES: [u64; 3] = [1, 8, 16];
/// The last eighth is never reserved, so that small work goes on.
const MOST_RESERVED: u64 = 14;
/// How long a last attempt waits for the allowances of other edits to come back.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Shared by the earlier attempts and held alone by a last one. Only a last one waits for it.
static ATTEMPTS: RwLock<()> = RwLock::new(());

/// Reads for an edit. The scene's errors cannot say that a store is away, so the cause is kept here.
pub(super) struct StoreReader<'a> {
    blobs: &'a Blobs,
    scope: &'a str,
    limits: &'a Limits,
    failure: OnceLock<Error>,
}

impl<'a> StoreReader<'a> {
    pub fn new(blobs: &'a Blobs, scope: &'a str, limits: &'a Limits) -> Self {
        Self { blobs, scope, limits, failure: OnceLock::new() }
    }

    /// Takes the blobs and the limits from here, and the rest from `context`.
    pub fn prepare(&self, ops: Vec<v1::Op>, context: EditContext) -> Result<PreparedEdit, Error> {
        let prepared = PreparedEdit::new(ops, EditContext { blobs: self, limits: self.limits, ..context });
        prepared.map_err(|error| self.failure.get().cloned().unwrap_or(error.into()))
    }

    pub fn note(&self, error: Error) -> oriel_scene::Error {
        match error {
            Error::Field(error) => error,
            other => oriel_scene::Error::new(ErrorKind::Internal, self.failure.get_or_init(|| other)),
        }
    }
}

impl BlobSource for StoreReader<'_> {
    fn get(&self, id: BlobId) -> Result<Option<Bytes>, oriel_scene::Error> {
        let Limits { memory_bytes, memory_in_use, .. } = *self.limits;
        let admit = |size| Ok(Limits::check("memory_bytes", memory_bytes, memory_in_use.saturating_add(size))?);
        self.blobs.get_if(self.scope, id, admit).map_err(|error| self.note(error))
    }
}

/// Prepares what was accepted once, whatever the limits are now.
pub(super) fn prepare_stored(ops: Vec<v1::Op>, blobs: &Blobs) -> Result<PreparedEdit, Error> {
    StoreReader::new(blobs, "", &Limits::NONE).prepare(ops, EditContext::INLINE)
}

/// Whether preparing these ops may take far more memory than they do.
fn may_expand(ops: &mut [v1::Op]) -> bool {
    ops.iter_mut().any(|op| match op.kind {
        Some(Kind::PutTexture(_) | Kind::ImportGltf(_) | Kind::RestoreVersion(_) | Kind::ApplyBlob(_)) => true,
        _ => op.buffers_mut().into_iter().any(|buffer| matches!(buffer.source, Some(Source::Blob(_)))),
    })
}

/// Runs `prepare` with the memory that it is to count as in use.
///
/// How far ops expand shows only as they are decoded. So they get an allowance, which is reserved first, and start
/// again with a larger one if they pass it. Edits that are prepared together thus never count on the same memory.
pub(super) fn within_memory<T>(
    mut ops: Vec<v1::Op>,
    limits: &config::Limits,
    prepare: impl Fn(Vec<v1::Op>, u64) -> Result<T, Error>,
) -> Result<T, Error> {
    if PreparedEdit::is_light(&ops) {
        return prepare(ops, 0);
    }
    if !may_expand(&mut ops) {
        return prepare(ops, memory_in_use());
    }
    // A copy is made later, in the world's turn, where there is no second attempt.
    let has_copies = ops.iter().any(|op| matches!(op.kind, Some(Kind::Duplicate(_))));
    let attempt = |ops, sixteenths: u64| {
        let (_reservation, free) = Reservation::of_free_memory(sixteenths.min(MOST_RESERVED), limits);
        prepare(ops, limits.memory_bytes - free / 16 * sixteenths)
    };
    let [smaller @ .., largest] = ALLOWANCES;
    for sixteenths in smaller.into_iter().filter(|_| !has_copies) {
        let _attempt = ATTEMPTS.try_read_recursive();
        match attempt(ops.clone(), sixteenths) {
            Err(Error::Field(error)) if error.kind == ErrorKind::Limit("memory_bytes") => {}
            outcome => return outcome,
        }
    }
    let _alone = ATTEMPTS.try_write_for(LONGEST_WAIT);
    memory::release_freed();
    attempt(ops, largest)
}
