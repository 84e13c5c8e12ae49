//! From a plan to raw images. All of it blocks.

use std::time::Instant;

use bytes::Bytes;
use oriel_pipeline::{Adapter, Drawing, FieldJob};
use oriel_proto::v1;
use oriel_render::{FieldVolume, Pending, RenderError};

use super::{Maker, milliseconds_since};
use crate::error::Error;
use crate::gpu::Slot;
use crate::work::Caller;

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
    field: Option<FieldJob>,
    started: Instant,
}

struct Attempt {
    pending: Pending,
    field: Option<v1::FieldStats>,
    field_ms: f32,
}

pub(super) struct Drawn {
    /// In the order of the view's outputs.
    pub images: Vec<Bytes>,
    pub ids: Vec<String>,
    pub stats: v1::DrawStats,
    pub field: Option<v1::FieldStats>,
    pub field_ms: f32,
    pub draw_ms: f32,
}

impl Maker {
    /// The adapter is left drawing, so that the next frame can be made ready meanwhile. A stream waits for a software
    /// adapter, which draws with the cores that would do that: a frame begun so early would only be older when seen.
    pub(super) fn submit(
        &self,
        drawing: Drawing,
        field: Option<FieldJob>,
        slot: Slot,
        caller: &Caller,
    ) -> Result<Pixels, Error> {
        let started = Instant::now();
        let is_software = slot.renderer.adapter().software;
        let adapter = if is_software { Adapter::Software } else { Adapter::Hardware };
        let drawing = tracing::debug_span!("batch").in_scope(|| drawing.finish_for(adapter));
        caller.check()?;
        let work = Work { slot, drawing, field, started };
        let submit = |volume: &mut FieldVolume| work.slot.despite_device_loss(|| work.submit(volume));
        let attempt = match &self.memory {
            Some(memory) => submit(&mut memory.volume.lock())?,
            None if work.field.is_none() => submit(&mut FieldVolume::default())?,
            None => {
                let mut volume = std::mem::take(&mut *self.world.spare_volume.lock());
                let attempt = submit(&mut volume)?;
                *self.world.spare_volume.lock() = volume;
                Attempt { field: attempt.field.map(|field| v1::FieldStats { composites: 1, ..field }), ..attempt }
            }
        };
        let submitted = Box::new(Submitted { work, attempt });
        let waits = is_software && self.memory.is_some();
        Ok(if waits { Pixels::Drawn(submitted.wait()?) } else { Pixels::Submitted(submitted) })
    }
}

impl Work {
    fn submit(&self, volume: &mut FieldVolume) -> Result<Attempt, RenderError> {
        let (renderer, started) = (&self.slot.renderer, Instant::now());
        let update = |job| tracing::debug_span!("field").in_scope(|| renderer.update_field(volume, job));
        let field = self.field.as_ref().map(update).transpose()?;
        let field_ms = if field.is_some() { milliseconds_since(started) } else { 0.0 };
        let _span = tracing::debug_span!("draw").entered();
        Ok(Attempt { pending: renderer.draw(&self.drawing.packet, field.map(|_| &*volume))?, field, field_ms })
    }
}

impl Submitted {
    pub(super) fn wait(self) -> Result<Drawn, Error> {
        let _span = tracing::debug_span!("readback").entered();
        let Self { work, attempt: Attempt { pending, field, field_ms } } = self;
        let mut first = Some(pending);
        let frame = work.slot.despite_device_loss(|| match first.take() {
            Some(pending) => pending.wait(),
            // The stream's own clipmap may have moved on to its next frame.
            None => work.submit(&mut FieldVolume::default())?.pending.wait(),
        })?;
        let hidden_objects = work.drawing.hidden_objects;
        Ok(Drawn {
            images: frame.images.into_iter().map(|(_, image)| image).collect(),
            ids: frame.ids.iter().map(|id| id.to_string()).collect(),
            stats: v1::DrawStats { draw_calls: frame.draw_calls, triangles: frame.triangles, hidden_objects },
            field,
            field_ms,
            draw_ms: milliseconds_since(work.started) - field_ms,
        })
    }
}
