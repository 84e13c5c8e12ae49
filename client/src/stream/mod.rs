//! Long-lived calls. Each comes as plain halves, which show the wire as it is, or as a stream that resumes by itself.

mod edit_halves;
mod edits;
mod view;
mod view_halves;
mod watch;

pub use edit_halves::{EditReceiver, EditSender};
pub use edits::EditStream;
pub use view::ViewStream;
pub use view_halves::{StreamOptions, ViewReceiver, ViewSender};
pub use watch::{Change, Watch};

use tokio::sync::mpsc;
use tonic::Code;

use crate::{Error, Result};

/// How many messages wait for the connection at most, and how many a resuming stream keeps to send again.
const BACKLOG: usize = 256;

/// The sending end of a call, which numbers its messages from 1.
#[derive(Debug)]
struct Outbox<T> {
    queue: mpsc::Sender<T>,
    sequence: u64,
}

impl<T> Outbox<T> {
    fn new() -> (Self, mpsc::Receiver<T>) {
        let (queue, messages) = mpsc::channel(BACKLOG);
        (Self { queue, sequence: 0 }, messages)
    }

    async fn send(&mut self, message: impl FnOnce(u64) -> T) -> Result<u64> {
        let slot = self.queue.reserve().await;
        let slot = slot.map_err(|_| Error::local(Code::Unavailable, "the stream has ended; its receiver says why"))?;
        self.sequence += 1;
        slot.send(message(self.sequence));
        Ok(self.sequence)
    }
}

/// A server only ends these streams of its own accord when it goes down.
fn ended() -> Error {
    Error::connection("the server ended the stream")
}
