//! An edit's way to the queue: parsed, checked against the limits and expanded, all without the world.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use oriel_proto::v1::op::Kind;
use oriel_proto::{BlobId, v1};
use oriel_scene::{EditContext, ErrorKind, PreparedEdit};
use oriel_store::Blobs;
use prost::Message;
use tokio::sync::oneshot;

use super::commit::{Queued, Ready};
use super::{World, scene_limits};
use crate::error::Error;
use crate::telemetry::memory;
use crate::work::{Caller, blocking};

const REQUEST_ID_BYTES: usize = 256;
/// An edit of up to this size, and without bulk data, takes less time than a trip to another thread.
const TINY_EDIT_BYTES: usize = 4 << 10;
/// Asking the system about memory takes longer than a tiny edit does, so those ask only this often.
const MEMORY_CHECK_PERIOD: Duration = Duration::from_millis(10);

/// What happens to a queued edit whose [`Receipt`] is dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Abandoned {
    Skip,
    /// For the edits of a stream, of which none may be applied without those before it.
    Apply,
}

/// The answer to an edit that is in the queue.
pub(crate) struct Receipt {
    world: Arc<World>,
    answer: oneshot::Receiver<Result<v1::EditResponse, Error>>,
}

impl Receipt {
    pub async fn answer(self) -> Result<v1::EditResponse, Error> {
        self.answer.await.unwrap_or_else(|_| Err(self.world.why_ended()))
    }
}

impl World {
    /// Queues an edit behind those already submitted. `scope` says which blobs it may name.
    pub async fn submit(
        self: &Arc<Self>,
        request: v1::EditRequest,
        scope: &str,
        abandoned: Abandoned,
    ) -> Result<Receipt, Error> {
        let v1::EditRequest { ops, expected_revision, request_id, want_undo, .. } = request;
        if request_id.len() > REQUEST_ID_BYTES {
            let cause = format_args!("has {} bytes, and may have {REQUEST_ID_BYTES}", request_id.len());
            return Err(Error::invalid("request_id", cause));
        }
        // A refusal is queued too: if the edit is a retry, it is owed its first answer instead.
        let ready = self.make_ready(ops, scope).await;
        let (reply, answer) = oneshot::channel();
        let queued = Queued { ready, expected_revision, request_id, want_undo, abandoned, reply };
        self.edits.send(queued).await.map_err(|_| self.why_ended())?;
        Ok(Receipt { world: self.clone(), answer })
    }

    async fn make_ready(self: &Arc<Self>, ops: Vec<v1::Op>, scope: &str) -> Result<Ready, Error> {
        let (limits, bytes) = (&self.shared.config.limits, ops.iter().map(Message::encoded_len).sum::<usize>());
        let share = self.queued_edit_bytes.take(bytes as u64, limits)?;
        let is_light = PreparedEdit::is_light(&ops);
        let is_tiny = is_light && bytes <= TINY_EDIT_BYTES;
        let had_memory = self.had_memory.lock().is_some_and(|then| then.elapsed() < MEMORY_CHECK_PERIOD);
        if !(is_tiny && had_memory || ops.iter().all(is_removal)) {
            let outcome = limits.check_memory(bytes as u64);
            *self.had_memory.lock() = outcome.is_ok().then(Instant::now);
            outcome?;
        }
        let (world, scope) = (self.clone(), scope.to_owned());
        let prepare = move |caller: &Caller| world.prepare_edit(ops, &scope, is_light, caller);
        let edit = match (is_tiny, is_light) {
            (true, _) => prepare(&Caller::default()),
            (_, true) => blocking(move || prepare(&Caller::default())).await,
            _ => self.slow_job(prepare).await,
        }?;
        Ok(Ready { edit, bytes, is_tiny, _share: share })
    }

    fn prepare_edit(
        &self,
        ops: Vec<v1::Op>,
        scope: &str,
        is_light: bool,
        caller: &Caller,
    ) -> Result<PreparedEdit, Error> {
        let _span = tracing::debug_span!("prepare", ops = ops.len()).entered();
        let memory_in_use = if is_light { 0 } else { memory::resident().unwrap_or(0) };
        let context = EditContext {
            blobs: &blob_reader(self.shared.store.blobs(), scope),
            importer: oriel_import::import,
            limits: &oriel_scene::Limits { memory_in_use, ..scene_limits(&self.shared.config.limits) },
            cancelled: &|| caller.has_gone(),
        };
        Ok(PreparedEdit::new(ops, context)?)
    }
}

/// These are how a client frees memory, so they are taken even when there is none.
fn is_removal(op: &v1::Op) -> bool {
    matches!(op.kind, Some(Kind::Despawn(_) | Kind::RemoveMesh(_) | Kind::RemoveMaterial(_) | Kind::RemoveTexture(_)))
}

pub(super) fn blob_reader(
    blobs: &Blobs,
    scope: &str,
) -> impl Fn(BlobId) -> Result<Option<Bytes>, oriel_scene::Error> + Sync {
    move |id| blobs.get(scope, id).map_err(|error| oriel_scene::Error::new(ErrorKind::Internal, error))
}
