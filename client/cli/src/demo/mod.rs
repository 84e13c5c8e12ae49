//! `oriel demo`: a level that needs no file.

mod assets;
mod museum;
mod shape;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use oriel_client::{Frame, View};

use crate::args::{Connection, value};
use crate::{output, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Where the picture goes
    #[arg(short, long, value_name = "FILE.png", default_value = "demo.png")]
    output: PathBuf,
    /// The picture's size
    #[arg(long, value_name = "WxH", value_parser = value::size, default_value = "1600x900")]
    size: (u32, u32),
    /// Also write the level, for the other commands to try
    #[arg(long, value_name = "FILE.glb")]
    level: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The figures go to standard output.
    let outputs = [&[Path::new("-"), &args.output], args.level.as_deref().as_slice()].concat();
    output::prepare(&args.connection.inputs(), &outputs)?;
    let spinner = terminal::busy("drawing the museum");
    let world = args.connection.connect().await?.temporary_world().await?;
    terminal::warn(&world.edit(museum::edit()).await?);
    let view = View::new(museum::camera()).size(args.size.0, args.size.1).background([0.45, 0.65, 0.95, 1.0]);
    let frame = world.render(view.png().ambient_occlusion(true).shadows(true).antialias(true)).await?;
    output::write(&args.output, &frame.to_png()?)?;
    if let Some(path) = &args.level {
        let level = oriel_export::world(&world).await?;
        output::write(path, &level.bytes)?;
    }
    let rooms = world.rooms().await?.len();
    world.delete().await?;
    drop(spinner);
    terminal::print(figures(&frame, rooms))?;
    terminal::print(format_args!("wrote     {}", args.output.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn figures(frame: &Frame, rooms: usize) -> String {
    let (cull, lod) = (frame.cull(), frame.lod());
    let levels: Vec<_> = lod.per_level.iter().enumerate().map(|(level, n)| format!("{n} at level {level}")).collect();
    format!(
        "rooms     {} of {rooms} entered from {}, {} portals tested\n\
         culling   {} of {} instances drawn; {} in rooms not reached, {} outside the view\n\
         detail    {}; {} triangles\n\
         field     {} cells computed",
        cull.rooms_visited,
        cull.camera_room,
        cull.portals_tested,
        cull.visible,
        cull.instances,
        cull.unreached,
        cull.outside,
        levels.join(", "),
        lod.triangles,
        frame.field().cells_computed,
    )
}
