//! A headless rendering server: it owns worlds and the GPU, takes edits and cameras over gRPC, and returns frames or
//! statistics.
//!
//! The `oriel-server` binary is a thin shell around [`Server`], which any program with a tokio runtime can embed:
//!
//! ```
//! # #[tokio::main]
//! # async fn main() -> Result<(), oriel_server::StartError> {
//! let server = oriel_server::Server::start(oriel_server::Config::default()).await?;
//! println!("connect to http://{}", server.local_addr());
//! server.shutdown().await;
//! # Ok(())
//! # }
//! ```

mod adapter;
mod admission;
mod call;
pub mod config;
mod error;
mod frame;
mod message;
mod network;
mod node;
mod renderer;
mod resources;
mod server;
mod service;
mod stream;
mod telemetry;
mod work;
mod world;
mod worlds;

pub use config::{Config, Limits};
pub use server::{Server, StartError};
