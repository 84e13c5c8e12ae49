//! `oriel info`: what a server can do, or what a world holds.

use std::process::ExitCode;

use indicatif::HumanBytes;
use oriel_client::glam::Vec3;
use oriel_client::{json, v1};

use crate::args::Connection;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Describe this world, with its warnings, and not the server
    #[arg(long, value_name = "ID")]
    world: Option<String>,
    /// Describe this node of a fleet
    #[arg(long, value_name = "NAME", conflicts_with = "world")]
    node: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (report, lines) = match &args.world {
        Some(id) => {
            let world = args.connection.connect_named().await?.world(id).await?.describe().await?;
            (json::to_report(&world), world_lines(world))
        }
        None => {
            let client = args.connection.connect().await?;
            let server = args.node.iter().fold(client, |client, node| client.on_node(node)).info().await?;
            (json::to_report(&server), server_lines(server))
        }
    };
    terminal::print(if args.json { format!("{report:#}") } else { terminal::plain(&lines.join("\n")) })?;
    Ok(ExitCode::SUCCESS)
}

fn server_lines(server: v1::GetServerInfoResponse) -> Vec<String> {
    let adapter = server.adapter.map_or("none, so edits and statistics only".to_owned(), |adapter| {
        format!("{}, {}{}", adapter.name, adapter.driver, if adapter.software { " (software)" } else { "" })
    });
    let mut lines = vec![format!("version   {}", server.version), format!("adapter   {adapter}")];
    lines.push(format!("features  {}", server.features.join(", ")));
    if !server.node.is_empty() {
        lines.push(format!("node      {} (of {})", server.node, server.nodes.join(", ")));
    }
    lines.push("limits".to_owned());
    let width = server.limits.keys().map(String::len).max().unwrap_or_default();
    lines.extend(server.limits.iter().map(|(name, limit)| format!("  {name:width$}  {limit}")));
    lines
}

fn world_lines(described: v1::GetWorldResponse) -> Vec<String> {
    let world = described.world.unwrap_or_default();
    let corner = |corner: Option<v1::Vec3>| Vec3::from(corner.unwrap_or_default());
    let bounds = world.bounds.map(|bounds| format!("{:.3} to {:.3}", corner(bounds.min), corner(bounds.max)));
    let mut lines = vec![
        format!("id        {}", world.id),
        format!("uid       {}", world.uid),
        format!("revision  {}", world.revision),
        format!("entities  {}", world.entities),
        format!("bounds    {}", bounds.as_deref().unwrap_or("none")),
        format!("data      {} ({} resident)", HumanBytes(world.payload_bytes), HumanBytes(world.resident_bytes)),
        format!("warnings  {}", described.warning_count),
    ];
    lines.extend(described.warnings.iter().map(terminal::warning));
    lines
}
