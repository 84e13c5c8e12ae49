//! A view stream as it is on the wire.

use futures_util::{Stream, stream};
use oriel_proto::v1::{self, StreamViewRequest, stream_view_response::Kind};
use tokio::sync::{mpsc, watch};
use tonic::Streaming;

use super::Outbox;
use crate::client::answer;
use crate::frame::Assembler;
use crate::{Error, Frame, Result, World};

/// When a view stream sends frames.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct StreamOptions {
    pub(super) pacing: v1::Pacing,
    pub(super) window: u32,
    pub(super) max_fps: Option<f32>,
    pub(super) manual_acks: bool,
}

impl StreamOptions {
    /// A frame whenever the view or the world changed, from the newest of both, with at most two on their way.
    pub fn latest() -> Self {
        Self { pacing: v1::Pacing::Latest, window: 2, max_fps: None, manual_acks: false }
    }

    /// One complete frame for each view or camera, in order, with no window.
    pub fn lockstep() -> Self {
        Self { pacing: v1::Pacing::Lockstep, window: 0, ..Self::latest() }
    }

    /// Sets how many frames may be sent and not yet received. With 0, only HTTP/2 holds the server back.
    pub fn window(self, frames: u32) -> Self {
        Self { window: frames, ..self }
    }

    /// Caps the frame rate of a latest stream. The default is 60.
    pub fn max_fps(self, fps: f32) -> Self {
        Self { max_fps: Some(fps), ..self }
    }

    /// Leaves acknowledging to [`ViewReceiver::ack`]. A [`ViewStream`](crate::ViewStream) always does it itself.
    pub fn manual_acks(self) -> Self {
        Self { manual_acks: true, ..self }
    }
}

impl World {
    /// Opens a view stream as two halves that never reconnect. This first view has sequence number 1.
    pub async fn open_view(
        &self,
        view: impl Into<v1::View>,
        options: StreamOptions,
    ) -> Result<(ViewSender, ViewReceiver)> {
        self.open_view_at(view.into(), 1, options).await
    }

    pub(super) async fn open_view_at(
        &self,
        view: v1::View,
        sequence: u64,
        options: StreamOptions,
    ) -> Result<(ViewSender, ViewReceiver)> {
        let (outbox, messages) = Outbox::new();
        let mut sender = ViewSender(outbox);
        let first = StreamViewRequest {
            world: self.name(),
            world_uid: self.uid.to_string(),
            pacing: options.pacing.into(),
            window: options.window,
            max_fps: options.max_fps,
            view: Some(view),
            ..Default::default()
        };
        sender.send_at(sequence, first).await?;
        let (acks, acknowledged) = watch::channel(0);
        let responses = answer(self.client.render_service().stream_view(requests(messages, acknowledged)).await)?;
        let auto_ack = options.window > 0 && !options.manual_acks;
        Ok((sender, ViewReceiver { responses, assembler: Assembler::default(), acks, auto_ack, _world: self.clone() }))
    }
}

/// The sender's messages with the receiver's acknowledgements, which are cumulative and so need no queue.
fn requests(
    messages: mpsc::Receiver<StreamViewRequest>,
    acknowledged: watch::Receiver<u64>,
) -> impl Stream<Item = StreamViewRequest> {
    stream::unfold((messages, acknowledged), |(mut messages, mut acknowledged)| async {
        let request = tokio::select! {
            biased;
            message = messages.recv() => message?,
            Ok(()) = acknowledged.changed() => StreamViewRequest::default(),
        };
        let ack_frame = *acknowledged.borrow_and_update();
        Some((StreamViewRequest { ack_frame, ..request }, (messages, acknowledged)))
    })
}

/// Sends views and cameras. Dropping it half-closes the stream: the server sends what it owes, and ends.
#[derive(Debug)]
pub struct ViewSender(Outbox<StreamViewRequest>);

impl ViewSender {
    /// Replaces the camera, and returns the sequence number that its frame will have.
    pub async fn set_camera(&mut self, camera: impl Into<v1::Camera>) -> Result<u64> {
        let camera = Some(camera.into());
        self.0.send(|sequence| StreamViewRequest { sequence, camera, ..Default::default() }).await
    }

    /// Replaces the view, and returns the sequence number that its frame will have.
    pub async fn set_view(&mut self, view: impl Into<v1::View>) -> Result<u64> {
        let view = Some(view.into());
        self.0.send(|sequence| StreamViewRequest { sequence, view, ..Default::default() }).await
    }

    /// Asks that the next H.264 frame decode on its own.
    pub async fn request_key_frame(&mut self) -> Result<()> {
        self.send_at(self.sequence(), StreamViewRequest { key_frame: true, ..Default::default() }).await
    }

    /// The sequence number of the last view or camera sent.
    pub fn sequence(&self) -> u64 {
        self.0.sequence
    }

    pub(super) async fn send_at(&mut self, sequence: u64, request: StreamViewRequest) -> Result<()> {
        self.0.send(|_| StreamViewRequest { sequence, ..request }).await?;
        self.0.sequence = sequence;
        Ok(())
    }
}

/// Receives frames. Dropping both halves cancels the stream.
#[derive(Debug)]
pub struct ViewReceiver {
    responses: Streaming<v1::StreamViewResponse>,
    assembler: Assembler,
    acks: watch::Sender<u64>,
    auto_ack: bool,
    /// Keeps a private server alive.
    _world: World,
}

impl ViewReceiver {
    /// The next frame, or `None` once the server has ended the stream in good order. It is cancel-safe.
    ///
    /// After an error with a [`refused_sequence`](Error::refused_sequence) the stream lives on.
    pub async fn next(&mut self) -> Result<Option<Frame>> {
        while let Some(response) = self.responses.message().await? {
            match response.kind {
                Some(Kind::Part(part)) => {
                    let Some(frame) = self.assembler.push(part)? else { continue };
                    if self.auto_ack {
                        self.ack(frame.number());
                    }
                    return Ok(Some(frame));
                }
                Some(Kind::Error(error)) => {
                    return Err(Error::refusal(error.sequence, error.failure.unwrap_or_default()));
                }
                None => {}
            }
        }
        Ok(None)
    }

    /// Acknowledges every frame up to this one, for a stream with [`StreamOptions::manual_acks`].
    pub fn ack(&self, frame: u64) {
        self.acks.send_replace(frame);
    }
}
