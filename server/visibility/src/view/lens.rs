//! One model of perspective, off-centre and orthographic cameras.

use glam::{Mat3A, Vec2, Vec3, Vec3A, Vec3Swizzles, Vec4Swizzles, vec2};
use oriel_scene::Camera;

use super::Window;
use crate::shape::flat::{self, Polygon};
use crate::shape::rounding_at;

/// Openings are widened by this many pixels, for the rasterizer's snapping of vertices.
const MARGIN_PIXELS: f32 = 0.25;
/// Openings are also widened by this many metres, for the rounding in their corners and in the walls around them.
const MARGIN_METRES: f32 = 1e-4;

/// A camera. Its view space is (right, up, depth), with depth growing ahead.
#[derive(Clone, Debug)]
pub(crate) struct CullCamera {
    pub eye: Vec3,
    pub right: Vec3,
    pub up: Vec3,
    pub ahead: Vec3,
    pub orthographic: bool,
    pub near: f32,
    pub far: f32,
    /// The whole picture.
    pub screen: Window,
    pub margin_metres: f32,
    /// How far the true eye is from `eye`, which is rounded.
    pub eye_error: f32,
    view_from_offset: Mat3A,
    pixel: f32,
}

impl CullCamera {
    pub fn new(camera: &Camera) -> Self {
        let axes = camera.world_from_view.matrix3;
        let (min, max) = (vec2(camera.left, camera.bottom), vec2(camera.right, camera.top));
        Self {
            eye: camera.eye,
            right: axes.x_axis.into(),
            up: axes.y_axis.into(),
            ahead: camera.forward(),
            orthographic: camera.orthographic,
            near: camera.near,
            far: camera.far,
            screen: Window::around([min, vec2(min.x, max.y), vec2(max.x, min.y), max]),
            margin_metres: MARGIN_METRES + rounding_at(camera.eye),
            eye_error: camera.eye_offset.length(),
            view_from_offset: Mat3A::from_cols(axes.x_axis, axes.y_axis, -axes.z_axis).transpose(),
            // In a tiny picture a pixel is a wide angle, and far more than rounding needs.
            pixel: ((max - min) / vec2(camera.width as f32, camera.height as f32).max(Vec2::splat(64.0))).max_element(),
        }
    }

    /// The picture, with a margin.
    pub fn whole(&self) -> Window {
        self.screen.grown(MARGIN_PIXELS * self.pixel)
    }

    pub fn to_view(&self, point: Vec3) -> Vec3A {
        self.view_from_offset * Vec3A::from(point - self.eye)
    }

    /// Projects a point from view space to the image plane, whose units are tangents of angles, or metres if
    /// orthographic.
    pub fn project(&self, point: Vec3A) -> Vec2 {
        point.xy() / self.spread(point.z)
    }

    /// The point of the world that shows at `at`, at this depth.
    pub fn unproject(&self, at: Vec2, depth: f32) -> Vec3 {
        self.eye + (self.right * at.x + self.up * at.y) * self.spread(depth) + self.ahead * depth
    }

    /// Metres per unit of the image plane.
    pub fn spread(&self, depth: f32) -> f32 {
        if self.orthographic { 1.0 } else { depth }
    }

    /// Where the rays of the picture's corners start.
    pub fn near_corners(&self) -> [Vec3; 4] {
        self.screen.corners().map(|corner| self.unproject(corner, self.near))
    }

    /// The part of a convex polygon that is in view, in view space.
    pub fn clip(&self, polygon: impl IntoIterator<Item = Vec3>, near: f32) -> Polygon<Vec3A> {
        let mut polygon: Polygon<Vec3A> = polygon.into_iter().map(|point| self.to_view(point)).collect();
        // A little beyond the screen, so that clipping never decides what the margins should.
        let wide = self.screen.grown(2.0 * self.pixel);
        let (min, max) = (wide.min.xy(), wide.max.xy());
        let heights = |point: Vec3A| {
            let (low, high) = (point.xy() - min * self.spread(point.z), max * self.spread(point.z) - point.xy());
            [point.z - near, low.x, high.x, low.y, high.y, self.far - point.z]
        };
        let (mut some_outside, mut all_outside) = (0, u8::MAX);
        for &point in &polygon {
            let outside = heights(point).iter().rev().fold(0, |sides, &height| sides << 1 | u8::from(height < 0.0));
            (some_outside, all_outside) = (some_outside | outside, all_outside & outside);
        }
        if all_outside != 0 {
            return Polygon::new();
        }
        for side in (0..6).filter(|side| some_outside >> side & 1 == 1) {
            polygon = flat::clip(&polygon, |point| heights(point)[side]);
        }
        polygon
    }

    /// Every pixel whose ray may pass through a convex polygon.
    pub fn window_through(&self, polygon: &[Vec3]) -> Window {
        let (mut window, mut nearest, mut farthest) = (Window::EMPTY, f32::INFINITY, 0.0_f32);
        for &corner in polygon {
            let point = self.to_view(corner);
            window = window.union(&Window::around([self.project(point)]));
            (nearest, farthest) = (nearest.min(point.z), farthest.max(point.z));
        }
        if nearest >= self.near && farthest <= self.far && self.screen.contains(&window) {
            return window.grown(self.margin_at(nearest));
        }
        let near = if self.orthographic { self.near - self.margin_metres } else { 0.5 * self.near };
        let seen = self.clip(polygon.iter().copied(), near);
        let nearest = seen.iter().fold(f32::INFINITY, |nearest, point| nearest.min(point.z)).max(near);
        let window =
            Window::around(seen.iter().map(|&point| self.project(Vec3A::from((point.xy(), point.z.max(near))))));
        window.grown(self.margin_at(nearest))
    }

    /// How much to widen an opening at this depth, on the image plane.
    pub fn margin_at(&self, depth: f32) -> f32 {
        MARGIN_PIXELS * self.pixel + self.margin_metres / self.spread(depth)
    }

    /// A window's rectangle in normalised device coordinates, as `[left, bottom, right, top]`.
    pub fn to_device(&self, window: &Window) -> [f32; 4] {
        let (min, size) = (self.screen.min.xy(), self.screen.max.xy() - self.screen.min.xy());
        let [low, high] = [window.min, window.max].map(|corner| (corner.xy() - min) / size * 2.0 - 1.0);
        [low.x, low.y, high.x, high.y]
    }
}
