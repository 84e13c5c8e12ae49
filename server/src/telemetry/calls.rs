//! Counts and times gRPC calls.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body::Frame;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use tonic::body::Body;
use tonic::{Code, Status};
use tower::{Layer, Service};
use tracing::{Instrument, Span};

use super::{Durations, register, seconds};

#[derive(Clone)]
pub(crate) struct Calls {
    counts: Family<[(&'static str, String); 2], Counter>,
    durations: Durations<String>,
    methods: Arc<[(String, String)]>,
}

impl Calls {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let durations = Durations::new_with_constructor(seconds);
        Self {
            counts: register(registry, "calls", "Calls that have ended, by status", Family::default()),
            durations: register(registry, "call_seconds", "Time from the start of a call to its status", durations),
            methods: methods().into(),
        }
    }

    /// Only the protocol's own names become labels, so callers cannot make series at will.
    fn method(&self, path: &str) -> &str {
        self.methods.iter().find(|(known, _)| known == path).map_or("other", |(_, name)| name)
    }
}

/// The path and the name of every method of the protocol.
fn methods() -> Vec<(String, String)> {
    let files = <prost_types::FileDescriptorSet as prost::Message>::decode(oriel_proto::FILE_DESCRIPTOR_SET);
    let mut methods = Vec::new();
    for file in files.unwrap_or_default().file {
        for service in &file.service {
            let path = |method: &str| format!("/{}.{}/{method}", file.package(), service.name());
            methods.extend(service.method.iter().map(|method| (path(method.name()), method.name().to_owned())));
        }
    }
    methods
}

impl<S> Layer<S> for Calls {
    type Service = RecordedService<S>;

    fn layer(&self, inner: S) -> RecordedService<S> {
        RecordedService { calls: self.clone(), inner }
    }
}

#[derive(Clone)]
pub(crate) struct RecordedService<S> {
    calls: Calls,
    inner: S,
}

impl<S, In> Service<http::Request<In>> for RecordedService<S>
where
    S: Service<http::Request<In>, Response = http::Response<Body>, Future: Send + 'static>,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: http::Request<In>) -> Self::Future {
        let method = self.calls.method(request.uri().path()).to_owned();
        let span = tracing::debug_span!("call", method);
        let response = self.inner.call(request).instrument(span.clone());
        let mut call =
            CallRecord { calls: self.calls.clone(), method, span, started: Instant::now(), code: Code::Cancelled };
        Box::pin(async move {
            let response = response.await?;
            call.read_status(response.headers());
            Ok(response.map(|body| Body::new(RecordedBody { body, call })))
        })
    }
}

/// Records a call when it is dropped, as cancelled unless a status was sent.
struct CallRecord {
    calls: Calls,
    method: String,
    span: Span,
    started: Instant,
    code: Code,
}

impl CallRecord {
    fn read_status(&mut self, headers: &http::HeaderMap) {
        if let Some(code) = headers.get("grpc-status") {
            self.code = Code::from_bytes(code.as_bytes());
        }
    }
}

impl Drop for CallRecord {
    fn drop(&mut self) {
        let method = ("method", std::mem::take(&mut self.method));
        let code = format!("{:?}", self.code);
        tracing::debug!(parent: &self.span, code, "answered");
        self.calls.counts.get_or_create(&[method.clone(), ("code", code)]).inc();
        self.calls.durations.get_or_create(&[method]).observe(self.started.elapsed().as_secs_f64());
    }
}

/// A response body, whose trailers hold the status of the call.
struct RecordedBody {
    body: Body,
    call: CallRecord,
}

impl http_body::Body for RecordedBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if let Some(Ok(frame)) = &frame
            && let Some(trailers) = frame.trailers_ref()
        {
            self.call.read_status(trailers);
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}
