//! Octagons on the image plane.

use glam::{Vec2, Vec4, vec2, vec4};

/// A part of the picture: bounds on `u`, `v`, `u + v` and `u - v`, in the coordinates of
/// [`CullCamera::project`](super::CullCamera::project).
///
/// Unions and intersections only ever choose among the bounds they are given, so repeating them must come to rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Window {
    pub min: Vec4,
    pub max: Vec4,
}

impl Window {
    pub const EMPTY: Self = Self { min: Vec4::INFINITY, max: Vec4::NEG_INFINITY };

    pub fn around(points: impl IntoIterator<Item = Vec2>) -> Self {
        points.into_iter().fold(Self::EMPTY, |window, Vec2 { x: u, y: v }| {
            let at = vec4(u, v, u + v, u - v);
            window.union(&Self { min: at, max: at })
        })
    }

    pub fn grown(&self, margin: f32) -> Self {
        let margin = vec4(1.0, 1.0, 2.0, 2.0) * margin;
        Self { min: self.min - margin, max: self.max + margin }
    }

    pub fn union(&self, other: &Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    pub fn contains(&self, other: &Self) -> bool {
        (self.min.cmple(other.min) & self.max.cmpge(other.max)).all()
    }

    pub fn is_empty(&self) -> bool {
        self.min.cmpgt(self.max).any()
    }

    /// The corners of the upright rectangle around it, counter-clockwise.
    pub fn corners(&self) -> [Vec2; 4] {
        let (min, max) = (self.min, self.max);
        [vec2(min.x, min.y), vec2(max.x, min.y), vec2(max.x, max.y), vec2(min.x, max.y)]
    }
}
