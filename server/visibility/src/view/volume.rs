//! The space that shows in a window, and tests of boxes against it.

use std::hash::Hash;

use glam::{Vec3, Vec4, vec4};
use oriel_scene::Aabb;

use super::{Lens, Window};
use crate::shape::{BoxTree, Overlap};

/// Four planes, a lane each. Inside is where `normal.dot(p - eye) + offset` is not negative.
#[derive(Clone, Copy)]
struct Planes {
    normal: [Vec4; 3],
    offset: Vec4,
}

impl Planes {
    /// The height of the corner that `pick` prefers. Rounding is monotonic, so a box never beats one around it.
    #[inline(always)]
    fn height(&self, min: Vec3, max: Vec3, pick: impl Fn(Vec4, Vec4) -> Vec4) -> Vec4 {
        let [x, y, z] = self.normal;
        pick(x * min.x, x * max.x) + pick(y * min.y, y * max.y) + pick(z * min.z, z * max.z) + self.offset
    }
}

pub(crate) struct ViewVolume {
    eye: Vec3,
    /// The upright sides, the diagonal ones, and the two ends.
    planes: [Planes; 3],
}

impl ViewVolume {
    pub fn new(lens: &Lens, window: &Window) -> Self {
        let (min, max) = (window.min, window.max);
        let sides = |across: Vec4, upward: Vec4, bound: Vec4| {
            let (tilt, offset) = if lens.orthographic { (Vec4::ZERO, bound) } else { (bound, Vec4::ZERO) };
            let normal =
                [0, 1, 2].map(|axis| across * lens.right[axis] + upward * lens.up[axis] + tilt * lens.ahead[axis]);
            // No normal is longer than this, so the true eye's planes lie within these.
            let longest = tilt.abs().min(Vec4::splat(f32::MAX)) + 2.0;
            Planes { normal, offset: offset + longest * lens.eye_error }
        };
        let upright = sides(vec4(1.0, -1.0, 0.0, 0.0), vec4(0.0, 0.0, 1.0, -1.0), vec4(-min.x, max.x, -min.y, max.y));
        let diagonal =
            sides(vec4(1.0, -1.0, 1.0, -1.0), vec4(1.0, -1.0, -1.0, 1.0), vec4(-min.z, max.z, -min.w, max.w));
        let ends = Planes {
            normal: lens.ahead.to_array().map(|part| vec4(part, -part, 0.0, 0.0)),
            offset: vec4(-lens.near, lens.far, 0.0, 0.0) + lens.margin_metres,
        };
        Self { eye: lens.eye, planes: [upright, diagonal, ends] }
    }

    /// Everything that the camera has in view.
    pub fn whole(lens: &Lens) -> Self {
        Self::new(lens, &lens.whole())
    }

    #[inline]
    pub fn meets(&self, bounds: &Aabb) -> bool {
        let (min, max) = (bounds.min - self.eye, bounds.max - self.eye);
        let [a, b, c] = &self.planes;
        let height = |planes: &Planes| planes.height(min, max, Vec4::max);
        !(height(a).cmplt(Vec4::ZERO).any() || height(b).min(height(c)).cmplt(Vec4::ZERO).any())
    }

    /// Whether it may meet a box or its shadow. `light` is a position and 1, or the way to the light and 0.
    pub fn meets_shadow(&self, bounds: &Aabb, light: Vec4) -> bool {
        let (min, max, from) = (bounds.min - self.eye, bounds.max - self.eye, light.truncate() - self.eye * light.w);
        !self.planes.iter().any(|planes| {
            let ([x, y, z], height) = (planes.normal, planes.height(min, max, Vec4::max));
            let of_light = x * from.x + y * from.y + z * from.z + planes.offset * light.w;
            // The box is outside a plane, and its shadow leads no nearer to it.
            (height.cmplt(Vec4::ZERO) & (height * light.w).cmple(of_light)).any()
        })
    }

    #[inline]
    fn classify(&self, bounds: &Aabb) -> Overlap {
        let (min, max) = (bounds.min - self.eye, bounds.max - self.eye);
        if !self.meets(bounds) {
            Overlap::Outside
        } else if self.planes.iter().all(|planes| planes.height(min, max, Vec4::min).cmpge(Vec4::ZERO).all()) {
            Overlap::Inside
        } else {
            Overlap::Partial
        }
    }

    /// Visits the boxes of `tree` that it meets.
    pub fn search<K: Copy + Eq + Hash>(&self, tree: &BoxTree<K>, visit: impl FnMut(K, &Aabb)) {
        tree.search(|bounds| self.classify(bounds), |bounds| self.meets(bounds), visit);
    }
}
