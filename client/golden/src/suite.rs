use std::{
    collections::{BTreeSet, VecDeque},
    path::{Path, PathBuf},
    time::Instant,
};

use oriel_client::Client;
use serde::Deserialize;
use tokio::task::JoinHandle;
use toml::Spanned;

use crate::{
    CaseResult, Error, Report,
    case::Case,
    compare::Tolerance,
    judge::{Judge, Mode},
    stage::Stage,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteFile {
    #[serde(default)]
    tolerance: Tolerance,
    #[serde(default)]
    case: Vec<Spanned<Case>>,
}

type Progress = Box<dyn Fn(&CaseResult) + Send + Sync>;

/// The cases of one TOML file, and how to run them.
#[must_use]
pub struct Suite {
    path: PathBuf,
    cases: Vec<Case>,
    client: Option<Client>,
    report_path: PathBuf,
    progress: Progress,
}

impl Suite {
    /// Reads a suite. Paths in it, its references and its report are relative to the file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = std::fs::read_to_string(path).map_err(|error| Error::in_file(path, error))?;
        Ok(Self {
            cases: parse(&text).map_err(|error| Error::in_file(path, error))?,
            path: path.to_owned(),
            client: None,
            report_path: path.with_extension("report.html"),
            progress: Box::new(|_| {}),
        })
    }

    /// Keeps the cases whose name contains this text.
    pub fn filter(mut self, text: &str) -> Result<Self, Error> {
        self.cases.retain(|case| case.name.contains(text));
        if self.cases.is_empty() {
            return Err(Error::in_file(&self.path, format_args!("no case has {text:?} in its name")));
        }
        Ok(self)
    }

    /// Draws on this server. The default is the one that `ORIEL_SERVER` names, else a private one.
    pub fn client(self, client: Client) -> Self {
        Self { client: Some(client), ..self }
    }

    /// Where a run with failures writes its HTML report. The default for `NAME.toml` is `NAME.report.html`.
    pub fn report_path(self, path: impl Into<PathBuf>) -> Self {
        Self { report_path: path.into(), ..self }
    }

    /// Calls back as each case ends.
    pub fn on_result(self, progress: impl Fn(&CaseResult) + Send + Sync + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// The names of the cases that will run.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.cases.iter().map(|case| case.name.as_str())
    }

    /// Draws every case and compares it with its references.
    pub async fn check(&self) -> Result<Report, Error> {
        self.run(Mode::Check).await
    }

    /// Draws every case and makes the pictures its references. Expectations are still checked.
    pub async fn update(&self) -> Result<Report, Error> {
        self.run(Mode::Update).await
    }

    async fn connect(&self) -> Result<Client, Error> {
        Ok(match (&self.client, std::env::var("ORIEL_SERVER")) {
            (Some(client), _) => client.clone(),
            (None, Ok(url)) if !url.is_empty() => Client::connect(url).await?,
            (None, _) => Client::private().await?,
        })
    }

    async fn run(&self, mode: Mode) -> Result<Report, Error> {
        let started = Instant::now();
        let client = self.connect().await?;
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let judge = Judge::new(mode, folder.join("golden"), client.info().await?);
        let mut order: Vec<_> = self.cases.iter().enumerate().collect();
        order.sort_by_key(|(_, case)| (&case.scene, &case.environment));

        // Pictures are compared while later cases draw.
        let at_once = std::thread::available_parallelism().map_or(1, usize::from);
        let mut pending: VecDeque<(usize, JoinHandle<CaseResult>)> = VecDeque::new();
        let mut results = Vec::new();
        let mut stage = Stage::new(client, folder);
        for (done, &(index, case)) in order.iter().enumerate() {
            let case_started = Instant::now();
            let shot = stage.shoot(case, &judge).await;
            let (judge, case) = (judge.clone(), case.clone());
            pending.push_back((index, tokio::task::spawn_blocking(move || judge.decide(&case, shot, case_started))));
            let allowed = if done + 1 == order.len() { 0 } else { at_once };
            while pending.len() > allowed {
                let Some((index, verdict)) = pending.pop_front() else { break };
                let result = verdict.await.map_err(Error::new)?;
                (self.progress)(&result);
                results.push((index, result));
            }
        }
        stage.clear().await;
        results.sort_by_key(|&(index, _)| index);
        let cases = results.into_iter().map(|(_, result)| result).collect();
        Report::new(&self.path, cases, started.elapsed(), &self.report_path)
    }
}

fn parse(text: &str) -> Result<Vec<Case>, Error> {
    let file: SuiteFile = toml::from_str(text).map_err(Error::new)?;
    if file.case.is_empty() {
        return Err(Error::new("there is no [[case]]"));
    }
    let mut names = BTreeSet::new();
    let checked = |case: Spanned<Case>| {
        let before = &text[..case.span().start];
        let mut case = case.into_inner();
        // Some file systems ignore letter case, so such names would share a reference.
        let fault = match names.insert(case.name.to_lowercase()) {
            true => case.validate().err(),
            false => Some("an earlier case has this name, letter case aside"),
        };
        if let Some(fault) = fault {
            let line = before.matches('\n').count() + 1;
            return Err(Error::new(format_args!("case {:?} at line {line}: {fault}", case.name)));
        }
        case.tolerance = case.tolerance.or(file.tolerance);
        case.outputs.sort();
        case.outputs.dedup();
        Ok(case)
    };
    file.case.into_iter().map(checked).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HALL: &str = "[[case]]\nname = \"hall\"\nscene = \"level.glb\"\neye = [0, 1.6, 4]\ntarget = [0, 1.6, 0]\n";

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let mistakes = [
            ("sise = [640, 360]", "line 6", "sise"),
            ("size = \"640x360\"", "line 6", "invalid type"),
            ("size = [0, 360]", "line 6", "nonzero"),
            ("options.culling = \"frustum\"", "line 6", "full, frustum_only, none"),
            ("tolerance.mean = 5", "line 6", "from 0 to 1"),
            ("edits = [{ despwan = \"a\" }]", "line 6", "despwan"),
            ("outputs = []", "line 1", "checks nothing"),
            (&HALL.replace("hall", "Hall"), "line 6", "an earlier case"),
        ];
        for (mistake, line, cause) in mistakes {
            let message = parse(&format!("{HALL}{mistake}")).unwrap_err().to_string();
            assert!(message.contains(line) && message.contains(cause), "{message}");
        }
        assert!(parse("").is_err());
    }

    #[test]
    fn a_suite_reads_the_same_as_windows_saves_it() {
        let windows = format!("\u{feff}{}", HALL.replace('\n', "\r\n"));
        assert_eq!(format!("{:?}", parse(&windows).unwrap()), format!("{:?}", parse(HALL).unwrap()));
    }
}
