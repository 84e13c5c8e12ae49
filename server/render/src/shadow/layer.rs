//! The planes that a light meets first, at each sample of a page.

use glam::{DVec3, DVec4, Vec4};

use super::address::Frustum;
use super::{PAGE_SAMPLES, PAGE_TEXELS};

/// Triangles that are within this share of a texel of each other's planes have the same plane.
const COPLANAR: f64 = 0.02;
const NO_TRIANGLE: u32 = u32::MAX;
const SAMPLES: usize = PAGE_SAMPLES * PAGE_SAMPLES;

pub struct Layer {
    /// Each has its unit normal, which faces the light, and that normal's product with its points.
    pub planes: Vec<Vec4>,
    /// The samples' places in `planes`, two to a word, in rows of [`Self::ROW_WORDS`]. Empty if there is one plane.
    pub words: Vec<u32>,
    /// For each window, the one plane that all of its samples have, or [`Self::MIXED`].
    pub windows: [u16; Self::WINDOWS * Self::WINDOWS],
}

impl Layer {
    /// Nothing lies behind it.
    pub const NO_PLANE: Vec4 = Vec4::new(0.0, 0.0, 0.0, -1.0);
    pub const ROW_WORDS: usize = PAGE_SAMPLES.div_ceil(2);
    pub const MIXED: u16 = u16::MAX;
    /// A window is a square of this many texels, and half as many again on each side.
    pub const WINDOW_STEP: usize = 8;
    /// Along the side of a page.
    pub const WINDOWS: usize = PAGE_TEXELS / Self::WINDOW_STEP;

    pub(super) fn uniform(plane: Vec4) -> Self {
        Self { planes: vec![plane], words: Vec::new(), windows: [0; _] }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.planes[..]) + size_of_val(&self.words[..])
    }
}

/// A layer while it is drawn.
pub(super) struct DepthBuffer {
    pub nearness: Box<[f32; SAMPLES]>,
    /// Places in `triangles`.
    pub owners: Box<[u32; SAMPLES]>,
    /// Those that have owned a sample, relative to the frustum's origin.
    pub triangles: Vec<[DVec3; 3]>,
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

    pub fn to_layer(&self, frustum: &Frustum) -> Layer {
        if self.triangles.is_empty() {
            return Layer::uniform(Layer::NO_PLANE);
        }
        let mut planes: Vec<DVec4> = Vec::new();
        // One more than there are triangles, for the samples that have none.
        let mut places = vec![Layer::MIXED; self.triangles.len() + 1];
        let mut samples = [[0; 2 * Layer::ROW_WORDS]; PAGE_SAMPLES];
        for (row, owners) in self.owners.chunks_exact(PAGE_SAMPLES).enumerate() {
            let mut column = 0usize;
            for run in owners.chunk_by(|a, b| a == b) {
                let place = &mut places[(run[0] as usize).min(self.triangles.len())];
                if *place == Layer::MIXED {
                    let left = column.checked_sub(1).map(|left| samples[row][left]);
                    let neighbours = [left, row.checked_sub(1).map(|above| samples[above][column])];
                    *place = self.place_of(frustum, row * PAGE_SAMPLES + column, neighbours, &mut planes);
                }
                samples[row][column..column + run.len()].fill(*place);
                column += run.len();
            }
        }
        if let [only] = planes[..] {
            return Layer::uniform(only.as_vec4());
        }
        let pairs = samples.as_flattened().as_chunks().0.iter();
        let words = pairs.map(|&[left, right]| u32::from(left) | u32::from(right) << 16).chain([0]).collect();
        Layer { planes: planes.iter().map(|plane| plane.as_vec4()).collect(), words, windows: windows(&samples) }
    }

    /// The place of the plane at a sample: a neighbour's if its triangle lies in that, and else a new one.
    fn place_of(&self, frustum: &Frustum, sample: usize, neighbours: [Option<u16>; 2], planes: &mut Vec<DVec4>) -> u16 {
        let mut plane = Layer::NO_PLANE.as_dvec4();
        if let Some(corners @ &[a, b, c]) = self.triangles.get(self.owners[sample] as usize) {
            let normal = (b - a).cross(c - a).normalize_or_zero();
            let (from_light, w) = match frustum.lamp_range {
                Some(_) => (a, 1.0 / f64::from(self.nearness[sample])),
                None => (frustum.forward, 1.0),
            };
            let normal = normal * -normal.dot(from_light).signum();
            let holds_it = |&place: &u16| {
                let other = planes[usize::from(place)];
                let is_in = |corner: &DVec3| other.dot(corner.extend(-1.0)).abs() <= COPLANAR * frustum.texel * w;
                other.truncate().dot(normal) > 0.9999 && corners.iter().all(is_in)
            };
            if let Some(place) = neighbours.into_iter().flatten().find(holds_it) {
                return place;
            }
            plane = normal.extend(normal.dot(a));
        }
        planes.push(plane);
        planes.len() as u16 - 1
    }
}

fn windows(samples: &[[u16; 2 * Layer::ROW_WORDS]; PAGE_SAMPLES]) -> [u16; Layer::WINDOWS * Layer::WINDOWS] {
    const MARGIN: usize = Layer::WINDOW_STEP / 2;
    let span = |window: usize| {
        (window * Layer::WINDOW_STEP).saturating_sub(MARGIN)
            ..=((window + 1) * Layer::WINDOW_STEP + MARGIN).min(PAGE_TEXELS)
    };
    std::array::from_fn(|window| {
        let (columns, rows) = (span(window % Layer::WINDOWS), &samples[span(window / Layer::WINDOWS)]);
        let first = rows[0][*columns.start()];
        let differs = |row: &[u16; _]| row[columns.clone()].iter().fold(0, |bits, place| bits | (place ^ first)) != 0;
        if rows.iter().any(differs) { Layer::MIXED } else { first }
    })
}
