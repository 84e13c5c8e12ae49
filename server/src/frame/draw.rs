//! Draws a plan into raw images. All of this blocks.

use std::time::Instant;

use bytes::Bytes;
use oriel_pipeline::{Drawing, FieldJob, WithGlass};
use oriel_proto::v1;
use oriel_render::RenderError;

use super::{FrameProducer, Spec, milliseconds_since};
use crate::adapter::Slot;
use crate::error::Error;
use crate::renderer::{FieldVolume, Pending};
use crate::resources::reservation::Reservation;
use crate::work::Caller;

/// What a plan leaves to draw.
pub(super) struct Planned {
    pub drawing: Drawing,
    /// The memory for the draw list, until it is finished.
    pub reservation: Reservation,
    pub field: Option<WithGlass<FieldJob>>,
    pub revision: u64,
}

pub(super) enum Pixels {
    Submitted(Box<Submitted>),
    Drawn(Drawn),
}

/// A frame on the adapter, with all that it takes to draw it again on another device.
pub(super) struct Submitted {
    work: Work,
    attempt: Attempt,
}

struct Work {
    slot: Slot,
    drawing: oriel_pipeline::Finished,
    field: Option<WithGlass<FieldJob>>,
    started: Instant,
    has_lost_device: bool,
    reservation: Reservation,
}

struct Attempt {
    pending: Pending,
    field: Option<v1::FieldStats>,
    field_ms: f32,
}

pub(super) struct Drawn {
    /// The images are in the order of the view's outputs.
    pub images: Vec<Bytes>,
    pub ids: Vec<String>,
    pub stats: v1::DrawStats,
    pub field: Option<v1::FieldStats>,
    pub field_ms: f32,
    pub draw_ms: f32,
    pub gpu_ms: f32,
    /// The reserved memory covers encoding too.
    pub reservation: Reservation,
}

impl FrameProducer {
    /// The adapter is left drawing, so that the next frame can be made ready meanwhile. A stream waits for a software
    /// adapter, which draws with the cores that would do that: a frame begun so early would only be older when seen.
    pub(super) fn submit(
        &self,
        Planned { drawing, reservation, field, revision }: Planned,
        spec: &Spec,
        slot: Slot,
        caller: &Caller,
    ) -> Result<Pixels, Error> {
        let started = Instant::now();
        let drawing = tracing::debug_span!("batch").in_scope(|| drawing.finish_for(slot.renderer.culled_for()));
        drop(reservation);
        caller.check()?;
        // The native renderer asks for its images itself, which leaves their encoded copies.
        let bytes = if slot.renderer.gpu().is_some() { spec.peak_bytes() } else { spec.encoded_bytes() };
        let reservation = Reservation::new(if spec.is_large() { bytes } else { 0 }, &slot.limits)?;
        let mut work = Work { slot, drawing, field, started, has_lost_device: false, reservation };
        let reads_field = work.field.is_some();
        let mut submit = |volume: &mut FieldVolume| work.despite_device_loss(|work| work.submit(volume, caller));
        let attempt = match &self.memory {
            Some(memory) => submit(&mut memory.volume.lock())?,
            None if !reads_field => submit(&mut FieldVolume::default())?,
            None => {
                let mut volume = self.world.spare_volume.take();
                let attempt = submit(&mut volume)?;
                self.world.spare_volume.keep(volume, revision);
                Attempt { field: attempt.field.map(|field| v1::FieldStats { composites: 1, ..field }), ..attempt }
            }
        };
        let waits = work.slot.renderer.adapter().software && self.memory.is_some();
        let submitted = Box::new(Submitted { work, attempt });
        Ok(if waits { Pixels::Drawn(submitted.wait(caller)?) } else { Pixels::Submitted(submitted) })
    }
}

impl Work {
    fn submit(&self, volume: &mut FieldVolume, caller: &Caller) -> Result<Attempt, RenderError> {
        let (renderer, started) = (&self.slot.renderer, Instant::now());
        let supervisor = self.slot.supervisor(caller, &self.reservation);
        let update = |job| tracing::debug_span!("field").in_scope(|| renderer.update_field(volume, job, &supervisor));
        let field = self.field.as_ref().map(update).transpose()?;
        let field_ms = if field.is_some() { milliseconds_since(started) } else { 0.0 };
        let _span = tracing::debug_span!("draw").entered();
        let pending = renderer.draw(&self.drawing.packet, field.map(|_| &*volume), &supervisor)?;
        Ok(Attempt { pending, field, field_ms })
    }

    /// Tries again, on a new device, the first time that this frame meets a lost one. A frame that meets two is the
    /// likely cause, and would take every other world's frames down with it once more.
    fn despite_device_loss<T>(
        &mut self,
        mut attempt: impl FnMut(&Self) -> Result<T, RenderError>,
    ) -> Result<T, RenderError> {
        let mut outcome = attempt(self);
        if matches!(outcome, Err(RenderError::DeviceLost)) && !std::mem::replace(&mut self.has_lost_device, true) {
            outcome = attempt(self);
        }
        self.slot.note(outcome.as_ref().err());
        outcome
    }
}

impl Submitted {
    pub(super) fn wait(self, caller: &Caller) -> Result<Drawn, Error> {
        let _span = tracing::debug_span!("readback").entered();
        let Self { mut work, attempt: Attempt { pending, field, field_ms } } = self;
        let mut first = Some(pending);
        let frame = work.despite_device_loss(|work| match first.take() {
            Some(pending) => pending.wait(),
            // The stream's own clipmap may have moved on to its next frame.
            None => work.submit(&mut FieldVolume::default(), caller)?.pending.wait(),
        })?;
        let hidden_objects = work.drawing.hidden_objects + frame.stats.hidden_objects;
        Ok(Drawn {
            images: frame.images.into_iter().map(|(_, image)| image).collect(),
            ids: frame.ids.iter().map(|id| id.to_string()).collect(),
            stats: v1::DrawStats { hidden_objects, ..frame.stats },
            field,
            field_ms,
            draw_ms: milliseconds_since(work.started) - field_ms,
            gpu_ms: frame.gpu_ms,
            reservation: work.reservation,
        })
    }
}
