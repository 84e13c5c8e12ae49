//! The calls that read entities and assets.

use oriel_proto::v1;

use crate::call::Call;
use crate::error::Error;
use crate::message;
use crate::world::scene_limits;

pub(super) async fn get_entities(
    call: Call,
    request: v1::GetEntitiesRequest,
) -> Result<v1::GetEntitiesResponse, Error> {
    let world = call.world_or_version(&request.world, "").await?;
    let read = world.turn(move |pipeline| {
        let (world, mut bytes) = (pipeline.world(), 0);
        let entity = |(index, id): (usize, &String)| {
            let unknown = || oriel_scene::Error::not_found("entity", id);
            let entity =
                world.entity(world.key(id).ok_or_else(|| unknown().at(format_args!("ids[{index}]")))?).to_proto();
            bytes += message::entry_bytes(&entity);
            message::check_response_bytes(bytes)?;
            Ok(entity)
        };
        let entities = request.ids.iter().enumerate().map(entity).collect::<Result<_, Error>>()?;
        Ok(v1::GetEntitiesResponse { revision: world.revision(), entities })
    });
    read.await
}

pub(super) async fn query_entities(
    call: Call,
    request: v1::QueryEntitiesRequest,
) -> Result<v1::QueryEntitiesResponse, Error> {
    let (world, limits) = (call.world_or_version(&request.world, "").await?, scene_limits(&call.node.config.limits));
    let read = world.turn(move |pipeline| {
        let page = pipeline.query(&request, &limits)?;
        Ok(v1::QueryEntitiesResponse {
            revision: pipeline.world().revision(),
            entities: page.items,
            next_page_token: page.next_token,
        })
    });
    read.await
}

pub(super) async fn list_assets(call: Call, request: v1::ListAssetsRequest) -> Result<v1::ListAssetsResponse, Error> {
    let world = call.world_or_version(&request.world, "").await?;
    let read = world.turn(move |pipeline| {
        let page = pipeline.world().list_assets(&request)?;
        Ok(v1::ListAssetsResponse {
            revision: pipeline.world().revision(),
            assets: page.items,
            next_page_token: page.next_token,
        })
    });
    read.await
}
