//! Why an adapter cannot be opened, or a frame cannot be drawn.

/// No adapter can be used. The message says what to do about it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "no graphics adapter was found: install a Vulkan driver for your GPU, or the software driver with \
         `apt-get install libvulkan1 mesa-vulkan-drivers`"
    )]
    NoDriver,
    #[error("no adapter matches {wanted:?}; the adapters are: {}", .found.join("; "))]
    NoMatch { wanted: String, found: Vec<String> },
    #[error("software adapters are refused, and there is no other ({}): install your GPU's Vulkan driver", .found.join("; "))]
    OnlySoftware { found: Vec<String> },
    #[error("the adapter {adapter} would not open: {reason}")]
    Device { adapter: String, reason: String },
}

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
}

impl RenderError {
    pub(crate) fn check_limit(what: &'static str, size: u64, limit: u64) -> Result<(), Self> {
        if size > limit { Err(Self::TooLarge { what, size, limit }) } else { Ok(()) }
    }
}

impl From<wgpu::Error> for RenderError {
    fn from(error: wgpu::Error) -> Self {
        match error {
            wgpu::Error::OutOfMemory { .. } => Self::OutOfMemory,
            wgpu::Error::Validation { description, .. } | wgpu::Error::Internal { description, .. } => {
                Self::Validation(description)
            }
        }
    }
}
