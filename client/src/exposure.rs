//! Choosing an exposure for a picture that would be washed out or black.

use oriel_proto::v1::{self, projection::Kind};

use crate::{RenderTerms, Result, View, World};

/// The longer side of a trial picture, in pixels.
const TRIAL_SIDE: f32 = 96.0;
/// Each trial is this much darker or brighter than the last. Eight bits measure a wider range, so none is skipped.
const STEP: f32 = 32.0;
const MOST_TRIALS: usize = 7;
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
        let trial = trial(view.into());
        let mut exposure = 1.0 / GLARE;
        let mut light = self.brightnesses(&trial, exposure).await?;
        if light.is_empty() || (percentile(&light, 75) < 1.0 && percentile(&light, 99) >= GLOOM * exposure) {
            return Ok(None);
        }
        for _ in 0..MOST_TRIALS {
            match percentile(&light, 90) {
                1.0.. => exposure /= STEP,
                ..0.004 => exposure *= STEP,
                measured => return Ok(Some((exposure * HIGHLIGHT / measured).log2().round().exp2())),
            }
            light = self.brightnesses(&trial, exposure).await?;
        }
        Ok(None)
    }

    /// The brightest channel of each pixel in which something is drawn, in linear light up to 1, darkest first.
    async fn brightnesses(&self, trial: &View, exposure: f32) -> Result<Vec<f32>> {
        let frame = self.render_with(trial.clone().exposure(exposure), RenderTerms::new().allow_incomplete()).await?;
        let color = frame.color()?;
        let mut drawn: Vec<u8> =
            color.iter().filter(|pixel| pixel[3] > 0).map(|&[r, g, b, _]| r.max(g).max(b)).collect();
        drawn.sort_unstable();
        Ok(drawn.into_iter().map(linear).collect())
    }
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
