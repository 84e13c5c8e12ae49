//! `oriel load`: a load test from a scenario file, or from flags.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use oriel_client::{Client, PrivateServer};
use oriel_load::{CameraPath, Editors, Images, Report, Scenario, Threshold, Viewers};

use crate::args::{Connection, value};
use crate::{output, terminal};

/// What shells report for a command that Ctrl+C ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<LoadAction>,
    /// A scenario's TOML file, or a .glb or .gltf file for the users of the flags
    #[arg(required_unless_present = "world")]
    file: Option<PathBuf>,
    /// A world on the server, in place of a file
    #[arg(long, value_name = "ID", conflicts_with = "file")]
    world: Option<String>,
    /// Deal the users out among this many worlds of the same content [default: 1]
    #[arg(long, value_name = "COUNT")]
    worlds: Option<u32>,
    /// Run in worlds that are kept on disk, so that edits wait for it
    #[arg(long)]
    durable: bool,
    /// Raise the number of users until a threshold breaks, and report how many fit
    #[arg(long)]
    find_capacity: bool,
    /// End that search at this many users
    #[arg(long, value_name = "COUNT", default_value_t = 100_000, requires = "find_capacity")]
    max_users: u32,
    /// How long is measured [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    /// How long the load runs before it is measured [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    warm_up: Option<Duration>,
    /// Let users join one by one over this long
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    ramp: Option<Duration>,
    /// Exit with 1 when the 99th percentile from camera to frame is above this
    #[arg(long, value_name = "MS")]
    frame_p99_ms: Option<f64>,
    /// Exit with 1 when the 99th percentile from an edit to the frame that shows it is above this
    #[arg(long, value_name = "MS")]
    edit_to_pixel_p99_ms: Option<f64>,
    /// Exit with 1 when more requests than this fail [default: 0]
    #[arg(long, value_name = "COUNT")]
    max_errors: Option<u32>,
    /// Write the report as JSON; - prints it in place of the table
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the report as a page with plots; - prints it in place of the table
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    users: Option<UserArgs>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum LoadAction {
    /// Show the change between two JSON reports; exit with 1 when a figure is worse by more than the margin
    Compare {
        /// The earlier report
        before: PathBuf,
        /// The later report
        after: PathBuf,
        /// How much worse a figure may be
        #[arg(long, value_name = "PERCENT", default_value = "10", value_parser = percentage)]
        margin: f64,
    },
}

/// Parses a percentage as a share, so that "10%" becomes 0.1.
fn percentage(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').trim().parse::<f64>().ok();
    let share = percent.filter(|percent| percent.is_finite() && *percent >= 0.0).map(|percent| percent / 100.0);
    share.ok_or("expected a percentage of 0 or more, such as 10 or 2.5%")
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Users, without a scenario file")]
struct UserArgs {
    /// Viewers that each keep a stream open [default: 1, unless there are other users]
    #[arg(long, value_name = "COUNT")]
    viewers: Option<u32>,
    /// Viewers that ask for each frame with a call of its own
    #[arg(long, value_name = "COUNT")]
    renders: Option<u32>,
    /// Cameras a second, for each viewer [default: 30]
    #[arg(long, value_name = "HZ")]
    rate: Option<f64>,
    /// The size of the frames [default: 1280x720]
    #[arg(long, value_name = "WxH", value_parser = value::size)]
    size: Option<(u32, u32)>,
    /// What frames carry: raw, png, jpeg, h264, or none for statistics only [default: jpeg]
    #[arg(long, value_name = "KIND", value_parser = images)]
    images: Option<Images>,
    /// A JSON file of cameras to visit [default: look around]
    #[arg(long, value_name = "FILE")]
    tour: Option<PathBuf>,
    /// Editors that each drag a box
    #[arg(long, value_name = "COUNT")]
    editors: Option<u32>,
    /// Edits a second, for each editor [default: 60]
    #[arg(long, value_name = "HZ")]
    edit_rate: Option<f64>,
}

fn images(name: &str) -> serde_json::Result<Images> {
    serde_json::from_value(name.into())
}

impl UserArgs {
    fn join(&self, scenario: Scenario) -> anyhow::Result<Scenario> {
        let tour = self.tour.as_ref().map(CameraPath::tour).transpose()?;
        let group = |count| {
            let viewers = self.rate.into_iter().fold(Viewers::new(count), Viewers::rate);
            let viewers = self.size.into_iter().fold(viewers, |viewers, (width, height)| viewers.size(width, height));
            tour.iter().cloned().fold(self.images.into_iter().fold(viewers, Viewers::images), Viewers::path)
        };
        let viewers = self.viewers.unwrap_or(self.renders.or(self.editors).is_none().into());
        let editors = self.edit_rate.into_iter().fold(Editors::new(self.editors.unwrap_or(0)), Editors::rate);
        let scenario = scenario.viewers(group(viewers)).renders(group(self.renders.unwrap_or(0)));
        Ok(self.editors.into_iter().fold(scenario, |scenario, _| scenario.editors(editors.clone())))
    }
}

impl Args {
    fn scenario(&self) -> anyhow::Result<Scenario> {
        let is_model = |file: &Path| {
            file.extension().is_some_and(|end| ["glb", "gltf"].iter().any(|e| end.eq_ignore_ascii_case(e)))
        };
        let users = |scenario| self.users.as_ref().unwrap_or(&UserArgs::default()).join(scenario);
        let mut scenario = match &self.file {
            None => users(Scenario::in_world(self.world.clone().unwrap_or_default()))?,
            Some(file) if is_model(file) => users(Scenario::in_scene(file))?,
            Some(file) => {
                ensure!(
                    self.users.is_none(),
                    "a scenario file says who the users are; the flags for them go with a model"
                );
                Scenario::open(file)?
            }
        };
        scenario = self.duration.into_iter().fold(scenario, Scenario::duration);
        scenario = self.warm_up.into_iter().fold(scenario, Scenario::warm_up);
        scenario = self.ramp.into_iter().fold(scenario, Scenario::ramp);
        scenario = self.worlds.into_iter().fold(scenario, Scenario::worlds);
        scenario = if self.durable { scenario.durable(true) } else { scenario };
        let limits = [
            (Threshold::FrameP99Ms, self.frame_p99_ms),
            (Threshold::EditToPixelP99Ms, self.edit_to_pixel_p99_ms),
            (Threshold::MaxErrors, self.max_errors.map(f64::from)),
        ];
        for (threshold, limit) in limits {
            scenario = limit.into_iter().fold(scenario, |scenario, limit| scenario.threshold(threshold, limit));
        }
        Ok(scenario)
    }
}

/// Waits for Ctrl+C, or for the signal with which a CI job is cancelled.
async fn interruption() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! { Ok(()) = tokio::signal::ctrl_c() => {}, _ = terminate.recv() => {} }
        return;
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

async fn measure(args: &Args, scenario: Scenario) -> anyhow::Result<Report> {
    // It is declared first, so that it outlives the private server.
    let data_dir;
    let (server, _private) = match args.connection.builder()? {
        Some(server) => (server, None),
        None => {
            let mut private = PrivateServer::builder();
            if scenario.is_durable() {
                data_dir = tempfile::tempdir().context("cannot make a data folder for the private server")?;
                private = private.arg("--data-dir").arg(data_dir.path());
            }
            private.start().await.map(|private| (Client::builder(private.url()), Some(private)))?
        }
    };
    Ok(match args.find_capacity {
        true => {
            scenario.on_step(|step| eprintln!("{step}")).find_capacity(server, args.max_users, interruption()).await?
        }
        false => scenario.on_second(|second| eprintln!("{second}")).run_until(server, interruption()).await?,
    })
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(LoadAction::Compare { before, after, margin }) = &args.action {
        let comparison = Report::open(before)?.compare(&Report::open(after)?, *margin);
        terminal::print(terminal::plain(&comparison.to_string()))?;
        return Ok(ExitCode::from(u8::from(!comparison.passed())));
    }
    let (scenario, mut inputs) = (args.scenario()?, args.connection.inputs());
    inputs.extend(args.file.as_deref());
    inputs.extend(args.users.as_ref().and_then(|users| users.tour.as_deref()));
    let outputs: Vec<_> = args.json.iter().chain(&args.html).map(PathBuf::as_path).collect();
    output::prepare(&inputs, &outputs)?;
    let report = measure(&args, scenario).await?;
    let written = [
        outputs.iter().all(|path| *path != "-").then(|| terminal::print(&report)),
        args.json.map(|path| output::write(&path, (report.to_json() + "\n").as_bytes())),
        args.html.map(|path| output::write(&path, report.to_html().as_bytes())),
    ];
    output::all(written.into_iter().flatten())?;
    Ok(ExitCode::from(if report.interrupted { INTERRUPTED } else { u8::from(!report.passed()) }))
}
