//! Choosing an exposure for a picture that would be washed out or black.

use oriel_proto::v1::{self, projection::Kind};

use crate::{RenderTerms, Result, View, World};

/// The longer side of a trial picture, in pixels.
const TRIAL_SIDE: f32 = 96.0;
/// Each trial is this much darker or brighter than the last. Eight bits measure a wider range, so none is skipped.
const STEP: f32 = 32.0;
const MOST_TRIALS: usize = 7;
/// A pixel that is the same at both of these exposures, as an unlit one is, has no say in the choice.
const EXTREMES: [f32; 2] = [1e-12, 1e12];
/// A picture is washed out if a quarter of what is drawn is this many times as bright as white.
const GLARE: f32 = 2.0;
/// It is black if all but a hundredth is darker than this.
const GLOOM: f32 = 0.01;
/// The chosen exposure brings the brightest tenth to about here.
const HIGHLIGHT: f32 = 0.7;

impl World {
    /// An exposure for a view that would be unreadable at 1, as a power of two. `None` if it is readable, or if no
    /// exposure would help. It draws one small trial picture, and a few more for a view that needs them.
    pub async fn readable_exposure(&self, view: impl Into<v1::View>) -> Result<Option<f32>> {
        self.readable_exposure_of_all([view]).await
    }

    /// One exposure for several views, such as frames of a sequence. Their pixels are judged together.
    pub async fn readable_exposure_of_all(
        &self,
        views: impl IntoIterator<Item = impl Into<v1::View>>,
    ) -> Result<Option<f32>> {
        let trials: Vec<_> = views.into_iter().map(|view| trial(view.into())).collect();
        let mut exposure = 1.0 / GLARE;
        let first = self.trial_pixels(&trials, exposure).await?;
        let drawn = brightnesses(first.iter().filter(|pixel| pixel[3] > 0));
        let is_black = percentile(&drawn, 99) < GLOOM * exposure;
        if drawn.last().is_none_or(|&brightest| brightest < 1.0 && !is_black) {
            return Ok(None);
        }
        let (darkest, brightest) =
            (self.trial_pixels(&trials, EXTREMES[0]).await?, self.trial_pixels(&trials, EXTREMES[1]).await?);
        let responds: Vec<bool> = darkest.iter().zip(&brightest).map(|(dark, bright)| dark != bright).collect();
        let exposed = |pixels: &[[u8; 4]]| {
            brightnesses(pixels.iter().zip(&responds).filter_map(|(pixel, responds)| responds.then_some(pixel)))
        };
        let mut light = exposed(&first);
        if light.is_empty() || (percentile(&light, 75) < 1.0 && !is_black) {
            return Ok(None);
        }
        for _ in 0..MOST_TRIALS {
            match percentile(&light, 90) {
                1.0.. => exposure /= STEP,
                ..0.004 => exposure *= STEP,
                measured => return Ok(Some((exposure * HIGHLIGHT / measured).log2().round().exp2())),
            }
            light = exposed(&self.trial_pixels(&trials, exposure).await?);
        }
        Ok(None)
    }

    /// The pixels of all the trials, one picture after another.
    async fn trial_pixels(&self, trials: &[View], exposure: f32) -> Result<Vec<[u8; 4]>> {
        let mut pixels = Vec::new();
        for trial in trials {
            let frame =
                self.render_with(trial.clone().exposure(exposure), RenderTerms::new().allow_incomplete()).await?;
            pixels.extend(frame.color()?.iter());
        }
        Ok(pixels)
    }
}

/// The brightest channel of each pixel, in linear light up to 1, darkest first.
fn brightnesses<'a>(pixels: impl Iterator<Item = &'a [u8; 4]>) -> Vec<f32> {
    let mut channels: Vec<u8> = pixels.map(|&[r, g, b, _]| r.max(g).max(b)).collect();
    channels.sort_unstable();
    channels.into_iter().map(linear).collect()
}

/// The same view, small, and with nothing in it but the light of its surfaces.
fn trial(view: v1::View) -> View {
    let (width, height) = (view.width.unwrap_or(1280) as f32, view.height.unwrap_or(720) as f32);
    let scale = (TRIAL_SIDE / width.max(height)).min(1.0);
    let mut camera = view.camera.unwrap_or_default();
    if let Some(v1::Projection { kind: Some(Kind::Intrinsics(v1::Intrinsics { fx, fy, cx, cy })), .. }) =
        &mut camera.projection
    {
        [fx, fy, cx, cy].into_iter().for_each(|pixels| *pixels *= scale);
    }
    let v1::RenderOptions { shadows, sun, culling, culling_camera, field_center, pixel_error, .. } =
        view.options.unwrap_or_default();
    let options =
        v1::RenderOptions { shadows, sun, culling, culling_camera, field_center, pixel_error, ..Default::default() };
    let small = View::new(camera).size((width * scale).ceil() as u32, (height * scale).ceil() as u32);
    small.time(view.time).options(|own| *own = options).color().background([0.0; 4]).tone_mapping(v1::ToneMapping::None)
}

fn percentile(sorted: &[f32], percent: usize) -> f32 {
    sorted.get(sorted.len() * percent / 100).copied().unwrap_or_default()
}

fn linear(srgb: u8) -> f32 {
    match f32::from(srgb) / 255.0 {
        1.0 => 1.0,
        dark @ ..0.04045 => dark / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    }
}
