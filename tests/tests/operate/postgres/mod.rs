//! Nodes that share a real PostgreSQL.

mod faults;
mod history;
mod outages;
mod promises;
mod proxy;
mod relay;
mod setup;

use oriel_client::{Edit, Entity, PrivateServer, World};

use crate::support::impatient;

/// The world `w` as one node serves it, to a client that does not try again.
async fn world_on(node: &PrivateServer) -> World {
    impatient(node.url()).await.world("w").await.unwrap()
}

/// Adds an instance of the cube, under a request id of the same name.
fn add(id: &str) -> Edit {
    Edit::new().put(Entity::new(id).mesh("cube")).request_id(id)
}
