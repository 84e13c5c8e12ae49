//! What a renderer asks of whoever wants a frame.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::RenderError;

pub trait Supervisor: Sync {
    /// Fails once nobody waits for the frame.
    fn proceed(&self) -> Result<(), RenderError>;

    /// Fails unless the process may grow by this much.
    fn admit(&self, bytes: u64) -> Result<(), RenderError>;
}

/// Lets a frame run to its end, whatever it takes.
pub struct Unsupervised;

impl Supervisor for Unsupervised {
    fn proceed(&self) -> Result<(), RenderError> {
        Ok(())
    }

    fn admit(&self, _: u64) -> Result<(), RenderError> {
        Ok(())
    }
}

/// A frame asks for memory in steps of this size. Asking costs a system call, and most frames need less.
const STEP_BYTES: u64 = 16 << 20;

/// What a frame may spend.
pub struct Budget<'a> {
    supervisor: &'a dyn Supervisor,
    reserved: AtomicU64,
}

impl<'a> Budget<'a> {
    pub fn new(supervisor: &'a dyn Supervisor) -> Self {
        Self { supervisor, reserved: AtomicU64::new(0) }
    }

    /// Comes before allocating `count` values.
    pub fn reserve<T>(&self, count: usize) -> Result<(), RenderError> {
        self.admit((count as u64).saturating_mul(size_of::<T>() as u64))
    }

    #[inline]
    pub fn proceed(&self) -> Result<(), RenderError> {
        self.supervisor.proceed()
    }
}

impl Supervisor for Budget<'_> {
    fn proceed(&self) -> Result<(), RenderError> {
        self.supervisor.proceed()
    }

    fn admit(&self, bytes: u64) -> Result<(), RenderError> {
        let before = self.reserved.fetch_add(bytes, Ordering::Relaxed);
        if before / STEP_BYTES == (before + bytes) / STEP_BYTES {
            return Ok(());
        }
        self.supervisor.admit(bytes.max(STEP_BYTES))
    }
}
