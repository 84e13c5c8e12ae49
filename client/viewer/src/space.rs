//! Places in the world, in double precision, so that a level at map coordinates is edited as finely as any other.

use oriel_client::glam::{DAffine3, DVec3, Vec3};
use oriel_client::{Content, Result, World, v1};
use serde::Serialize;

/// It takes time in proportion to the entity's depth.
pub(crate) fn world_from_local(content: &Content, id: &str) -> DAffine3 {
    let entities = content.entities();
    let lineage = std::iter::successors(entities.get(id), |entity| entities.get(entity.parent()));
    lineage.filter_map(|entity| entity.transform).fold(DAffine3::IDENTITY, |below, own| DAffine3::from(own) * below)
}

pub(crate) fn placed(world_from_local: DAffine3, point: impl Into<Vec3>) -> DVec3 {
    world_from_local.transform_point3(point.into().as_dvec3())
}

/// Where a ray met a surface.
#[derive(Serialize)]
pub(crate) struct SurfacePoint {
    id: String,
    distance: f32,
    position: [f64; 3],
    normal: [f32; 3],
}

/// Casts rays, each an origin and a direction, through the world as it is posed at `time`.
pub(crate) async fn raycast(world: &World, rays: &[[[f64; 3]; 2]], time: f64) -> Result<Vec<Option<SurfacePoint>>> {
    let anchor = rays.first().map_or(DVec3::ZERO, |[origin, _]| DVec3::from(*origin));
    let ray = |&[origin, direction]: &[[f64; 3]; 2]| v1::Ray {
        origin: Some((DVec3::from(origin) - anchor).as_vec3().into()),
        direction: Some(DVec3::from(direction).as_vec3().into()),
    };
    let (rays, origin_offset) = (rays.iter().map(ray).collect(), Some(anchor.into()));
    cast(world, v1::RaycastRequest { rays, origin_offset, time: Some(time), ..Default::default() }).await
}

pub(crate) async fn pick(world: &World, view: v1::View, pixel: v1::Pixel) -> Result<Option<SurfacePoint>> {
    let request = v1::RaycastRequest { view: Some(view), pixels: vec![pixel], ..Default::default() };
    Ok(cast(world, request).await?.pop().flatten())
}

async fn cast(world: &World, request: v1::RaycastRequest) -> Result<Vec<Option<SurfacePoint>>> {
    let request = v1::RaycastRequest { world: world.id().to_owned(), ..request };
    let hits = world.client().render_service().raycast(request).await?.into_inner().hits;
    let point = |hit: v1::Hit| {
        let position = v1::Offset::join(hit.position, hit.position_offset).into();
        let normal = Vec3::from(hit.normal.unwrap_or_default()).into();
        (!hit.entity.is_empty()).then_some(SurfacePoint { id: hit.entity, distance: hit.distance, position, normal })
    };
    Ok(hits.into_iter().map(point).collect())
}
