//! Draws frames in a stream, whose H.264 goes into an MP4 file.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Context;
use muxide::api::{Muxer, MuxerBuilder, VideoCodec};
use oriel_client::v1::OutputKind;
use oriel_client::{Frame, StreamOptions, View, ViewStream, World};

/// A player can seek to a key frame, so there is one this often.
const KEY_FRAME_SECONDS: f64 = 2.0;

pub struct VideoFile {
    stream: Option<ViewStream>,
    muxer: Muxer<BufWriter<File>>,
    fps: f64,
    frames: u64,
}

impl VideoFile {
    pub fn create(path: &Path, view: &View, fps: f64) -> anyhow::Result<Self> {
        let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        // The server pads a picture to even sides of at least 16.
        let [width, height] = [view.width(), view.height()].map(|side| side.next_multiple_of(2).max(16));
        let muxer = MuxerBuilder::new(BufWriter::new(file)).video(VideoCodec::H264, width, height, fps).build()?;
        Ok(Self { stream: None, muxer, fps, frames: 0 })
    }

    /// Draws the next frame, and adds it.
    pub async fn draw(&mut self, world: &World, view: View) -> anyhow::Result<Frame> {
        let frame = match &mut self.stream {
            None => self.stream.insert(world.stream(view, StreamOptions::lockstep()).await?).next().await?,
            Some(stream) => {
                if self.frames.is_multiple_of((KEY_FRAME_SECONDS * self.fps).ceil() as u64) {
                    stream.request_key_frame().await;
                }
                stream.set_view(view).await?;
                stream.next().await?
            }
        };
        let (info, data) = frame.image(OutputKind::Color)?;
        self.muxer.write_video(self.frames as f64 / self.fps, data, info.key_frame)?;
        self.frames += 1;
        Ok(frame)
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        self.muxer.finish_in_place()?;
        self.muxer.into_writer().flush().context("cannot write the video")
    }
}
