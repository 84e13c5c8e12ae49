//! The planes that a light meets first, at each sample of a page.

use glam::{DVec3, DVec4, Vec4};

use super::address::Frustum;
use super::{PAGE_SAMPLES, PAGE_TEXELS};

/// Triangles that are within this share of a texel of each other's planes have the same plane.
const COPLANAR: f64 = 0.02;
/// How far the umbra starts behind the farthest sample. A lit surface is no deeper than that between two samples, unless
/// the light falls on it at under three degrees.
const UMBRA_TEXELS: f64 = 32.0;
const NO_TRIANGLE: u32 = u32::MAX;
const UNPLACED: u16 = u16::MAX;
const SAMPLES: usize = PAGE_SAMPLES * PAGE_SAMPLES;

pub struct Layer {
    /// Each has its unit normal, which faces the light, and that normal's product with its points.
    pub planes: Vec<Vec4>,
    /// The samples, two to a word, in rows of [`Self::ROW_WORDS`]. Empty if there is one plane. Each has its place in
    /// `planes`, and above [`Self::PLACE_BITS`] the clearance of the texel that it is the first corner of.
    pub words: Vec<u32>,
}

impl Layer {
    /// Nothing lies behind it.
    pub const NO_PLANE: Vec4 = Vec4::new(0.0, 0.0, 0.0, -1.0);
    pub const ROW_WORDS: usize = PAGE_SAMPLES.div_ceil(2);
    pub const PLACE_BITS: u32 = 13;
    /// By a texel's clearance, how many texels from it the nearest one is whose corners differ, at least.
    pub const CLEARANCES: [u8; 8] = [0, 1, 2, 3, 4, 6, 9, 16];

    pub(super) fn uniform(plane: Vec4) -> Self {
        Self { planes: vec![plane], words: Vec::new() }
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
    /// For each of them, whether it is shaded as a curved surface.
    pub are_curved: Vec<bool>,
}

impl Default for DepthBuffer {
    fn default() -> Self {
        Self { nearness: Box::new([0.0; _]), owners: Box::new([0; _]), triangles: Vec::new(), are_curved: Vec::new() }
    }
}

impl DepthBuffer {
    pub fn clear(&mut self) {
        self.nearness.fill(f32::NEG_INFINITY);
        self.owners.fill(NO_TRIANGLE);
        self.triangles.clear();
        self.are_curved.clear();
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
        if farthest == f64::NEG_INFINITY || self.owners.iter().any(|&owner| self.are_curved[owner as usize]) {
            return Layer::NO_PLANE;
        }
        let depth = match frustum.lamp_range {
            Some(_) => (1.0 + UMBRA_TEXELS * frustum.texel) / farthest.max(1e-30),
            None => UMBRA_TEXELS * frustum.texel - farthest,
        };
        (-frustum.forward.extend(depth)).as_vec4()
    }

    pub fn to_layer(&self, frustum: &Frustum) -> Layer {
        if self.triangles.is_empty() {
            return Layer::uniform(Layer::NO_PLANE);
        }
        let mut planes: Vec<DVec4> = Vec::new();
        // One more than there are triangles, for the samples that have none.
        let mut places = vec![UNPLACED; self.triangles.len() + 1];
        let mut samples = [[0; 2 * Layer::ROW_WORDS]; PAGE_SAMPLES];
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
        if let [only] = planes[..] {
            return Layer::uniform(only.as_vec4());
        }
        mark_clearances(&mut samples);
        let pairs = samples.as_flattened().as_chunks().0.iter();
        let words = pairs.map(|&[left, right]| u32::from(left) | u32::from(right) << 16).chain([0]).collect();
        Layer { planes: planes.iter().map(|plane| plane.as_vec4()).collect(), words }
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

/// Lets shading see from one sample that all of a block's pixels have the same plane.
fn mark_clearances(samples: &mut [[u16; 2 * Layer::ROW_WORDS]; PAGE_SAMPLES]) {
    const { assert!(SAMPLES <= 1 << Layer::PLACE_BITS) };
    // For each texel, whether its corners differ; and as that is spread, whether those of one near it do.
    let mut near: [u64; PAGE_TEXELS] = std::array::from_fn(|row| {
        let (upper, lower) = (&samples[row], &samples[row + 1]);
        let differs: [u8; PAGE_TEXELS] = std::array::from_fn(|x| {
            u8::from((upper[x] ^ upper[x + 1]) | (upper[x] ^ lower[x]) | (lower[x] ^ lower[x + 1]) != 0)
        });
        // The product gathers the low bits of eight bytes in its top byte.
        let eights = differs
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56);
        eights.rev().fold(0, |bits, eight| bits << 8 | eight)
    });
    let (mut clearances, mut reach) = ([[0u64; 3]; PAGE_TEXELS], 1);
    for (clearance, &least) in Layer::CLEARANCES.iter().enumerate().skip(1) {
        for _ in std::mem::replace(&mut reach, least)..least {
            let wide = near.map(|bits| bits | bits << 1 | bits >> 1);
            near = std::array::from_fn(|row| {
                wide[row.saturating_sub(1)] | wide[row] | wide[(row + 1).min(PAGE_TEXELS - 1)]
            });
        }
        for (digits, near) in clearances.iter_mut().zip(near) {
            for (n, digit) in digits.iter_mut().enumerate() {
                *digit = if clearance >> n & 1 == 1 { *digit | !near } else { *digit & near };
            }
        }
    }
    for (row, digits) in samples.iter_mut().zip(clearances) {
        for (n, sixteen) in row.as_chunks_mut::<16>().0.iter_mut().enumerate() {
            for (digit, bits) in (Layer::PLACE_BITS..).zip(digits.map(|bits| (bits >> (16 * n)) as u16)) {
                sixteen.iter_mut().zip(0..).for_each(|(sample, x)| *sample |= u16::from(bits & 1 << x != 0) << digit);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clearance_is_the_widest_that_holds_one_plane() {
        let mut random = fastrand::Rng::with_seed(1);
        for blots in 0..12 {
            let mut places = [[0; 2 * Layer::ROW_WORDS]; PAGE_SAMPLES];
            for place in 1..=blots {
                places[random.usize(..PAGE_SAMPLES)][random.usize(..PAGE_SAMPLES)] = place;
            }
            let mut marked = places;
            mark_clearances(&mut marked);
            for (x, y) in (0..PAGE_TEXELS).flat_map(|x| (0..PAGE_TEXELS).map(move |y| (x, y))) {
                let is_clear = |&texels: &u8| {
                    let span = |at: usize| {
                        (at + 1).saturating_sub(texels.into())..=(at + usize::from(texels)).min(PAGE_TEXELS)
                    };
                    places[span(y)].iter().all(|row| row[span(x)].iter().all(|&place| place == places[y][x]))
                };
                let clearance = Layer::CLEARANCES.iter().rposition(is_clear).unwrap() as u16;
                assert_eq!(marked[y][x], places[y][x] | clearance << Layer::PLACE_BITS, "{x}, {y}");
            }
        }
    }
}
