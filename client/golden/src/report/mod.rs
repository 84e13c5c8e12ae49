//! What a run found.

mod html;
mod junit;

use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

pub(crate) use html::Evidence;

use crate::{Error, Score, reference};

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub enum Outcome {
    /// It matches its references and meets its expectations.
    Passed,
    /// Its references were written.
    Updated,
    /// It differs, lacks a reference, or misses an expectation.
    Failed,
    /// It could not be drawn or compared.
    Error,
}

/// What became of one case.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CaseResult {
    /// The case's name.
    pub name: String,
    /// How it ended.
    pub outcome: Outcome,
    /// What is wrong, one sentence each.
    pub problems: Vec<String>,
    /// The highest score of its outputs.
    pub score: Score,
    /// The entities that own the changed pixels of each failed output, most pixels first.
    pub entities: Vec<String>,
    /// From its start to its verdict.
    pub time: Duration,
    pub(crate) evidence: Vec<Evidence>,
}

impl CaseResult {
    pub(crate) fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            outcome: Outcome::Passed,
            problems: Vec::new(),
            score: Score::default(),
            entities: Vec::new(),
            time: Duration::ZERO,
            evidence: Vec::new(),
        }
    }

    /// Whether it neither failed nor met an error.
    pub fn passed(&self) -> bool {
        matches!(self.outcome, Outcome::Passed | Outcome::Updated)
    }
}

/// The results of a run. It displays as its problems and a closing count.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a failed case is not an `Err`; call `assert_passed` or `passed`"]
pub struct Report {
    /// The suite's file.
    pub suite: PathBuf,
    /// In the order of the file.
    pub cases: Vec<CaseResult>,
    /// The whole run.
    pub time: Duration,
    /// The HTML report, which is written when a case did not pass.
    pub html: Option<PathBuf>,
}

impl Report {
    pub(crate) fn new(suite: &Path, cases: Vec<CaseResult>, time: Duration, html: &Path) -> Result<Self, Error> {
        let mut report = Self { suite: suite.to_owned(), cases, time, html: None };
        if report.passed() {
            html::remove_stale(html);
        } else {
            reference::write(html, html::page(&report)?.as_bytes())?;
            report.html = Some(html.to_owned());
        }
        Ok(report)
    }

    /// Whether every case passed.
    pub fn passed(&self) -> bool {
        self.cases.iter().all(CaseResult::passed)
    }

    /// How many cases ended like this.
    pub fn count(&self, outcome: Outcome) -> usize {
        self.cases.iter().filter(|case| case.outcome == outcome).count()
    }

    /// Panics with the problems unless every case passed.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "{self}");
    }

    /// Writes the results as JUnit XML.
    pub fn write_junit(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        reference::write(path.as_ref(), junit::xml(self)?.as_bytes())
    }

    fn summary(&self) -> String {
        let outcomes = [(Outcome::Updated, "updated"), (Outcome::Failed, "failed"), (Outcome::Error, "could not run")];
        let others = outcomes.into_iter().map(|(outcome, word)| (self.count(outcome), word)).filter(|&(n, _)| n > 0);
        let counts: Vec<_> = [(self.count(Outcome::Passed), "passed")]
            .into_iter()
            .chain(others)
            .map(|(n, word)| format!("{n} {word}"))
            .collect();
        format!("{} in {:.1} s", counts.join(", "), self.time.as_secs_f32())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for case in &self.cases {
            case.problems.iter().try_for_each(|problem| writeln!(f, "{:?}: {problem}", case.name))?;
        }
        self.html.iter().try_for_each(|path| writeln!(f, "report: {}", path.display()))?;
        f.write_str(&self.summary())
    }
}
