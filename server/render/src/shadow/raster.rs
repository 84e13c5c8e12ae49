//! Finds the samples of a page that a triangle covers.
//!
//! Edges are lines in homogeneous coordinates, so nothing is clipped. Two triangles get the same line for the edge that
//! they share, but for its sign, so a sample on it belongs to just one of them.

use std::ops::Range;

use glam::{DVec2, DVec3, Vec3};

use super::address::Frustum;
use super::{PAGE_SAMPLES, PAGE_TEXELS};

/// A lamp that is within this share of its coordinates of a triangle's plane lies in it, and shines on both sides.
const IN_PLANE: f64 = 2e-7;

pub(super) struct Projected {
    /// Each edge function is positive inside. Over their sum, they are the weights of the opposite corners.
    edges: [DVec3; 3],
    /// Grows towards the light, and is linear across the page.
    nearness: DVec3,
    rows: Range<usize>,
    /// Whether the light sees its corners run counter-clockwise.
    pub is_front: bool,
}

impl Projected {
    /// `corners` are relative to the frustum's origin. Nothing, if it surely covers no sample.
    #[inline]
    pub fn new(frustum: &Frustum, corners: &[DVec3; 3]) -> Option<Self> {
        let [a, b, c] = corners.map(|corner| DVec3::from(frustum.rows.map(|row| row.dot(corner.extend(1.0)))));
        let mut rows = 0..PAGE_SAMPLES;
        if a.z.min(b.z).min(c.z) > 0.0 {
            let [p, q, r] = [a, b, c].map(|corner| corner.truncate() * (1.0 / corner.z));
            let (min, max) = (p.min(q).min(r) - 1e-6, p.max(q).max(r) + 1e-6);
            rows = samples_below(min.y)..samples_below(max.y);
            if rows.is_empty() || samples_below(min.x) == samples_below(max.x) {
                return None;
            }
        } else if a.z.max(b.z).max(c.z) <= 0.0 {
            return None;
        }
        let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
        let facing = -normal.dot(if frustum.lamp_range.is_some() { corners[0] } else { frustum.forward });
        if frustum.lamp_range.is_some() {
            let size = frustum.origin.abs().max_element().min(1e3) + corners[0].abs().max_element();
            if facing * facing <= normal.length_squared() * (IN_PLANE * size) * (IN_PLANE * size) {
                return None;
            }
        }
        let edges = [b.cross(c), c.cross(a), a.cross(b)];
        let determinant = edges[0].dot(a);
        let heights =
            corners.map(|corner| if frustum.lamp_range.is_some() { 1.0 } else { -corner.dot(frustum.forward) });
        let nearness = (edges[0] * heights[0] + edges[1] * heights[1] + edges[2] * heights[2]) / determinant;
        let edges = edges.map(|edge| edge * determinant.signum());
        let is_met = nearness.is_finite() && facing != 0.0 && edges.iter().all(|&edge| range_of(edge)[1] >= 0.0);
        is_met.then_some(Self { edges, nearness, rows, is_front: facing > 0.0 })
    }

    /// The least and the most nearness that its plane has in the page.
    #[inline]
    pub fn nearness_range(&self) -> [f32; 2] {
        range_of(self.nearness).map(|nearness| nearness as f32)
    }

    #[inline]
    pub fn fills_page(&self) -> bool {
        self.edges.iter().all(|&edge| range_of(edge)[0] > 0.0)
    }

    /// Visits each row's run of samples, with the nearness at its first and the step from one to the next.
    #[inline]
    pub fn for_each_span(&self, mut visit: impl FnMut(usize, Range<usize>, [f32; 2])) {
        let (mut crossing, mut count) = ([(DVec3::ZERO, 0.0); 3], 0);
        for &edge in self.edges.iter().filter(|&&edge| range_of(edge)[0] <= 0.0) {
            (crossing[count], count) = ((edge, -1.0 / edge.x), count + 1);
        }
        for row in self.rows.clone() {
            let (y, mut span) = (row as f64, 0..PAGE_SAMPLES);
            for &(edge, scale) in &crossing[..count] {
                let rest = edge.y * y + edge.z;
                if edge.x > 0.0 {
                    span.start = span.start.max(samples_below(rest * scale));
                } else if edge.x < 0.0 {
                    span.end = span.end.min(samples_below(rest * scale));
                } else if rest < 0.0 || (rest == 0.0 && edge.y <= 0.0) {
                    span.end = 0;
                }
            }
            if !span.is_empty() {
                let first = self.nearness.dot(DVec3::new(span.start as f64, y, 1.0));
                visit(row, span, [first as f32, self.nearness.x as f32]);
            }
        }
    }

    /// The barycentric weights of the triangle's corners at a sample.
    #[inline]
    pub fn weights(&self, column: usize, row: usize) -> Vec3 {
        let weights = DVec3::from(self.edges.map(|edge| edge.dot(DVec3::new(column as f64, row as f64, 1.0))));
        (weights / weights.element_sum()).as_vec3()
    }
}

/// The least and the most of something linear over a page's samples.
#[inline]
fn range_of(linear: DVec3) -> [f64; 2] {
    let steps = linear.truncate() * PAGE_TEXELS as f64;
    [linear.z + steps.min(DVec2::ZERO).element_sum(), linear.z + steps.max(DVec2::ZERO).element_sum()]
}

/// How many samples of a row or a column lie before a place.
#[inline]
fn samples_below(place: f64) -> usize {
    let whole = (place as i32).clamp(0, PAGE_TEXELS as i32);
    whole as usize + usize::from(place > f64::from(whole))
}
