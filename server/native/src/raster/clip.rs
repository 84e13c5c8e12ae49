//! The primitives that are set up one by one: lines, points, and triangles that cross the near plane or the guard band.

use glam::{DVec3, DVec4, IVec2, Vec2, Vec3};

use super::triangle::{Triangle, Winding};
use super::viewport::GUARD_BAND;
use super::{Rect, SUBPIXELS, Viewport};
use crate::scene::PrimitiveId;

/// Each plane adds at most one corner to a convex polygon. The spare room is for a polygon that rounding has bent.
const MOST_CORNERS: usize = 16;

/// Takes primitives in image space, and adds their triangles to a list.
pub(crate) struct Clipper<'a> {
    pub viewport: &'a Viewport,
    pub scissor: Rect,
    pub triangles: &'a mut Vec<Triangle>,
}

impl Clipper<'_> {
    /// Sutherland and Hodgman's clipping.
    #[inline(never)]
    pub(super) fn triangle(&mut self, corners: [DVec3; 3], winding: Winding, id: PrimitiveId) {
        let Rect { left, top, right, bottom } = self.scissor;
        let sides = self.planes([left, top].map(f64::from), [right, bottom].map(f64::from));
        let is_beyond = |plane: &DVec4| corners.iter().all(|corner| height(plane, corner) < 0.0);
        if sides.iter().any(is_beyond) || !corners.iter().all(|corner| corner.is_finite()) {
            return;
        }
        let (mut polygon, mut count) = ([DVec3::ZERO; MOST_CORNERS], 3);
        polygon[..3].copy_from_slice(&corners);
        for plane in self.guard_planes() {
            let (before, corners) = (polygon, std::mem::take(&mut count));
            for n in 0..corners {
                let (from, to) = (before[n], before[(n + 1) % corners]);
                let kept = (height(&plane, &from) >= 0.0).then_some(from);
                for corner in kept.into_iter().chain(crossing(&plane, from, to)).take(MOST_CORNERS - count) {
                    polygon[count] = corner;
                    count += 1;
                }
            }
        }
        let mut projected = [Vec3::ZERO; MOST_CORNERS];
        projected.iter_mut().zip(&polygon[..count]).for_each(|(projected, &corner)| *projected = self.project(corner));
        self.fan(&projected[..count], winding, id);
    }

    /// A rectangle one pixel wide.
    pub fn line(&mut self, mut ends: [DVec3; 2], id: PrimitiveId) {
        for plane in self.guard_planes() {
            match (ends.map(|end| height(&plane, &end) >= 0.0), crossing(&plane, ends[0], ends[1])) {
                ([true, true], _) => {}
                ([is_first_kept, _], Some(point)) => ends[usize::from(is_first_kept)] = point,
                (_, None) => return,
            }
        }
        let [from, to] = ends.map(|end| self.project(end));
        let Some(along) = (to - from).truncate().try_normalize() else { return };
        let side = (0.5 * along.perp()).extend(0.0);
        self.fan(&[from - side, to - side, to + side, from + side], Winding::Either, id);
    }

    /// A square one pixel wide.
    pub(super) fn point(&mut self, point: DVec3, id: PrimitiveId) {
        if self.guard_planes().iter().all(|plane| height(plane, &point) >= 0.0) {
            let corners = [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];
            self.fan(&corners.map(|corner| self.project(point) + Vec2::from(corner).extend(0.0)), Winding::Either, id);
        }
    }

    fn guard_planes(&self) -> [DVec4; 5] {
        self.planes([-f64::from(GUARD_BAND); 2], (self.viewport.size.as_vec2() + GUARD_BAND).as_dvec2().into())
    }

    /// The near plane and the four sides of a rectangle of pixels, each positive inside.
    fn planes(&self, [left, top]: [f64; 2], [right, bottom]: [f64; 2]) -> [DVec4; 5] {
        let w = if self.viewport.orthographic { DVec4::W } else { DVec4::Z };
        let near = DVec4::Z - DVec4::W * f64::from(self.viewport.near);
        [near, DVec4::X - w * left, w * right - DVec4::X, DVec4::Y - w * top, w * bottom - DVec4::Y]
    }

    /// Returns a point's pixel position and its nearness. It rounds as [`Setup`](super::Setup) does, so that shared
    /// corners stay shared.
    fn project(&self, point: DVec3) -> Vec3 {
        let point = point.as_vec3();
        let nearness = self.viewport.nearness(point.z.max(self.viewport.near));
        let pixel = if self.viewport.orthographic { point.truncate() } else { point.truncate() * nearness };
        let band = Vec2::splat(GUARD_BAND);
        pixel.clamp(-band, self.viewport.size.as_vec2() + band).extend(nearness)
    }

    fn fan(&mut self, polygon: &[Vec3], winding: Winding, id: PrimitiveId) {
        let snap = |value: f32| (value * SUBPIXELS as f32).round_ties_even() as i32;
        for n in 2..polygon.len() {
            let corners = [polygon[0], polygon[n - 1], polygon[n]];
            let [a, b, c] = corners.map(|corner| IVec2::new(snap(corner.x), snap(corner.y)));
            let nearness = corners.map(|corner| corner.z);
            let mut triangle = Triangle { x: [a.x, b.x, c.x], y: [a.y, b.y, c.y], nearness, rect: self.scissor, id };
            if triangle.narrow(self.viewport.sample_reach) {
                self.triangles.extend(triangle.wound(winding));
            }
        }
    }
}

fn height(plane: &DVec4, point: &DVec3) -> f64 {
    plane.dot(point.extend(1.0))
}

/// Where an edge crosses a plane. It is measured from the end inside, so that both triangles of the edge agree.
fn crossing(plane: &DVec4, from: DVec3, to: DVec3) -> Option<DVec3> {
    let (inside, outside) = if height(plane, &from) >= 0.0 { (from, to) } else { (to, from) };
    let (above, below) = (height(plane, &inside), height(plane, &outside));
    (above >= 0.0 && below < 0.0).then(|| inside + (outside - inside) * (above / (above - below)))
}
