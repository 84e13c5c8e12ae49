//! A connection to a server, and the calls that are not about one world.

pub(crate) mod transport;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use oriel_proto::v1::{
    self, blob_service_client::BlobServiceClient, render_service_client::RenderServiceClient,
    world_service_client::WorldServiceClient,
};
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use self::transport::{Metadata, Transport};
use crate::retry::Backoff;
use crate::{Error, PrivateServer, Result, World};

const TEMPORARY_TTL: Duration = Duration::from_secs(300);

/// A connection to an Oriel server. Clones are cheap, and share it.
#[derive(Clone)]
pub struct Client {
    pub(crate) channel: Channel,
    pub(crate) metadata: Metadata,
    /// How long a lost server is tried again; zero for not at all.
    pub(crate) patience: Duration,
    pub(crate) url: Arc<str>,
    pub(crate) server: Option<Arc<PrivateServer>>,
}

impl Client {
    /// The address that it was given.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The server that it owns, if it started one.
    pub fn private_server(&self) -> Option<&PrivateServer> {
        self.server.as_deref()
    }

    /// A client whose listings and questions about the server go to one node of a fleet.
    pub fn on_node(&self, node: &str) -> Self {
        self.routed_to(&format!("@{node}"))
    }

    /// Asks the standard health service, once.
    pub async fn is_serving(&self) -> Result<bool> {
        let answer = HealthClient::new(self.transport()).check(HealthCheckRequest::default()).await?;
        Ok(answer.get_ref().status() == ServingStatus::Serving)
    }

    /// The server's version, adapter, limits and features.
    pub async fn info(&self) -> Result<v1::GetServerInfoResponse> {
        self.retry(|| async { answer(self.render_service().get_server_info(v1::GetServerInfoRequest {}).await) }).await
    }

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

    /// Not repeated: a second attempt could not tell its own world from someone else's.
    async fn create(&self, name: &str, idle_ttl: Option<prost_types::Duration>) -> Result<World> {
        let client = if name.is_empty() { self } else { &self.routed_to(name) };
        let request = v1::CreateWorldRequest { name: name.to_owned(), idle_ttl, ..Default::default() };
        self.handle(answer(client.world_service().create_world(request).await)?.world)
    }

    /// Finds a world by its id, or a version of one as `NAME/VERSION`.
    pub async fn world(&self, id: &str) -> Result<World> {
        self.handle(self.routed_to(id).get_world(id).await?.world)
    }

    /// Lists the worlds that one node serves, in id order. On a shared store, that includes every durable world.
    pub async fn worlds(&self) -> Result<Vec<v1::World>> {
        let mut worlds = Vec::new();
        let mut request = v1::ListWorldsRequest::default();
        loop {
            let page = self.retry(|| async { answer(self.world_service().list_worlds(request.clone()).await) }).await?;
            worlds.extend(page.worlds);
            if page.next_page_token.is_empty() {
                return Ok(worlds);
            }
            request.page_token = page.next_page_token;
        }
    }

    /// Deletes a world and ends its streams.
    pub async fn delete_world(&self, id: &str) -> Result<()> {
        self.delete(id, "").await
    }

    pub(crate) async fn delete(&self, id: &str, uid: &str) -> Result<()> {
        let request = v1::DeleteWorldRequest { world: id.to_owned(), world_uid: uid.to_owned() };
        answer(self.routed_to(id).world_service().delete_world(request).await).map(drop)
    }

    /// The generated client, on this connection and with its token. Take it from [`World::client`] to have it routed.
    pub fn world_service(&self) -> WorldServiceClient<Transport> {
        WorldServiceClient::new(self.transport())
    }

    /// The generated client, as [`world_service`](Self::world_service).
    pub fn blob_service(&self) -> BlobServiceClient<Transport> {
        BlobServiceClient::new(self.transport())
    }

    /// The generated client, as [`world_service`](Self::world_service).
    pub fn render_service(&self) -> RenderServiceClient<Transport> {
        RenderServiceClient::new(self.transport())
    }

    pub(crate) async fn get_world(&self, id: &str) -> Result<v1::GetWorldResponse> {
        let request = v1::GetWorldRequest { world: id.to_owned() };
        self.retry(|| async { answer(self.world_service().get_world(request.clone()).await) }).await
    }

    pub(crate) fn backoff(&self) -> Backoff {
        Backoff::new(self.patience)
    }

    pub(crate) async fn retry<T, F: Future<Output = Result<T>>>(&self, call: impl FnMut() -> F) -> Result<T> {
        self.backoff().run(call).await
    }

    fn transport(&self) -> Transport {
        InterceptedService::new(self.channel.clone(), self.metadata.clone())
    }

    fn routed_to(&self, route: &str) -> Self {
        // A version lives where its world does.
        let (name, node) = crate::versions::split_id(route);
        Self { metadata: self.metadata.routed_to(&format!("{name}{node}")), ..self.clone() }
    }

    pub(crate) fn handle(&self, world: Option<v1::World>) -> Result<World> {
        let world = world.ok_or_else(|| Error::protocol("it has no world"))?;
        Ok(World { client: self.routed_to(&world.id), id: world.id.into(), uid: world.uid.into() })
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url).finish_non_exhaustive()
    }
}

pub(crate) fn answer<T>(response: Result<tonic::Response<T>, tonic::Status>) -> Result<T> {
    Ok(response?.into_inner())
}
