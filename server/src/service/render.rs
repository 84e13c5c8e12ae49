//! `RenderService`.

use oriel_proto::v1;
use oriel_proto::v1::render_service_server::RenderService;
use prost::Message;
use tonic::Streaming;

use super::{Services, handlers, one_shot, thumbnail, viewpoint};
use crate::call::{Call, Messages};
use crate::error::Error;
use crate::frame::parse_view;
use crate::work::Caller;
use crate::{message, stream};

impl RenderService for Services {
    type RenderStream = Messages<v1::RenderResponse>;
    type StreamViewStream = Messages<v1::StreamViewResponse>;

    handlers! {
        render(v1::RenderRequest) -> Messages<v1::RenderResponse> = one_shot::render;
        stream_view(Streaming<v1::StreamViewRequest>) -> Messages<v1::StreamViewResponse> = stream_view;
        explain(v1::ExplainRequest) -> v1::ExplainResponse = explain;
        raycast(v1::RaycastRequest) -> v1::RaycastResponse = raycast;
        sample_field(v1::SampleFieldRequest) -> v1::SampleFieldResponse = sample_field;
        get_viewpoint(v1::GetViewpointRequest) -> v1::GetViewpointResponse = viewpoint::get_viewpoint;
        get_thumbnail(v1::GetThumbnailRequest) -> v1::GetThumbnailResponse = thumbnail::get_thumbnail;
        get_server_info(v1::GetServerInfoRequest) -> v1::GetServerInfoResponse = get_server_info;
    }
}

/// The stream is returned before its first message is read, since a client may wait for that to send it.
async fn stream_view(
    call: Call,
    input: Streaming<v1::StreamViewRequest>,
) -> Result<Messages<v1::StreamViewResponse>, Error> {
    call.stream(|outgoing| stream::serve(call.clone(), input, outgoing))
}

async fn explain(call: Call, request: v1::ExplainRequest) -> Result<v1::ExplainResponse, Error> {
    let world = call.world_or_version(&request.world, "").await?;
    let view = parse_view(request.view.as_ref(), &call.node.config.limits)?;
    fitting(world.turn(move |pipeline| Ok(pipeline.explain(&view, &request.entity)?)).await?)
}

async fn raycast(call: Call, request: v1::RaycastRequest) -> Result<v1::RaycastResponse, Error> {
    let world = call.world_or_version(&request.world, "").await?;
    message::check_points(request.rays.len() + request.pixels.len())?;
    let view = request.view.as_ref().map(|view| parse_view(Some(view), &call.node.config.limits)).transpose()?;
    let task = world.turn(move |pipeline| Ok(pipeline.raycast(&request, view.as_ref())?)).await?;
    let cast = |caller: &Caller| task.run().map(|hit| caller.check().map(|()| hit)).collect();
    fitting(v1::RaycastResponse { hits: world.slow_job(cast).await? })
}

async fn sample_field(call: Call, request: v1::SampleFieldRequest) -> Result<v1::SampleFieldResponse, Error> {
    let world = call.world_or_version(&request.world, "").await?;
    message::check_points(request.points.len())?;
    let task = world.turn(move |pipeline| Ok(pipeline.sample_field(&request)?)).await?;
    world.slow_job(|caller| Ok(v1::SampleFieldResponse { samples: task.run(&|| caller.has_gone())? })).await
}

async fn get_server_info(call: Call, _: v1::GetServerInfoRequest) -> Result<v1::GetServerInfoResponse, Error> {
    let config = &call.node.config;
    let has_store = config.store.is_some() || config.data_dir.is_some();
    let features = [("h264", cfg!(feature = "h264")), ("editing", true), ("animation", true), ("durable", has_store)];
    Ok(v1::GetServerInfoResponse {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        adapter: call.node.adapter.describe().await,
        limits: config
            .limits
            .entries()
            .chain(message::FIXED_LIMITS)
            .map(|(name, value)| (name.to_owned(), value))
            .collect(),
        features: features.into_iter().filter(|&(_, has)| has).map(|(name, _)| name.to_owned()).collect(),
        node: config.node.clone().unwrap_or_default(),
        nodes: config.nodes.clone(),
    })
}

fn fitting<T: Message>(response: T) -> Result<T, Error> {
    message::check_response_bytes(response.encoded_len())?;
    Ok(response)
}
