//! The listener and its connections, and the health service.

mod connection;
mod health;
pub(crate) mod transport;
