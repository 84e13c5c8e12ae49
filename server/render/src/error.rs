//! Why a frame cannot be drawn.

/// One frame failed. The renderer stays usable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RenderError {
    /// The next call builds a new device, so the same packet can be drawn again.
    #[error("the graphics device was lost")]
    DeviceLost,
    #[error("the graphics device is out of memory")]
    OutOfMemory,
    #[error("{what} is {size}, and the adapter's limit is {limit}")]
    TooLarge { what: &'static str, size: u64, limit: u64 },
    /// A fault in the renderer or in the driver.
    #[error("the graphics device refused the frame: {0}")]
    Validation(String),
    #[error("the frame would take the process to {wanted} bytes, and {allowed} are allowed")]
    MemoryLimit { wanted: u64, allowed: u64 },
    #[error("the threads that draw cannot be started: {0}")]
    Threads(String),
    #[error("nobody waits for the frame any more")]
    Cancelled,
}

impl RenderError {
    pub fn check_limit(what: &'static str, size: u64, limit: u64) -> Result<(), Self> {
        if size > limit { Err(Self::TooLarge { what, size, limit }) } else { Ok(()) }
    }
}
