//! `oriel render`: one frame, as pictures, arrays and figures.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use oriel_client::v1::{Encoding, OutputKind};
use oriel_client::{Frame, RenderTerms, json};
use serde_json::Value;

use crate::args::{Opened, Source, ViewArgs, expose};
use crate::{planes, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    outputs: Outputs,
    /// The quality of a JPEG
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=100), default_value_t = 90)]
    quality: u32,
    /// Add the entities that survived culling to --stats
    #[arg(long, requires = "stats")]
    drawn: bool,
    /// Draw what is ready, where a missing asset would otherwise be an error
    #[arg(long)]
    allow_incomplete: bool,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    view: ViewArgs,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
struct Outputs {
    /// Write the picture: a .png, a .jpg, - for a PNG on standard output, or linear light as .exr or .npy
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write depth: exactly as .npy, or to look at as .png
    #[arg(long, value_name = "FILE")]
    depth: Option<PathBuf>,
    /// Write which entity owns each pixel, as .npy or .png. --stats then lists the ids
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
    /// Write world-space normals, as .npy or .png
    #[arg(long, value_name = "FILE")]
    normals: Option<PathBuf>,
    /// Write ambient and sun visibility, as .npy or .png
    #[arg(long, value_name = "FILE")]
    occlusion: Option<PathBuf>,
    /// Print the frame's figures as JSON. Alone, it needs no GPU
    #[arg(long)]
    stats: bool,
}

/// An image to write.
struct Target<'a> {
    kind: OutputKind,
    path: &'a Path,
    format: Format,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Png,
    Jpeg,
    Npy,
    Exr,
}

impl Outputs {
    /// Checked before anything slow is done.
    fn targets(&self) -> anyhow::Result<Vec<Target<'_>>> {
        let asked = [
            (OutputKind::Color, &self.output),
            (OutputKind::Depth, &self.depth),
            (OutputKind::Id, &self.ids),
            (OutputKind::Normal, &self.normals),
            (OutputKind::Occlusion, &self.occlusion),
        ];
        let mut targets: Vec<Target> = Vec::new();
        for (kind, path) in asked.into_iter().filter_map(|(kind, path)| Some((kind, path.as_deref()?))) {
            if targets.iter().any(|target| target.path == path) || (self.stats && path == "-") {
                bail!("two outputs would both go to {}", path.display());
            }
            let format = format_of(kind, path)?;
            let is_linear = kind == OutputKind::Color && matches!(format, Format::Exr | Format::Npy);
            targets.push(Target { kind: if is_linear { OutputKind::LinearColor } else { kind }, path, format });
        }
        Ok(targets)
    }
}

fn format_of(kind: OutputKind, path: &Path) -> anyhow::Result<Format> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    Ok(match (extension.as_str(), kind == OutputKind::Color) {
        _ if path == "-" => Format::Png,
        ("png", _) => Format::Png,
        ("jpg" | "jpeg", true) => Format::Jpeg,
        ("exr", true) => Format::Exr,
        ("npy", _) => Format::Npy,
        (_, true) => bail!("{} must end in .png, .jpg, .exr or .npy", path.display()),
        (_, false) => bail!("{} must end in .npy or .png", path.display()),
    })
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let targets = args.outputs.targets()?;
    let opened = args.source.open().await?;
    let frame = draw(&args, &opened, &targets).await;
    opened.close().await;
    let frame = frame?;
    for target in &targets {
        write(&frame, target)?;
    }
    if args.outputs.stats {
        terminal::print(format_args!("{:#}", report(&frame, &args)))?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn draw(args: &Args, opened: &Opened, targets: &[Target<'_>]) -> anyhow::Result<Frame> {
    let _spinner = terminal::busy("drawing");
    let mut view = args.view.view(opened).await?.with(|view| view.list_drawn = args.drawn);
    if targets.iter().any(|target| target.kind == OutputKind::Color) {
        view = expose(&opened.world, view).await?;
    }
    for target in targets {
        view = match (target.kind, target.format) {
            (OutputKind::Color, Format::Jpeg) => view.jpeg(args.quality),
            (OutputKind::Color, _) => view.encoded(Encoding::Png, 0),
            (kind, _) => view.output(kind),
        };
    }
    let terms = if args.allow_incomplete { RenderTerms::new().allow_incomplete() } else { RenderTerms::new() };
    Ok(opened.world.render_with(view, terms).await?)
}

fn write(frame: &Frame, target: &Target) -> anyhow::Result<()> {
    let file = match (target.kind, target.format) {
        (OutputKind::Color, _) => frame.image(target.kind)?.1.clone(),
        (_, Format::Exr) => planes::to_exr(frame)?.into(),
        (kind, Format::Npy) => planes::to_npy(frame, kind)?.into(),
        (kind, _) => planes::to_png(frame, kind)?.into(),
    };
    if target.path == "-" {
        return terminal::write(&file);
    }
    std::fs::write(target.path, file).with_context(|| format!("cannot write {}", target.path.display()))
}

fn report(frame: &Frame, args: &Args) -> Value {
    let mut report = json::to_report(&frame.stats());
    report["width"] = frame.width().into();
    report["height"] = frame.height().into();
    report["revision"] = frame.revision().into();
    report["complete"] = frame.is_complete().into();
    report["camera"] = frame.header().camera.as_ref().map(json::to_report).into();
    report["adapter"] = frame.adapter().map(json::to_report).into();
    if args.drawn {
        report["drawn"] = frame.drawn().iter().map(json::to_report).collect();
    }
    if args.outputs.ids.is_some() {
        report["ids"] = frame.ids().into();
    }
    report
}
