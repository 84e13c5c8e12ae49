//! Rebuilds a world, and the edits that watchers may still want, from its journal.

use oriel_pipeline::Pipeline;
use oriel_scene::{EditContext, Limits, PreparedEdit};
use oriel_store::Journal;

use super::Shared;
use super::edit::blob_reader;
use super::log::{Entry, Log};
use crate::error::Error;

/// Settling recycles the slots of despawned entities, but costs less in large steps.
const OPS_BETWEEN_SETTLES: usize = 50_000;

pub(super) fn replay(journal: &mut Journal, shared: &Shared) -> Result<(Pipeline, Log), Error> {
    let (limits, blobs) = (&shared.config.limits, shared.store.blobs());
    let read_blob = blob_reader(blobs, "");
    let context = EditContext { blobs: &read_blob, limits: &Limits::NONE, ..EditContext::INLINE };
    let mut pipeline = Pipeline::new(oriel_scene::World::default(), shared.caches.clone(), limits.geometry_bytes);
    let (mut log, mut unsettled) = (Log::new(limits.watch_history_bytes), 0);
    for replayed in journal.replay() {
        let replayed = replayed?;
        let applied = pipeline.world_mut().apply(PreparedEdit::new(replayed.ops, context)?, false)?;
        pipeline.world_mut().set_revision(replayed.revision);
        if replayed.from_checkpoint {
            log.restart(replayed.revision);
            continue;
        }
        log.push(Entry::new(replayed.request_id, &applied, blobs));
        unsettled += applied.ops.len();
        if unsettled >= OPS_BETWEEN_SETTLES {
            pipeline.settle();
            unsettled = 0;
        }
    }
    pipeline.settle();
    Ok((pipeline, log))
}
