//! `StreamView`: one task a stream, which listens to its client, its world and its frames under way, all at once.
//!
//! It waits nowhere but in [`Stream::step`], so a client that stops reading stops only its own frames, and what it
//! sends meanwhile is still read and coalesced.

mod agenda;
mod flow;
mod input;
mod output;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use oriel_pipeline::Completeness;
use oriel_proto::v1;
use tokio::sync::watch;
use tokio::time::Instant;
use tonic::Streaming;

use self::agenda::{AcceptedView, Agenda, Backlog, FrameRequest};
use self::flow::Flow;
use self::output::{LastFrame, Ticket};
use crate::adapter::Slot;
use crate::call::{Call, MessageSender};
use crate::error::Error;
use crate::frame::{DetachedFrame, Finished, FrameProducer, Spec};
use crate::node::Node;
use crate::world::HostedWorld;

/// How long nothing must change before a frame is sent again in its `rest_encoding`.
const REST_DELAY: Duration = Duration::from_millis(200);

type Work<T> = BoxFuture<'static, Result<T, Error>>;

/// Serves one stream, from its first message to its end.
pub(crate) async fn serve(
    call: Call,
    mut input: Streaming<v1::StreamViewRequest>,
    outgoing: MessageSender<v1::StreamViewResponse>,
) -> Result<(), Error> {
    let Some(first) = input.message().await? else { return Ok(()) };
    let world = call.world_or_version(&first.world, &first.world_uid).await?;
    call.node.config.limits.check_memory(0)?;
    let mut stream = Stream::new(&call.node, &world, &first, input).await?;
    stream.receive(first);
    // Step by step, so that a frame which failed because the world ended is not sent as an error of its view.
    while !stream.has_ended() {
        world.while_alive(stream.step(&outgoing)).await?;
    }
    Ok(())
}

struct Stream {
    node: Arc<Node>,
    world: Arc<HostedWorld>,
    producer: Arc<FrameProducer>,
    /// It is `None` after the client's half-close.
    input: Option<Streaming<v1::StreamViewRequest>>,
    /// Only a lockstep stream has a backlog.
    backlog: Option<Backlog>,
    agenda: Agenda,
    flow: Flow,
    revisions: watch::Receiver<u64>,
    /// The revision of the last plan.
    planned_revision: u64,

    // A frame goes through these in order. Each is empty unless a frame is there.
    queueing: Option<Work<Slot>>,
    beginning: Option<(FrameRequest, Work<DetachedFrame>)>,
    detached: Option<(FrameRequest, Result<DetachedFrame, Error>)>,
    finishing: Option<(Ticket, Work<Finished>)>,
    outbox: VecDeque<v1::StreamViewResponse>,
    last_frame: Option<LastFrame>,

    /// Builds what the last frame went without.
    preparing: Option<Work<()>>,
    /// Presence events of frames that failed after their plan.
    untold_events: Vec<v1::PresenceEvent>,
    /// In lockstep, a refusal that waits for the frames before it.
    held_refusal: Option<(u64, Error)>,
    /// The last frame failed, and the client knows.
    is_failing: bool,
}

impl Stream {
    async fn new(
        node: &Arc<Node>,
        world: &Arc<HostedWorld>,
        first: &v1::StreamViewRequest,
        input: Streaming<v1::StreamViewRequest>,
    ) -> Result<Self, Error> {
        let pacing = v1::Pacing::try_from(first.pacing).map_err(|error| Error::invalid("pacing", error))?;
        let (completeness, max_fps, backlog) = match pacing {
            v1::Pacing::Lockstep => (Completeness::Complete, Some(f32::INFINITY), Some(Backlog::default())),
            v1::Pacing::Unspecified | v1::Pacing::Latest => (Completeness::Now, first.max_fps, None),
        };
        Ok(Self {
            flow: Flow::new(first.window, max_fps)?,
            node: node.clone(),
            world: world.clone(),
            producer: FrameProducer::streaming(node.adapter.clone(), world.clone(), completeness),
            input: Some(input),
            backlog,
            agenda: Agenda::default(),
            revisions: world.revisions(),
            planned_revision: 0,
            queueing: None,
            beginning: None,
            detached: None,
            finishing: None,
            outbox: VecDeque::new(),
            last_frame: None,
            preparing: None,
            untold_events: Vec::new(),
            held_refusal: None,
            is_failing: false,
        })
    }

    fn has_ended(&self) -> bool {
        let owes_a_frame =
            self.agenda.due().is_some() || self.backlog.as_ref().is_some_and(|backlog| !backlog.is_empty());
        self.input.is_none() && !owes_a_frame && self.flow.is_idle() && self.outbox.is_empty()
    }

    /// Starts what can start, then waits for one thing to happen and deals with it.
    async fn step(&mut self, outgoing: &MessageSender<v1::StreamViewResponse>) -> Result<(), Error> {
        self.admit_from_backlog();
        let alarm = self.start_next();
        let reads = self.can_read()?;
        // An edit during a plan is looked at after it, since the plan may well show it.
        let follows_world = self.follows_world() && !self.agenda.is_stale() && self.beginning.is_none();
        // Input comes last: a flood of it must not keep a frame from its turn at the world, which others queue behind.
        tokio::select! {
            biased;
            detached = or_never(self.beginning.as_mut().map(|(_, work)| work)) => self.on_begun(detached),
            finished = or_never(self.finishing.as_mut().map(|(_, work)| work)) => self.on_finished(finished),
            slot = or_never(self.queueing.as_mut()) => {
                self.queueing = None;
                self.begin(Some(slot?));
            }
            room = outgoing.reserve(), if !self.outbox.is_empty() => self.send_one(room?),
            prepared = or_never(self.preparing.as_mut()) => {
                self.preparing = None;
                prepared?;
                self.invalidate();
            }
            _ = self.revisions.changed(), if follows_world => self.note_revision(),
            () = or_never(alarm.map(tokio::time::sleep_until)) => {}
            message = or_never(self.input.as_mut().map(Streaming::message)), if reads => self.read(message).await?,
        }
        Ok(())
    }

    fn follows_world(&self) -> bool {
        self.backlog.is_none() && self.input.is_some()
    }

    /// Whether the view's time runs by itself.
    fn has_clock(&self, spec: &Spec) -> bool {
        self.backlog.is_none() && spec.view.time_rate != 0.0
    }

    fn invalidate(&mut self) {
        if self.follows_world() {
            self.agenda.invalidate();
        }
    }

    fn note_revision(&mut self) {
        if *self.revisions.borrow_and_update() > self.planned_revision {
            self.invalidate();
        }
    }

    /// Starts the frame that is due, or the rest frame. If only time stands in the way, it says until when.
    fn start_next(&mut self) -> Option<Instant> {
        if self.queueing.is_some() || self.beginning.is_some() || self.detached.is_some() || !self.flow.has_room() {
            return None;
        }
        let due = self.agenda.due().map(|spec| spec.has_pixels());
        let earliest = match (due, &self.last_frame) {
            (Some(_), _) => self.flow.not_before(),
            (None, Some(last_frame)) if self.flow.is_idle() => {
                self.flow.not_before().max(last_frame.since + REST_DELAY)
            }
            (None, _) => return None,
        };
        if earliest > Instant::now() {
            return Some(earliest);
        }
        match due {
            // The view is picked after the wait, so that it is the newest.
            Some(true) => self.queueing = Some(self.producer.clone().slot().boxed()),
            Some(false) => self.begin(None),
            None => self.rest(),
        }
        None
    }

    fn begin(&mut self, slot: Option<Slot>) {
        let Some(order) = self.agenda.take() else { return };
        self.last_frame = None;
        self.flow.start(Instant::now());
        self.planned_revision = *self.revisions.borrow_and_update();
        let asked = order.view.owed_since.unwrap_or_else(std::time::Instant::now);
        let AcceptedView { spec, started, .. } = &order.view;
        let spec = if self.has_clock(spec) { Arc::new(spec.after(started.elapsed())) } else { spec.clone() };
        let work = self.producer.clone().begin(spec, slot, asked, None).boxed();
        self.beginning = Some((order, work));
    }
}

async fn or_never<T>(work: Option<impl Future<Output = T>>) -> T {
    match work {
        Some(work) => work.await,
        None => std::future::pending().await,
    }
}
