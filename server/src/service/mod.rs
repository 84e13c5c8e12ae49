//! The gRPC services. Handlers check, look up and hand over; the work is done elsewhere.

mod blob;
mod edits;
mod export;
mod one_shot;
mod queries;
mod render;
mod thumbnail;
mod versions;
mod viewpoint;
mod world;

use std::sync::Arc;

use crate::node::Node;

/// Implements every service of the protocol.
#[derive(Clone)]
pub(crate) struct Services(pub Arc<Node>);

/// Implements a service's methods, each by its handler: `method(Request) -> Response = handler;`.
///
/// The signature is what `async_trait` writes. Under its lifetimes the compiler proves anew, for each method, that all
/// of a world is `Send`. In the inner function it proves that once, and checks this crate five times as fast.
macro_rules! handlers {
    ($($method:ident($request:ty) -> $response:ty = $handler:path;)*) => {$(
        fn $method<'this: 'call, 'call>(&'this self, request: tonic::Request<$request>) -> $crate::call::Answer<'call, $response> {
            fn answer(services: &Services, request: tonic::Request<$request>) -> $crate::call::Answer<'static, $response> {
                Box::pin(Call::answer(services.0.clone(), request, $handler))
            }
            answer(self, request)
        }
    )*};
}
use handlers;
