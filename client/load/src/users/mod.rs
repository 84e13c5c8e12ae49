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
    /// Within its group.
    pub number: u32,
    /// Within the run.
    pub serial: usize,
    /// On a connection of its own.
    pub world: World,
    pub schedule: Schedule,
    /// When it stops waiting for answers.
    pub deadline: Instant,
    pub recorder: Arc<Recorder>,
    /// Shared by the users of its world.
    pub sightings: Arc<Sightings>,
}
