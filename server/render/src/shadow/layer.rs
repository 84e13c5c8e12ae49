//! The planes that a light meets first, at each sample of a page.

use glam::{DVec3, DVec4, Vec4};

use super::address::Frustum;
use super::{PAGE_SAMPLES, PageSamples};

/// Triangles that are within this share of a texel of each other's planes have the same plane.
const COPLANAR: f64 = 0.02;
/// How far the umbra starts behind the farthest sample. A lit surface is no deeper than that between two samples, unless
/// the light falls on it at under three degrees.
const UMBRA_TEXELS: f64 = 32.0;
const NO_TRIANGLE: u32 = u32::MAX;
const UNPLACED: i16 = -1;
const SAMPLES: usize = PAGE_SAMPLES * PAGE_SAMPLES;

pub struct Layer {
    /// Each has its unit normal, which faces the light, and that normal's product with its points.
    pub planes: Vec<Vec4>,
    pub samples: PageSamples,
}

impl Layer {
    /// Nothing lies behind it.
    pub const NO_PLANE: Vec4 = Vec4::new(0.0, 0.0, 0.0, -1.0);

    pub(super) fn uniform(plane: Vec4) -> Self {
        Self { planes: vec![plane], samples: PageSamples::Uniform }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.planes[..]) + self.samples.bytes().len()
    }
}

/// A layer while it is drawn.
pub(super) struct DepthBuffer {
    pub nearness: Box<[f32; SAMPLES]>,
    /// Places in `triangles`.
    pub owners: Box<[u32; SAMPLES]>,
    /// The triangles that have owned a sample.
    pub triangles: Vec<PageTriangle>,
}

/// A triangle in a [`DepthBuffer`].
pub(super) struct PageTriangle {
    /// The corners are relative to the frustum's origin.
    pub corners: [DVec3; 3],
    /// Whether it is shaded as a curved surface.
    pub is_curved: bool,
    /// Whether it stops all light, all over.
    pub is_solid: bool,
}

impl Default for DepthBuffer {
    fn default() -> Self {
        Self { nearness: Box::new([0.0; _]), owners: Box::new([0; _]), triangles: Vec::new() }
    }
}

impl DepthBuffer {
    pub fn clear(&mut self) {
        self.nearness.fill(f32::NEG_INFINITY);
        self.owners.fill(NO_TRIANGLE);
        self.triangles.clear();
    }

    /// The least nearness of any sample.
    pub fn farthest(&self) -> f32 {
        let (chunks, rest) = self.nearness.as_chunks::<4>();
        chunks.iter().fold(Vec4::splat(rest[0]), |least, &chunk| least.min(chunk.into())).min_element()
    }

    /// The plane beyond which all is dark: see [`Page::umbra`](super::Page::umbra).
    pub fn umbra(&self, frustum: &Frustum) -> Vec4 {
        let farthest = f64::from(self.farthest());
        // A curved surface is lit a little past its own outline, however deep that lies.
        let shows_a_curve = || self.owners.iter().any(|&owner| self.triangles[owner as usize].is_curved);
        if farthest == f64::NEG_INFINITY || (self.triangles.iter().any(|owner| owner.is_curved) && shows_a_curve()) {
            return Layer::NO_PLANE;
        }
        let depth = match frustum.lamp_range {
            Some(_) => (1.0 + UMBRA_TEXELS * frustum.texel) / farthest.max(1e-30),
            None => UMBRA_TEXELS * frustum.texel - farthest,
        };
        (-frustum.forward.extend(depth)).as_vec4()
    }

    /// The shadow of the triangle in the middle: see [`Page::volume`](super::Page::volume).
    pub fn volume(&self, frustum: &Frustum) -> Option<[Vec4; 4]> {
        let [a, b, c] = self.triangles.get(self.owners[SAMPLES / 2] as usize).filter(|owner| owner.is_solid)?.corners;
        let from_light = |point: DVec3| if frustum.lamp_range.is_some() { point } else { frustum.forward };
        let plane = |normal: DVec3, through: DVec3, inward: DVec3| {
            let normal = normal.normalize_or_zero() * normal.dot(inward).signum();
            normal.extend(-normal.dot(through)).as_vec4()
        };
        let side =
            |from: DVec3, to: DVec3, third: DVec3| plane((to - from).cross(from_light(from)), from, third - from);
        Some([plane((b - a).cross(c - a), a, from_light(a)), side(a, b, c), side(b, c, a), side(c, a, b)])
    }

    pub fn to_layer(&self, frustum: &Frustum) -> Layer {
        if self.triangles.is_empty() {
            return Layer::uniform(Layer::NO_PLANE);
        }
        let mut planes: Vec<DVec4> = Vec::new();
        // There is one place more than there are triangles, for the samples that have none.
        let mut places = vec![UNPLACED; self.triangles.len() + 1];
        let mut samples = [[0; PAGE_SAMPLES]; PAGE_SAMPLES];
        for (row, owners) in self.owners.chunks_exact(PAGE_SAMPLES).enumerate() {
            let mut column = 0usize;
            for run in owners.chunk_by(|a, b| a == b) {
                let place = &mut places[(run[0] as usize).min(self.triangles.len())];
                if *place == UNPLACED {
                    let left = column.checked_sub(1).map(|left| samples[row][left]);
                    let neighbours = [left, row.checked_sub(1).map(|above| samples[above][column])];
                    *place = self.place_of(frustum, row * PAGE_SAMPLES + column, neighbours, &mut planes);
                }
                samples[row][column..column + run.len()].fill(*place);
                column += run.len();
            }
        }
        let samples = PageSamples::new(samples, planes.len());
        Layer { planes: planes.iter().map(|plane| plane.as_vec4()).collect(), samples }
    }

    /// The place of the plane at a sample: a neighbour's if its triangle lies in that, and else a new one.
    fn place_of(&self, frustum: &Frustum, sample: usize, neighbours: [Option<i16>; 2], planes: &mut Vec<DVec4>) -> i16 {
        let mut plane = Layer::NO_PLANE.as_dvec4();
        if let Some(&PageTriangle { corners: corners @ [a, b, c], .. }) =
            self.triangles.get(self.owners[sample] as usize)
        {
            let normal = (b - a).cross(c - a).normalize_or_zero();
            let (from_light, w) = match frustum.lamp_range {
                Some(_) => (a, 1.0 / f64::from(self.nearness[sample])),
                None => (frustum.forward, 1.0),
            };
            let normal = normal * -normal.dot(from_light).signum();
            let holds_it = |&place: &i16| {
                let other = planes[place as usize];
                let is_in = |corner: &DVec3| other.dot(corner.extend(-1.0)).abs() <= COPLANAR * frustum.texel * w;
                other.truncate().dot(normal) > 0.9999 && corners.iter().all(is_in)
            };
            if let Some(place) = neighbours.into_iter().flatten().find(holds_it) {
                return place;
            }
            plane = normal.extend(normal.dot(a));
        }
        planes.push(plane);
        planes.len() as i16 - 1
    }
}
