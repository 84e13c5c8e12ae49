//! `oriel edit`: ops in protobuf JSON, applied as one edit.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use oriel_client::{Edit, json, v1};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::args::Connection;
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
    /// Write the ops that undo the edit, as a file for this command
    #[arg(long, value_name = "FILE")]
    undo: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let in_file = || format!("in {}", args.file.display());
    let mut edit = parse(&read(&args.file)?).with_context(in_file)?;
    edit = args.expect_revision.into_iter().fold(edit, Edit::expect_revision);
    edit = args.request_id.iter().fold(edit, Edit::request_id);
    edit.want_undo |= args.undo.is_some();
    let world = args.connection.connect_named().await?.world(&args.world).await?;
    if let Some(path) = &args.undo {
        // No edit is applied whose undo cannot be kept, and an earlier undo is not lost to an edit that fails.
        File::options()
            .append(true)
            .create(true)
            .open(path)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let mut applied = world.edit(edit).await.with_context(in_file)?;
    terminal::warn(&applied);
    if let Some(path) = &args.undo {
        let undo: Value = std::mem::take(&mut applied.undo).iter().map(json::to_value).collect();
        std::fs::write(path, format!("{undo:#}\n")).context("the edit was applied, but its undo is lost")?;
    }
    terminal::print(format_args!("{:#}", json::to_report(&applied)))?;
    Ok(ExitCode::SUCCESS)
}

fn read(path: &Path) -> anyhow::Result<String> {
    let text = if path == "-" { std::io::read_to_string(std::io::stdin()) } else { std::fs::read_to_string(path) };
    text.with_context(|| format!("cannot read {}", path.display()))
}

fn parse(text: &str) -> anyhow::Result<Edit> {
    let text = text.trim_start_matches('\u{feff}');
    let values = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<&RawValue>, _>>()?;
    let ops = match values[..] {
        [] => bail!("there are no ops"),
        [array] if array.get().starts_with('[') => serde_json::from_str(array.get())?,
        [object] if serde_json::from_str::<Value>(object.get())?.get("ops").is_some() => {
            return Ok(json::from_str::<v1::EditRequest>(text)?.into());
        }
        _ => values,
    };
    let op = |(index, op): (usize, &RawValue)| {
        json::from_value::<v1::Op>(&serde_json::from_str(op.get())?).with_context(|| {
            let before = &text[..op.get().as_ptr().addr() - text.as_ptr().addr()];
            format!("ops[{index}], which starts on line {}", before.matches('\n').count() + 1)
        })
    };
    Ok(ops.into_iter().enumerate().map(op).collect::<anyhow::Result<Vec<_>>>()?.into())
}

#[cfg(test)]
mod tests {
    use oriel_client::Entity;

    use super::*;

    const SPAWN: &str = r#"{"spawn": {"id": "é", "transform": {"translation": {"x": 2}}}}"#;
    const DESPAWN: &str = r#"{"despawn": "b"}"#;

    #[test]
    fn every_layout_reads_the_same_also_as_windows_saves_it() {
        let expected = Edit::new().spawn(Entity::new("é").at([2.0, 0.0, 0.0])).despawn("b");
        let array = format!("[\n{SPAWN},\n{DESPAWN}\n]\n");
        for text in [format!("{SPAWN}\n\n{DESPAWN}\n"), format!("{{\"ops\":\n{array}}}"), array] {
            assert_eq!(parse(&text).unwrap(), expected);
            assert_eq!(parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap(), expected);
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_op_and_line() {
        let error = format!("{:#}", parse(&format!("[{SPAWN},\n\n {{\"spwan\": {{}}}}]")).unwrap_err());
        assert!(error.starts_with("ops[1], which starts on line 3") && error.contains("spwan"), "{error}");
        assert!(parse(&format!("[{SPAWN},\n]")).unwrap_err().to_string().contains("line 2"));
        assert!(parse(" \n").is_err());
    }
}
