//! Maps positions to pixels.
//!
//! A point of *image space* is `(x, y, depth)`, where `(x, y) / w` is in pixels from the top left. Under perspective
//! `w` is the depth, and else it is 1. *Nearness* falls with depth, and is linear across the picture of a triangle.

use glam::{Affine3A, Mat3A, UVec2, Vec2, Vec3A, Vec4};
use oriel_scene::Camera;

use super::{Rect, SUBPIXELS};
use crate::assets::Meshlet;

/// The longest side of a picture. With the guard band on both sides, an edge's steps across a tile fit 31 bits.
pub(crate) const MAX_SIDE: u32 = 16_384;
/// How many pixels a triangle may reach beyond the picture before it is clipped.
pub(super) const GUARD_BAND: f32 = 8000.0;

pub(crate) struct Viewport {
    pub size: UVec2,
    pub image_from_relative: Affine3A,
    pub orthographic: bool,
    pub near: f32,
    /// The nearness of the far plane. Buffers are cleared to it, so nothing has to be clipped there.
    pub farthest: f32,
    /// How far the samples of a pixel are from its centre along an axis, in subpixels.
    pub sample_reach: i32,
}

impl Viewport {
    /// Makes the viewport of a picture whose pixels are `divisor` times as wide as the camera's.
    pub fn new(camera: &Camera, divisor: u32, antialias: bool) -> Self {
        let size = UVec2::new(camera.width, camera.height);
        let corner = Vec2::new(camera.left, camera.top);
        let scale = size.as_vec2() / divisor as f32 / (Vec2::new(camera.right, camera.bottom) - corner);
        let shift = Vec3A::from((-corner * scale).extend(0.0));
        let (lean, translation) = if camera.orthographic { (Vec3A::ZERO, shift) } else { (shift, Vec3A::ZERO) };
        let image_from_view = Mat3A::from_cols(Vec3A::X * scale.x, Vec3A::Y * scale.y, -lean - Vec3A::Z);
        let matrix3 = image_from_view * camera.world_from_view.matrix3.transpose();
        Self {
            size: size.map(|side| side.div_ceil(divisor)),
            image_from_relative: Affine3A { matrix3, translation },
            orthographic: camera.orthographic,
            near: camera.near,
            farthest: if camera.orthographic { -camera.far } else { 1.0 / camera.far },
            sample_reach: if antialias { 3 * SUBPIXELS / 8 } else { 0 },
        }
    }

    pub fn rect(&self) -> Rect {
        Rect::new(UVec2::ZERO, self.size)
    }

    #[inline(always)]
    pub fn nearness(&self, depth: f32) -> f32 {
        if self.orthographic { -depth } else { 1.0 / depth }
    }

    /// The inverse of [`Self::nearness`].
    pub fn depth(&self, nearness: f32) -> f32 {
        self.nearness(nearness)
    }

    /// The pixels that a meshlet may touch and a bound on its nearness, unless it is out of view.
    pub(super) fn footprint(&self, meshlet: &Meshlet, relative_from_object: &Affine3A) -> Option<(Rect, f32)> {
        let center = relative_from_object.transform_point3a(meshlet.center);
        let linear = &relative_from_object.matrix3;
        // The box grows by as much as rounding can move a vertex.
        let reach = linear.abs() * (meshlet.center.abs() + meshlet.half_size) + center.abs();
        let slack = self.image_from_relative.matrix3.abs() * Vec3A::splat(4e-7 * reach.max_element());
        let half_size = (self.image_from_relative.matrix3 * *linear).transpose();
        let center = self.image_from_relative.transform_point3a(center);
        // Each coordinate of the eight corners is held in two vectors, one for a face and one for the opposite face.
        let [x, y, depth] = [0, 1, 2].map(|axis| {
            let half = half_size.col(axis) * meshlet.half_size;
            let face = Vec4::new(1.0, -1.0, 1.0, -1.0) * half.x + Vec4::new(1.0, 1.0, -1.0, -1.0) * half.y;
            [center[axis] + face + half.z, center[axis] + face - half.z]
        });
        let least = |[a, b]: [Vec4; 2]| a.min(b).min_element();
        let most = |[a, b]: [Vec4; 2]| a.max(b).max_element();
        let (nearest, farthest) = (least(depth) - slack.z, most(depth) + slack.z);
        if farthest < self.near {
            return None;
        }
        // The margin covers the bias of decals.
        let nearness = self.nearness(nearest.max(self.near) * (1.0 - 1e-4));
        if !self.orthographic && nearest < self.near {
            return Some((self.rect(), nearness));
        }
        let (scales, scale) =
            if self.orthographic { ([Vec4::ONE; 2], 1.0) } else { (depth.map(Vec4::recip), 1.0 / nearest) };
        let [x, y] = [x, y].map(|[a, b]| [a * scales[0], b * scales[1]]);
        let size = self.size.as_vec2();
        // Lines and points are a pixel wide.
        let margin = 1.0 + (slack.truncate() + size * slack.z * f32::from(!self.orthographic)) * scale;
        let min = (Vec2::new(least(x), least(y)) - margin).max(Vec2::ZERO).min(size);
        let end = (Vec2::new(most(x), most(y)) + margin + 1.0).min(size).max(Vec2::ZERO);
        let rect = Rect::new(min.as_uvec2(), end.as_uvec2());
        (!rect.is_empty() && nearness >= self.farthest).then_some((rect, nearness))
    }
}
