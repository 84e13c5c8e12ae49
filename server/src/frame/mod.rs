//! Makes frames, for `Render` and for streams alike.
//!
//! A frame is begun (planned at the world, then handed to the adapter) and later finished (read back and encoded). A
//! stream begins one while it finishes the one before.

mod draw;
mod encode;
mod parts;
mod spec;

use std::sync::Arc;
use std::time::Instant;

use oriel_pipeline::{Completeness, History, Job, Step};
use oriel_proto::v1;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use self::draw::{Drawn, Pixels, Planned};
pub(crate) use self::encode::Purpose;
use self::encode::Video;
pub(crate) use self::parts::EncodedFrame;
pub(crate) use self::spec::{Spec, parse_view};
use crate::adapter::{Adapter, Slot};
use crate::config::Exceeded;
use crate::error::Error;
use crate::renderer::FieldVolume;
use crate::resources::reservation::Reservation;
use crate::work::cancellable;
use crate::world::{HostedWorld, check_revision};

/// A smaller draw list is built without asking for memory, so that small frames go on when there is none.
const LARGE_DRAW_LIST_BYTES: u64 = 16 << 20;

/// Makes the frames of one call.
pub(crate) struct FrameProducer {
    adapter: Arc<Adapter>,
    world: Arc<HostedWorld>,
    completeness: Completeness,
    /// It is `None` for `Render`, which has no past.
    memory: Option<Memory>,
    video: Mutex<Video>,
}

#[derive(Default)]
struct Memory {
    history: Mutex<History>,
    volume: Mutex<FieldVolume>,
}

/// A frame that no longer needs the world.
pub(crate) struct DetachedFrame {
    spec: Arc<Spec>,
    span: Span,
    /// The frame without its images, their ids, and the header's figures about them.
    pub frame: EncodedFrame,
    /// Preparation that the frame went without.
    pub pending: Vec<Job>,
    /// Whether any entity plays a clip.
    pub is_playing: bool,
    /// A failure to draw is told when the frame is finished, since the plan has been made and remembered.
    pixels: Result<Option<Pixels>, Error>,
}

/// A frame, and the same with its images raw.
pub(crate) struct Finished {
    pub encoded: EncodedFrame,
    pub raw: Option<EncodedFrame>,
}

impl FrameProducer {
    pub fn one_shot(adapter: Arc<Adapter>, world: Arc<HostedWorld>, completeness: Completeness) -> Arc<Self> {
        Arc::new(Self { adapter, world, completeness, memory: None, video: Mutex::default() })
    }

    pub fn streaming(adapter: Arc<Adapter>, world: Arc<HostedWorld>, completeness: Completeness) -> Arc<Self> {
        Arc::new(Self { adapter, world, completeness, memory: Some(Memory::default()), video: Mutex::default() })
    }

    pub async fn slot(self: Arc<Self>) -> Result<Slot, Error> {
        self.adapter.slot(&self.world.lane).await
    }

    /// Plans a frame of the world as it is and starts to draw it, in `slot` if the caller has already waited for one.
    pub async fn begin(
        self: Arc<Self>,
        spec: Arc<Spec>,
        slot: Option<Slot>,
        asked: Instant,
        revision: Option<u64>,
    ) -> Result<DetachedFrame, Error> {
        let span = tracing::debug_span!("frame", world = self.world.id);
        let (plan, slot, reservation) = self.plan(&spec, slot, asked, revision).instrument(span.clone()).await?;
        let header = v1::FrameHeader {
            revision: plan.revision,
            width: spec.view.width,
            height: spec.view.height,
            camera: Some(plan.camera),
            stats: Some(plan.stats),
            complete: plan.complete,
            time: spec.view.time,
            ..Default::default()
        };
        let pixels = match plan.drawing.zip(slot) {
            Some((drawing, slot)) => {
                let planned = Planned { drawing, reservation, field: plan.field, revision: plan.revision };
                let spec = spec.clone();
                let submit = cancellable(move |caller| self.submit(planned, &spec, slot, caller).map(Some));
                submit.instrument(span.clone()).await
            }
            None => Ok(None),
        };
        let frame = EncodedFrame { header, drawn: plan.drawn, events: plan.events, ..Default::default() };
        Ok(DetachedFrame { spec, span, frame, pending: plan.pending, is_playing: plan.is_playing, pixels })
    }

    /// The slot comes first, so that the plan is fresh when it is drawn. It is given up while meshes are prepared.
    async fn plan(
        self: &Arc<Self>,
        spec: &Arc<Spec>,
        mut slot: Option<Slot>,
        asked: Instant,
        revision: Option<u64>,
    ) -> Result<(oriel_pipeline::PlannedFrame, Option<Slot>, Reservation), Error> {
        // A deadline, a shutdown or a client that leaves drops this future, and the plan then stops and frees the world.
        let abandoned = CancellationToken::new();
        let _on_drop = abandoned.clone().drop_guard();
        loop {
            if slot.is_none() && spec.has_pixels() {
                slot = Some(self.clone().slot().await?);
            }
            let (producer, spec, abandoned) = (self.clone(), spec.clone(), abandoned.clone());
            let limits = slot.as_ref().map(|slot| slot.limits.clone());
            let step = self.world.turn(move |pipeline| {
                let waited = milliseconds_since(asked);
                check_revision(revision, pipeline.world().revision())?;
                tracing::debug_span!("extract").in_scope(|| pipeline.settle());
                let _span = tracing::debug_span!("cull").entered();
                let mut history = producer.memory.as_ref().map(|memory| memory.history.lock());
                let reservation = Reservation::default();
                let reserve = |bytes| match limits.filter(|_| bytes >= LARGE_DRAW_LIST_BYTES) {
                    Some(limits) => reservation
                        .grow(bytes, &limits)
                        .map_err(|Exceeded { name, allowed, wanted }| oriel_scene::Error::limit(name, allowed, wanted)),
                    None => Ok(()),
                };
                let step =
                    pipeline.plan(&spec.view, history.as_deref_mut(), producer.completeness, reserve, &|| {
                        abandoned.is_cancelled()
                    })?;
                Ok((step, waited, reservation))
            });
            match step.await? {
                (Step::Done(mut plan), waited, reservation) => {
                    plan.stats.timings.get_or_insert_default().queue_ms = waited;
                    return Ok((plan, slot, reservation));
                }
                (Step::Prepare(jobs), ..) => {
                    slot = None;
                    self.world.prepare(jobs).await?;
                }
            }
        }
    }

    /// Reads the images back and encodes them. Frames must be finished one at a time, in the order of their beginning.
    pub async fn finish(self: Arc<Self>, detached: DetachedFrame, key_frame: bool) -> Result<Finished, Error> {
        let DetachedFrame { spec, span, mut frame, pixels, .. } = detached;
        let Some(pixels) = pixels? else { return Ok(Finished { encoded: frame, raw: None }) };
        let finish = async {
            let mut drawn = match pixels {
                Pixels::Drawn(drawn) => drawn,
                Pixels::Submitted(submitted) => cancellable(|caller| submitted.wait(caller)).await?,
            };
            let _reservation = std::mem::take(&mut drawn.reservation);
            drawn.add_to(&mut frame);
            let raw = spec.rests().then(|| frame.clone());
            Ok(Finished { encoded: self.encode(frame, spec, Purpose::First { key_frame }).await?, raw })
        };
        finish.instrument(span).await
    }
}

impl Drawn {
    fn add_to(self, frame: &mut EncodedFrame) {
        let stats = frame.header.stats.get_or_insert_default();
        stats.field = self.field.or(stats.field);
        stats.draw = Some(self.stats);
        let timings = stats.timings.get_or_insert_default();
        (timings.field_ms, timings.draw_ms, timings.gpu_ms) = (self.field_ms, self.draw_ms, self.gpu_ms);
        (frame.images, frame.ids) = (self.images, self.ids);
    }
}

fn milliseconds_since(start: Instant) -> f32 {
    start.elapsed().as_secs_f32() * 1e3
}
