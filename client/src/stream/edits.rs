//! Pipelined edits that outlive their connection.

use std::collections::VecDeque;

use futures_util::FutureExt;
use oriel_proto::v1;

use super::{BACKLOG, EditReceiver, EditSender, ended};
use crate::retry::Link;
use crate::{Edit, Result, World};

impl World {
    /// Opens a stream of pipelined edits, as for dragging, that resumes by itself after a lost connection.
    pub async fn edit_stream(&self) -> Result<EditStream> {
        let link = Link::new(self.client.retry(|| self.open_edits()).await?, self.client.backoff());
        Ok(EditStream { world: self.clone(), link, unanswered: VecDeque::new(), answered: 0 })
    }
}

/// Edits that are sent without waiting for the one before, and apply in order, once each.
///
/// Unanswered edits are sent again after a lost connection, under the same request ids. Call [`flush`](Self::flush)
/// before dropping the stream, or they may be lost.
pub struct EditStream {
    world: World,
    link: Link<(EditSender, EditReceiver)>,
    unanswered: VecDeque<v1::EditRequest>,
    answered: u64,
}

impl EditStream {
    /// Sends an edit, and returns its sequence number, from 1.
    ///
    /// With 256 edits unanswered it first takes the oldest answer. If that is an error, this edit is not sent.
    pub async fn send(&mut self, edit: impl Into<Edit>) -> Result<u64> {
        let request = self.world.prepare_edit(edit.into()).await?;
        if self.unanswered.len() == BACKLOG {
            self.next().await?;
        }
        self.unanswered.push_back(request);
        self.resume().await?;
        Ok(self.answered + self.unanswered.len() as u64)
    }

    /// How many edits have been sent and not answered.
    pub fn unanswered(&self) -> usize {
        self.unanswered.len()
    }

    /// The answer to the oldest unanswered edit, or `None` if there is none. It is cancel-safe.
    ///
    /// After an error with a [`refused_sequence`](crate::Error::refused_sequence) the stream lives on.
    pub async fn next(&mut self) -> Result<Option<v1::EditResponse>> {
        while !self.unanswered.is_empty() {
            self.resume().await?;
            let Some((_, receiver)) = self.link.up() else { continue };
            match receiver.next().await.and_then(|applied| applied.ok_or_else(ended)) {
                Err(error) if error.refused_sequence().is_none() => self.link.lose(error)?,
                answer => {
                    self.link.delivered();
                    self.unanswered.pop_front();
                    self.answered += 1;
                    return answer.map(Some).map_err(|error| error.with_refused_sequence(self.answered));
                }
            }
        }
        Ok(None)
    }

    /// Waits for every answer and returns the last, or stops at the first error.
    pub async fn flush(&mut self) -> Result<Option<v1::EditResponse>> {
        let mut last = None;
        while let Some(applied) = self.next().await? {
            last = Some(applied);
        }
        Ok(last)
    }

    /// Makes sure that there is a call, and that it has been sent every unanswered edit.
    async fn resume(&mut self) -> Result<()> {
        let open = || {
            let world = self.world.clone();
            async move { world.open_edits().await }.boxed()
        };
        self.link.restore(open).await?;
        if let Some((sender, receiver)) = self.link.up() {
            let in_flight = (sender.outbox.sequence - receiver.sequence()) as usize;
            for request in self.unanswered.iter().skip(in_flight) {
                // The receiver will say why the call has ended.
                if sender.send_prepared(request.clone()).await.is_err() {
                    break;
                }
            }
        }
        Ok(())
    }
}
