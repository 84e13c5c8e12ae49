//! Draws frames in a stream, whose H.264 goes into an MP4 file.

use std::path::{Path, PathBuf};

use muxide::api::{Muxer, MuxerBuilder, VideoCodec};
use oriel_client::v1::OutputKind;
use oriel_client::{Frame, StreamOptions, View, ViewStream, World};

use crate::output;

/// A player can seek to a key frame, so there is one this often.
const KEY_FRAME_SECONDS: f64 = 2.0;

/// Nothing is written before the last frame, so a render that fails leaves an earlier video as it was.
pub struct VideoFile {
    path: PathBuf,
    stream: Option<ViewStream>,
    muxer: Muxer<Vec<u8>>,
    fps: f64,
    frames: u64,
}

impl VideoFile {
    pub fn new(path: &Path, view: &View, fps: f64) -> anyhow::Result<Self> {
        // The server pads a picture to even sides of at least 16.
        let [width, height] = [view.width(), view.height()].map(|side| side.next_multiple_of(2).max(16));
        let muxer = MuxerBuilder::new(Vec::new()).video(VideoCodec::H264, width, height, fps).build()?;
        Ok(Self { path: path.to_owned(), stream: None, muxer, fps, frames: 0 })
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
        output::write(&self.path, &self.muxer.into_writer())
    }
}
