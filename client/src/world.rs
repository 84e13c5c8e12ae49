//! A handle on one world: reading it, and asking what is seen in it.

use std::sync::Arc;

use glam::{Vec2, Vec3};
use oriel_proto::v1;

use crate::client::answer;
use crate::frame::Assembler;
use crate::{Client, Error, Frame, Result};

/// Rays, pixels, points or ids in one message, so that neither it nor its answer comes near 4 MiB.
const QUERIES_PER_CALL: usize = 8192;

/// A world on a server. Clones are cheap.
///
/// It remembers the world's uid, so its edits and streams never reach a later world of the same name.
#[derive(Clone, Debug)]
pub struct World {
    pub(crate) client: Client,
    pub(crate) id: Arc<str>,
    pub(crate) uid: Arc<str>,
}

/// Conditions on a single frame.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct RenderTerms {
    expected_revision: Option<u64>,
    allow_incomplete: bool,
}

impl RenderTerms {
    /// A complete frame of the newest revision.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fails with `Aborted` unless the world is at this revision.
    pub fn expect_revision(self, revision: u64) -> Self {
        Self { expected_revision: Some(revision), ..self }
    }

    /// Draws what is ready, where a missing asset would otherwise be an error.
    pub fn allow_incomplete(self) -> Self {
        Self { allow_incomplete: true, ..self }
    }
}

impl World {
    /// The world's id, which ends in `@node` in a fleet.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The uid, which tells this world from others that have had its id.
    pub fn uid(&self) -> &str {
        &self.uid
    }

    /// The world's connection, which sends its id as metadata on every call.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Reads the world's current revision, size and bounds.
    pub async fn info(&self) -> Result<v1::World> {
        self.describe().await?.world.ok_or_else(|| Error::protocol("it has no world"))
    }

    /// The first 100 warnings about the world as it stands.
    pub async fn warnings(&self) -> Result<Vec<v1::Warning>> {
        Ok(self.describe().await?.warnings)
    }

    /// Reads the world's summary and its warnings, in one call.
    pub async fn describe(&self) -> Result<v1::GetWorldResponse> {
        self.client.get_world(&self.id).await
    }

    /// The lowest and highest corner of the box around the world's instances, if it has any.
    pub async fn bounds(&self) -> Result<Option<(Vec3, Vec3)>> {
        let corner = |corner: Option<v1::Vec3>| Vec3::from(corner.unwrap_or_default());
        Ok(self.info().await?.bounds.map(|bounds| (corner(bounds.min), corner(bounds.max))))
    }

    /// Deletes the world and ends its streams.
    pub async fn delete(&self) -> Result<()> {
        self.client.delete(&self.id, &self.uid).await
    }

    /// Reads one entity.
    pub async fn entity(&self, id: &str) -> Result<v1::Entity> {
        self.entities([id]).await?.pop().ok_or_else(|| Error::protocol("it has no entity"))
    }

    /// Reads entities at one revision, in the order asked for.
    pub async fn entities(&self, ids: impl IntoIterator<Item = impl Into<String>>) -> Result<Vec<v1::Entity>> {
        let request = v1::GetEntitiesRequest { world: self.name(), ids: ids.into_iter().map(Into::into).collect() };
        let call = || async { answer(self.client.world_service().get_entities(request.clone()).await) };
        Ok(self.client.retry(call).await?.entities)
    }

    /// Reads the world's rooms as the server built them, in id order.
    pub async fn rooms(&self) -> Result<Vec<v1::RoomInfo>> {
        let call = || async {
            let request = v1::GetRoomsRequest { world: self.name() };
            let mut parts = answer(self.client.world_service().get_rooms(request).await)?;
            let mut rooms: Vec<v1::RoomInfo> = Vec::new();
            while let Some(part) = parts.message().await? {
                for entry in part.rooms {
                    // A room that fits no message comes in several entries.
                    match rooms.last_mut().filter(|room| room.entity == entry.entity) {
                        Some(room) => {
                            room.hull.extend(entry.hull);
                            room.neighbours.extend(entry.neighbours);
                        }
                        None => rooms.push(entry),
                    }
                }
            }
            Ok(rooms)
        };
        self.client.retry(call).await
    }

    /// Draws one complete frame, which shows every edit answered so far.
    pub async fn render(&self, view: impl Into<v1::View>) -> Result<Frame> {
        self.render_with(view, RenderTerms::new()).await
    }

    /// Draws one frame on these terms.
    pub async fn render_with(&self, view: impl Into<v1::View>, terms: RenderTerms) -> Result<Frame> {
        let RenderTerms { expected_revision, allow_incomplete } = terms;
        let view = Some(view.into());
        let request = v1::RenderRequest { world: self.name(), view, expected_revision, allow_incomplete };
        self.client.retry(|| self.render_once(request.clone())).await
    }

    async fn render_once(&self, request: v1::RenderRequest) -> Result<Frame> {
        let mut responses = answer(self.client.render_service().render(request).await)?;
        let mut assembler = Assembler::default();
        let (mut adapter, mut frame) = (None, None);
        // Reading on to the status spares the connection a reset for each frame.
        while let Some(response) = responses.message().await? {
            adapter = adapter.or(response.adapter);
            if let Some(part) = response.part {
                frame = assembler.push(part)?;
            }
        }
        Ok(Frame { adapter, ..frame.ok_or_else(|| Error::protocol("the frame has no last part"))? })
    }

    /// Says why an entity is drawn in this view, or is not.
    pub async fn explain(&self, view: impl Into<v1::View>, entity: &str) -> Result<v1::ExplainResponse> {
        let request = v1::ExplainRequest { world: self.name(), view: Some(view.into()), entity: entity.to_owned() };
        self.client.retry(|| async { answer(self.client.render_service().explain(request.clone()).await) }).await
    }

    /// Finds the first surface along each `(origin, direction)`. A miss is `None`.
    pub async fn raycast(&self, rays: impl IntoIterator<Item = (Vec3, Vec3)>) -> Result<Vec<Option<Hit>>> {
        let ray = |(from, along): (Vec3, Vec3)| v1::Ray { origin: Some(from.into()), direction: Some(along.into()) };
        let rays: Vec<_> = rays.into_iter().map(ray).collect();
        let mut hits = Vec::with_capacity(rays.len());
        for rays in rays.chunks(QUERIES_PER_CALL) {
            hits.extend(self.cast(v1::RaycastRequest { rays: rays.to_vec(), ..Default::default() }).await?);
        }
        Ok(hits)
    }

    /// Finds the surface under each point of a view's picture. The first pixel's centre is `(0.5, 0.5)`.
    pub async fn pick(
        &self,
        view: impl Into<v1::View>,
        pixels: impl IntoIterator<Item = impl Into<Vec2>>,
    ) -> Result<Vec<Option<Hit>>> {
        let view = view.into();
        let pixels: Vec<_> = pixels.into_iter().map(Into::into).map(|at| v1::Pixel { x: at.x, y: at.y }).collect();
        let mut hits = Vec::with_capacity(pixels.len());
        for pixels in pixels.chunks(QUERIES_PER_CALL) {
            let request =
                v1::RaycastRequest { view: Some(view.clone()), pixels: pixels.to_vec(), ..Default::default() };
            hits.extend(self.cast(request).await?);
        }
        Ok(hits)
    }

    async fn cast(&self, request: v1::RaycastRequest) -> Result<Vec<Option<Hit>>> {
        let request = v1::RaycastRequest { world: self.name(), ..request };
        let call = || async { answer(self.client.render_service().raycast(request.clone()).await) };
        Ok(self.client.retry(call).await?.hits.into_iter().map(Hit::from_message).collect())
    }

    /// Reads the distance field at each point, from a clipmap around `center`.
    pub async fn sample_field(
        &self,
        center: impl Into<Vec3>,
        points: impl IntoIterator<Item = impl Into<Vec3>>,
    ) -> Result<Vec<v1::FieldSample>> {
        let center = Some(center.into().into());
        let points: Vec<v1::Vec3> = points.into_iter().map(|point| point.into().into()).collect();
        let mut samples = Vec::with_capacity(points.len());
        for points in points.chunks(QUERIES_PER_CALL) {
            let request = v1::SampleFieldRequest { world: self.name(), center, points: points.to_vec(), time: 0.0 };
            let call = || async { answer(self.client.render_service().sample_field(request.clone()).await) };
            samples.extend(self.client.retry(call).await?.samples);
        }
        Ok(samples)
    }

    /// The id, as requests want it.
    pub(crate) fn name(&self) -> String {
        self.id.to_string()
    }
}

/// Where a ray met a surface.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The surface's entity.
    pub entity: String,
    /// The distance along the ray, in metres.
    pub distance: f32,
    /// The point that was hit, in world space.
    pub position: Vec3,
    /// The face's normal, in world space.
    pub normal: Vec3,
}

impl Hit {
    fn from_message(hit: v1::Hit) -> Option<Self> {
        let (position, normal) = (hit.position.unwrap_or_default().into(), hit.normal.unwrap_or_default().into());
        (!hit.entity.is_empty()).then_some(Self { entity: hit.entity, distance: hit.distance, position, normal })
    }
}
