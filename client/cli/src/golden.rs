//! `oriel golden`: a suite of golden renders.

use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use oriel_golden::{Outcome, Suite};

use crate::args::Connection;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Compare each case with its references; exit with 1 for a difference and 2 for an error
    Check(Run),
    /// Make each case's pictures its references
    Update(Run),
}

#[derive(clap::Args)]
struct Run {
    /// The suite's TOML file
    suite: PathBuf,
    /// Run only the cases whose name contains this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Where failures are shown [default: SUITE.report.html]
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE.xml")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (Action::Check(run) | Action::Update(run)) = &args.action;
    let mut suite = Suite::open(&run.suite)?;
    suite = run.filter.iter().try_fold(suite, |suite, text| suite.filter(text))?;
    suite = run.report.iter().fold(suite, Suite::report_path);
    let bar = ProgressBar::new(suite.names().len() as u64)
        .with_style(ProgressStyle::with_template("{bar:40} {pos}/{len} {wide_msg}")?)
        .with_finish(ProgressFinish::AndClear);
    suite = suite.client(run.connection.connect().await?).on_result(move |case| {
        bar.set_message(terminal::plain(&case.name));
        bar.inc(1);
    });
    let report = match args.action {
        Action::Check(_) => suite.check().await?,
        Action::Update(_) => suite.update().await?,
    };
    drop(suite);
    terminal::print(terminal::plain(&report.to_string()))?;
    run.junit.iter().try_for_each(|path| report.write_junit(path))?;
    Ok(ExitCode::from(if report.count(Outcome::Error) > 0 { crate::ERROR } else { u8::from(!report.passed()) }))
}
