//! What a renderer asks of whoever wants a frame.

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
