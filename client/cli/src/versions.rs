//! `oriel versions`: list, save, restore and delete.

use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Context;
use oriel_client::{Edit, json, v1};
use serde_json::Value;

use crate::args::{Author, Connection, EditArgs};
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = "To draw, export or fork a version, give WORLD/VERSION wherever a world is only read.")]
pub struct Args {
    #[command(subcommand)]
    action: Option<VersionAction>,
    /// The world
    #[arg(long, global = true, value_name = "ID")]
    world: Option<String>,
    /// List as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum VersionAction {
    /// List the versions, oldest first. This is the default
    List,
    /// Keep the world as it is now
    Save {
        /// A name that no version has, of lower-case letters, digits, dots, dashes and underscores
        name: String,
        #[command(flatten)]
        author: Author,
    },
    /// Make the world what it was, in one edit, and print the new revision
    Restore {
        /// The version
        name: String,
        #[command(flatten)]
        edit: EditArgs,
    },
    /// Delete a version for good
    Delete {
        /// The version
        name: String,
    },
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let id = args.world.context("name the world with --world ID")?;
    let world = args.connection.connect_named().await?.world(&id).await?;
    match args.action.unwrap_or(VersionAction::List) {
        VersionAction::List => print(&world.versions().await?, args.json)?,
        VersionAction::Save { name, author } => print(&[world.save_version(&name, &author.author).await?], args.json)?,
        VersionAction::Restore { name, edit } => {
            edit.prepare(&args.connection.inputs())?;
            let applied = edit.apply(&world, Edit::new().restore_version(name)).await?;
            terminal::warn(&applied);
            terminal::print(applied.revision)?;
        }
        VersionAction::Delete { name } => world.delete_version(&name).await?,
    }
    Ok(ExitCode::SUCCESS)
}

fn print(versions: &[v1::Version], as_json: bool) -> anyhow::Result<()> {
    if as_json {
        return terminal::print(format_args!("{:#}", versions.iter().map(json::to_report).collect::<Value>()));
    }
    let row = |version: &v1::Version| {
        let saved =
            version.save_time.and_then(|time| SystemTime::try_from(time).ok()).map(humantime::format_rfc3339_seconds);
        let saved = saved.map(|time| time.to_string()).unwrap_or_default();
        [
            version.name.clone(),
            version.revision.to_string(),
            version.entities.to_string(),
            saved,
            version.author.clone(),
        ]
    };
    terminal::print_table(["NAME", "REVISION", "ENTITIES", "SAVED", "AUTHOR"], versions.iter().map(row))
}
