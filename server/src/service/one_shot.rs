//! `Render`: one frame, outside any stream.

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use oriel_pipeline::Completeness;
use oriel_proto::v1;

use crate::call::{Call, Messages};
use crate::error::Error;
use crate::frame::{FrameProducer, Spec};
use crate::resources::render_queue;
use crate::world::Lease;

pub(super) async fn render(call: Call, request: v1::RenderRequest) -> Result<Messages<v1::RenderResponse>, Error> {
    render_in(call.world_or_version(&request.world, "").await?, &call, request).await
}

pub(super) async fn render_in(
    world: Lease,
    call: &Call,
    request: v1::RenderRequest,
) -> Result<Messages<v1::RenderResponse>, Error> {
    let (node, limits, asked) = (&call.node, &call.node.config.limits, Instant::now());
    let spec = Arc::new(Spec::parse(request.view, limits)?);
    let completeness = if request.allow_incomplete { Completeness::Prepared } else { Completeness::Complete };
    let producer = FrameProducer::one_shot(node.adapter.clone(), world.clone(), completeness);
    let place = spec.has_pixels().then(|| node.renders.admit(call.peer, asked, limits)).transpose()?;
    let make = async {
        let admission = if spec.has_pixels() { Some(world.lane.admit_render().await?) } else { None };
        let detached = producer.clone().begin(spec, None, asked, request.expected_revision).await?;
        drop(admission);
        producer.finish(detached, true).await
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
