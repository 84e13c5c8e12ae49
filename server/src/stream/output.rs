//! What a stream does with its frames, from their plan to the connection.

use futures_util::FutureExt;
use oriel_proto::v1::{self, stream_view_response::Kind};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tonic::Code;

use super::Stream;
use super::agenda::FrameRequest;
use crate::error::Error;
use crate::frame::{DetachedFrame, EncodedFrame, Finished, Purpose};

/// What the stream keeps of a frame that is being finished, since it is needed even if the frame fails.
pub(super) struct Ticket {
    order: FrameRequest,
    events: Vec<v1::PresenceEvent>,
}

/// The last frame, raw, until it has been sent again or something has changed.
pub(super) struct LastFrame {
    pub since: Instant,
    frame: EncodedFrame,
    order: FrameRequest,
}

impl Stream {
    pub(super) fn on_begun(&mut self, mut detached: Result<DetachedFrame, Error>) {
        let Some((order, _)) = self.beginning.take() else { return };
        match &mut detached {
            Ok(detached) => {
                self.agenda.confirm(&order);
                if detached.is_playing && self.has_clock(&order.view.spec) {
                    self.invalidate();
                }
                self.planned_revision = detached.frame.header.revision;
                if self.preparing.is_none() && !detached.pending.is_empty() {
                    let (world, jobs) = (self.world.clone(), std::mem::take(&mut detached.pending));
                    self.preparing = Some(async move { world.prepare(jobs).await }.boxed());
                }
            }
            // A world that lacks an asset is not the view's fault.
            Err(error) => self.agenda.abandon(&order, error.code() != Code::FailedPrecondition),
        }
        self.detached = Some((order, detached));
        self.finish_next();
    }

    fn finish_next(&mut self) {
        match self.detached.take_if(|_| self.finishing.is_none()) {
            Some((order, Ok(mut detached))) => {
                let events = std::mem::take(&mut detached.frame.events);
                let work = self.producer.clone().finish(detached, order.key_frame).boxed();
                self.finishing = Some((Ticket { order, events }, work));
            }
            Some((order, Err(error))) => self.fail(&order, error),
            None => {}
        }
        self.release_refusal();
    }

    pub(super) fn on_finished(&mut self, finished: Result<Finished, Error>) {
        let Some((Ticket { order, events }, _)) = self.finishing.take() else { return };
        self.untold_events.extend(events);
        match finished {
            Ok(Finished { encoded, raw }) => {
                self.post(&order, encoded);
                let is_newest = self.follows_world() && self.beginning.is_none() && self.detached.is_none();
                self.last_frame = raw.filter(|_| is_newest).map(|frame| LastFrame {
                    since: Instant::now(),
                    frame,
                    order: order.repeated(),
                });
            }
            Err(error) => {
                self.agenda.abandon(&order, error.code() == Code::ResourceExhausted);
                self.fail(&order, error);
            }
        }
        self.finish_next();
    }

    /// Sends the last frame again, without drawing it again.
    pub(super) fn rest(&mut self) {
        let Some(LastFrame { mut frame, order, .. }) = self.last_frame.take() else { return };
        frame.header.stats.iter_mut().for_each(without_work);
        self.flow.start(Instant::now());
        let encoded = self.producer.clone().encode(frame, order.view.spec.clone(), Purpose::Rest);
        let work = encoded.map(|encoded| Ok(Finished { encoded: encoded?, raw: None })).boxed();
        self.finishing = Some((Ticket { order, events: Vec::new() }, work));
    }

    fn post(&mut self, order: &FrameRequest, mut frame: EncodedFrame) {
        let header = &mut frame.header;
        (header.frame, header.sequence, header.superseded) =
            (self.flow.number(), order.view.sequence, order.superseded);
        frame.events = std::mem::take(&mut self.untold_events);
        self.node.count_frame(&frame.header);
        self.is_failing = false;
        self.outbox
            .extend(frame.into_parts().into_iter().map(|part| v1::StreamViewResponse { kind: Some(Kind::Part(part)) }));
    }

    fn fail(&mut self, order: &FrameRequest, error: Error) {
        self.flow.fail();
        // A view that follows a despawned entity fails at every edit, which is news only once.
        if !std::mem::replace(&mut self.is_failing, true) || order.was_asked_for() {
            self.refuse(order.view.sequence, error);
        }
    }

    pub(super) fn refuse(&mut self, sequence: u64, error: Error) {
        let error = v1::ViewError { sequence, failure: Some(self.node.noted(error).into()) };
        self.outbox.push_back(v1::StreamViewResponse { kind: Some(Kind::Error(error)) });
    }

    pub(super) fn send_one(&mut self, room: mpsc::Permit<'_, v1::StreamViewResponse>) {
        let Some(message) = self.outbox.pop_front() else { return };
        if matches!(&message.kind, Some(Kind::Part(part)) if part.last) {
            self.flow.sent();
        }
        room.send(message);
    }
}

/// Clears what counts work since the last frame, so that a client that adds it up does not count it twice.
fn without_work(stats: &mut v1::FrameStats) {
    stats.timings = None;
    if let Some(extraction) = &mut stats.extraction {
        (extraction.created, extraction.destroyed, extraction.updated) = (0, 0, 0);
    }
    if let Some(lod) = &mut stats.lod {
        lod.switched = 0;
    }
    if let Some(field) = &mut stats.field {
        field.cells_reused += std::mem::take(&mut field.cells_computed);
    }
}
