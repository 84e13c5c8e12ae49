//! Arguments that several subcommands share.

mod camera;
mod connection;
mod source;
pub mod value;
mod view;

pub use camera::CameraArgs;
pub use connection::Connection;
pub use source::{ModelArgs, Opened, Source};
pub use view::{Look, ViewArgs};
