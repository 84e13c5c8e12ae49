//! `RenderService`.

use oriel_proto::v1;
use oriel_proto::v1::render_service_server::RenderService;
use prost::Message;
use tonic::{Request, Streaming};

use super::{Services, one_shot, thumbnail, viewpoint};
use crate::call::{Answer, Call, Messages};
use crate::error::Error;
use crate::frame::parse_view;
use crate::work::Caller;
use crate::{message, stream};

#[tonic::async_trait]
impl RenderService for Services {
    type RenderStream = Messages<v1::RenderResponse>;
    type StreamViewStream = Messages<v1::StreamViewResponse>;

    async fn render(&self, request: Request<v1::RenderRequest>) -> Answer<Self::RenderStream> {
        Call::answer(&self.0, request, one_shot::render).await
    }

    async fn stream_view(&self, request: Request<Streaming<v1::StreamViewRequest>>) -> Answer<Self::StreamViewStream> {
        // The stream is returned before its first message is read, since a client may wait for that to send it.
        let open = async |call: Call, input| call.stream(|outlet| stream::serve(call.clone(), input, outlet));
        Call::answer(&self.0, request, open).await
    }

    async fn explain(&self, request: Request<v1::ExplainRequest>) -> Answer<v1::ExplainResponse> {
        Call::answer(&self.0, request, explain).await
    }

    async fn raycast(&self, request: Request<v1::RaycastRequest>) -> Answer<v1::RaycastResponse> {
        Call::answer(&self.0, request, raycast).await
    }

    async fn sample_field(&self, request: Request<v1::SampleFieldRequest>) -> Answer<v1::SampleFieldResponse> {
        Call::answer(&self.0, request, sample_field).await
    }

    async fn get_viewpoint(&self, request: Request<v1::GetViewpointRequest>) -> Answer<v1::GetViewpointResponse> {
        Call::answer(&self.0, request, viewpoint::get_viewpoint).await
    }

    async fn get_thumbnail(&self, request: Request<v1::GetThumbnailRequest>) -> Answer<v1::GetThumbnailResponse> {
        Call::answer(&self.0, request, thumbnail::get_thumbnail).await
    }

    async fn get_server_info(&self, request: Request<v1::GetServerInfoRequest>) -> Answer<v1::GetServerInfoResponse> {
        Call::answer(&self.0, request, get_server_info).await
    }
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
    Ok(v1::GetServerInfoResponse {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        adapter: call.node.adapter.describe().await,
        limits: config
            .limits
            .entries()
            .chain(message::FIXED_LIMITS)
            .map(|(name, value)| (name.to_owned(), value))
            .collect(),
        features: cfg!(feature = "h264")
            .then_some("h264")
            .into_iter()
            .chain(["editing", "animation"])
            .map(str::to_owned)
            .collect(),
        node: config.node.clone().unwrap_or_default(),
        nodes: config.nodes.clone(),
    })
}

fn fitting<T: Message>(response: T) -> Result<T, Error> {
    message::check_response_bytes(response.encoded_len())?;
    Ok(response)
}
