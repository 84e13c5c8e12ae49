//! The calls about versions, and forks.

use std::time::Duration;

use oriel_proto::v1;

use crate::call::Call;
use crate::error::Error;
use crate::message::PackedOps;
use crate::resources::reservation::Reservation;
use crate::work::blocking;

pub(super) async fn save(call: Call, request: v1::SaveVersionRequest) -> Result<v1::SaveVersionResponse, Error> {
    let world = call.world(&request.world, &request.world_uid).await?;
    Ok(v1::SaveVersionResponse { version: Some(world.save_version(request).await?) })
}

pub(super) async fn list(call: Call, request: v1::ListVersionsRequest) -> Result<v1::ListVersionsResponse, Error> {
    Ok(v1::ListVersionsResponse { versions: call.find(&request.world, "").await?.0.versions().await? })
}

pub(super) async fn delete(call: Call, request: v1::DeleteVersionRequest) -> Result<v1::DeleteVersionResponse, Error> {
    call.world(&request.world, &request.world_uid).await?.delete_version(request.name).await?;
    Ok(v1::DeleteVersionResponse {})
}

/// Makes a world with the content of `source`, or leaves none.
pub(super) async fn fork(
    call: Call,
    source: &str,
    name: String,
    idle_ttl: Option<Duration>,
) -> Result<v1::World, Error> {
    let ops = match call.find(source, "").await? {
        (world, Some(version)) => {
            let version = version.to_owned();
            blocking(move || world.read_version(&version).map(PackedOps::pack_all)).await?
        }
        (world, None) => {
            let (snapshot, entities) =
                world.turn(|pipeline| Ok((pipeline.world().snapshot(), pipeline.world().entity_count()))).await?;
            let _reservation = Reservation::new((entities * size_of::<v1::Op>()) as u64, &call.node.config.limits)?;
            blocking(move || Ok(PackedOps::pack_all(snapshot.into_ops()))).await?
        }
    };
    // As a task of its own it is seen through even if the caller goes.
    let make = tokio::spawn(async move {
        let world = call.node.worlds.create(name, idle_ttl).await?;
        if let Err(error) = world.fill(ops, call.grant.prefix()).await {
            return call.node.worlds.delete(call.writable(&world.id)?, &world.uid).await.and(Err(error));
        }
        let described = world.clone();
        world.turn(move |pipeline| Ok(described.describe(pipeline))).await
    });
    make.await.unwrap_or(Err(Error::ShuttingDown))
}
