//! Making and finding worlds.

use std::time::Duration;

use oriel_proto::v1;

use crate::client::answer;
use crate::{Client, Error, Result, World};

const TEMPORARY_TTL: Duration = Duration::from_secs(300);

impl Client {
    /// Makes a durable world. An empty name is generated; `name@node` pins it to a node of a fleet.
    pub async fn create_world(&self, name: &str) -> Result<World> {
        self.create(name, None).await
    }

    /// Makes a world in memory, which goes when it has had no call and no open stream for `idle_ttl`.
    pub async fn create_world_with_ttl(&self, name: &str, idle_ttl: Duration) -> Result<World> {
        let ttl =
            idle_ttl.try_into().map_err(|_| Error::invalid(format!("an idle_ttl of {idle_ttl:?} is too long")))?;
        self.create(name, Some(ttl)).await
    }

    /// Makes a world in memory with a generated name, which goes after five idle minutes.
    pub async fn temporary_world(&self) -> Result<World> {
        self.retry(|| self.create_world_with_ttl("", TEMPORARY_TTL)).await
    }

    /// The call is not repeated, since a second attempt could not tell its own world from someone else's.
    async fn create(&self, name: &str, idle_ttl: Option<prost_types::Duration>) -> Result<World> {
        let client = if name.is_empty() { self } else { &self.routed_to(name) };
        let request = v1::CreateWorldRequest { name: name.to_owned(), idle_ttl, ..Default::default() };
        self.handle(answer(client.world_service().create_world(request).await)?.world)
    }

    /// Finds a world by its id, or a version of one as `NAME/VERSION`.
    pub async fn world(&self, id: &str) -> Result<World> {
        self.handle(self.routed_to(id).get_world(id).await?.world)
    }

    pub(crate) fn handle(&self, world: Option<v1::World>) -> Result<World> {
        let world = world.ok_or_else(|| Error::protocol("it has no world"))?;
        Ok(World { client: self.routed_to(&world.id), id: world.id.into(), uid: world.uid.into() })
    }
}
