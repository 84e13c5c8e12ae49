//! `oriel render`: frames as pictures, arrays, figures or a video.

mod outputs;
mod sequence;
mod video;

use std::process::ExitCode;

use anyhow::ensure;
use oriel_client::v1::OutputKind;
use oriel_client::{Frame, RenderTerms, View, json};
use serde_json::Value;

use self::outputs::{Format, OutputFile, Outputs};
use self::sequence::{Sequence, SequenceArgs};
use self::video::VideoFile;
use crate::args::{Source, SourceWorld, ViewArgs, expose_for};
use crate::{output, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    outputs: Outputs,
    /// The quality of a JPEG or a video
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
    #[command(flatten)]
    sequence: SequenceArgs,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let files = args.outputs.files(&args.source.inputs())?;
    ensure!(
        !args.view.is_transparent() || files.iter().all(|file| !matches!(file.format, Format::Jpeg | Format::Mp4)),
        "a JPEG or a video cannot be transparent; write a .png, or give an opaque --background such as ffffff"
    );
    let opened = args.source.open().await?;
    let drawn = args.draw(&opened, &files).await;
    opened.close().await;
    drawn.map(|()| ExitCode::SUCCESS)
}

impl Args {
    async fn draw(&self, opened: &SourceWorld, files: &[OutputFile<'_>]) -> anyhow::Result<()> {
        let is_video = files.iter().any(|file| file.format == Format::Mp4);
        ensure!(!is_video || !self.allow_incomplete, "a video needs complete frames, so leave out --allow-incomplete");
        let spinner = terminal::busy("drawing");
        if let Some(sequence) = self.sequence.sequence(opened, self.view.time, is_video).await? {
            ensure!(files.iter().all(|file| file.path != "-"), "several frames cannot go to standard output");
            output::ensure_distinct(&self.source.inputs(), files.iter().flat_map(|file| file.paths(sequence.frames)))?;
            let view = self.view.timeless_view(opened, self.sequence.turntable).await?;
            let mut samples = Vec::new();
            for number in sequence.samples() {
                samples.push(self.view.with_posed_lens(&opened.world, sequence.view(&view, number)).await?);
            }
            let view = self.with_outputs(sequence.view(&view, 0), &samples, opened, files).await?;
            drop(spinner);
            return self.draw_sequence(opened, files, &view, &sequence).await;
        }
        let view = self.view.view(opened).await?;
        let view = self.with_outputs(view.clone(), &[view], opened, files).await?;
        let frame = opened.world.render_with(view, self.terms()).await?;
        drop(spinner);
        files.iter().try_for_each(|file| file.write(&frame, None))?;
        if self.outputs.stats { terminal::print(format_args!("{:#}", self.report(&frame))) } else { Ok(()) }
    }

    async fn draw_sequence(
        &self,
        opened: &SourceWorld,
        files: &[OutputFile<'_>],
        first: &View,
        sequence: &Sequence,
    ) -> anyhow::Result<()> {
        let (videos, stills): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.format == Format::Mp4);
        let mut video = videos.first().map(|file| VideoFile::new(file.path, first, self.sequence.fps)).transpose()?;
        let progress = terminal::progress(sequence.frames)?;
        for number in 0..sequence.frames {
            let view = self.view.with_posed_lens(&opened.world, sequence.view(first, number)).await?;
            let frame = match &mut video {
                Some(video) => video.draw(&opened.world, view).await?,
                None => opened.world.render_with(view, self.terms()).await?,
            };
            stills.iter().try_for_each(|file| file.write(&frame, Some(number)))?;
            if self.outputs.stats {
                progress.suspend(|| terminal::print(self.report(&frame)))?;
            }
            progress.inc(1);
        }
        video.map_or(Ok(()), VideoFile::finish)
    }

    async fn with_outputs(
        &self,
        mut view: View,
        samples: &[View],
        opened: &SourceWorld,
        files: &[OutputFile<'_>],
    ) -> anyhow::Result<View> {
        view.list_drawn = self.drawn;
        if files.iter().any(|file| file.kind == OutputKind::Color) {
            view = expose_for(&opened.world, view, samples).await?;
        }
        Ok(files.iter().fold(view, |view, file| file.asked_of(view, self.quality)))
    }

    fn terms(&self) -> RenderTerms {
        if self.allow_incomplete { RenderTerms::new().allow_incomplete() } else { RenderTerms::new() }
    }

    fn report(&self, frame: &Frame) -> Value {
        let mut report = json::to_report(&frame.stats());
        report["width"] = frame.width().into();
        report["height"] = frame.height().into();
        report["revision"] = frame.revision().into();
        report["time"] = frame.time().into();
        report["complete"] = frame.is_complete().into();
        report["camera"] = frame.header().camera.as_ref().map(json::to_report).into();
        report["adapter"] = frame.adapter().map(json::to_report).into();
        if self.drawn {
            report["drawn"] = frame.drawn().iter().map(json::to_report).collect();
        }
        if self.outputs.ids.is_some() {
            report["ids"] = frame.ids().into();
        }
        report
    }
}
