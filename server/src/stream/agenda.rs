//! Which view a stream draws next. It knows nothing of time, windows or the GPU.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use oriel_proto::v1;
use prost::Message;

use crate::error::Error;
use crate::frame::Spec;

/// A lockstep stream stops reading when this much waits.
const BACKLOG_BYTES: usize = 16 << 20;

/// A message with a view or a camera.
pub(super) struct ViewMessage {
    pub sequence: u64,
    pub view: Option<v1::View>,
    pub camera: Option<v1::Camera>,
    pub received: Instant,
}

/// A view that passed every check that needs no world.
#[derive(Clone)]
pub(super) struct AcceptedView {
    pub sequence: u64,
    pub spec: Arc<Spec>,
    /// When its clock started. A change of camera alone leaves that running.
    pub started: Instant,
    /// The view's place among the stream's views. Sequence numbers cannot tell it, as the client's need not rise.
    serial: u64,
    /// When it came in, while it is still owed a frame.
    pub owed_since: Option<Instant>,
    /// It cannot fail for want of an entity, or it has been planned once.
    sound: bool,
}

/// A frame to make.
pub(super) struct FrameRequest {
    /// If it was not owed a frame, the world has changed.
    pub view: AcceptedView,
    pub superseded: u32,
    pub key_frame: bool,
}

impl FrameRequest {
    pub fn was_asked_for(&self) -> bool {
        self.view.owed_since.is_some()
    }

    /// The order for sending this one's frame again.
    pub fn repeated(self) -> Self {
        Self { view: AcceptedView { owed_since: None, ..self.view }, superseded: 0, key_frame: false }
    }
}

/// The view of a stream, and whether it is owed a frame.
#[derive(Default)]
pub(super) struct Agenda {
    current: Option<AcceptedView>,
    /// What to go back to if `current` is refused.
    last_good: Option<AcceptedView>,
    /// What a camera applies to until there is a good view: the first may have failed only by its camera.
    draft: v1::View,
    serial: u64,
    superseded: u32,
    stale: bool,
    key_frame: bool,
}

impl Agenda {
    /// Makes the change the stream's view, unless `parse` refuses it.
    pub fn accept(
        &mut self,
        change: ViewMessage,
        parse: impl FnOnce(v1::View) -> Result<Spec, Error>,
    ) -> Result<(), Error> {
        let base = || self.current.as_ref().map_or(&self.draft, |current| &current.spec.message).clone();
        let running = self.current.as_ref().filter(|_| change.view.is_none());
        let started = running.map_or(change.received, |current| current.started);
        let mut view = change.view.unwrap_or_else(base);
        view.camera = change.camera.or(view.camera);
        if self.current.is_none() {
            self.draft = view.clone();
        }
        let spec = Arc::new(parse(view)?);
        let sound = !spec.follows_an_entity();
        self.serial += 1;
        let (serial, owed_since) = (self.serial, Some(change.received));
        let accepted = AcceptedView { sequence: change.sequence, spec, started, serial, owed_since, sound };
        if let Some(replaced) = self.current.replace(accepted) {
            self.superseded = self.superseded.saturating_add(replaced.owed_since.is_some().into());
            if replaced.sound {
                self.last_good = Some(replaced);
            }
        }
        Ok(())
    }

    /// The last frame no longer shows the world as it is.
    pub fn invalidate(&mut self) {
        self.stale = true;
    }

    pub fn is_stale(&self) -> bool {
        self.stale
    }

    pub fn want_key_frame(&mut self) {
        self.key_frame = true;
    }

    pub fn view(&self) -> Option<&Spec> {
        self.current.as_ref().map(|current| &*current.spec)
    }

    /// The view to draw, if a frame is due.
    pub fn due(&self) -> Option<&Spec> {
        self.current.as_ref().filter(|current| self.stale || current.owed_since.is_some()).map(|current| &*current.spec)
    }

    /// Starts a frame of the current view.
    pub fn take(&mut self) -> Option<FrameRequest> {
        let current = self.current.as_mut()?;
        self.stale = false;
        let view = AcceptedView { owed_since: current.owed_since.take(), ..current.clone() };
        let (superseded, key_frame) = (std::mem::take(&mut self.superseded), std::mem::take(&mut self.key_frame));
        Some(FrameRequest { view, superseded, key_frame })
    }

    /// The order's view could be planned, so a later bad one may fall back to it.
    pub fn confirm(&mut self, FrameRequest { view, .. }: &FrameRequest) {
        if let Some(current) = self.current.as_mut().filter(|current| current.serial == view.serial) {
            current.sound = true;
        } else if self.last_good.as_ref().is_none_or(|good| good.serial < view.serial) {
            self.last_good = Some(AcceptedView { owed_since: None, sound: true, ..view.clone() });
        }
    }

    /// The order gave no frame, so what it would have told passes to the next. If a client asked for it and its view is
    /// at fault, the stream goes back to the last good one, if there is any.
    pub fn abandon(&mut self, order: &FrameRequest, view_is_at_fault: bool) {
        self.superseded = self.superseded.saturating_add(order.superseded);
        self.key_frame |= order.key_frame;
        let is_refused =
            |view: &mut AcceptedView| view_is_at_fault && order.was_asked_for() && view.serial == order.view.serial;
        self.last_good.take_if(is_refused);
        if self.current.as_mut().is_some_and(is_refused)
            && let Some(good) = self.last_good.take()
        {
            self.superseded = self.superseded.saturating_sub(good.owed_since.is_some().into());
            self.current = Some(good);
        }
    }
}

/// The messages of a lockstep stream that wait their turn, each with whether a key frame was asked for by then.
#[derive(Default)]
pub(super) struct Backlog {
    changes: VecDeque<(ViewMessage, bool)>,
    bytes: usize,
    key_frame: bool,
}

impl Backlog {
    pub fn push(&mut self, change: Option<ViewMessage>, key_frame: bool) {
        self.key_frame |= key_frame;
        if let Some(change) = change {
            self.bytes += change.bytes();
            self.changes.push_back((change, std::mem::take(&mut self.key_frame)));
        }
    }

    pub fn pop(&mut self) -> Option<(ViewMessage, bool)> {
        self.changes.pop_front().inspect(|(change, _)| self.bytes -= change.bytes())
    }

    pub fn len(&self) -> usize {
        self.changes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= BACKLOG_BYTES
    }
}

impl ViewMessage {
    fn bytes(&self) -> usize {
        let view = self.view.as_ref().map_or(0, Message::encoded_len);
        size_of::<Self>() + view + self.camera.as_ref().map_or(0, Message::encoded_len)
    }
}
