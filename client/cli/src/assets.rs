//! `oriel assets`: a list of them, or a thumbnail of one.

use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::HumanBytes;
use oriel_client::v1::asset_ref::Kind;
use oriel_client::{World, json, v1};
use serde_json::Value;

use crate::args::{AssetArgs, Source};
use crate::{output, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Write a thumbnail of the asset that --mesh, --material or --texture names
    #[arg(short, long, value_name = "FILE.png", requires = "AssetArgs")]
    output: Option<PathBuf>,
    /// The side of the thumbnail, in pixels
    #[arg(long, default_value_t = 128, requires = "output")]
    size: u32,
    /// List as JSON
    #[arg(long, conflicts_with = "output")]
    json: bool,
    #[command(flatten)]
    asset: AssetArgs,
    #[command(flatten)]
    source: Source,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    output::prepare(&args.source.inputs(), args.output.as_deref().as_slice())?;
    let opened = args.source.open().await?;
    let outcome = match (args.asset.asset(), args.output) {
        (Some(asset), Some(path)) => match opened.world.thumbnail(asset, args.size).await {
            Ok(png) => output::write(&path, &png),
            Err(error) => Err(error.into()),
        },
        (only, _) => list(&opened.world, only, args.json).await,
    };
    opened.close().await;
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn list(world: &World, only: Option<Kind>, as_json: bool) -> anyhow::Result<()> {
    let kind_of = |info: &v1::AssetInfo| info.asset.clone()?.kind;
    let mut assets = world.assets().await?;
    assets.retain(|info| only.is_none() || kind_of(info) == only);
    if as_json {
        return terminal::print(format_args!("{:#}", assets.iter().map(json::to_report).collect::<Value>()));
    }
    let row = |info: v1::AssetInfo| {
        let (kind, id) = match kind_of(&info)? {
            Kind::Mesh(id) => ("mesh", id),
            Kind::Material(id) => ("material", id),
            Kind::Texture(id) => ("texture", id),
            Kind::Clip(id) => ("clip", id),
        };
        let detail = match kind {
            "clip" => format!(" ({} s)", info.duration),
            _ if info.variants.is_empty() => String::new(),
            _ => format!(" (variants: {})", info.variants.join(", ")),
        };
        Some([kind.into(), id, HumanBytes(info.payload_bytes).to_string(), info.name + &detail])
    };
    terminal::print_table(["KIND", "ID", "DATA", "NAME"], assets.into_iter().filter_map(row))
}
