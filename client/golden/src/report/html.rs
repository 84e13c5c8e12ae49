//! The self-contained page of a run's failures. It keeps those of earlier runs until a run clears them.

use std::{collections::BTreeSet, fs, path::Path};

use minijinja::{Environment, value::Serde};
use oriel_client::BlobId;
use serde_json::json;

use super::evidence::thumbnail;
use crate::{
    CaseResult, Error, Outcome, Report, file,
    picture::Output,
    reference::{self, Reference},
};

const TEMPLATE: &str = include_str!("report.html");
/// The template puts each failure between these, with its key after the first. Users' text is escaped, so it has neither.
const MARKS: (&str, &str) = ("<!--failure ", "<!--end-->");

/// Stands for a name or a path in the page, as plain letters and digits.
fn key(text: &[u8]) -> String {
    BlobId::of(text).to_string()[..16].to_owned()
}

/// The failures in a page, each from its key on.
fn failures(page: &str) -> impl Iterator<Item = &str> {
    page.split(MARKS.0).skip(1).filter_map(|rest| Some(rest.split_once(MARKS.1)?.0))
}

/// Makes runs that share a page take turns. The lock is on its folder, since the page itself comes and goes. Where a
/// file system has no such locks, the page is still written.
fn lock(page: &Path) -> Option<fs::File> {
    let folder = Path::new(".").join(file::folder_of(page));
    let folder = fs::create_dir_all(&folder).and_then(|()| fs::File::open(&folder)).ok()?;
    folder.lock().ok().map(|()| folder)
}

impl Report {
    /// Brings the page up to date with this run. `names` are those of all the suite's cases, run or not.
    pub(crate) fn save_html(&mut self, path: &Path, references: &Path, names: &BTreeSet<String>) -> Result<(), Error> {
        if self.passed() && !path.is_file() {
            return Ok(());
        }
        // The folder of a lone view is not there until something is written to it.
        let folder = Path::new(".").join(file::folder_of(&self.suite));
        let folder = fs::canonicalize(&folder).or_else(|_| std::path::absolute(&folder)).map_err(Error::new)?;
        let suite = folder.join(self.suite.file_name().unwrap_or_default());
        let suite = key(suite.as_os_str().as_encoded_bytes());
        let key_of = |name: &str| format!("{suite}-{}", key(name.as_bytes()));
        let mut not_run: BTreeSet<_> = names.iter().map(|name| key_of(name)).collect();
        for case in &self.cases {
            not_run.remove(&key_of(&case.name));
        }
        let _turn = lock(path);
        let old = if path.is_file() { fs::read_to_string(path).unwrap_or_default() } else { String::new() };
        let stands = |failure: &&str| {
            !failure.starts_with(&suite) || failure.split_once("-->").is_some_and(|(key, _)| not_run.contains(key))
        };
        let earlier: Vec<_> = failures(&old).filter(stands).collect();
        match (self.passed(), earlier.len()) {
            // Whatever is there, this run has cleared none of it.
            (true, kept) if kept == failures(&old).count() => return Ok(()),
            (true, 0) => return fs::remove_file(path).map_err(|error| Error::in_file(path, error)),
            _ => {}
        }
        let mut cases: Vec<_> = self.cases.iter().collect();
        cases.sort_by_key(|case| case.passed());
        let shown = |case: &CaseResult| {
            let CaseResult { name, outcome, problems, approve, evidence, .. } = case;
            json!({
                "key": key_of(name), "name": name, "outcome": outcome, "passed": case.passed(), "problems": problems,
                "approve": approve, "evidence": evidence, "thumbnail": thumbnail_of(case, references),
            })
        };
        let values = json!({
            "suite": self.suite.display().to_string(), "summary": self.summary(), "unused": self.unused,
            "cases": Vec::from_iter(cases.into_iter().map(shown)), "earlier": earlier,
        });
        // The name's ending turns on escaping.
        let page = Environment::new().render_named_str("report.html", TEMPLATE, Serde(values)).map_err(Error::new)?;
        reference::write(path, page.as_bytes())?;
        self.html = (!self.passed()).then(|| path.to_owned());
        Ok(())
    }
}

/// What a case drew, or its reference where that is as good.
fn thumbnail_of(case: &CaseResult, references: &Path) -> Option<String> {
    if case.outcome == Outcome::Error {
        return None;
    }
    let reference = Reference::new(references, &case.name);
    let stored = || Output::ALL.into_iter().find_map(|output| reference.picture(output).ok()?);
    case.evidence.first().map(|evidence| evidence.thumbnail.clone()).or_else(|| thumbnail(&stored()?).ok())
}

#[cfg(test)]
mod tests {
    use std::{sync::Barrier, time::Duration};

    use super::*;

    #[test]
    fn runs_side_by_side_keep_each_others_failures() {
        const RUNS: usize = 16;
        let folder = tempfile::tempdir().unwrap();
        let (page, start) = (folder.path().join("out/report.html"), Barrier::new(RUNS));
        let run = |number| {
            let cases = vec![CaseResult { outcome: Outcome::Failed, ..CaseResult::new("hall") }];
            let suite = folder.path().join(format!("{number}.toml"));
            let mut report =
                Report { suite, cases, unused: Vec::new(), time: Duration::ZERO, html: None, html_error: None };
            start.wait();
            report.save_html(&page, folder.path(), &["hall".to_owned()].into()).unwrap();
        };
        std::thread::scope(|scope| (0..RUNS).for_each(|number| _ = scope.spawn(move || run(number))));
        assert_eq!(failures(&fs::read_to_string(&page).unwrap()).count(), RUNS);
    }
}
