//! Why an adapter cannot be opened.

use oriel_render::RenderError;

/// No adapter can be used. The message says what to do about it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "no Vulkan or Metal adapter was found: install your GPU's driver, or for llvmpipe \
         `apt-get install libvulkan1 mesa-vulkan-drivers`. The adapter `native` needs no driver"
    )]
    NoDriver,
    #[error("no adapter matches {wanted:?}; the adapters are: native; {}", .found.join("; "))]
    NoMatch { wanted: String, found: Vec<String> },
    #[error("software adapters are refused, and there is no other ({}): install your GPU's Vulkan driver", .found.join("; "))]
    OnlySoftware { found: Vec<String> },
    #[error("the adapter {adapter} would not open: {reason}")]
    Device { adapter: String, reason: String },
}

pub(crate) fn from_wgpu(error: wgpu::Error) -> RenderError {
    match error {
        wgpu::Error::OutOfMemory { .. } => RenderError::OutOfMemory,
        wgpu::Error::Validation { description, .. } | wgpu::Error::Internal { description, .. } => {
            RenderError::Validation(description)
        }
    }
}
