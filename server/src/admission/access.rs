//! Who may call what. One layer in front of every service decides, so a new method is guarded from the start.

use std::future::{Ready, ready};
use std::path::Path;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::Either;
use subtle::ConstantTimeEq;
use tonic::Status;
use tonic::transport::{Certificate, Identity, ServerTlsConfig};
use tower::{Layer, Service};

use crate::config::{Access, Config, ConfigError, Token};

/// Probes and proxies ask after a server's health without a token.
const HEALTH: &str = "/grpc.health.v1.Health/";

/// What a read-only token may call. Whatever is not listed counts as a write.
const READS: &[&str] = &[
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
    "/oriel.v1.BlobService/Download",
    "/oriel.v1.RenderService/Explain",
    "/oriel.v1.RenderService/GetServerInfo",
    "/oriel.v1.RenderService/GetThumbnail",
    "/oriel.v1.RenderService/GetViewpoint",
    "/oriel.v1.RenderService/Raycast",
    "/oriel.v1.RenderService/Render",
    "/oriel.v1.RenderService/SampleField",
    "/oriel.v1.RenderService/StreamView",
    "/oriel.v1.WorldService/Export",
    "/oriel.v1.WorldService/GetEntities",
    "/oriel.v1.WorldService/GetRooms",
    "/oriel.v1.WorldService/GetWorld",
    "/oriel.v1.WorldService/ListAssets",
    "/oriel.v1.WorldService/ListVersions",
    "/oriel.v1.WorldService/ListWorlds",
    "/oriel.v1.WorldService/QueryEntities",
    "/oriel.v1.WorldService/Snapshot",
    "/oriel.v1.WorldService/Watch",
];

/// The worlds that a call may touch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Grant {
    prefix: String,
}

impl Grant {
    /// The grant that the layer gave this call.
    pub fn of<T>(request: &tonic::Request<T>) -> Result<Self, Status> {
        request.extensions().get().cloned().ok_or_else(|| Status::internal("the call went past access control"))
    }

    /// What the names of its worlds start with. It is also the scope of its blobs.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn covers(&self, world: &str) -> bool {
        world.starts_with(&self.prefix)
    }

    /// Comes before the world is looked up, so that the answer does not tell whether it exists.
    pub fn check(&self, world: &str) -> Result<(), Status> {
        if self.covers(world) {
            return Ok(());
        }
        Err(Status::permission_denied(format!(
            "this token is confined to worlds whose names start with {:?}",
            self.prefix
        )))
    }
}

/// Reads the certificates and the key, if the server speaks TLS.
pub(crate) fn tls(config: &Config) -> Result<Option<ServerTlsConfig>, ConfigError> {
    let Some(files) = &config.tls else { return Ok(None) };
    let read = |path: &Path| std::fs::read(path).map_err(|error| ConfigError::Unreadable { path: path.into(), error });
    let tls = ServerTlsConfig::new()
        .identity(Identity::from_pem(read(&files.cert)?, read(&files.key)?))
        .timeout(config.keepalive_timeout);
    Ok(Some(match &files.client_ca {
        Some(path) => tls.client_ca_root(Certificate::from_pem(read(path)?)),
        None => tls,
    }))
}

/// The layer that authenticates calls and gives each its [`Grant`].
pub(crate) fn layer(config: &Config) -> Guard {
    Guard { tokens: config.tokens.as_slice().into() }
}

#[derive(Clone)]
pub(crate) struct Guard {
    tokens: Arc<[Token]>,
}

impl Guard {
    fn admit(&self, method: &str, headers: &http::HeaderMap) -> Result<Grant, Status> {
        if self.tokens.is_empty() || method.starts_with(HEALTH) {
            return Ok(Grant::default());
        }
        let secret = bearer(headers)
            .ok_or_else(|| Status::unauthenticated("this server needs a token, as `authorization: Bearer TOKEN`"))?;
        let token = self.tokens.iter().find(|token| token.secret.as_bytes().ct_eq(secret.as_bytes()).into());
        let token = token.ok_or_else(|| Status::unauthenticated("this server does not know the token"))?;
        if token.access != Access::ReadWrite && !READS.contains(&method) {
            return Err(Status::permission_denied("this token is read-only"));
        }
        Ok(Grant { prefix: token.prefix.clone() })
    }
}

fn bearer(headers: &http::HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(http::header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(secret.trim())
}

impl<S> Layer<S> for Guard {
    type Service = Guarded<S>;

    fn layer(&self, inner: S) -> Guarded<S> {
        Guarded { guard: self.clone(), inner }
    }
}

#[derive(Clone)]
pub(crate) struct Guarded<S> {
    guard: Guard,
    inner: S,
}

impl<S, In, Out> Service<http::Request<In>> for Guarded<S>
where
    S: Service<http::Request<In>, Response = http::Response<Out>>,
    Out: Default,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = Either<S::Future, Ready<Result<S::Response, S::Error>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: http::Request<In>) -> Self::Future {
        match self.guard.admit(request.uri().path(), request.headers()) {
            Ok(grant) => {
                // What handlers never see, they cannot log.
                request.headers_mut().remove(http::header::AUTHORIZATION);
                request.extensions_mut().insert(grant);
                Either::Left(self.inner.call(request))
            }
            Err(status) => Either::Right(ready(Ok(status.into_http()))),
        }
    }
}
