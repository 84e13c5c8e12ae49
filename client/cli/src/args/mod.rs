//! Arguments that several subcommands share.

mod asset;
mod camera;
mod connection;
mod editor;
mod entity;
mod placement;
mod source;
pub mod value;
mod view;

pub use asset::AssetArgs;
pub use camera::{Vantage, orbited};
pub use connection::Connection;
pub use editor::{Author, EditArgs};
pub use source::{ModelArgs, Source, SourceWorld};
pub use view::{ShadingArgs, ViewArgs, expose, expose_for};
