//! What a search for capacity found.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

use super::{Check, Report, Threshold};

/// How many users fit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Capacity {
    /// The most users, of all groups, with whom every threshold held.
    pub users: u32,
    /// How many of those users were viewers, with a stream or with calls.
    pub viewers: u32,
    /// What ran out at the smallest step that failed, or could not be set up for want of files.
    pub bottleneck: Option<Bottleneck>,
    /// The error that ended the search, if a step could not be set up.
    pub cut_short: Option<String>,
    /// The steps of the search, in the order in which they ran.
    pub steps: Vec<Step>,
}

/// One run of a search. It displays as one line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// The number of users in all groups together.
    pub users: u32,
    /// Whether every threshold held.
    pub passed: bool,
    /// How each threshold fared.
    pub checks: Vec<Check>,
}

/// What a run that broke a threshold was short of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Bottleneck {
    /// The load generator could not keep to its schedule, so the server may hold more.
    Generator,
    /// Requests failed, most of them with this gRPC code.
    Errors(String),
    /// Edits were answered late.
    Edits,
    /// The server spent most of a frame's time in this stage.
    Stage(String),
    /// The time went outside the server's stages.
    Transport,
}

impl Step {
    pub(crate) fn new(users: u32, report: &Report) -> Self {
        Self { users, passed: report.passed(), checks: report.checks.clone() }
    }
}

impl Bottleneck {
    pub(crate) fn of(report: &Report) -> Self {
        let broken: Vec<_> = report.checks.iter().filter(|check| !check.passed).map(|check| check.threshold).collect();
        let commonest_error = report.errors.iter().max_by_key(|(_, count)| **count).map(|(code, _)| code.clone());
        let only_errors = broken == [Threshold::MaxErrors];
        if !only_errors && report.generator_was_the_limit() {
            return Self::Generator;
        }
        if let Some(code) = commonest_error.filter(|_| only_errors || report.stages_ms.is_empty()) {
            return Self::Errors(code);
        }
        if broken.iter().all(|threshold| matches!(threshold, Threshold::EditP99Ms | Threshold::MaxErrors)) {
            return Self::Edits;
        }
        // A frame may wait for the one before it, so even a server that is the whole cause explains only a part.
        let in_server: f64 = report.stages_ms.values().map(|stage| stage.p99).sum();
        let waited = [&report.frames, &report.renders].into_iter().filter_map(|operation| operation.latency_ms);
        let is_explained = waited.into_iter().all(|latency| in_server >= latency.p50 / 5.0);
        // The queue is where frames wait for some other stage.
        let working = report.stages_ms.iter().filter(|(name, _)| *name != "queue");
        match working.max_by(|(_, a), (_, b)| (a.p50 + a.p90).total_cmp(&(b.p50 + b.p90))) {
            Some((name, _)) if is_explained => Self::Stage(name.clone()),
            _ => Self::Transport,
        }
    }
}

impl Display for Bottleneck {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Generator => f.write_str("the load generator itself was the limit, so the server may hold more"),
            Self::Errors(code) => write!(f, "requests failed with {code}"),
            Self::Edits => f.write_str("applying edits ran out of time"),
            Self::Stage(stage) => write!(f, "the server's {stage} stage ran out of time"),
            Self::Transport => {
                f.write_str("the time went outside the server's stages, on the network or in connections")
            }
        }
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let checks: Vec<_> = self.checks.iter().map(Check::to_string).collect();
        write!(f, "{:>6} {:<5}  {}", self.users, if self.users == 1 { "user" } else { "users" }, checks.join("; "))
    }
}

/// The verdict, in one sentence.
impl Display for Capacity {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let fit = if self.users == 1 { "1 user fits".to_owned() } else { format!("{} users fit", self.users) };
        let failed_at = self.steps.iter().filter(|step| !step.passed).map(|step| step.users).min();
        match (failed_at, &self.bottleneck) {
            (Some(users), Some(bottleneck)) => write!(f, "{fit}; with {users}, {bottleneck}")?,
            (None, Some(bottleneck)) => write!(f, "at least {fit}; {bottleneck}")?,
            (_, None) => write!(f, "at least {fit}; no threshold broke")?,
        }
        self.cut_short.iter().try_for_each(|error| write!(f, ". The next step could not be set up: {error}"))
    }
}
