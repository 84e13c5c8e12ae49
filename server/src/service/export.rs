//! `Export`.

use std::collections::BTreeMap;

use bytes::Bytes;
use oriel_export::{Glb, Selection};
use oriel_proto::{BlobId, v1};
use oriel_scene::{ErrorKind, Snapshot};

use crate::call::{Call, Messages};
use crate::error::Error;
use crate::message::PART_BYTES;
use crate::resources::reservation::Reservation;
use crate::work::Caller;

/// Bulk data is held as it was read, in the binary chunk, and in the file.
const COPIES: u64 = 3;
/// About what an entity takes as an op and as JSON.
const BYTES_PER_ENTITY: u64 = 4 << 10;
/// A warning names two ids at most.
const WARNINGS_PER_MESSAGE: usize = 32;

pub(super) async fn export(call: Call, request: v1::ExportRequest) -> Result<Messages<v1::ExportResponse>, Error> {
    let world = call.world_or_version(&request.world, &request.world_uid).await?;
    let (snapshot, entities) =
        world.turn(|pipeline| Ok((pipeline.world().snapshot(), pipeline.world().entity_count()))).await?;
    let reservation = Reservation::new(entities as u64 * BYTES_PER_ENTITY, &call.node.config.limits)?;
    let writing = call.clone();
    let glb = world.slow_job(move |caller| write(&writing, snapshot, &request.entity, &reservation, caller)).await?;
    call.stream(|outgoing| async move {
        let (_world, mut data) = (world, Bytes::from(glb.bytes));
        for warnings in glb.warnings.chunks(WARNINGS_PER_MESSAGE) {
            outgoing.send(v1::ExportResponse { warnings: warnings.to_vec(), data: Bytes::new() }).await?;
        }
        while !data.is_empty() {
            outgoing
                .send(v1::ExportResponse { warnings: Vec::new(), data: data.split_to(data.len().min(PART_BYTES)) })
                .await?;
        }
        Ok(())
    })
}

fn write(
    call: &Call,
    snapshot: Snapshot,
    entity: &str,
    reservation: &Reservation,
    caller: &Caller,
) -> Result<Glb, Error> {
    let (ops, store) = (snapshot.into_ops().collect(), call.node.store.blobs());
    let mut selection =
        if entity.is_empty() { Selection::world(ops) } else { Selection::entity(ops, entity).map_err(refusal)? };
    let ids: Vec<BlobId> = selection.blobs().iter().filter_map(|name| name.parse().ok()).collect();
    reservation.grow(COPIES * ids.iter().map(|&id| store.size(id)).sum::<u64>(), &call.node.config.limits)?;
    let mut blobs = BTreeMap::new();
    for id in ids {
        caller.check()?;
        blobs.insert(id.to_string(), store.get("", id)?.ok_or(Error::NoBlob(id))?);
    }
    selection.write(&blobs).map_err(refusal)
}

fn refusal(error: oriel_export::Error) -> Error {
    match error {
        oriel_export::Error::NoSuchEntity(id) => oriel_scene::Error::not_found("entity", &id).at("entity").into(),
        oriel_export::Error::TooLarge { .. } => oriel_scene::Error::new(ErrorKind::Precondition, error).into(),
        _ => Error::Internal(error.to_string()),
    }
}
