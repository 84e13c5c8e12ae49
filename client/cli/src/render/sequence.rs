//! The moments and the angles of several frames.

use anyhow::{Context, ensure};
use oriel_client::View;

use crate::args::value::{self, Time};
use crate::args::{SourceWorld, orbited};

/// More than nine hours at 30 frames a second is taken for a mistake.
const MOST_FRAMES: f64 = 1e6;
const TURN_SECONDS: f64 = 6.0;
/// The exposure is judged from this many frames.
const MOST_SAMPLES: u64 = 8;

/// How a range of times or a turn becomes frames.
#[derive(clap::Args)]
#[command(next_help_heading = "Several frames", about = None, long_about = None)]
pub struct SequenceArgs {
    /// Go once round the subject: in the range of --time, or else in 6 seconds
    #[arg(long, conflicts_with = "camera")]
    pub turntable: bool,
    /// Frames for each second
    #[arg(long, value_name = "RATE", value_parser = value::positive, default_value_t = 30.0)]
    pub fps: f64,
}

/// Frames from a start up to, but without, an end. So a loop or a turn repeats without a stutter.
pub struct Sequence {
    pub frames: u64,
    start: f64,
    /// The world's time from one frame to the next, in seconds.
    step: f64,
    orbits: bool,
}

impl SequenceArgs {
    /// Returns `None` for a single frame. A video without a time or a turn shows the whole animation.
    pub async fn sequence(
        &self,
        opened: &SourceWorld,
        time: Option<Time>,
        is_video: bool,
    ) -> anyhow::Result<Option<Sequence>> {
        let (start, seconds, is_frozen) = match time {
            Some(Time::At(_)) if is_video && !self.turntable => {
                anyhow::bail!("a video needs a range as --time, or --turntable")
            }
            Some(Time::At(_)) | None if !is_video && !self.turntable => return Ok(None),
            Some(Time::At(time)) => opened.playing_clip().await.map(|_| (time, TURN_SECONDS, true))?,
            None if self.turntable => (0.0, TURN_SECONDS, false),
            Some(Time::Range(start, end)) => (start, end_of(opened, end).await? - start, false),
            None => (0.0, end_of(opened, None).await?, false),
        };
        ensure!(seconds >= 0.0, "the animation ends before {start} seconds");
        // A clip's duration is a float, so a whole number of frames may come out a little over.
        let frames = (seconds * self.fps - 1e-3).ceil().max(1.0);
        ensure!(frames <= MOST_FRAMES, "that would be {frames} frames, and the most is {MOST_FRAMES}");
        let step = if is_frozen { 0.0 } else { self.fps.recip() };
        Ok(Some(Sequence { frames: frames as u64, start, step, orbits: self.turntable }))
    }
}

async fn end_of(opened: &SourceWorld, given: Option<f64>) -> anyhow::Result<f64> {
    let duration = opened.playing_clip().await?.map(|clip| f64::from(clip.duration));
    given.or(duration).context("no animation says how long to go on; give --time FROM..TO, or --turntable")
}

impl Sequence {
    /// A few frames that stand for all, spread evenly from the first to the last.
    pub fn samples(&self) -> impl Iterator<Item = u64> + use<> {
        let (last, count) = (self.frames - 1, self.frames.min(MOST_SAMPLES));
        (0..count).map(move |sample| sample * last / (count - 1).max(1))
    }

    /// The view of a frame, counted from 0.
    pub fn view(&self, first: &View, frame: u64) -> View {
        let turns = if self.orbits { frame as f64 / self.frames as f64 } else { 0.0 };
        let view = first.clone().time(self.start + self.step * frame as f64);
        view.with(|view| {
            view.camera = view.camera.take().map(|camera| if turns == 0.0 { camera } else { orbited(camera, turns) })
        })
    }
}
