//! Rebuilds a world, and the edits that watchers may still want, from its journal.

use oriel_scene::{EditContext, Limits, PreparedEdit};
use oriel_store::Journal;

use super::Shared;
use super::edit::blob_reader;
use super::log::{Entry, Log};
use crate::error::Error;

pub(super) fn replay(journal: &mut Journal, shared: &Shared) -> Result<(oriel_scene::World, Log), Error> {
    let blobs = blob_reader(shared.store.blobs(), "");
    let context = EditContext { blobs: &blobs, limits: &Limits::NONE, ..EditContext::INLINE };
    let (mut world, mut log) = (oriel_scene::World::default(), Log::new(shared.config.limits.watch_history_bytes));
    for replayed in journal.replay() {
        let replayed = replayed?;
        let applied = world.apply(PreparedEdit::new(replayed.ops, context)?, false)?;
        world.set_revision(replayed.revision);
        if replayed.from_checkpoint {
            log.restart(replayed.revision);
        } else {
            log.push(Entry::new(replayed.request_id, &applied));
        }
        // Settling recycles the slots of despawned entities.
        world.settle();
    }
    Ok((world, log))
}
