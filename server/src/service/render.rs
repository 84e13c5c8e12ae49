//! `RenderService`.

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use oriel_pipeline::Need;
use oriel_proto::v1;
use oriel_proto::v1::render_service_server::RenderService;
use prost::Message;
use tonic::{Request, Streaming};

use super::{Services, thumbnail, viewpoint};
use crate::call::{Answer, Call, Messages};
use crate::error::Error;
use crate::frame::{Maker, Spec, parse_view};
use crate::work::Caller;
use crate::world::Lease;
use crate::{message, render_queue, stream};

#[tonic::async_trait]
impl RenderService for Services {
    type RenderStream = Messages<v1::RenderResponse>;
    type StreamViewStream = Messages<v1::StreamViewResponse>;

    async fn render(&self, request: Request<v1::RenderRequest>) -> Answer<Self::RenderStream> {
        Call::answer(&self.0, request, render).await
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

async fn render(call: Call, request: v1::RenderRequest) -> Result<Messages<v1::RenderResponse>, Error> {
    render_in(call.world_or_version(&request.world, "").await?, &call, request).await
}

pub(super) async fn render_in(
    world: Lease,
    call: &Call,
    request: v1::RenderRequest,
) -> Result<Messages<v1::RenderResponse>, Error> {
    let (node, limits, asked) = (&call.node, &call.node.config.limits, Instant::now());
    let spec = Arc::new(Spec::parse(request.view, limits)?);
    let need = if request.allow_incomplete { Need::Prepared } else { Need::Complete };
    let maker = Maker::one_shot(node.adapter.clone(), world.clone(), need);
    let place = spec.has_pixels().then(|| node.renders.admit(call.peer, asked, limits)).transpose()?;
    let make = async {
        let admission = if spec.has_pixels() { Some(world.lane.admit_render().await?) } else { None };
        let begun = maker.clone().begin(spec, None, asked, request.expected_revision).await?;
        drop(admission);
        maker.finish(begun, true).await
    };
    let mut frame = world.while_alive(make).await?.encoded;
    frame.header.frame = 1;
    node.count_frame(&frame.header);
    let mut adapter = node.adapter.describe().await;
    let respond = move |part: Result<_, _>| {
        let _held = &world;
        Ok(v1::RenderResponse { part: Some(part?), adapter: adapter.take() })
    };
    Ok(futures_util::stream::iter(render_queue::deliver(place, frame.into_parts().into_iter())).map(respond).boxed())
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
