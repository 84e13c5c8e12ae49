//! What is the same for every pixel of a frame. Positions are relative to the eye, along the world's axes.

use glam::{Vec3, Vec4};
use oriel_render::{Lights, Rays, Variant};
use oriel_scene::Background;

use super::environment::Environment;
use super::field_image::TracedImage;
use super::shadow_pages::SharedPages;
use super::transmission::BehindGlass;
use crate::lanes::*;

pub(crate) struct Uniforms<'a> {
    /// What the camera, the light and the display ask of shading.
    pub flags: Variant,
    pub rays: Rays,
    /// A pixel's side at a depth of one metre, or at any depth when orthographic.
    pub pixel_size: f32,
    /// How many pixels the surfaces that are drawn may be from the true ones.
    pub pixel_error: f32,
    pub exposure: f32,
    pub background: Background,
    pub lights: &'a Lights,
    pub environment: Environment<'a>,
    pub traced: Option<&'a TracedImage>,
    pub pages: Option<&'a SharedPages<'a>>,
    pub behind_glass: Option<&'a BehindGlass>,
}

impl Uniforms<'_> {
    /// The point at a depth behind a pixel. `direction` is that of the pixel's ray.
    #[inline(always)]
    pub fn point_at<S: Simd>(&self, [x, y, depth]: [Floats<S>; 3], direction: Vectors<S>) -> Vectors<S> {
        let along = direction * depth;
        if self.flags.contains(Variant::ORTHOGRAPHIC) { along + ray_through(&self.rays, x, y).origin } else { along }
    }
}

/// The point at a depth behind a pixel is `origin + direction * depth`.
pub(crate) struct Ray<S: Simd> {
    pub origin: Vectors<S>,
    pub direction: Vectors<S>,
}

#[inline(always)]
pub(crate) fn ray_through<S: Simd>(rays: &Rays, x: Floats<S>, y: Floats<S>) -> Ray<S> {
    Ray { origin: on_plane(&rays.origin_from_pixel, x, y), direction: on_plane(&rays.direction_from_pixel, x, y) }
}

#[inline(always)]
fn on_plane<S: Simd>([across, down, corner]: &[Vec4; 3], x: Floats<S>, y: Floats<S>) -> Vectors<S> {
    Vectors::grey(x) * across.truncate() + Vectors::grey(y) * down.truncate() + Vec3::from_slice(corner.as_ref())
}
