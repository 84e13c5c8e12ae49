//! `GetViewpoint`: chooses a camera for a world that nobody has looked at yet.

mod interior;

use glam::Vec3;
use oriel_proto::v1;

use crate::call::Call;
use crate::error::Error;
use crate::world::World;

type Result<T> = std::result::Result<T, Error>;

const ASPECTS: std::ops::RangeInclusive<f32> = 1e-5..=1e5;

pub(super) async fn get_viewpoint(call: Call, request: v1::GetViewpointRequest) -> Result<v1::GetViewpointResponse> {
    let (world, aspect) = (call.world_or_version(&request.world, "").await?, request.aspect.unwrap_or(16.0 / 9.0));
    if !ASPECTS.contains(&aspect) {
        return Err(Error::invalid("aspect", format_args!("must be a picture's width over its height, not {aspect}")));
    }
    let corners = |bounds: v1::Bounds| [bounds.min, bounds.max].map(|corner| Vec3::from(corner.unwrap_or_default()));
    let [min, max] =
        world.turn(|pipeline| Ok(pipeline.info().bounds)).await?.map_or([Vec3::NEG_ONE, Vec3::ONE], corners);
    Ok(interior::find(&world, min, max, aspect)
        .await?
        .unwrap_or_else(|| v1::GetViewpointResponse::around(min, max, aspect)))
}

struct Hit {
    entity: String,
    distance: f32,
    position: Vec3,
    normal: Vec3,
}

/// The first surface along each origin and direction.
async fn raycast(world: &World, rays: Vec<(Vec3, Vec3)>) -> Result<Vec<Option<Hit>>> {
    let ray = |(from, along): (Vec3, Vec3)| v1::Ray { origin: Some(from.into()), direction: Some(along.into()) };
    let rays: Vec<v1::Ray> = rays.into_iter().map(ray).collect();
    let found = |v1::Hit { entity, distance, position, normal }| {
        Some(Hit { entity, distance, position: position?.into(), normal: normal?.into() })
    };
    let task = world.turn(move |pipeline| Ok(pipeline.raycast(&rays, None, &[])?)).await?;
    world.slow_job(move |_| Ok(task.run().map(found).collect())).await
}
