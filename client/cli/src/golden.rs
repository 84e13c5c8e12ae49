//! `oriel golden`: a suite of golden renders.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use oriel_client::{json, v1};
use oriel_golden::{CaseResult, Outcome, Suite, ViewCase};

use crate::args::Connection;
use crate::{output, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: GoldenAction,
    /// Where failures are shown [default: SUITE.report.html]
    #[arg(long, global = true, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write the results as JUnit XML; - prints them in place of the text
    #[arg(long, global = true, value_name = "FILE.xml")]
    junit: Option<PathBuf>,
    /// Write the results as JSON; - prints them in place of the text
    #[arg(long, global = true, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum GoldenAction {
    /// Compare each case with its references; exit with 1 for a difference and 2 for an error
    Check(Cases),
    /// Make each case's pictures its references
    Update(Cases),
    /// Check or update one view of a world on a server, with no suite
    View(OneView),
}

#[derive(clap::Args)]
struct Cases {
    /// The suite's TOML file
    suite: PathBuf,
    /// Run only the cases whose name contains this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Run only the case of exactly this name. May be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "filter")]
    case: Vec<String>,
}

#[derive(clap::Args)]
struct OneView {
    /// The name of its references
    name: String,
    /// The world
    #[arg(long, value_name = "ID")]
    world: String,
    /// The view, in protobuf JSON [default: colour, through the automatic camera]
    #[arg(long, value_name = "JSON")]
    view: Option<String>,
    /// Where the references are
    #[arg(long, default_value = "golden")]
    folder: PathBuf,
    /// Make the pictures its references
    #[arg(long)]
    update: bool,
    /// The highest mean error that passes [default: 0.005]
    #[arg(long, value_name = "ERROR")]
    mean: Option<f32>,
    /// The highest error of a region that passes [default: 0.08]
    #[arg(long, value_name = "ERROR")]
    region: Option<f32>,
    /// Expect the picture to show nothing
    #[arg(long)]
    blank: bool,
    /// The command that a failure gives for approving the picture
    #[arg(long, value_name = "COMMAND")]
    approval: Option<String>,
}

impl Cases {
    async fn suite(&self, connection: &Connection) -> anyhow::Result<Suite> {
        let suite = self.filter.iter().try_fold(Suite::open(&self.suite)?, |suite, text| suite.filter(text))?;
        let mut suite = if self.case.is_empty() { suite } else { suite.only(&self.case)? };
        // Without a server's address, the suite starts a private one.
        if let Some(server) = connection.builder()? {
            suite = suite.client(server.connect().await?);
        }
        let progress = progress(suite.names().len())?;
        Ok(suite.on_result(progress))
    }
}

impl OneView {
    async fn suite(&self, connection: &Connection) -> anyhow::Result<Suite> {
        let view: v1::View = json::from_str(self.view.as_deref().unwrap_or("{}")).context("--view")?;
        let world = connection.connect_named().await?.world(&self.world).await?;
        let mut case = ViewCase::new(&self.name, &world, view);
        (case.mean, case.region, case.blank) = (self.mean, self.region, self.blank);
        Ok(self.approval.iter().fold(Suite::of_view(&case, &self.folder)?, Suite::approval))
    }
}

/// A bar in a terminal, and a line for each case in a log.
fn progress(cases: usize) -> anyhow::Result<impl Fn(&CaseResult) + use<>> {
    let bar = ProgressBar::new(cases as u64)
        .with_style(ProgressStyle::with_template("{bar:40} {pos}/{len} {wide_msg}")?)
        .with_finish(ProgressFinish::AndClear);
    let done = std::sync::Mutex::new(0);
    Ok(move |case: &CaseResult| {
        let Ok(mut done) = done.lock() else { return };
        *done += 1;
        bar.set_message(terminal::plain(&case.name));
        bar.set_position(*done);
        if bar.is_hidden() {
            eprintln!("[{done}/{cases}] {:?} {}", case.name, case.outcome);
        }
    })
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (suite, update) = match &args.action {
        GoldenAction::Check(cases) => (cases.suite(&args.connection).await?, false),
        GoldenAction::Update(cases) => (cases.suite(&args.connection).await?, true),
        GoldenAction::View(view) => (view.suite(&args.connection).await?, view.update),
    };
    let suite = args.report.iter().fold(suite, Suite::report_path);
    ensure!(suite.report_file() != "-", "the report is kept from run to run, so --report needs a file");
    let (files, mut inputs) = (suite.inputs(), args.connection.inputs());
    inputs.extend(files.iter().map(PathBuf::as_path));
    let results = || args.json.iter().chain(&args.junit).map(PathBuf::as_path);
    output::ensure_distinct(&inputs, results().chain([suite.report_file()]))?;
    let report = if update { suite.update().await? } else { suite.check().await? };
    drop(suite);
    let is_text_wanted = results().all(|path| path != "-");
    let written = [
        is_text_wanted.then(|| terminal::print(terminal::plain(&report.to_string()))),
        args.json.map(|path| output::write(&path, (report.to_json() + "\n").as_bytes())),
        args.junit.map(|path| output::write(&path, report.to_junit()?.as_bytes())),
        report.html_error.clone().map(|error| Err(error).context("cannot write the report")),
    ];
    output::all(written.into_iter().flatten())?;
    Ok(ExitCode::from(if report.count(Outcome::Error) > 0 { crate::ERROR } else { u8::from(!report.passed()) }))
}
