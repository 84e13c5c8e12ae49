//! `oriel view`: a file or a world in the browser.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use oriel_client::glam::DVec3;
use oriel_client::{Camera, View, World};
use oriel_viewer::{SaveFile, Start, Subject, Viewer};

use crate::args::{Author, ShadingArgs, Source, SourceWorld, Vantage, expose, value};
use crate::{output, terminal};

/// The usual shape of the picture between the page's panels.
const ASPECT: f32 = 1.2;
/// This is well within a temporary world's time to live.
const KEEP_ALIVE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The port to serve the page on, at 127.0.0.1 [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the page's address, and open no browser
    #[arg(long)]
    no_open: bool,
    /// Where the page saves a file's edits [default: a new STEM.edited.glb beside the file]
    #[arg(short, long, value_name = "FILE.glb", conflicts_with = "world")]
    output: Option<PathBuf>,
    #[command(flatten)]
    editor: Author,
    /// Where the camera starts [default: framing a model, or standing in a level]
    #[arg(long, value_name = "X,Y,Z", value_parser = value::point, allow_hyphen_values = true, requires = "target")]
    eye: Option<DVec3>,
    /// What it looks at first
    #[arg(long, value_name = "X,Y,Z", value_parser = value::point, allow_hyphen_values = true, requires = "eye")]
    target: Option<DVec3>,
    /// Which side it starts on [default: inside if there is an interior]
    #[arg(long, value_name = "SIDE", conflicts_with = "eye")]
    from: Option<Vantage>,
    /// The angle from top to bottom [default: 60, or 35 where a model is framed from outside]
    #[arg(long, value_name = "DEGREES", value_parser = value::angle_of_view)]
    fov: Option<f32>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    look: ShadingArgs,
}

pub async fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    if let Some(output) = &args.output {
        let is_glb = output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("glb"));
        anyhow::ensure!(is_glb, "a world is saved as binary glTF, so name it .glb, not {}", output.display());
        output::prepare(&args.source.inputs_but_model(), &[output])?;
    }
    let port = args.port.unwrap_or_default();
    let viewer = Viewer::bind(port).await.with_context(|| format!("cannot listen on port {port}"))?;
    // Each save would otherwise put one more root above a file that the viewer saved before.
    args.source.keep_ids = true;
    let opened = args.source.open().await?;
    let served = serve(&args, viewer, &opened).await;
    opened.close().await;
    served.map(|()| ExitCode::SUCCESS)
}

async fn serve(args: &Args, viewer: Viewer, opened: &SourceWorld) -> anyhow::Result<()> {
    let world = &opened.world;
    let start = start(args, world).await?;
    let camera =
        Camera::look_at_exact(DVec3::from(start.eye), DVec3::from(start.target)).fov_y(start.fov_y).near(start.near);
    let file_name = args.source.file().and_then(|file| file.file_name());
    let title = file_name.map_or(world.id().into(), |name| name.to_string_lossy()).into_owned();
    let (mut options, model_flags) = (args.look.options(opened, &camera).await?, args.source.model_flags());
    // A server that cannot draw is still worth a page, which says what is wrong.
    if let Ok(first) = expose(world, View::new(camera).options(|own| own.clone_from(&options))).await {
        options = first.options.clone().unwrap_or(options);
    }
    let revision = world.info().await?.revision;
    let save_file = opened.file.as_deref().map(|file| SaveFile::new(file, args.output.clone(), revision));
    let author = match args.editor.author.as_str() {
        "" => std::env::var("USER").unwrap_or_default(),
        author => author.to_owned(),
    };
    let subject = Arc::new(Subject { world: world.clone(), title, author, save_file, options, model_flags, start });
    terminal::print(format_args!("viewing at {}", viewer.url()))?;
    // On a machine without a browser, the printed address is all there is to do.
    let _redirect = (!args.no_open && std::io::stdout().is_terminal()).then(|| open_browser(&viewer.url()));
    let keep_alive = async {
        loop {
            tokio::time::sleep(KEEP_ALIVE).await;
            // An open page reports what is wrong.
            let _ = subject.world.info().await;
        }
    };
    tokio::select! {
        end = viewer.serve(subject.clone()) => Ok(end?),
        interrupted = interruption(&subject) => Ok(interrupted?),
        hung_up = hang_up(&subject) => hung_up,
        never = keep_alive => never,
    }
}

/// Ends at Ctrl+C, unless that would lose edits of which it has not yet warned.
async fn interruption(subject: &Subject) -> std::io::Result<()> {
    tokio::signal::ctrl_c().await?;
    let Some(save_file) = &subject.save_file else { return Ok(()) };
    let mut warned = None;
    loop {
        let mut next = std::pin::pin!(tokio::signal::ctrl_c());
        let unsaved = tokio::select! {
            biased;
            impatient = &mut next => return impatient,
            // A server that cannot be asked may still hold edits.
            unsaved = save_file.unsaved_revision(&subject.world) => unsaved.unwrap_or(warned.or(Some(0))),
        };
        if unsaved.is_none() || unsaved == warned {
            return Ok(());
        }
        warned = unsaved;
        let title = terminal::plain(&subject.title);
        eprintln!("\nwarning: {title} has unsaved edits. Save them in the page, or press Ctrl+C again to lose them");
        next.await?;
    }
}

/// Ends when the terminal closes. Nobody can then be asked, so unsaved edits go to a new file.
async fn hang_up(subject: &Subject) -> anyhow::Result<()> {
    // Under `nohup` there is no terminal, and the signal must stay ignored.
    #[cfg(unix)]
    if let Some(save_file) = subject.save_file.as_ref().filter(|_| std::io::stderr().is_terminal()) {
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?.recv().await;
        if save_file.unsaved_revision(&subject.world).await?.is_some() {
            save_file.rescue(&subject.world).await.map_err(anyhow::Error::from_boxed)?;
        }
        return Ok(());
    }
    std::future::pending().await
}

async fn start(args: &Args, world: &World) -> anyhow::Result<Start> {
    let chosen = world.viewpoint_from(Vantage::to_message(args.from), ASPECT).await?;
    let ([eye, target], fov_y, near) = match args.eye.zip(args.target) {
        Some((eye, target)) => ([eye, target], 60f32.to_radians(), chosen.near.min(0.05)),
        None => (chosen.exact(), chosen.fov_y, chosen.near),
    };
    anyhow::ensure!(eye != target, "--eye and --target are the same point");
    Ok(Start { eye: eye.into(), target: target.into(), fov_y: args.fov.unwrap_or(fov_y), near, fly: chosen.indoors })
}

/// Other users can read a command's arguments, so the browser is given a private file that leads on to the address.
fn open_browser(url: &str) -> std::io::Result<tempfile::NamedTempFile> {
    let mut redirect = tempfile::Builder::new().prefix("oriel-view-").suffix(".html").tempfile()?;
    write!(redirect, r#"<!doctype html><meta http-equiv="refresh" content="0; url={url}"><a href="{url}">Oriel</a>"#)?;
    let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    tokio::process::Command::new(opener).arg(redirect.path()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(redirect)
}
