//! What planning a frame takes and gives.

use oriel_field::{FieldJob, WithGlass};
use oriel_proto::v1;
use oriel_scene::{Error, ErrorKind};
use oriel_visibility::PresenceState;

use crate::extraction::Subscription;
use crate::lod::LevelHistory;
use crate::{Drawing, Job};

/// A callback that is asked now and then during slow work. Returning true stops the work.
pub type IsCancelled<'a> = &'a (dyn Fn() -> bool + Sync);

pub(crate) fn check_cancelled(is_cancelled: IsCancelled) -> Result<(), Error> {
    if is_cancelled() { Err(cancellation()) } else { Ok(()) }
}

pub(crate) fn cancellation() -> Error {
    Error::new(ErrorKind::Cancelled, "the call was cancelled")
}

/// How much of a world must be there for a frame to be planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completeness {
    /// Waits for preparation, and refuses a world with missing assets or dropped meshes.
    Complete,
    /// Waits for preparation, and leaves out what is missing or dropped.
    Prepared,
    /// Never waits: see [`PlannedFrame::pending`].
    Now,
}

/// An answer, or the work that stands in its way.
pub enum Step<T> {
    Done(T),
    /// Run these off the world's thread, then ask again.
    Prepare(Vec<Job>),
}

/// A planned frame. It holds all that it needs, so the world may move on.
pub struct PlannedFrame {
    pub revision: u64,
    /// This is `None` for a view without outputs.
    pub drawing: Option<Drawing>,
    /// The distance field, when the picture reads it.
    pub field: Option<WithGlass<FieldJob>>,
    /// The camera, resolved to a transform and a projection.
    pub camera: v1::Camera,
    /// The statistics and timings of extraction, culling and level of detail.
    pub stats: v1::FrameStats,
    /// What is drawn, sorted bytewise. It is filled in only if the view sets `list_drawn`.
    pub drawn: Vec<v1::Drawn>,
    pub events: Vec<v1::PresenceEvent>,
    /// Nothing is waiting, dropped or still being prepared.
    pub complete: bool,
    /// Whether any entity plays a clip, so that the picture may depend on the time.
    pub is_playing: bool,
    /// The preparation that this frame went without under [`Completeness::Now`]. Once it has run, the frame is stale.
    pub pending: Vec<Job>,
}

/// What one stream remembers of its last frame. Dropping it leaves nothing behind in the world.
#[derive(Default)]
pub struct History {
    pub(crate) activity: Subscription,
    pub(crate) levels: LevelHistory,
    pub(crate) presence: PresenceState,
}
