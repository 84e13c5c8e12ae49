//! An edit's way to the queue: parsed, checked against the limits and expanded, all without the world.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use oriel_proto::v1::op::Kind;
use oriel_proto::{BlobId, v1};
use oriel_scene::{EditContext, PreparedEdit};
use prost::Message;
use tokio::sync::oneshot;

use super::checks::check_label;
use super::prepare::{StoreReader, within_memory};
use super::queue::{EditSequence, Queued, ReadyEdit, Reply};
use super::{HostedWorld, scene_limits};
use crate::error::Error;
use crate::message::PackedOps;
use crate::resources::reservation::{Reservation, check_lasting_memory};
use crate::work::{Caller, blocking};

/// An edit of up to this size, and without bulk data, takes less time than a trip to another thread.
const TINY_EDIT_BYTES: usize = 4 << 10;
/// Asking the system about memory takes longer than a tiny edit does, so those ask only this often.
const MEMORY_CHECK_PERIOD: Duration = Duration::from_millis(10);

/// Where the op `restore_version` reads from.
enum Versions {
    Own,
    /// The one op of a fork takes these ops.
    Given(Vec<PackedOps>),
}

pub(super) type DecodedImages = BTreeMap<BlobId, Arc<oriel_scene::Texture>>;

/// The answer to an edit that is in the queue.
pub(crate) struct Receipt {
    world: Arc<HostedWorld>,
    answer: oneshot::Receiver<Result<v1::EditResponse, Error>>,
}

impl Receipt {
    pub async fn answer(self) -> Result<v1::EditResponse, Error> {
        self.answer.await.unwrap_or_else(|_| Err(self.world.why_ended()))
    }
}

impl HostedWorld {
    /// Queues an edit behind those already submitted. `scope` says which blobs it may name.
    pub async fn submit(
        self: &Arc<Self>,
        request: v1::EditRequest,
        scope: &str,
        sequence: Option<EditSequence>,
    ) -> Result<Receipt, Error> {
        self.submit_from(Versions::Own, request, scope, sequence).await
    }

    /// Gives a new world the content that `ops` rebuild, as its first edit.
    pub async fn fill(self: &Arc<Self>, ops: Vec<PackedOps>, scope: &str) -> Result<v1::EditResponse, Error> {
        let request = v1::EditRequest { ops: vec![Kind::RestoreVersion(String::new()).into()], ..Default::default() };
        self.submit_from(Versions::Given(ops), request, scope, Some(EditSequence::default())).await?.answer().await
    }

    async fn submit_from(
        self: &Arc<Self>,
        versions: Versions,
        request: v1::EditRequest,
        scope: &str,
        sequence: Option<EditSequence>,
    ) -> Result<Receipt, Error> {
        let v1::EditRequest { ops, expected_revision, request_id, author, want_undo, .. } = request;
        check_label("request_id", &request_id).and(check_label("author", &author))?;
        // A refusal is queued too: if the edit is a retry, it is owed its first answer instead.
        let ready = self.make_ready(ops, versions, scope).await;
        let (sender, answer) = oneshot::channel();
        let queued =
            Queued { ready, expected_revision, request_id, author, want_undo, reply: Reply { sender, sequence } };
        self.edits.send(queued).await.map_err(|_| self.why_ended())?;
        Ok(Receipt { world: self.clone(), answer })
    }

    async fn make_ready(
        self: &Arc<Self>,
        ops: Vec<v1::Op>,
        versions: Versions,
        scope: &str,
    ) -> Result<ReadyEdit, Error> {
        let (limits, bytes) = (&self.shared.config.limits, ops.iter().map(Message::encoded_len).sum::<usize>());
        let share = self.queued_edit_bytes.take(bytes as u64, limits)?;
        let is_light = PreparedEdit::is_light(&ops);
        let is_tiny = is_light && bytes <= TINY_EDIT_BYTES;
        let had_memory = self.had_memory.lock().is_some_and(|then| then.elapsed() < MEMORY_CHECK_PERIOD);
        let reservation = Reservation::default();
        match (ops.iter().all(is_removal), bytes <= TINY_EDIT_BYTES) {
            (false, false) => reservation.grow((bytes + size_of_val(ops.as_slice())) as u64, limits)?,
            (false, true) if !had_memory => {
                let outcome = check_lasting_memory(bytes as u64, limits);
                *self.had_memory.lock() = outcome.is_ok().then(Instant::now);
                outcome?;
            }
            _ => {}
        }
        if ops.iter().any(|op| matches!(op.kind, Some(Kind::RestoreVersion(_)))) {
            // Another node may have saved the version.
            self.sync().await?;
        }
        let brings_known_images =
            ops.iter().any(|op| matches!(op.kind, Some(Kind::ImportGltf(_) | Kind::RestoreVersion(_))));
        let decoded = if brings_known_images { self.decoded_images().await? } else { BTreeMap::new() };
        let (world, scope) = (self.clone(), scope.to_owned());
        let prepare = move |caller: &Caller| world.prepare_edit(ops, &scope, &versions, &decoded, caller);
        let edit = match (is_tiny, is_light) {
            (true, _) => prepare(&Caller::default()),
            (_, true) => blocking(move || prepare(&Caller::default())).await,
            _ => self.slow_job(prepare).await,
        }?;
        Ok(ReadyEdit { edit, bytes, is_tiny, _share: share, _reservation: reservation })
    }

    pub(super) async fn decoded_images(&self) -> Result<DecodedImages, Error> {
        self.local_turn(|pipeline| Ok(pipeline.world().textures_by_blob())).await
    }

    fn prepare_edit(
        &self,
        ops: Vec<v1::Op>,
        scope: &str,
        versions: &Versions,
        decoded: &DecodedImages,
        caller: &Caller,
    ) -> Result<PreparedEdit, Error> {
        let _span = tracing::debug_span!("prepare", ops = ops.len()).entered();
        let limits = &self.shared.config.limits;
        within_memory(ops, limits, |ops, memory_in_use| {
            let limits = oriel_scene::Limits { memory_in_use, ..scene_limits(limits) };
            let reader = StoreReader::new(self.shared.store.blobs(), scope, &limits);
            let context = EditContext {
                importer: oriel_import::import,
                versions: &|name| match versions {
                    Versions::Own => self.read_version(name).map_err(|error| reader.note(error)),
                    Versions::Given(packs) => PackedOps::unpack_all(packs).map_err(|error| reader.note(error.into())),
                },
                decoded: &|blob| decoded.get(&blob).cloned(),
                cancelled: &|| caller.has_gone(),
                ..EditContext::INLINE
            };
            reader.prepare(ops, context)
        })
    }
}

/// These are how a client frees memory, so they are taken even when there is none.
fn is_removal(op: &v1::Op) -> bool {
    matches!(
        op.kind,
        Some(
            Kind::Despawn(_)
                | Kind::RemoveMesh(_)
                | Kind::RemoveMaterial(_)
                | Kind::RemoveTexture(_)
                | Kind::RemoveClip(_)
        )
    )
}
