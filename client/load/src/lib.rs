//! Load tests against an Oriel server: what `oriel load` runs, for scenarios of your own.
//!
//! Requests go out on a fixed schedule and are timed from when they were due, so a server that stalls cannot hide it
//! by holding back the load.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use std::time::Duration;
//! use oriel_client::Client;
//! use oriel_load::{Editors, Images, Scenario, Threshold, Viewers};
//!
//! let report = Scenario::in_scene("level.glb")
//!     .viewers(Viewers::new(20).rate(30.0).images(Images::Jpeg))
//!     .editors(Editors::new(4).rate(60.0))
//!     .duration(Duration::from_secs(30))
//!     .threshold(Threshold::FrameP99Ms, 100.0)
//!     .run(Client::builder("http://127.0.0.1:50051"))
//!     .await?;
//! assert!(report.passed(), "{report}");
//! # Ok(()) }
//! ```
#![warn(missing_docs)]

mod capacity;
mod error;
mod file;
mod path;
mod record;
mod report;
mod run;
mod scenario;
mod schedule;
mod sightings;
mod users;
mod worlds;

pub use error::Error;
pub use path::CameraPath;
pub use report::{
    Bottleneck, Capacity, Change, Check, Comparison, Generator, Latency, Operation, Report, Second, Setup, Step,
    Threshold,
};
pub use scenario::Scenario;
pub use users::{Editors, Images, Viewers};
