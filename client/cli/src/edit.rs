//! `oriel edit`: ops in protobuf JSON, applied as one edit.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use oriel_client::Edit;
use oriel_client::json::{self, OpsFile};

use crate::args::{Connection, EditArgs};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A JSON file, or - for standard input: an array of ops, one op after another, or an EditRequest with "ops"
    file: PathBuf,
    /// The world to edit
    #[arg(long, value_name = "ID")]
    world: String,
    /// Apply nothing unless the world is at this revision
    #[arg(long, value_name = "REVISION")]
    expect_revision: Option<u64>,
    /// Name the edit, so that running the command again within ten minutes does not apply it again
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
    #[command(flatten)]
    edit: EditArgs,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.edit.prepare(&[vec![args.file.as_path()], args.connection.inputs()].concat())?;
    let in_file = || format!("in {}", args.file.display());
    let text = read(&args.file)?;
    let file = OpsFile::new(&text).with_context(in_file)?;
    let mut edit = Edit::from(file.read().with_context(in_file)?);
    edit = args.expect_revision.into_iter().fold(edit, Edit::expect_revision);
    edit = args.request_id.iter().fold(edit, Edit::request_id);
    let world = args.connection.connect_named().await?.world(&args.world).await?;
    let applied = args.edit.apply(&world, edit).await.map_err(|error| {
        let line = error.downcast_ref::<oriel_client::Error>().and_then(|error| file.line_of(error.field()?));
        error.context(line.map_or_else(in_file, |line| format!("{}, on line {line}", in_file())))
    })?;
    terminal::warn(&applied);
    terminal::print(format_args!("{:#}", json::to_report(&applied)))?;
    Ok(ExitCode::SUCCESS)
}

fn read(path: &Path) -> anyhow::Result<String> {
    let text = if path == "-" { std::io::read_to_string(std::io::stdin()) } else { std::fs::read_to_string(path) };
    text.with_context(|| format!("cannot read {}", path.display()))
}
