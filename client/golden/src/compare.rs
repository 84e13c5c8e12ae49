//! How far two pictures are apart: an error from 0 to 1 at each pixel, summed up by its mean and its worst region.

use glam::Vec3;
use image::RgbaImage;
use oriel_flip::flip;
use serde::{Deserialize, Deserializer, de::Error as _};

use crate::picture::{DEPTH_STEPS_PER_DOUBLING, Output, depth_steps};

/// The side of a region, in pixels: small enough that one small object fills it, large enough that one edge does not.
const REGION: usize = 12;

/// How far a picture is from its reference.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The mean error over the picture.
    pub mean: f32,
    /// The mean error over the picture's worst 12x12 pixels.
    pub region: f32,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Tolerance {
    #[serde(deserialize_with = "share")]
    pub mean: Option<f32>,
    #[serde(deserialize_with = "share")]
    pub region: Option<f32>,
}

fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f32>, D::Error> {
    let value = f32::deserialize(deserializer)?;
    let refusal = || D::Error::custom(format_args!("a tolerance is from 0 to 1, not {value}"));
    (0.0..=1.0).contains(&value).then_some(Some(value)).ok_or_else(refusal)
}

impl Tolerance {
    pub fn or(self, other: Self) -> Self {
        Self { mean: self.mean.or(other.mean), region: self.region.or(other.region) }
    }

    /// The highest score that passes.
    pub fn limit(self) -> Score {
        Score { mean: self.mean.unwrap_or(0.005), region: self.region.unwrap_or(0.08) }
    }
}

impl Score {
    pub(crate) fn exceeds(self, limit: Self) -> bool {
        self.mean > limit.mean || self.region > limit.region
    }

    /// The line that would let this score pass.
    pub(crate) fn passing_tolerance(self, limit: Self) -> String {
        let raised = |score: f32, limit: f32| if score > limit { ((score * 1e3).floor() + 1.0) / 1e3 } else { limit };
        let [mean, region] = [raised(self.mean, limit.mean), raised(self.region, limit.region)].map(|x| x.min(1.0));
        format!("tolerance = {{ mean = {mean}, region = {region} }}")
    }
}

/// The error at each pixel of a picture, from 0 to 1.
pub struct ErrorMap {
    pub(crate) errors: Vec<f32>,
    width: u32,
    height: u32,
}

impl ErrorMap {
    /// Compares two colour pictures as a suite does. Pictures of different sizes cannot be compared.
    pub fn of_color(expected: &RgbaImage, actual: &RgbaImage) -> Option<Self> {
        let comparable = expected.dimensions() == actual.dimensions() && !actual.is_empty();
        comparable.then(|| Self::new(Output::Color, expected, actual))
    }

    /// The pictures must have the same size.
    pub(crate) fn new(output: Output, expected: &RgbaImage, actual: &RgbaImage) -> Self {
        let [before, after] = [expected, actual].map(|picture| picture.as_raw().as_chunks::<4>().0);
        let pairs = before.iter().copied().zip(after.iter().copied());
        let errors = match output {
            Output::Id => pairs.map(|(a, b)| f32::from(a != b)).collect(),
            Output::Depth => {
                let one_percent = (1.01f32.log2() * DEPTH_STEPS_PER_DOUBLING) as u16;
                pairs.map(|(a, b)| f32::from(depth_steps(a).abs_diff(depth_steps(b)) > one_percent)).collect()
            }
            Output::Color | Output::Normal | Output::Occlusion => {
                let alpha = pairs.map(|(a, b)| f32::from(a[3].abs_diff(b[3])) / 255.0);
                flip(expected, actual).into_iter().zip(alpha).map(|(color, alpha)| color.max(alpha)).collect()
            }
        };
        Self { errors, width: actual.width(), height: actual.height() }
    }

    /// The mean error of the picture, and that of its worst region.
    pub fn score(&self) -> Score {
        let (width, height) = (self.width as usize, self.height as usize);
        // Each entry sums the errors above and to the left of it.
        let stride = width + 1;
        let mut sums = vec![0.0f64; stride * (height + 1)];
        for (y, row) in self.errors.chunks(width).enumerate() {
            let mut along = 0.0;
            for (x, &error) in row.iter().enumerate() {
                along += f64::from(error);
                sums[(y + 1) * stride + x + 1] = sums[y * stride + x + 1] + along;
            }
        }
        let (across, down) = (REGION.min(width), REGION.min(height));
        let mut worst = 0.0;
        for (top, bottom) in sums.chunks(stride).zip(sums.chunks(stride).skip(down)) {
            for (left, right) in top.iter().zip(bottom).zip(top[across..].iter().zip(&bottom[across..])) {
                let region = (right.1 - right.0) - (left.1 - left.0);
                worst = if region > worst { region } else { worst };
            }
        }
        let mean = sums[sums.len() - 1] / (width * height) as f64;
        Score { mean: mean as f32, region: (worst / (across * down) as f64) as f32 }
    }

    /// Colours the errors, from black for none, through purple and orange, to pale yellow.
    pub(crate) fn heat_map(&self) -> RgbaImage {
        let stops = [[0, 0, 0], [80, 20, 125], [185, 55, 120], [250, 135, 95], [255, 250, 190]]
            .map(|stop: [u8; 3]| Vec3::from(stop.map(f32::from)));
        let color = |&error: &f32| {
            let along = error.clamp(0.0, 1.0) * 4.0;
            let below = (along as usize).min(3);
            stops[below].lerp(stops[below + 1], along - below as f32).extend(255.0).as_u8vec4().to_array()
        };
        let colors: Vec<_> = self.errors.iter().map(color).collect();
        RgbaImage::from_raw(self.width, self.height, colors.into_flattened()).expect("it has a colour for each error")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_region_is_found_wherever_it_lies() {
        for (left, top) in [(0, 0), (7, 13), (52, 28)] {
            let inside = |i: usize| (left..left + 12).contains(&(i % 64)) && (top..top + 12).contains(&(i / 64));
            let errors = (0..64 * 40).map(|i| if inside(i) { 0.5 } else { 0.0 }).collect();
            let score = ErrorMap { errors, width: 64, height: 40 }.score();
            assert_eq!(score, Score { mean: 72.0 / 2560.0, region: 0.5 });
        }
        assert_eq!(ErrorMap { errors: vec![0.25], width: 1, height: 1 }.score(), Score { mean: 0.25, region: 0.25 });
    }

    #[test]
    fn a_change_of_alpha_alone_counts() {
        let [opaque, clear] = [255, 0].map(|alpha| RgbaImage::from_pixel(16, 16, [9, 9, 9, alpha].into()));
        assert_eq!(ErrorMap::new(Output::Color, &opaque, &clear).score().mean, 1.0);
    }
}
