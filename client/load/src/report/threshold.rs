use serde::{Deserialize, Serialize};

use super::{Operation, Report};

/// A figure that a scenario can bound. A file names it in snake case: `frame_p99_ms`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Threshold {
    /// The highest median time from camera to frame.
    FrameP50Ms,
    /// The highest 99th percentile of the time from camera to frame.
    FrameP99Ms,
    /// The highest 99th percentile of one-shot renders.
    RenderP99Ms,
    /// The highest 99th percentile of edits.
    EditP99Ms,
    /// The fewest frames a second, over all streams and renders.
    MinFramesPerSecond,
    /// The most requests that may fail.
    MaxErrors,
    /// The highest 99th percentile from an edit to the frame that shows it.
    EditToPixelP99Ms,
}

/// How a threshold fared.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// The threshold that was checked.
    pub threshold: Threshold,
    /// The bound that the scenario set.
    pub limit: f64,
    /// The figure that was measured. Without one, the check fails.
    pub measured: Option<f64>,
    /// Whether the threshold held.
    pub passed: bool,
}

impl Threshold {
    pub(crate) fn check(self, limit: f64, report: &Report) -> Check {
        let p99 = |operation: &Operation| operation.latency_ms.map(|latency| latency.p99);
        let measured = match self {
            Self::FrameP50Ms => report.frames.latency_ms.map(|latency| latency.p50),
            Self::FrameP99Ms => p99(&report.frames),
            Self::RenderP99Ms => p99(&report.renders),
            Self::EditP99Ms => p99(&report.edits),
            Self::EditToPixelP99Ms => report.edit_to_pixel_ms.map(|latency| latency.p99),
            Self::MinFramesPerSecond => Some(report.frames.per_second + report.renders.per_second),
            Self::MaxErrors => Some(report.errors.values().sum::<u64>() as f64),
        };
        let holds = |figure| if self == Self::MinFramesPerSecond { figure >= limit } else { figure <= limit };
        Check { threshold: self, limit, measured, passed: measured.is_some_and(holds) }
    }
}
