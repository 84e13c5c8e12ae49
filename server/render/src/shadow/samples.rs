//! Which of a layer's planes each of its samples has, in as few bytes as will do.

use super::{PAGE_SAMPLES, PAGE_TEXELS};

/// Rows of [`PAGE_SAMPLES`] places among the planes. The first corner of a texel whose corners differ has the bits of
/// its place inverted, so shading sees from one sample whether a texel has one plane.
pub enum PageSamples {
    /// There is one plane.
    Uniform,
    Narrow(Box<[i8]>),
    Wide(Box<[i16]>),
}

impl PageSamples {
    pub(super) fn new(mut places: [[i16; PAGE_SAMPLES]; PAGE_SAMPLES], planes: usize) -> Self {
        const { assert!(PAGE_SAMPLES * PAGE_SAMPLES <= i16::MAX as usize) };
        if planes == 1 {
            return Self::Uniform;
        }
        for row in 0..PAGE_TEXELS {
            let (upper, lower) = (places[row], places[row + 1]);
            for (x, place) in places[row][..PAGE_TEXELS].iter_mut().enumerate() {
                let differs = (upper[x] ^ upper[x + 1]) | (upper[x] ^ lower[x]) | (lower[x] ^ lower[x + 1]) != 0;
                *place ^= -i16::from(differs);
            }
        }
        match i8::try_from(planes - 1) {
            Ok(_) => Self::Narrow(places.as_flattened().iter().map(|&place| place as i8).collect()),
            Err(_) => Self::Wide(places.as_flattened().into()),
        }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Uniform => &[],
            Self::Narrow(samples) => bytemuck::cast_slice(samples),
            Self::Wide(samples) => bytemuck::cast_slice(samples),
        }
    }

    #[inline]
    pub fn place(&self, index: usize) -> usize {
        let sample = match self {
            Self::Uniform => 0,
            Self::Narrow(samples) => samples[index].into(),
            Self::Wide(samples) => samples[index],
        };
        sample.max(!sample) as usize
    }

    /// The places, two to a word, as `shadows.wesl` reads them. None, if there is one plane.
    pub fn to_words(&self) -> Vec<u32> {
        let count = if matches!(self, Self::Uniform) { 0 } else { PAGE_SAMPLES * PAGE_SAMPLES };
        let word = |first: usize| (self.place(first) | self.place((first + 1).min(count - 1)) << 16) as u32;
        (0..count).step_by(2).map(word).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_comes_back_and_only_texels_whose_corners_differ_are_marked() {
        let mut random = fastrand::Rng::with_seed(1);
        for planes in [2, 128, 129, 4000] {
            let mut places = [[planes - 1; PAGE_SAMPLES]; PAGE_SAMPLES];
            for place in 0..planes - 1 {
                places[random.usize(..PAGE_SAMPLES)][random.usize(..PAGE_SAMPLES)] = place;
            }
            let samples = PageSamples::new(places, planes as usize);
            for (x, y) in (0..PAGE_TEXELS).flat_map(|x| (0..PAGE_TEXELS).map(move |y| (x, y))) {
                let index = y * PAGE_SAMPLES + x;
                let is_marked = match &samples {
                    PageSamples::Narrow(samples) => samples[index] < 0,
                    PageSamples::Wide(samples) => samples[index] < 0,
                    PageSamples::Uniform => panic!("there are {planes} planes"),
                };
                let differs = places[y..=y + 1].iter().any(|row| row[x..=x + 1] != [places[y][x]; 2]);
                assert_eq!((samples.place(index), is_marked), (places[y][x] as usize, differs), "{x}, {y}");
            }
        }
    }
}
