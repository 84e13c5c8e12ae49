//! A typed async client for the Oriel rendering server.
//!
//! ```no_run
//! use oriel_client::{Client, View};
//!
//! #[tokio::main]
//! async fn main() -> oriel_client::Result<()> {
//!     let client = Client::connect("http://127.0.0.1:50051").await?; // or Client::private()
//!     let world = client.temporary_world().await?;
//!     world.import("level.glb").await?;
//!     let view = View::look_at([0.0, 1.6, 4.0], [0.0, 1.6, 0.0]).color().ambient_occlusion(true);
//!     world.render(view).await?.save_png("level.png")
//! }
//! ```
//!
//! A [`Client`] is a connection, and nearly everything else is a method of [`World`]. Builders such as [`Edit`],
//! [`Entity`] and [`View`] wrap the protocol's messages in [`v1`], and every call takes either.

#![warn(missing_docs)]

mod animation;
mod backup;
mod blobs;
mod build;
mod client;
mod connect;
mod content;
mod editing;
mod error;
mod exposure;
mod frame;
mod framing;
mod import;
mod mirror;
mod opening;
mod private;
mod queries;
mod retry;
mod stream;
mod versions;
mod world;

pub use animation::RigClip;
pub use backup::{Backup, BackupWriter};
pub use build::{
    Animation, Camera, Channel, Clip, Edit, Entity, Light, Material, Mesh, Portal, Primitive, Query, View,
};
pub use bytes::Bytes;
pub use client::Client;
pub use connect::{ClientBuilder, Metadata, Transport};
pub use content::Content;
pub use error::{Error, Result};
pub use frame::{Frame, Plane};
pub use framing::Viewpoint;
pub use glam;
pub use import::Import;
pub use mirror::{Mirror, MirrorEvent, Snapshot};
pub use oriel_proto::{BlobId, json, user_data, v1};
pub use private::{PrivateServer, PrivateServerBuilder};
pub use stream::{
    Change, EditReceiver, EditSender, EditStream, StreamOptions, ViewReceiver, ViewSender, ViewStream, Watch,
};
pub use tonic::Code;
pub use world::{Hit, RenderTerms, World};
