//! `oriel worlds`: list, create, fork and delete.

use std::process::ExitCode;
use std::time::Duration;

use indicatif::HumanBytes;
use oriel_client::{Client, json, v1};
use serde_json::Value;

use crate::args::Connection;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<WorldAction>,
    /// List as JSON
    #[arg(long)]
    json: bool,
    /// List one node of a fleet [default: all that the server knows of]
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum WorldAction {
    /// Make an empty world, and print its id
    Create {
        /// Its name, with @NODE to pin it to a node of a fleet [default: generated]
        name: Option<String>,
        /// Keep it in memory only, until it has been idle for this long
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        idle_ttl: Option<Duration>,
    },
    /// Make a world that starts with the content of another, and print its id
    Fork {
        /// The world to copy, or its version as WORLD/VERSION
        source: String,
        /// The new world's name [default: generated]
        name: Option<String>,
    },
    /// Delete worlds for good
    Delete {
        /// Their ids
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.connection.connect_named().await?;
    match args.action {
        Some(WorldAction::Create { name, idle_ttl }) => {
            let name = name.unwrap_or_default();
            let world = match idle_ttl {
                Some(ttl) => client.create_world_with_ttl(&name, ttl).await?,
                None => client.create_world(&name).await?,
            };
            terminal::print(world.id())?;
        }
        Some(WorldAction::Fork { source, name }) => {
            terminal::print(client.world(&source).await?.fork(&name.unwrap_or_default()).await?.id())?;
        }
        Some(WorldAction::Delete { ids }) => {
            for id in ids {
                client.delete_world(&id).await?;
            }
        }
        None => {
            let (worlds, complete) = list(&client, args.node).await?;
            match args.json {
                true => terminal::print(format_args!("{:#}", worlds.iter().map(json::to_report).collect::<Value>()))?,
                false => terminal::print(table(&worlds))?,
            }
            anyhow::ensure!(complete, "the list leaves out the nodes that did not answer");
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The worlds of every node that answers, and whether all did.
pub async fn list(client: &Client, node: Option<String>) -> anyhow::Result<(Vec<v1::World>, bool)> {
    let nodes = match node {
        Some(node) => vec![node],
        None => client.info().await?.nodes,
    };
    if nodes.is_empty() {
        return Ok((client.worlds().await?, true));
    }
    let (mut worlds, mut complete) = (Vec::new(), true);
    for node in nodes {
        match client.on_node(&node).worlds().await {
            Ok(found) => worlds.extend(found),
            Err(error) => {
                eprintln!("{}", terminal::plain(&format!("warning: node {node}: {error}")));
                complete = false;
            }
        }
    }
    worlds.sort_by(|a, b| a.id.cmp(&b.id));
    worlds.dedup_by(|a, b| a.id == b.id);
    Ok((worlds, complete))
}

fn table(worlds: &[v1::World]) -> String {
    let width = worlds.iter().map(|world| world.id.len()).fold(2, usize::max);
    let heading = format!("{:width$}  {:>8}  {:>8}  {:>11}", "ID", "REVISION", "ENTITIES", "DATA");
    let rows = worlds.iter().map(|world| {
        let data = HumanBytes(world.payload_bytes).to_string();
        format!("\n{:width$}  {:>8}  {:>8}  {data:>11}", world.id, world.revision, world.entities)
    });
    std::iter::once(heading).chain(rows).collect()
}
