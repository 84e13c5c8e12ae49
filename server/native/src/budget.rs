//! What a frame may spend.

use std::sync::atomic::{AtomicU64, Ordering};

use oriel_render::{RenderError, Supervisor};

/// A frame asks for memory in steps of this size. Asking costs a system call, and most frames need less.
const STEP_BYTES: u64 = 16 << 20;

pub(crate) struct Budget<'a> {
    supervisor: &'a dyn Supervisor,
    reserved: AtomicU64,
}

impl<'a> Budget<'a> {
    pub fn new(supervisor: &'a dyn Supervisor) -> Self {
        Self { supervisor, reserved: AtomicU64::new(0) }
    }

    pub fn proceed(&self) -> Result<(), RenderError> {
        self.supervisor.proceed()
    }

    /// Comes before allocating `count` values.
    pub fn reserve<T>(&self, count: usize) -> Result<(), RenderError> {
        let bytes = (count as u64).saturating_mul(size_of::<T>() as u64);
        let before = self.reserved.fetch_add(bytes, Ordering::Relaxed);
        if before / STEP_BYTES == (before + bytes) / STEP_BYTES {
            return Ok(());
        }
        self.supervisor.admit(bytes.max(STEP_BYTES))
    }
}
