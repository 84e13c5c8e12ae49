//! The simulated users.

mod editors;
mod ledger;
mod renders;
mod viewers;

use std::sync::Arc;

pub use editors::Editors;
pub(crate) use ledger::Ledger;
use oriel_client::World;
use tokio::time::Instant;
pub use viewers::{Images, Viewers};

use crate::{record::Recorder, schedule::Schedule, sightings::Sightings};

/// One user's part in a run.
pub(crate) struct User {
    /// The user's number within its group.
    pub number: u32,
    /// The user's number within the run.
    pub serial: usize,
    /// The user's world, on a connection of its own.
    pub world: World,
    pub schedule: Schedule,
    /// When it stops waiting for answers.
    pub deadline: Instant,
    pub recorder: Arc<Recorder>,
    /// The users of one world share these.
    pub sightings: Arc<Sightings>,
}
