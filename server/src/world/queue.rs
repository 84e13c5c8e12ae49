//! An edit that waits for its commit, and the way back to its caller.

use std::sync::{Arc, OnceLock};

use oriel_proto::v1;
use oriel_scene::PreparedEdit;
use tokio::sync::oneshot;
use tonic::Code;

use crate::error::Error;
use crate::resources::quota::Share;
use crate::resources::reservation::Reservation;

/// Submitters wait when this many edits do.
pub(super) const QUEUED_EDITS: usize = 1024;

pub(super) struct Queued {
    pub ready: Result<ReadyEdit, Error>,
    pub expected_revision: Option<u64>,
    pub request_id: String,
    pub author: String,
    pub want_undo: bool,
    pub reply: Reply,
}

pub(super) struct ReadyEdit {
    pub edit: PreparedEdit,
    pub bytes: usize,
    pub is_tiny: bool,
    pub _share: Share,
    pub _reservation: Reservation,
}

/// The edits of one stream, of which none may be applied without those before it.
///
/// So they are applied even if nobody waits for their answers. And one that fails as `UNAVAILABLE` fails all later
/// ones, since its client will send it again.
#[derive(Clone, Default)]
pub(crate) struct EditSequence(Arc<OnceLock<Error>>);

pub(super) struct Reply {
    pub sender: oneshot::Sender<Result<v1::EditResponse, Error>>,
    pub sequence: Option<EditSequence>,
}

impl Reply {
    /// Why the edit must not be applied, if there is a reason.
    pub fn obstacle(&self) -> Option<Error> {
        match &self.sequence {
            Some(sequence) => sequence.0.get().cloned(),
            None => self.sender.is_closed().then_some(Error::Cancelled),
        }
    }

    pub fn send(self, outcome: Result<v1::EditResponse, Error>) {
        if let (Err(error), Some(sequence)) = (&outcome, self.sequence)
            && error.code() == Code::Unavailable
        {
            sequence.0.get_or_init(|| error.clone());
        }
        let _ = self.sender.send(outcome);
    }
}
