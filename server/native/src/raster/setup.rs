//! Projects a meshlet, and keeps the triangles that face the right way and can own a sample.

use glam::{Affine3A, DVec3, Vec3};
use oriel_render::Variant;

use super::triangle::{Triangle, Winding};
use super::viewport::GUARD_BAND;
use super::{Clipper, Rect, SUBPIXEL_BITS, SUBPIXELS, Viewport};
use crate::assets::Meshlet;
use crate::lanes::*;
use crate::scene::{PrimitiveId, Scene};

/// Stands for the x of a vertex that is before the near plane or beyond the guard band.
const OUTSIDE: i32 = i32::MAX;
/// Room for any vertex that a byte can number, so that no index is checked.
const VERTICES: usize = 256;

/// The projected vertices of one meshlet.
pub(crate) struct Setup {
    image: [[f32; VERTICES]; 3],
    x: [i32; VERTICES],
    y: [i32; VERTICES],
    nearness: [f32; VERTICES],
}

impl Default for Setup {
    fn default() -> Self {
        Self { image: [[0.0; VERTICES]; 3], x: [0; VERTICES], y: [0; VERTICES], nearness: [0.0; VERTICES] }
    }
}

impl Setup {
    /// Adds the triangles of an item that touch `scissor`, in their order. A line or a point becomes two.
    #[inline(never)]
    pub fn run<S: Simd>(
        &mut self,
        simd: S,
        (scene, item): (&Scene, u32),
        (viewport, scissor): (&Viewport, Rect),
        triangles: &mut Vec<Triangle>,
    ) {
        vectorized!(simd, {
            let (batch, instance, meshlet) = scene.parts(&scene.items[item as usize]);
            self.project(simd, meshlet, &scene.relative_from_object(instance), viewport);
            let (first, mut clipper) = (Scene::first_id(item), Clipper { viewport, scissor, triangles });
            if batch.traits.contains(Variant::TRIANGLES) {
                let used = (meshlet.primitives as usize).div_ceil(LANES);
                for (n, corners) in meshlet.corners[..used].iter().enumerate() {
                    self.assemble(
                        simd,
                        corners,
                        first + (n * LANES) as i32,
                        Winding::kept_by(batch.traits),
                        &mut clipper,
                    );
                }
                return;
            }
            for n in 0..meshlet.primitives as usize {
                let [from, to, _] = self.points(&meshlet.corners[n / LANES], n % LANES);
                match batch.traits.contains(Variant::LINES) {
                    true => clipper.line([from, to], first + n as i32),
                    false => clipper.point(from, first + n as i32),
                }
            }
        })
    }

    #[inline(always)]
    fn project<S: Simd>(&mut self, simd: S, meshlet: &Meshlet, relative_from_object: &Affine3A, viewport: &Viewport) {
        let end = viewport.size.as_vec2() + GUARD_BAND;
        for ([x, y, z], at) in meshlet.positions.iter().zip((0..VERTICES).step_by(LANES)) {
            let local =
                Vectors::new(Floats::load_array(simd, *x), Floats::load_array(simd, *y), Floats::load_array(simd, *z));
            // One matrix for both steps would round at the object's distance from the origin, not from the eye.
            let image = transform(&viewport.image_from_relative, transform(relative_from_object, local));
            let (x, y, nearness) = if viewport.orthographic {
                (image.x, image.y, -image.z)
            } else {
                let nearness = 1.0 / image.z;
                (image.x * nearness, image.y * nearness, nearness)
            };
            let inside = image.z.simd_ge(viewport.near)
                & (x.simd_ge(-GUARD_BAND) & x.simd_le(end.x))
                & (y.simd_ge(-GUARD_BAND) & y.simd_le(end.y));
            let lanes = at..at + LANES;
            image.x.store_slice(&mut self.image[0][lanes.clone()]);
            image.y.store_slice(&mut self.image[1][lanes.clone()]);
            image.z.store_slice(&mut self.image[2][lanes.clone()]);
            inside.select(snap(x.only(inside)), Ints::splat(simd, OUTSIDE)).store_slice(&mut self.x[lanes.clone()]);
            snap(y.only(inside)).store_slice(&mut self.y[lanes.clone()]);
            nearness.store_slice(&mut self.nearness[lanes]);
        }
    }

    #[inline(always)]
    fn assemble<S: Simd>(
        &self,
        simd: S,
        corners: &[[u8; LANES]; 3],
        first: PrimitiveId,
        winding: Winding,
        clipper: &mut Clipper,
    ) {
        let [a, b, c] = corners;
        let x = [of_vertices(simd, &self.x, a), of_vertices(simd, &self.x, b), of_vertices(simd, &self.x, c)];
        let y = [of_vertices(simd, &self.y, a), of_vertices(simd, &self.y, b), of_vertices(simd, &self.y, c)];
        let Rect { left, top, right, bottom } = clipper.scissor;
        let (left, right) = span(&x, clipper.viewport.sample_reach, left, right);
        let (top, bottom) = span(&y, clipper.viewport.sample_reach, top, bottom);
        // Rounding keeps the order of the two products or makes them equal, so no triangle is lost to it.
        let clockwise = to_floats(x[1] - x[0]) * to_floats(y[2] - y[0]);
        let counterclockwise = to_floats(x[2] - x[0]) * to_floats(y[1] - y[0]);
        let facing = match winding {
            Winding::Clockwise => bits(clockwise.simd_ge(counterclockwise)),
            Winding::Counterclockwise => bits(clockwise.simd_le(counterclockwise)),
            Winding::Either => u16::MAX,
        };
        let clipped = bits(x[0].max(x[1]).max(x[2]).simd_eq(OUTSIDE));
        for lane in each_lane(facing & bits(left.simd_lt(right) & top.simd_lt(bottom)) | clipped) {
            let id = first + lane as i32;
            if clipped >> lane & 1 != 0 {
                clipper.triangle(self.points(corners, lane), winding, id);
                continue;
            }
            let [a, b, c] = [a[lane], b[lane], c[lane]].map(usize::from);
            let triangle = Triangle {
                x: [self.x[a], self.x[b], self.x[c]],
                y: [self.y[a], self.y[b], self.y[c]],
                nearness: [self.nearness[a], self.nearness[b], self.nearness[c]],
                rect: Rect {
                    left: left[lane] as u16,
                    top: top[lane] as u16,
                    right: right[lane] as u16,
                    bottom: bottom[lane] as u16,
                },
                id,
            };
            if let Some(triangle) = triangle.wound(winding) {
                clipper.triangles.push(triangle);
            }
        }
    }

    /// The corners of one primitive in image space.
    fn points(&self, corners: &[[u8; LANES]; 3], lane: usize) -> [DVec3; 3] {
        let point = |vertex: usize| Vec3::new(self.image[0][vertex], self.image[1][vertex], self.image[2][vertex]);
        [0, 1, 2].map(|corner| point(corners[corner][lane].into()).as_dvec3())
    }
}

#[inline(always)]
fn transform<S: Simd>(Affine3A { matrix3, translation }: &Affine3A, point: Vectors<S>) -> Vectors<S> {
    let rows = matrix3.transpose();
    let linear =
        Vectors::new(point.along(rows.x_axis.into()), point.along(rows.y_axis.into()), point.along(rows.z_axis.into()));
    linear + Vec3::from(*translation)
}

#[inline(always)]
fn snap<S: Simd>(pixels: Floats<S>) -> Ints<S> {
    (pixels * SUBPIXELS as f32).round_ties_even().to_ints()
}

#[inline(always)]
fn of_vertices<S: Simd>(simd: S, values: &[i32; VERTICES], vertices: &[u8; LANES]) -> Ints<S> {
    let mut lanes = [0; LANES];
    for (lane, &vertex) in lanes.iter_mut().zip(vertices) {
        *lane = values[usize::from(vertex)];
    }
    Ints::load_array(simd, lanes)
}

/// Along one axis, the first pixel with a sample between the corners, and the end of those pixels.
#[inline(always)]
fn span<S: Simd>(&[a, b, c]: &[Ints<S>; 3], sample_reach: i32, first: u16, end: u16) -> (Ints<S>, Ints<S>) {
    let low = (a.min(b).min(c) + (SUBPIXELS / 2 - 1 - sample_reach)) >> SUBPIXEL_BITS;
    let high = (a.max(b).max(c) + (SUBPIXELS / 2 + sample_reach)) >> SUBPIXEL_BITS;
    (low.max(i32::from(first)), high.min(i32::from(end)))
}
