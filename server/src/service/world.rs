//! `WorldService`.

use std::time::Duration;

use oriel_proto::v1;
use oriel_proto::v1::world_service_server::WorldService;
use prost::Message;
use tonic::Streaming;

use super::{Services, edits, export, handlers, queries, versions};
use crate::call::{Call, MessageSender, Messages};
use crate::error::Error;
use crate::message;
use crate::work::blocking;
use crate::world::Lease;
use crate::worlds::Worlds;

const WORLDS_PER_PAGE: usize = 256;

impl WorldService for Services {
    type StreamEditsStream = Messages<v1::StreamEditsResponse>;
    type GetRoomsStream = Messages<v1::GetRoomsResponse>;
    type SnapshotStream = Messages<v1::SnapshotResponse>;
    type ExportStream = Messages<v1::ExportResponse>;
    type WatchStream = Messages<v1::WatchResponse>;

    handlers! {
        create_world(v1::CreateWorldRequest) -> v1::CreateWorldResponse = create_world;
        get_world(v1::GetWorldRequest) -> v1::GetWorldResponse = get_world;
        list_worlds(v1::ListWorldsRequest) -> v1::ListWorldsResponse = list_worlds;
        delete_world(v1::DeleteWorldRequest) -> v1::DeleteWorldResponse = delete_world;
        edit(v1::EditRequest) -> v1::EditResponse = edits::edit;
        stream_edits(Streaming<v1::StreamEditsRequest>) -> Messages<v1::StreamEditsResponse> = edits::stream_edits;
        get_entities(v1::GetEntitiesRequest) -> v1::GetEntitiesResponse = queries::get_entities;
        get_rooms(v1::GetRoomsRequest) -> Messages<v1::GetRoomsResponse> = get_rooms;
        snapshot(v1::SnapshotRequest) -> Messages<v1::SnapshotResponse> = snapshot;
        watch(v1::WatchRequest) -> Messages<v1::WatchResponse> = edits::watch;
        query_entities(v1::QueryEntitiesRequest) -> v1::QueryEntitiesResponse = queries::query_entities;
        list_assets(v1::ListAssetsRequest) -> v1::ListAssetsResponse = queries::list_assets;
        export(v1::ExportRequest) -> Messages<v1::ExportResponse> = export::export;
        save_version(v1::SaveVersionRequest) -> v1::SaveVersionResponse = versions::save;
        list_versions(v1::ListVersionsRequest) -> v1::ListVersionsResponse = versions::list;
        delete_version(v1::DeleteVersionRequest) -> v1::DeleteVersionResponse = versions::delete;
    }
}

async fn create_world(call: Call, request: v1::CreateWorldRequest) -> Result<v1::CreateWorldResponse, Error> {
    let name = match call.node.worlds.name_in(&request.name)? {
        "" => Worlds::generate_name(call.grant.prefix()),
        name => name.to_owned(),
    };
    call.grant.check(&name)?;
    let positive = |ttl| {
        let refusal = || Error::invalid("idle_ttl", format_args!("must be above 0, not {ttl}"));
        Duration::try_from(ttl).ok().filter(|ttl| !ttl.is_zero()).ok_or_else(refusal)
    };
    let idle_ttl = request.idle_ttl.map(positive).transpose()?;
    let world = match request.source.as_str() {
        "" => call.node.worlds.create(name, idle_ttl).await?.identity(),
        source => versions::fork(call, source, name, idle_ttl).await?,
    };
    Ok(v1::CreateWorldResponse { world: Some(world) })
}

async fn get_world(call: Call, request: v1::GetWorldRequest) -> Result<v1::GetWorldResponse, Error> {
    let world = call.world_or_version(&request.world, "").await?;
    let described = world.clone();
    let read = world.turn(move |pipeline| {
        let (warnings, warning_count) = pipeline.warnings(message::WARNINGS);
        Ok(v1::GetWorldResponse {
            world: Some(described.describe(pipeline)),
            warnings: message::listed(warnings),
            warning_count,
        })
    });
    read.await
}

async fn list_worlds(call: Call, request: v1::ListWorldsRequest) -> Result<v1::ListWorldsResponse, Error> {
    let listing = call.node.worlds.list(call.grant.prefix(), &request.page_token, WORLDS_PER_PAGE);
    let (worlds, next_page_token) = listing.await?;
    Ok(v1::ListWorldsResponse { worlds, next_page_token })
}

async fn delete_world(call: Call, request: v1::DeleteWorldRequest) -> Result<v1::DeleteWorldResponse, Error> {
    call.node.worlds.delete(call.writable(&request.world)?, &request.world_uid).await?;
    call.node.adapter.trim();
    Ok(v1::DeleteWorldResponse {})
}

async fn get_rooms(call: Call, request: v1::GetRoomsRequest) -> Result<Messages<v1::GetRoomsResponse>, Error> {
    let world = call.world_or_version(&request.world, "").await?;
    let (revision, rooms) = world.turn(|pipeline| Ok((pipeline.world().revision(), pipeline.rooms()))).await?;
    call.stream(|outgoing| {
        send_in_runs(world, rooms.into_iter().flat_map(message::room_entries), outgoing, move |rooms| {
            v1::GetRoomsResponse { revision, rooms }
        })
    })
}

async fn snapshot(call: Call, request: v1::SnapshotRequest) -> Result<Messages<v1::SnapshotResponse>, Error> {
    let world = call.world_or_version(&request.world, "").await?;
    let reader = call.clone();
    let take = world.turn(move |pipeline| {
        let references = (pipeline.world().entity_count() * size_of::<usize>()) as u64;
        Ok((reader.reader_room(references)?, pipeline.world().snapshot()))
    });
    let (room, snapshot) = take.await?;
    let (world_uid, revision) = (world.uid.clone(), snapshot.revision);
    let wrap = move |ops| v1::SnapshotResponse { world_uid: world_uid.clone(), revision, ops };
    call.stream(|outgoing| async move {
        let _room = room;
        send_in_runs(world, snapshot.into_ops(), outgoing, wrap).await
    })
}

/// Makes each message only when there is room for it, so that a slow client holds neither a thread nor a whole copy.
async fn send_in_runs<Entry: Message + 'static, Response>(
    world: Lease,
    entries: impl Iterator<Item = Entry> + Send + 'static,
    outgoing: MessageSender<Response>,
    wrap: impl Fn(Vec<Entry>) -> Response,
) -> Result<(), Error> {
    let send = async {
        let mut runs = message::runs(entries);
        while let (Some(run), rest) = blocking(move || Ok((runs.next(), runs))).await? {
            runs = rest;
            outgoing.send(wrap(run)).await?;
        }
        Ok(())
    };
    world.while_alive(send).await
}
