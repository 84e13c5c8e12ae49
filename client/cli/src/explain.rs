//! `oriel explain`: why an entity is drawn, or is not.

use std::process::ExitCode;

use oriel_client::{json, v1};

use crate::args::{Source, SourceWorld, ViewArgs};
use crate::terminal;

#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// An entity's id, or its name
    entity: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    view: ViewArgs,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let opened = args.source.open_quietly().await?;
    let answer = ask(&args, &opened).await;
    opened.close().await;
    let answer = answer?;
    terminal::print(if args.json {
        format!("{:#}", json::to_report(&answer))
    } else {
        terminal::plain(&lines(&answer))
    })?;
    Ok(ExitCode::SUCCESS)
}

async fn ask(args: &Args, opened: &SourceWorld) -> anyhow::Result<v1::ExplainResponse> {
    let view = args.view.view(opened).await?;
    Ok(opened.world.explain(&view, &opened.entity(&args.entity).await?).await?)
}

fn lines(answer: &v1::ExplainResponse) -> String {
    let verdict = answer.verdict().as_str_name().trim_start_matches("VERDICT_").to_lowercase().replace('_', " ");
    let level = if answer.verdict() == v1::Verdict::Visible { answer.level.to_string() } else { String::new() };
    let rows = [
        ("verdict", verdict),
        ("because", answer.detail.clone()),
        ("rooms", answer.rooms.join(", ")),
        ("portals", answer.portal_path.join(" > ")),
        ("level", level),
    ];
    let rows = rows.iter().filter(|(_, value)| !value.is_empty());
    rows.map(|(name, value)| format!("{name:8} {value}")).collect::<Vec<_>>().join("\n")
}
