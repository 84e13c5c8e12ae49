//! `oriel import`: a glTF file into a world that stays.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use oriel_client::{Client, Code, Edit, Import, World};

use crate::args::{Connection, EditArgs, ModelArgs};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A .glb or .gltf file
    file: PathBuf,
    /// The world to import into, which is created if it is not there [default: a new one]. Its id is printed
    #[arg(long, value_name = "ID")]
    world: Option<String>,
    /// The id of the entity that holds the file's scene. Importing a root again merges the file's changes [default:
    /// the file's stem, though an Oriel export keeps its own ids]
    #[arg(long, value_name = "ID")]
    root: Option<String>,
    /// Delete what the root holds first, with all that people did to it, in place of merging
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    edit: EditArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.edit.prepare(&[vec![args.file.as_path()], args.model.inputs(), args.connection.inputs()].concat())?;
    let client = args.connection.connect_named().await?;
    let (world, created) = find_or_create(&client, args.world.as_deref()).await?;
    let import = Import::file(&args.file);
    let import = if let Some(root) = &args.root { import.root(root) } else { import.keep_ids() };
    let import = if args.replace { import.replace() } else { import };
    let spinner = terminal::busy(format_args!("importing {}", import.root_id()));
    let imported = async { args.edit.apply(&world, edit(&args, &world, import).await?).await }.await;
    drop(spinner);
    // A failed import leaves no empty world behind.
    if imported.is_err() && created && world.info().await.is_ok_and(|info| info.revision == 0) {
        let _ = world.delete().await;
    }
    terminal::warn(&imported.with_context(|| format!("cannot import {}", args.file.display()))?);
    terminal::print(world.id())?;
    Ok(ExitCode::SUCCESS)
}

/// An import is one edit, so that one undo reverts it. A file's own environment is not known until that is done.
async fn edit(args: &Args, world: &World, import: Import) -> anyhow::Result<Edit> {
    let adjustment = args.model.adjustment(world).await?;
    anyhow::ensure!(
        adjustment.is_none() || import.document()?["extras"]["oriel"]["settings"]["environment"].is_null(),
        "it has its own environment, which an import cannot turn or dim; add --environment, or use `oriel edit` after"
    );
    Ok(adjustment.into_iter().fold(args.model.upload(world, import).await?, Edit::settings))
}

async fn find_or_create(client: &Client, id: Option<&str>) -> oriel_client::Result<(World, bool)> {
    if let Some(id) = id {
        match client.world(id).await {
            Err(error) if error.code() == Code::NotFound => {}
            found => return Ok((found?, false)),
        }
    }
    Ok((client.create_world(id.unwrap_or_default()).await?, true))
}
