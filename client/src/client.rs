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
use crate::{PrivateServer, Result};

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
    /// The address that the client was given.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The server that the client owns, if it started one.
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

    /// The generated client, on this connection and with its token. Take it from
    /// [`World::client`](crate::World::client) to have it routed.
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

    pub(crate) fn routed_to(&self, route: &str) -> Self {
        // A version lives where its world does.
        let (name, node) = split_id(route);
        Self { metadata: self.metadata.routed_to(&format!("{name}{node}")), ..self.clone() }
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

/// A world's name and its "@node", if any, without the name of a version between them.
pub(crate) fn split_id(id: &str) -> (&str, &str) {
    let (name, node) = id.split_at(id.find('@').unwrap_or(id.len()));
    (name.split_once('/').map_or(name, |(world, _)| world), node)
}
