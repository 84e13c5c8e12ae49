//! The triangles of one instance that may own a sample, judged without the others.

use glam::{DVec2, DVec3, Vec3, Vec3Swizzles};
use oriel_packet::{Draw, Faces, Instance, Sifted, is_sliver};

use super::face::{DEPTH_SLACK, Face};
use crate::occluder::{self, Occluder};
use crate::samples::Samples;
use crate::screen::{Placed, Rectangle, Screen};

/// A triangle of fewer pixels than this hides too little to be worth its time.
const LEAST_AREA: f64 = 200.0;

pub(super) struct Pile<'a> {
    screen: &'a Screen,
    samples: &'a Samples,
    positions: &'a [Vec3],
    placed: Placed,
    /// Whether the instance may reach out of the view.
    is_clipped: bool,
    pub candidates: Vec<Candidate>,
    occluders: Vec<Occluder>,
}

pub(super) struct Candidate {
    pub indices: [u32; 3],
    /// Which of its pile's it is, if it is large and solid.
    occluder: Option<u32>,
    /// Around every sample that it may cover.
    pub bounds: Rectangle,
    /// Its [nearness](Screen::nearness) is nowhere above this.
    pub nearest: f32,
    /// Whether it may face away, and yet face the camera once its corners are snapped.
    may_turn_over: bool,
}

impl Candidate {
    pub fn is_occluder(&self) -> bool {
        self.occluder.is_some()
    }
}

impl<'a> Pile<'a> {
    pub fn new(screen: &'a Screen, samples: &'a Samples, draw: &'a Draw, instance: &Instance) -> Self {
        let placed = screen.place(&instance.world_from_object, &draw.geometry.bounds);
        let positions = &draw.geometry.positions;
        let is_clipped = !screen.contains(&placed, &draw.geometry.bounds);
        let (candidates, occluders) = (Vec::new(), Vec::new());
        let mut pile = Self { screen, samples, positions, placed, is_clipped, candidates, occluders };
        let front = if draw.faces == Faces::Both { 0.0 } else { occluder::front_turn(draw) };
        let least_area = if draw.is_solid() { LEAST_AREA } else { f64::INFINITY };
        for run in occluder::index_runs(draw) {
            for &indices in run.as_chunks::<3>().0 {
                let points = pile.points(indices);
                let is_whole = points[0].z.min(points[1].z).min(points[2].z) >= screen.near;
                let seen = if is_whole { pile.glance(points, front) } else { pile.glance_at_clipped(points, front) };
                let Some(Glance { bounds, nearest, area, may_turn_over }) = seen else { continue };
                let mut occluder = None;
                if area > least_area {
                    let corners = indices.map(|index| positions[index as usize]);
                    let found = Occluder::of(screen, draw, corners, points, pile.placed.error);
                    occluder = found.is_some().then_some(pile.occluders.len() as u32);
                    pile.occluders.extend(found);
                }
                pile.candidates.push(Candidate { indices, occluder, bounds, nearest: nearest as f32, may_turn_over });
            }
        }
        occluder::shrink(screen, samples, &mut pile.occluders, pile.placed.error);
        pile
    }

    /// Adds the candidates that are `shown`.
    pub fn keep(&self, shown: &[bool], sifted: &mut Sifted) {
        let is_drawn = |kept: &&Candidate| !is_sliver(kept.indices.map(|index| self.positions[index as usize]));
        let kept = self.candidates.iter().zip(shown).filter_map(|(kept, shown)| shown.then_some(kept));
        // Lavapipe culls faces before it snaps them as well as after, but only in a run of triangles of which one is
        // clipped. So whether one that turns over is drawn depends on which others are.
        if self.is_clipped && kept.clone().filter(|kept| kept.may_turn_over).any(|kept| is_drawn(&kept)) {
            sifted.push_whole();
        } else {
            sifted.push(kept.filter(is_drawn).map(|kept| kept.indices));
        }
    }

    pub fn face(&self, candidate: &Candidate) -> Face {
        Face::new(self.screen, self.points(candidate.indices), self.samples.snap, self.placed.error)
    }

    /// For an occluder, functions of `(x, y, 1)` that are all positive only where it is certain to be drawn.
    pub fn solid_sides(&self, candidate: &Candidate) -> Option<[DVec3; 4]> {
        candidate.occluder.map(|index| self.occluders[index as usize].unclipped_sides(self.screen))
    }

    #[inline(always)]
    fn points(&self, [a, b, c]: [u32; 3]) -> [DVec3; 3] {
        let point = |index: u32| self.placed.to_image(self.positions[index as usize]);
        [point(a), point(b), point(c)]
    }

    /// Nothing if it cannot own a sample. `front` is the sign of a drawn triangle's turn, or zero if both are drawn.
    #[inline(always)]
    fn glance(&self, [a, b, c]: [DVec3; 3], front: f64) -> Option<Glance> {
        let (screen, depths) = (self.screen, DVec3::new(a.z, b.z, c.z));
        let scales = if screen.orthographic { DVec3::ONE } else { depths.recip() };
        let (a, b, c) = (a.xy() * scales.x, b.xy() * scales.y, c.xy() * scales.z);
        let (min, max) = (a.min(b).min(c), a.max(b).max(c));
        let drift = self.placed.error * screen.zoom * scales.max_element();
        let (margin, girth) = (self.samples.snap + drift, 2.0 * (max - min).element_sum());
        let (turn, doubt) = ((b - a).perp_dot(c - a), margin * girth);
        // One that is thinner than the margin may be turned over by the rasterizer's rounding.
        if turn * front < -doubt {
            return None;
        }
        let bounds = Some(Rectangle { min: min - margin, max: max + margin }).filter(|all| self.samples.any_in(all))?;
        let nearness = if screen.orthographic { -depths } else { scales };
        let (least, most) = (nearness.min_element(), nearness.max_element());
        let rounding =
            DEPTH_SLACK * least.abs().max(most.abs()) + 2.0 * self.placed.error * scales.max_element().powi(2);
        // A rasterizer follows the plane to samples just outside the triangle.
        let overshoot = (most - least) * doubt / turn.abs();
        let may_turn_over = front != 0.0 && turn * front <= drift * girth;
        Some(Glance { bounds, nearest: most + rounding + overshoot, area: 0.5 * turn.abs(), may_turn_over })
    }

    /// The same for a triangle that reaches the near plane.
    fn glance_at_clipped(&self, points: [DVec3; 3], front: f64) -> Option<Glance> {
        let (screen, error) = (self.screen, self.placed.error);
        let near = screen.near - error;
        let kept = points.into_iter().filter(|point| point.z >= near);
        let crossing = (0..3).map(|n| (points[n], points[(n + 1) % 3])).filter(|(a, b)| (a.z < near) != (b.z < near));
        let cut = crossing.map(|(a, b)| a.lerp(b, (near - a.z) / (b.z - a.z)).with_z(near));
        let around = |point: DVec3| {
            let (at, w) = (point.xy(), screen.w(point.z));
            let margin = self.samples.snap + error * screen.zoom / w;
            if w > 0.0 { (at / w - margin, at / w + margin) } else { (DVec2::NEG_INFINITY, DVec2::INFINITY) }
        };
        let (min, max) = kept.chain(cut).map(around).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let bounds = Some(Rectangle { min, max }).filter(|all| self.samples.any_in(all))?;
        let is_drawn = !Face::new(screen, points, self.samples.snap, error).is_turned_from(front);
        is_drawn.then_some(Glance { bounds, nearest: f64::INFINITY, area: f64::MAX, may_turn_over: false })
    }
}

/// What a quick look at a triangle tells.
struct Glance {
    bounds: Rectangle,
    nearest: f64,
    /// In pixels.
    area: f64,
    may_turn_over: bool,
}
