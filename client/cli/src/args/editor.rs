use std::path::{Path, PathBuf};

use anyhow::Context;
use oriel_client::{Edit, World, json, v1};
use serde_json::Value;

use crate::{output, terminal};

/// Who makes a change.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Author {
    /// Who makes the change, for those who watch the world or list its versions
    #[arg(long, env = "ORIEL_AUTHOR", value_name = "NAME", default_value = "", hide_default_value = true)]
    pub author: String,
}

/// What every command that makes an edit takes.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct EditArgs {
    /// Write the ops that undo the edit, as a file for `oriel edit`
    #[arg(long, value_name = "FILE")]
    undo: Option<PathBuf>,
    #[command(flatten)]
    editor: Author,
}

impl EditArgs {
    /// Comes before all else, so that no edit is applied whose undo cannot be kept.
    pub fn prepare(&self, inputs: &[&Path]) -> anyhow::Result<()> {
        // The command's own answer goes to standard output.
        self.undo.iter().try_for_each(|path| output::prepare(inputs, &[Path::new("-"), path]))
    }

    /// Applies an edit. An undo that goes to a file is not in the answer.
    pub async fn apply(&self, world: &World, mut edit: Edit) -> anyhow::Result<v1::EditResponse> {
        if !self.editor.author.is_empty() {
            edit = edit.author(&self.editor.author);
        }
        let Some(path) = &self.undo else { return Ok(world.edit(edit).await?) };
        let mut applied = world.edit(edit.want_undo()).await?;
        if applied.undo.is_empty() {
            eprintln!("warning: there is no undo: the edit changed nothing, or was first sent without --undo");
            if std::fs::metadata(path).is_ok_and(|earlier| earlier.is_file() && earlier.len() > 0) {
                eprintln!("warning: {} is left as it was", terminal::plain(&path.to_string_lossy()));
                return Ok(applied);
            }
        }
        // A report spells out the zeros of a scale or a rotation, as an ops file must.
        let undo: Value = std::mem::take(&mut applied.undo).iter().map(json::to_report).collect();
        output::write(path, format!("{undo:#}\n").as_bytes()).context("the edit was applied, but its undo is lost")?;
        Ok(applied)
    }
}
