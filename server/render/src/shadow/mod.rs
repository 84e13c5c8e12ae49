//! Sharp shadows, as shadow maps of which only the pages that a picture reads are ever drawn.
//!
//! A light has a map at every power of two of detail. A pixel picks the one whose texels are about its own size, so no
//! setting depends on the scene's scale. A page is a function of its light, its address and the casters that reach into
//! it. So it is kept for as long as those stay the same, and the camera does not move it.
//!
//! A texel holds the plane of the triangle that is nearest to the light, and not a depth. A pixel is compared with that
//! plane exactly, which needs no bias: see `shadows.wesl`.

mod address;
mod cache;
mod layer;
mod ledge;
mod page;
mod raster;
mod samples;

pub use self::address::{ShadowSource, key};
pub use self::cache::{FrameShadows, PageName, ShadowCache};
pub use self::layer::Layer;
pub use self::page::{Glass, Page, PageScratch};
pub use self::samples::PageSamples;

/// Texels along the side of a page. They lie between its samples, so that a filter never needs a second page.
pub const PAGE_TEXELS: usize = 64;
/// Samples along the side of a page.
pub const PAGE_SAMPLES: usize = PAGE_TEXELS + 1;
