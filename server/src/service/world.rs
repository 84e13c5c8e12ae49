//! `WorldService`.

use std::time::Duration;

use oriel_proto::v1;
use oriel_proto::v1::world_service_server::WorldService;
use prost::Message;
use tonic::{Request, Streaming};

use super::{Services, edits, export, queries, versions};
use crate::call::{Answer, Call, Messages, Outlet};
use crate::error::Error;
use crate::message;
use crate::work::blocking;
use crate::world::Lease;
use crate::worlds::Worlds;

const WORLDS_PER_PAGE: usize = 256;

#[tonic::async_trait]
impl WorldService for Services {
    type StreamEditsStream = Messages<v1::StreamEditsResponse>;
    type GetRoomsStream = Messages<v1::GetRoomsResponse>;
    type SnapshotStream = Messages<v1::SnapshotResponse>;
    type ExportStream = Messages<v1::ExportResponse>;
    type WatchStream = Messages<v1::WatchResponse>;

    async fn create_world(&self, request: Request<v1::CreateWorldRequest>) -> Answer<v1::CreateWorldResponse> {
        Call::answer(&self.0, request, create_world).await
    }

    async fn get_world(&self, request: Request<v1::GetWorldRequest>) -> Answer<v1::GetWorldResponse> {
        Call::answer(&self.0, request, get_world).await
    }

    async fn list_worlds(&self, request: Request<v1::ListWorldsRequest>) -> Answer<v1::ListWorldsResponse> {
        Call::answer(&self.0, request, list_worlds).await
    }

    async fn delete_world(&self, request: Request<v1::DeleteWorldRequest>) -> Answer<v1::DeleteWorldResponse> {
        Call::answer(&self.0, request, delete_world).await
    }

    async fn edit(&self, request: Request<v1::EditRequest>) -> Answer<v1::EditResponse> {
        Call::answer(&self.0, request, edits::edit).await
    }

    async fn stream_edits(
        &self,
        request: Request<Streaming<v1::StreamEditsRequest>>,
    ) -> Answer<Self::StreamEditsStream> {
        Call::answer(&self.0, request, edits::stream_edits).await
    }

    async fn get_entities(&self, request: Request<v1::GetEntitiesRequest>) -> Answer<v1::GetEntitiesResponse> {
        Call::answer(&self.0, request, queries::get_entities).await
    }

    async fn get_rooms(&self, request: Request<v1::GetRoomsRequest>) -> Answer<Self::GetRoomsStream> {
        Call::answer(&self.0, request, get_rooms).await
    }

    async fn snapshot(&self, request: Request<v1::SnapshotRequest>) -> Answer<Self::SnapshotStream> {
        Call::answer(&self.0, request, snapshot).await
    }

    async fn watch(&self, request: Request<v1::WatchRequest>) -> Answer<Self::WatchStream> {
        Call::answer(&self.0, request, edits::watch).await
    }

    async fn query_entities(&self, request: Request<v1::QueryEntitiesRequest>) -> Answer<v1::QueryEntitiesResponse> {
        Call::answer(&self.0, request, queries::query_entities).await
    }

    async fn list_assets(&self, request: Request<v1::ListAssetsRequest>) -> Answer<v1::ListAssetsResponse> {
        Call::answer(&self.0, request, queries::list_assets).await
    }

    async fn export(&self, request: Request<v1::ExportRequest>) -> Answer<Self::ExportStream> {
        Call::answer(&self.0, request, export::export).await
    }

    async fn save_version(&self, request: Request<v1::SaveVersionRequest>) -> Answer<v1::SaveVersionResponse> {
        Call::answer(&self.0, request, versions::save).await
    }

    async fn list_versions(&self, request: Request<v1::ListVersionsRequest>) -> Answer<v1::ListVersionsResponse> {
        Call::answer(&self.0, request, versions::list).await
    }

    async fn delete_version(&self, request: Request<v1::DeleteVersionRequest>) -> Answer<v1::DeleteVersionResponse> {
        Call::answer(&self.0, request, versions::delete).await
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
    call.stream(|outlet| {
        send_in_runs(world, rooms.into_iter().flat_map(message::room_entries), outlet, move |rooms| {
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
    call.stream(|outlet| async move {
        let _room = room;
        send_in_runs(world, snapshot.into_ops(), outlet, wrap).await
    })
}

/// Makes each message only when there is room for it, so that a slow client holds neither a thread nor a whole copy.
async fn send_in_runs<Entry: Message + 'static, Response>(
    world: Lease,
    entries: impl Iterator<Item = Entry> + Send + 'static,
    outlet: Outlet<Response>,
    wrap: impl Fn(Vec<Entry>) -> Response,
) -> Result<(), Error> {
    let send = async {
        let mut runs = message::runs(entries);
        while let (Some(run), rest) = blocking(move || Ok((runs.next(), runs))).await? {
            runs = rest;
            outlet.send(wrap(run)).await?;
        }
        Ok(())
    };
    world.while_alive(send).await
}
