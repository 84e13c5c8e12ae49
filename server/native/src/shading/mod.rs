//! Shades sixteen pixels at a time.
//!
//! A module that shares its name with a file of `shaders/wesl` is that shader's twin, function for function. No lane's
//! result depends on another lane, so it does not matter which pixels are shaded together.

pub(crate) mod brdf;
pub(crate) mod display;
pub(crate) mod environment;
pub(crate) mod field_ambient;
pub(crate) mod field_debug;
pub(crate) mod field_image;
pub(crate) mod field_lookup;
pub(crate) mod field_sample;
pub(crate) mod field_shadow;
pub(crate) mod field_texel;
pub(crate) mod field_trace;
pub(crate) mod field_window;
pub(crate) mod frame;
pub(crate) mod iridescence;
pub(crate) mod layers;
pub(crate) mod lights;
pub(crate) mod material;
pub(crate) mod sampler;
pub(crate) mod shade;
pub(crate) mod shadow_pages;
pub(crate) mod shadows;
pub(crate) mod sheen;
pub(crate) mod transmission;
pub(crate) mod varyings;
pub(crate) mod vertex;
