use std::fs::File;
use std::path::PathBuf;

use anyhow::Context;
use oriel_client::{Edit, World, json, v1};
use serde_json::Value;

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
    /// Applies an edit. An undo that goes to a file is not in the answer.
    pub async fn apply(&self, world: &World, mut edit: Edit) -> anyhow::Result<v1::EditResponse> {
        if !self.editor.author.is_empty() {
            edit = edit.author(&self.editor.author);
        }
        let Some(path) = &self.undo else { return Ok(world.edit(edit).await?) };
        // No edit is applied whose undo cannot be kept, and an earlier undo is not lost to an edit that fails.
        File::options()
            .append(true)
            .create(true)
            .open(path)
            .with_context(|| format!("cannot write {}", path.display()))?;
        let mut applied = world.edit(edit.want_undo()).await?;
        // A report spells out the zeros of a scale or a rotation, as an ops file must.
        let undo: Value = std::mem::take(&mut applied.undo).iter().map(json::to_report).collect();
        std::fs::write(path, format!("{undo:#}\n")).context("the edit was applied, but its undo is lost")?;
        Ok(applied)
    }
}
