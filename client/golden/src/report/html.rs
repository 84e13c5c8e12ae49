//! The self-contained page of a run's failures.

use std::{fs, io::Read, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use image::RgbaImage;
use minijinja::{Environment, value::Serde};
use serde::Serialize;
use serde_json::json;

use crate::{
    Error, Report, Score,
    blame::Blame,
    compare::ErrorMap,
    picture::Output,
    reference::{Provenance, png},
};

const TEMPLATE: &str = include_str!("report.html");
/// The most entities listed for one picture.
const LISTED: usize = 50;

/// What the page shows of one failed output. Pictures are PNG in base 64.
#[derive(Clone, Serialize)]
pub(crate) struct Evidence {
    output: String,
    expected: Option<String>,
    actual: String,
    expected_driver: String,
    actual_driver: String,
    measured: Option<Measured>,
}

#[derive(Clone, Serialize)]
struct Measured {
    heat_map: String,
    mean: String,
    region: String,
    would_pass: String,
    blamed: Vec<Blame>,
}

fn embed(picture: &RgbaImage) -> Result<String, Error> {
    Ok(BASE64_STANDARD.encode(png(picture)?))
}

impl Evidence {
    pub fn new(
        output: Output,
        expected: Option<&RgbaImage>,
        actual: &RgbaImage,
        made_by: Option<&Provenance>,
        server: &Provenance,
    ) -> Result<Self, Error> {
        let driver = |by: &Provenance| format!("{}, {}", by.adapter, by.driver);
        Ok(Self {
            output: output.to_string(),
            expected: expected.map(embed).transpose()?,
            actual: embed(actual)?,
            expected_driver: made_by.map_or_else(|| "driver not recorded".to_owned(), driver),
            actual_driver: driver(server),
            measured: None,
        })
    }

    pub fn with_errors(
        self,
        errors: &ErrorMap,
        score: Score,
        limit: Score,
        mut blamed: Vec<Blame>,
    ) -> Result<Self, Error> {
        blamed.truncate(LISTED);
        let measured = Measured {
            heat_map: embed(&errors.heat_map())?,
            mean: format!("{:.4} of {}", score.mean, limit.mean),
            region: format!("{:.3} of {}", score.region, limit.region),
            would_pass: score.passing_tolerance(limit),
            blamed,
        };
        Ok(Self { measured: Some(measured), ..self })
    }
}

impl std::fmt::Debug for Evidence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Evidence").field("output", &self.output).finish_non_exhaustive()
    }
}

pub(super) fn page(report: &Report) -> Result<String, Error> {
    let cases: Vec<_> = (report.cases.iter().filter(|case| !case.passed()))
        .map(|case| json!({"name": case.name, "outcome": case.outcome, "problems": case.problems, "evidence": case.evidence}))
        .collect();
    let values = json!({"suite": report.suite.display().to_string(), "summary": report.summary(), "cases": cases});
    // The name's ending turns on escaping.
    Environment::new().render_named_str("report.html", TEMPLATE, Serde(values)).map_err(Error::new)
}

/// A report of an earlier failure would mislead. Any other file at that path is left alone.
pub(super) fn remove_stale(path: &Path) {
    let mut start = [0; 96];
    let read = fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    if read.is_ok() && TEMPLATE.as_bytes().starts_with(&start) {
        let _ = fs::remove_file(path);
    }
}
