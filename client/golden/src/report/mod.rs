//! What a run found.

mod evidence;
mod html;
mod junit;

use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

pub(crate) use evidence::Evidence;
use serde_json::json;

use crate::{Error, Score, reference};

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub enum Outcome {
    /// The case matches its references and meets its expectations.
    Passed,
    /// The case's references were written.
    Updated,
    /// The case differs from a reference, lacks one, or misses an expectation.
    Failed,
    /// The case could not be drawn or compared.
    Error,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// What became of one case.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CaseResult {
    /// The case's name.
    pub name: String,
    /// How the case ended.
    pub outcome: Outcome,
    /// What is wrong, one sentence each.
    pub problems: Vec<String>,
    /// The highest score of the case's outputs.
    pub score: Score,
    /// The entities that own the changed pixels of each failed output, most pixels first.
    pub entities: Vec<String>,
    /// The command that would make what it drew its reference, if a picture is what failed.
    pub approve: Option<String>,
    /// The time from the case's start to its verdict.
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
            approve: None,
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
    /// The result of each case, in the order of the file.
    pub cases: Vec<CaseResult>,
    /// The names of references that belong to no case of any suite in its folder.
    pub unused: Vec<String>,
    /// The time that the whole run took.
    pub time: Duration,
    /// The HTML report, which is written when a case did not pass.
    pub html: Option<PathBuf>,
    /// Why the HTML report could not be brought up to date, if it could not.
    pub html_error: Option<Error>,
}

impl Report {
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

    /// The results as JUnit XML.
    pub fn to_junit(&self) -> Result<String, Error> {
        junit::xml(self)
    }

    /// Writes the results as JUnit XML.
    pub fn write_junit(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        reference::write(path.as_ref(), self.to_junit()?.as_bytes())
    }

    /// The results as JSON, with times in seconds.
    pub fn to_json(&self) -> String {
        let case = |case: &CaseResult| {
            let CaseResult { name, outcome, problems, score, entities, approve, time, .. } = case;
            json!({
                "name": name, "outcome": outcome.to_string(), "problems": problems, "score": score, "entities": entities,
                "approve": approve, "seconds": time.as_secs_f64(),
            })
        };
        let results = json!({
            "suite": self.suite.to_string_lossy(), "passed": self.passed(), "seconds": self.time.as_secs_f64(),
            "cases": Vec::from_iter(self.cases.iter().map(case)), "unused": self.unused,
            "report": self.html.as_ref().map(|path| path.to_string_lossy()),
        });
        format!("{results:#}")
    }

    /// Writes the results as JSON.
    pub fn write_json(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        reference::write(path.as_ref(), (self.to_json() + "\n").as_bytes())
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
            case.approve.iter().try_for_each(|command| writeln!(f, "  to approve it: {command}"))?;
        }
        self.unused.iter().try_for_each(|name| writeln!(f, "{name:?}: there is a reference, but no case"))?;
        self.html.iter().try_for_each(|path| writeln!(f, "report: {}", path.display()))?;
        self.html_error.iter().try_for_each(|error| writeln!(f, "no report: {error}"))?;
        f.write_str(&self.summary())
    }
}
