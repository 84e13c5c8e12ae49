//! `oriel check`: a level's warnings, and the places from which culling hides something that is in plain view.

mod leaks;

use std::process::ExitCode;

use oriel_client::glam::Vec3;
use oriel_client::{World, json, v1};
use serde_json::json;

use self::leaks::{FOV_DEGREES, Leak, Survey};
use crate::args::Source;
use crate::terminal;

const LEAKS_SHOWN: usize = 20;
/// Without `--eyes`, this many are shared out among the rooms, and each gets from 1 to 8.
const EYES: usize = 256;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// How many places in each room to look around from [default: 1 to 8, fewer in a large level]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..))]
    eyes: Option<u16>,
    /// How many rays to cast across each of a place's six views, and as many down
    #[arg(long, value_name = "COUNT", default_value_t = 24, value_parser = clap::value_parser!(u16).range(1..=1024))]
    rays: u16,
    /// Exit with 1 for a warning too, and not only for a leak
    #[arg(long)]
    strict: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

struct CheckReport {
    world: v1::GetWorldResponse,
    rooms: usize,
    survey: Survey,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let opened = args.source.open_quietly().await?;
    let report = inspect(&args, &opened.world, opened.import.as_ref()).await;
    opened.close().await;
    let report = report?;
    terminal::print(if args.json { format!("{:#}", report.to_json()) } else { report.to_text() })?;
    let fails = !report.survey.leaks.is_empty() || (args.strict && report.world.warning_count > 0);
    Ok(if fails { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn inspect(args: &Args, world: &World, import: Option<&v1::EditResponse>) -> anyhow::Result<CheckReport> {
    let mut described = world.describe().await?;
    for warning in import.iter().flat_map(|import| &import.warnings) {
        if !described.warnings.contains(warning) {
            described.warnings.push(warning.clone());
            described.warning_count += 1;
        }
    }
    let rooms = world.rooms().await?;
    let eyes = args.eyes.map_or((EYES / rooms.len().max(1)).clamp(1, 8), usize::from);
    let progress = terminal::busy("casting rays");
    let mut survey = Survey::default();
    for (done, room) in rooms.iter().enumerate() {
        progress.set_message(format!("casting rays in room {} of {}", done + 1, rooms.len()));
        survey.search(world, room, eyes, args.rays.into()).await?;
    }
    survey.leaks.sort_by_key(|leak| std::cmp::Reverse(leak.rays));
    Ok(CheckReport { world: described, rooms: rooms.len(), survey })
}

impl CheckReport {
    fn to_json(&self) -> serde_json::Value {
        let leak = |leak: &Leak| {
            let [eye, target, position] = [leak.eye, leak.target, leak.position].map(millimetres);
            let camera = json!({"eye": eye, "target": target, "fov_y_degrees": FOV_DEGREES, "size": [720, 720]});
            json!({"room": leak.room, "entity": leak.entity, "position": position, "rays": leak.rays, "camera": camera})
        };
        json!({
            "rooms": self.rooms,
            "warnings": self.world.warnings.iter().map(json::to_report).collect::<Vec<_>>(),
            "warning_count": self.world.warning_count,
            "rays": self.survey.rays,
            "rays_into_nothing": self.survey.rays_into_nothing,
            "leaks": self.survey.leaks.iter().map(leak).collect::<Vec<_>>(),
        })
    }

    fn to_text(&self) -> String {
        let Survey { leaks, rays, rays_into_nothing } = &self.survey;
        let mut lines: Vec<String> = self.world.warnings.iter().map(terminal::warning).collect();
        if let more @ 1.. = (self.world.warning_count as usize).saturating_sub(lines.len()) {
            lines.push(format!("warning: and {more} more"));
        }
        for Leak { room, entity, eye, target, position, .. } in leaks.iter().take(LEAKS_SHOWN) {
            let [eye, target, position] =
                [eye, target, position].map(|&point| millimetres(point).map(|part| part.to_string()).join(","));
            lines.push(format!("leak: from {room:?}, {entity:?} is in plain view at {position}, but is culled"));
            lines.push(format!("      --eye {eye} --target {target} --fov {FOV_DEGREES} --size 720x720"));
        }
        if let more @ 1.. = leaks.len().saturating_sub(LEAKS_SHOWN) {
            lines.push(format!("leak: and {more} more rooms, which --json lists"));
        }
        let (rooms, warnings) = (self.rooms, self.world.warning_count);
        lines.push(match rooms {
            0 => format!("no rooms, so nothing can leak; warnings: {warnings}"),
            _ => format!(
                "rooms: {rooms}, with leaks: {}; warnings: {warnings}; rays: {rays}, into nothing: {rays_into_nothing}",
                leaks.len()
            ),
        });
        lines.join("\n")
    }
}

fn millimetres(point: Vec3) -> [f64; 3] {
    ((point.as_dvec3() * 1e3).round() / 1e3 + 0.0).to_array()
}
