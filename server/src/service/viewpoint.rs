//! `GetViewpoint`: chooses a camera for a world that nobody has looked at yet.

use oriel_proto::v1;

use crate::call::Call;
use crate::error::Error;

const ASPECTS: std::ops::RangeInclusive<f32> = 1e-5..=1e5;

pub(super) async fn get_viewpoint(
    call: Call,
    request: v1::GetViewpointRequest,
) -> Result<v1::GetViewpointResponse, Error> {
    let (world, aspect) = (call.world_or_version(&request.world, "").await?, request.aspect.unwrap_or(16.0 / 9.0));
    if !ASPECTS.contains(&aspect) {
        return Err(Error::invalid("aspect", format_args!("must be a picture's width over its height, not {aspect}")));
    }
    let vantage = v1::Vantage::try_from(request.vantage)
        .map_err(|_| Error::invalid("vantage", format_args!("{} is not a known value", request.vantage)))?;
    let task = world.turn(|pipeline| Ok(pipeline.viewpoint()?)).await?;
    world.slow_job(move |_| Ok(task.run(aspect, vantage))).await
}
