//! What every call of a connection carries.

use std::net::SocketAddr;

use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use tonic::{Request, Status};

use crate::private::secret::authorization_for;

/// The connection under a generated gRPC client, which adds the token and `oriel-world` to every call.
pub type Transport = InterceptedService<Channel, Metadata>;

/// What a [`Transport`] adds to each call.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    pub(crate) authorization: Option<AsciiMetadataValue>,
    /// Where a private server may be. Its token is looked up for each call, since a restart changes it.
    pub(crate) address: Option<SocketAddr>,
    pub(crate) route: Option<AsciiMetadataValue>,
}

impl Metadata {
    /// An id that cannot be a header is no world's id. It goes without one, for the server to refuse by name.
    pub(crate) fn routed_to(&self, route: &str) -> Self {
        let route = Some(route).filter(|route| !route.is_empty() && route.is_ascii());
        Self { route: route.and_then(|route| route.parse().ok()), ..self.clone() }
    }
}

impl Interceptor for Metadata {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let authorization = self.address.and_then(authorization_for).or_else(|| self.authorization.clone());
        for (key, value) in [("authorization", authorization), (oriel_proto::WORLD_METADATA, self.route.clone())] {
            if let Some(value) = value {
                request.metadata_mut().insert(key, value);
            }
        }
        Ok(request)
    }
}
