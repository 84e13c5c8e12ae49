//! `oriel query`: the entities that meet every condition.

use std::process::ExitCode;

use oriel_client::{Query, json, v1};
use serde_json::Value;

use crate::args::value::numbers;
use crate::args::{AssetArgs, Source, SourceWorld, ViewArgs};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The children of this entity, or with "" those without a parent
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// Those whose name or id contains this text, in any letter case
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// Those that have this component, such as light. May be repeated
    #[arg(long, value_name = "COMPONENT")]
    has: Vec<String>,
    /// The instances whose box meets the one between these corners
    #[arg(long = "box", value_name = "X,Y,Z,X,Y,Z", value_parser = numbers::<6>, allow_hyphen_values = true)]
    corners: Option<[f32; 6]>,
    /// The instances whose box shows between these pixels of the view's picture
    #[arg(long, value_name = "LEFT,TOP,RIGHT,BOTTOM", value_parser = numbers::<4>, allow_hyphen_values = true)]
    rectangle: Option<[f32; 4]>,
    /// Print whole entities as JSON, in place of one id a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
    #[command(flatten, next_help_heading = "Those that draw with")]
    asset: AssetArgs,
    #[command(flatten)]
    view: ViewArgs,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (opened, as_json) = (args.source.open_quietly().await?, args.json);
    let entities = find(args, &opened).await;
    opened.close().await;
    let entities = entities?;
    if as_json {
        terminal::print(format_args!("{:#}", entities.iter().map(json::to_report).collect::<Value>()))?;
    } else {
        terminal::write(
            entities.iter().map(|entity| terminal::plain(&entity.id) + "\n").collect::<String>().as_bytes(),
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn find(args: Args, opened: &SourceWorld) -> anyhow::Result<Vec<v1::Entity>> {
    let mut query = args.parent.into_iter().fold(Query::new(), Query::children_of);
    query = args.name.into_iter().fold(query, Query::named);
    query = args.has.into_iter().fold(query, Query::having);
    query = args.asset.asset().into_iter().fold(query, Query::using);
    if let Some([x, y, z, far @ ..]) = args.corners {
        let (near, far) = (oriel_client::glam::Vec3::new(x, y, z), far.into());
        query = query.in_box(near.min(far), near.max(far));
    }
    if let Some([left, top, right, bottom]) = args.rectangle {
        query = query.in_rectangle(args.view.view(opened).await?, [left, top], [right, bottom]);
    }
    Ok(opened.world.query(query).await?)
}
