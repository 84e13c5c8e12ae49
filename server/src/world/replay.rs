//! Rebuilds a world, and the edits that watchers may still want, from its journal.

use std::collections::BTreeMap;
use std::time::Instant;

use oriel_pipeline::Pipeline;
use oriel_proto::v1;
use oriel_scene::{PreparedEdit, World, recover_import_records};
use oriel_store::Journal;

use super::Shared;
use super::log::{HistoryEntry, Log};
use super::prepare::prepare_stored;
use crate::error::Error;

/// Settling recycles the slots of despawned entities, but costs less in large steps.
const OPS_BETWEEN_SETTLES: usize = 50_000;

pub(super) fn replay(journal: &mut Journal, shared: &Shared) -> Result<(Pipeline, Log), Error> {
    let (limits, blobs) = (&shared.config.limits, shared.store.blobs());
    let mut pipeline = shared.empty_pipeline();
    let mut recovered = BTreeMap::new();
    let (mut log, mut unsettled) = (Log::new(limits.watch_history_bytes), 0);
    for replayed in journal.replay() {
        let replayed = replayed?;
        if replayed.lacks_import_records {
            recovered
                .extend(recover_import_records(&replayed.ops).into_iter().map(|record| (record.root.clone(), record)));
        }
        // Unlike an embedded store's, a shared store's worlds may well be more than one node can hold.
        if shared.store.is_shared()
            && (replayed.from_checkpoint || unsettled == 0 || !PreparedEdit::is_light(&replayed.ops))
        {
            limits.check_memory(0)?;
        }
        let applied = pipeline.world_mut().apply(prepare_stored(replayed.ops, blobs)?, false)?;
        pipeline.world_mut().set_revision(replayed.revision);
        if replayed.from_checkpoint {
            log.restart(replayed.revision);
            continue;
        }
        log.push(HistoryEntry::new(replayed.request_id, replayed.author, &applied, blobs));
        unsettled += applied.ops.len();
        if unsettled >= OPS_BETWEEN_SETTLES {
            pipeline.settle();
            unsettled = 0;
        }
    }
    if let Err(error) = add_import_records(recovered.into_values(), pipeline.world_mut(), journal, &mut log) {
        tracing::warn!(%error, world = journal.name(), "the records of its imports were not saved");
    }
    pipeline.settle();
    Ok((pipeline, log))
}

/// Upgrades a world of format 1, at the same revision. The checkpoint that holds the records makes that final.
fn add_import_records(
    records: impl Iterator<Item = v1::ImportRecord>,
    world: &mut World,
    journal: &mut Journal,
    log: &mut Log,
) -> Result<(), Error> {
    let imports: Vec<_> =
        records.filter(|record| world.key(&record.root).is_some() && !world.has_import_record(&record.root)).collect();
    if imports.is_empty() {
        return Ok(());
    }
    let (revision, settings) = (world.revision(), v1::WorldSettings { imports, ..Default::default() });
    let applied = world.apply_inline([v1::op::Kind::SetSettings(settings)])?;
    let blobs = world.referenced_blobs().into_iter().chain(log.blobs_at(Instant::now()));
    let saved = journal
        .add_blobs(&applied.new_blobs)
        .and_then(|()| journal.checkpoint(revision, world.snapshot().into_ops(), blobs));
    if saved.is_err() {
        world.revert(applied);
    }
    world.set_revision(revision);
    Ok(saved?)
}
