//! What a stream does with its client's messages.

use std::time::Instant;

use futures_util::FutureExt;
use oriel_proto::v1;
use tonic::Status;

use super::Stream;
use super::agenda::ViewMessage;
use crate::error::Error;
use crate::frame::Spec;

/// The most messages that are read in a row before the stream looks at anything else.
const MESSAGES_IN_A_ROW: usize = 256;
/// A stream stops reading when its client leaves this many messages unread. Only refusals can pile up so.
const UNREAD_MESSAGES: usize = 16_384;

type Received = Result<Option<v1::StreamViewRequest>, Status>;

impl Stream {
    pub(super) fn can_read(&self) -> Result<bool, Error> {
        match &self.backlog {
            // The acknowledgement that would help is behind messages for which there is no room.
            Some(backlog) if backlog.is_full() && self.flow.waits_for_client() => Err(Error::Backlog(backlog.len())),
            Some(backlog) => Ok(!backlog.is_full()),
            None => Ok(self.outbox.len() < UNREAD_MESSAGES),
        }
    }

    /// Takes in a message and those that have arrived behind it, so that the next frame shows the newest.
    pub(super) async fn read(&mut self, first: Received) -> Result<(), Error> {
        self.take_in(first)?;
        for _ in 1..MESSAGES_IN_A_ROW {
            let reads = self.can_read()?;
            match self.input.as_mut().filter(|_| reads).and_then(|input| input.message().now_or_never()) {
                Some(next) => self.take_in(next)?,
                None => return Ok(()),
            }
        }
        tokio::task::yield_now().await;
        Ok(())
    }

    fn take_in(&mut self, received: Received) -> Result<(), Error> {
        match received? {
            Some(message) => self.receive(message),
            None => {
                // An edit that came before the half-close is owed its frame, and a later one is not.
                self.note_revision();
                self.flow.open_window();
                (self.input, self.last_frame) = (None, None);
            }
        }
        Ok(())
    }

    pub(super) fn receive(&mut self, message: v1::StreamViewRequest) {
        let v1::StreamViewRequest { sequence, view, camera, ack_frame, key_frame, .. } = message;
        self.flow.acknowledge(ack_frame);
        let change = (view.is_some() || camera.is_some()).then(|| ViewMessage {
            sequence,
            view,
            camera,
            received: Instant::now(),
        });
        if let Some(backlog) = &mut self.backlog {
            backlog.push(change, key_frame);
            return;
        }
        if let Some(Err(error)) = change.map(|change| self.accept(change)) {
            self.refuse(sequence, error);
        }
        if key_frame {
            self.agenda.want_key_frame();
            // Whoever asks cannot decode what it has, and a settled view would send it nothing more.
            if self.agenda.view().is_some_and(Spec::is_video) {
                self.invalidate();
            }
        }
    }

    /// In lockstep, makes the next message the view once the one before has been planned.
    pub(super) fn admit_from_backlog(&mut self) {
        while self.agenda.due().is_none()
            && self.beginning.is_none()
            && self.held_refusal.is_none()
            && self.outbox.len() < UNREAD_MESSAGES
            && let Some((change, key_frame)) = self.backlog.as_mut().and_then(|backlog| backlog.pop())
        {
            if key_frame {
                self.agenda.want_key_frame();
            }
            let sequence = change.sequence;
            self.held_refusal = self.accept(change).err().map(|error| (sequence, error));
            self.release_refusal();
        }
    }

    /// In lockstep, a refusal comes after the frames that were asked for before it.
    pub(super) fn release_refusal(&mut self) {
        if self.detached.is_none()
            && self.finishing.is_none()
            && let Some((sequence, error)) = self.held_refusal.take()
        {
            self.refuse(sequence, error);
        }
    }

    fn accept(&mut self, change: ViewMessage) -> Result<(), Error> {
        self.agenda.accept(change, |view| Spec::parse(Some(view), &self.node.config.limits))
    }
}
