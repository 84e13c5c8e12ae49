//! What a run measured.

mod capacity;
mod compare;
mod html;
mod setup;
mod text;
mod threshold;

use std::{collections::BTreeMap, path::Path};

pub use capacity::{Bottleneck, Capacity, Step};
pub use compare::{Change, Comparison};
use serde::{Deserialize, Serialize};
pub use setup::Setup;
pub use threshold::{Check, Threshold};

use crate::Error;

/// Percentiles, in milliseconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Latency {
    /// The median.
    pub p50: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The 99.9th percentile.
    pub p999: f64,
    /// The longest time.
    pub max: f64,
}

/// The figures of one kind of request.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Operation {
    /// The number of requests that got an answer of their own.
    pub answers: u64,
    /// The number of answers a second.
    pub per_second: f64,
    /// The number of cameras that were answered by the frame of a later camera.
    pub superseded: u64,
    /// The number of requests that failed or got no answer.
    pub errors: u64,
    /// The time from when each request was due until it, or one that superseded it, was answered.
    pub latency_ms: Option<Latency>,
}

impl Operation {
    fn is_idle(&self) -> bool {
        self.latency_ms.is_none() && self.answers + self.errors == 0
    }
}

/// What ended within one second of a run. It displays as one line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Second {
    /// The number of this second in the run, from 1.
    pub second: u64,
    /// Whether this second lies within the warm-up.
    pub warm_up: bool,
    /// The figures of streamed frames, timed from camera to frame.
    pub frames: Operation,
    /// The figures of one-shot renders.
    pub renders: Operation,
    /// The figures of edits.
    pub edits: Operation,
    /// The size of the images received.
    pub image_bytes: u64,
}

/// How the load generator itself fared.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Generator {
    /// How late its timers fired. Every latency includes this.
    pub lag_ms: Latency,
    /// The share of the time for which its threads had work, from 0 to 1.
    pub busy: f64,
}

/// The figures of a run, without its warm-up but for errors. It displays as a table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use = "a broken threshold is not an `Err`; call `passed`"]
pub struct Report {
    /// The length of the time that was measured.
    pub seconds: f64,
    /// Whether the run was stopped before its end.
    #[serde(default)]
    pub interrupted: bool,
    /// The figures of streamed frames, timed from camera to frame.
    pub frames: Operation,
    /// The figures of one-shot renders.
    pub renders: Operation,
    /// The figures of edits.
    pub edits: Operation,
    /// The time from when an edit was due until each viewer with images had a frame that shows it.
    pub edit_to_pixel_ms: Option<Latency>,
    /// The server's own timings of the frames, by stage.
    pub stages_ms: BTreeMap<String, Latency>,
    /// The size of the images received.
    pub image_bytes: u64,
    /// The number of errors with each gRPC code, such as "ResourceExhausted".
    pub errors: BTreeMap<String, u64>,
    /// How each threshold fared.
    pub checks: Vec<Check>,
    /// The load generator's own figures.
    pub generator: Option<Generator>,
    /// What a search for capacity found.
    pub capacity: Option<Capacity>,
    /// The set-up of the run. A report that version 0.1.0 wrote has none.
    pub setup: Option<Setup>,
    /// The figures of every whole second, the warm-up included.
    pub timeline: Vec<Second>,
}

impl Report {
    /// Reads a file that holds what [`to_json`](Self::to_json) gave.
    pub fn open(file: impl AsRef<Path>) -> Result<Self, Error> {
        let file = file.as_ref();
        let text = std::fs::read_to_string(file).map_err(|error| Error::in_file(file, error))?;
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Error::in_file(file, format_args!("not a report of `oriel load --json`: {error}")))
    }

    /// Whether it ran to its end, and every threshold held.
    pub fn passed(&self) -> bool {
        !self.interrupted && self.checks.iter().all(|check| check.passed)
    }

    /// Whether the generator had no time to spare, or its own lateness was most of the longest waits.
    pub fn generator_was_the_limit(&self) -> bool {
        let latencies = [&self.frames, &self.renders, &self.edits].map(|operation| operation.latency_ms);
        let longest = latencies.iter().flatten().map(|latency| latency.p99).fold(0.0, f64::max);
        // Timers are a millisecond or two late at the best of times.
        self.generator.is_some_and(|own| own.busy > 0.9 || own.lag_ms.p99 > (longest / 2.0).max(10.0))
    }

    /// The whole report as JSON, under the names of its fields.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("its keys are strings")
    }
}

const KINDS: [&str; 3] = ["frames", "renders", "edits"];

/// The kinds of request that were made, by name.
fn active(operations: [&Operation; 3]) -> impl Iterator<Item = (&'static str, &Operation)> {
    KINDS.into_iter().zip(operations).filter(|(_, operation)| !operation.is_idle())
}
