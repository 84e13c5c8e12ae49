//! What a run measured.

mod html;
mod text;
mod threshold;

use std::collections::BTreeMap;

use serde::Serialize;
pub use threshold::{Check, Threshold};

/// Percentiles, in milliseconds.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Latency {
    /// The median.
    pub p50: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The 99th.
    pub p99: f64,
    /// The 99.9th.
    pub p999: f64,
    /// The longest.
    pub max: f64,
}

/// The figures of one kind of request.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Operation {
    /// Requests that got an answer of their own.
    pub answers: u64,
    /// Those, a second.
    pub per_second: f64,
    /// Cameras that a later one's frame answered.
    pub superseded: u64,
    /// Requests that failed or got no answer.
    pub errors: u64,
    /// From when each request was due until it, or one that superseded it, was answered.
    pub latency_ms: Option<Latency>,
}

impl Operation {
    fn is_idle(&self) -> bool {
        self.latency_ms.is_none() && self.answers + self.errors == 0
    }
}

/// What ended within one second of a run. It displays as one line.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Second {
    /// Counts from 1.
    pub second: u64,
    /// It lies within the warm-up.
    pub warm_up: bool,
    /// From camera to frame, on streams.
    pub frames: Operation,
    /// One-shot renders.
    pub renders: Operation,
    /// Edits.
    pub edits: Operation,
    /// The size of the images received.
    pub image_bytes: u64,
}

/// The figures of a run, without its warm-up but for errors. It displays as a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[must_use = "a broken threshold is not an `Err`; call `passed`"]
pub struct Report {
    /// How long was measured.
    pub seconds: f64,
    /// From camera to frame, on streams.
    pub frames: Operation,
    /// One-shot renders.
    pub renders: Operation,
    /// Edits.
    pub edits: Operation,
    /// The server's own timings of the frames, by stage.
    pub stages_ms: BTreeMap<String, Latency>,
    /// The size of the images received.
    pub image_bytes: u64,
    /// Counts by gRPC code, such as "ResourceExhausted".
    pub errors: BTreeMap<String, u64>,
    /// One for each threshold.
    pub checks: Vec<Check>,
    /// Every whole second, the warm-up included.
    pub timeline: Vec<Second>,
}

impl Report {
    /// Whether every threshold held.
    pub fn passed(&self) -> bool {
        self.checks.iter().all(|check| check.passed)
    }

    /// All of it as JSON, under the names of its fields.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("its keys are strings")
    }
}

const KINDS: [&str; 3] = ["frames", "renders", "edits"];

/// The kinds of request that were made, by name.
fn active(operations: [&Operation; 3]) -> impl Iterator<Item = (&'static str, &Operation)> {
    KINDS.into_iter().zip(operations).filter(|(_, operation)| !operation.is_idle())
}
