//! A projected triangle, and which way it turns.

use glam::IVec2;
use oriel_render::Variant;

use super::{Rect, SUBPIXEL_BITS, SUBPIXELS};
use crate::scene::PrimitiveId;

/// A triangle in subpixels, which turns clockwise in the picture.
#[derive(Clone, Copy)]
pub(crate) struct Triangle {
    pub(super) x: [i32; 3],
    pub(super) y: [i32; 3],
    pub(super) nearness: [f32; 3],
    /// The pixels in which it can own a sample.
    pub rect: Rect,
    pub id: PrimitiveId,
}

/// The way that a triangle must turn in the picture to be kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Winding {
    Clockwise,
    Counterclockwise,
    Either,
}

impl Winding {
    pub(super) fn kept_by(traits: Variant) -> Self {
        match traits.contains(Variant::CULL_BACK) == traits.contains(Variant::MIRRORED) {
            _ if !traits.intersects(Variant::CULL_BACK | Variant::CULL_FRONT) => Self::Either,
            true => Self::Clockwise,
            false => Self::Counterclockwise,
        }
    }
}

impl Triangle {
    /// Returns the triangle with its corners ordered for a positive area, or `None` if it has no area or turns the
    /// wrong way.
    #[inline(always)]
    pub(super) fn wound(mut self, winding: Winding) -> Option<Self> {
        let area = self.twice_area();
        if area < 0 {
            self.x.swap(1, 2);
            self.y.swap(1, 2);
            self.nearness.swap(1, 2);
        }
        let wrong = if area < 0 { Winding::Clockwise } else { Winding::Counterclockwise };
        (area != 0 && winding != wrong).then_some(self)
    }

    /// Cuts its rectangle down to the pixels that can have a sample between its corners, if samples lie up to `reach`
    /// subpixels from their centres. Returns whether any is left.
    pub fn narrow(&mut self, reach: i32) -> bool {
        let [a, b, c] = [0, 1, 2].map(|corner| IVec2::new(self.x[corner], self.y[corner]));
        let min = (a.min(b).min(c) + (SUBPIXELS / 2 - 1 - reach)) >> SUBPIXEL_BITS;
        let end = (a.max(b).max(c) + (SUBPIXELS / 2 + reach)) >> SUBPIXEL_BITS;
        self.rect = self.rect.intersection(Rect::new(min.max(IVec2::ZERO).as_uvec2(), end.max(IVec2::ZERO).as_uvec2()));
        !self.rect.is_empty()
    }

    #[inline(always)]
    pub(super) fn twice_area(&self) -> i64 {
        let Self { x, y, .. } = self;
        i64::from(x[1] - x[0]) * i64::from(y[2] - y[0]) - i64::from(x[2] - x[0]) * i64::from(y[1] - y[0])
    }
}
