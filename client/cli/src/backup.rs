//! `oriel backup` and `oriel restore`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use oriel_client::{Backup, BackupWriter, Code};

use crate::args::Connection;
use crate::{terminal, worlds};

#[derive(clap::Args)]
pub struct Args {
    /// A folder that is empty or not there yet
    folder: PathBuf,
    /// Only this world. May be repeated [default: all but the temporary ones, on every node]
    #[arg(long, value_name = "ID")]
    world: Vec<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A folder that `oriel backup` wrote
    folder: PathBuf,
    /// Only this world. May be repeated [default: all]
    #[arg(long, value_name = "ID")]
    world: Vec<String>,
    /// Another name for the one world that is restored
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    /// Check the backup and list its worlds, with no server
    #[arg(long, conflicts_with_all = ["world", "name"])]
    check: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.connection.connect_named().await?;
    let (mut ids, is_all) = (args.world.clone(), args.world.is_empty());
    if is_all {
        let (listed, is_complete) = worlds::list(&client, None).await?;
        ensure!(is_complete, "a node did not answer, so the backup would lack its worlds; name worlds with --world");
        ids = listed.into_iter().filter(|world| !world.temporary).map(|world| world.id).collect();
    }
    ids.sort();
    ids.dedup();
    let mut writer = BackupWriter::create(&args.folder).await?;
    for id in ids {
        let _spinner = terminal::busy(format_args!("copying {id}"));
        if let Err(error) = async { writer.add(&client.world(&id).await?).await }.await {
            let was_deleted = is_all && client.world(&id).await.is_err_and(|error| error.code() == Code::NotFound);
            ensure!(was_deleted, "cannot copy the world {id:?}: {error}");
        }
    }
    print(&writer.finish().await?)
}

pub async fn restore(args: RestoreArgs) -> anyhow::Result<ExitCode> {
    let backup = Backup::open(&args.folder).await?;
    if args.check {
        return print(&backup);
    }
    let mut ids: Vec<&str> = backup.worlds().map(|(id, _)| id).collect();
    let has_name = |id: &str, wanted: &str| id == wanted || id.split_once('@').is_some_and(|(name, _)| name == wanted);
    for wanted in &args.world {
        ensure!(ids.iter().any(|id| has_name(id, wanted)), "the backup has no world {wanted:?}; it has {ids:?}");
    }
    ids.retain(|id| args.world.is_empty() || args.world.iter().any(|wanted| has_name(id, wanted)));
    ensure!(args.name.is_none() || ids.len() == 1, "--as names one world; choose it with --world");
    let client = args.connection.connect_named().await?;
    let nodes = client.info().await?.nodes;
    for id in ids {
        let _spinner = terminal::busy(format_args!("restoring {id}"));
        // A world keeps its node, and so its id, if this fleet has one of that name.
        let elsewhere = id.split_once('@').filter(|(_, node)| !nodes.iter().any(|known| known == node));
        // A copy of the version WORLD/VERSION becomes the world WORLD-VERSION.
        let name = args.name.clone().unwrap_or_else(|| elsewhere.map_or(id, |(name, _)| name).replace('/', "-"));
        let world = backup.restore(id, &client, &name).await.with_context(|| format!("cannot restore {id:?}"))?;
        terminal::print(world.id())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print(backup: &Backup) -> anyhow::Result<ExitCode> {
    let rows = backup.worlds().map(|(id, revision)| [id.to_owned(), revision.to_string()]);
    terminal::print_table(["ID", "REVISION"], rows).map(|()| ExitCode::SUCCESS)
}
