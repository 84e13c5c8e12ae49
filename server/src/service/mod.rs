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
