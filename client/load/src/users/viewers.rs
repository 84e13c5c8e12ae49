use oriel_client::{Camera, Code, StreamOptions, View, v1::Encoding};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{Ledger, User};
use crate::{CameraPath, record::Kind};

/// How many frames may be on their way to a viewer.
const WINDOW: u32 = 2;

/// What a viewer receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Images {
    /// Statistics only.
    None,
    /// Raw colour.
    Raw,
    /// PNG.
    Png,
    /// JPEG.
    Jpeg,
    /// H.264.
    H264,
}

/// A group of users who move a camera and wait for frames.
#[derive(Clone)]
#[must_use]
pub struct Viewers {
    pub(crate) count: u32,
    pub(crate) rate: f64,
    pub(crate) path: Option<CameraPath>,
    view: View,
    images: Images,
    lockstep: bool,
}

impl Viewers {
    /// Makes a group of this many viewers. By default each sends 30 cameras a second for 1280x720 JPEG frames, and
    /// looks around from a viewpoint that suits the world.
    pub fn new(count: u32) -> Self {
        let view = View::from(oriel_client::v1::View::default());
        Self { count, rate: 30.0, path: None, view, images: Images::Jpeg, lockstep: false }
    }

    /// Sets how many cameras each viewer sends a second.
    pub fn rate(self, rate: f64) -> Self {
        Self { rate, ..self }
    }

    /// Sets the size of the frames, in pixels.
    pub fn size(self, width: u32, height: u32) -> Self {
        self.view(|view| view.size(width, height))
    }

    /// Sets what each frame carries.
    pub fn images(self, images: Images) -> Self {
        Self { images, ..self }
    }

    /// Sets where the viewers look.
    pub fn path(self, path: CameraPath) -> Self {
        Self { path: Some(path), ..self }
    }

    /// Has a stream draw every camera. By default the newest wins.
    pub fn lockstep(self, lockstep: bool) -> Self {
        Self { lockstep, ..self }
    }

    /// Changes the view's options, or adds outputs. Its camera comes from the path.
    pub fn view(self, change: impl FnOnce(View) -> View) -> Self {
        Self { view: change(self.view), ..self }
    }

    /// Describes the group for a report, unless it is empty.
    pub(crate) fn describe(&self) -> Option<Value> {
        let Self { count, rate, images, lockstep, view, path } = self;
        let size = [view.width.unwrap_or(1280), view.height.unwrap_or(720)];
        let options = view.options.as_ref().map_or(json!({}), oriel_client::json::to_value);
        (*count > 0).then(|| {
            json!({
                "count": count, "rate": rate, "size": size, "images": images, "lockstep": lockstep,
                "options": options, "own_path": path.is_some(),
            })
        })
    }

    pub(crate) fn view_from(&self, camera: Camera) -> View {
        let view = self.view.clone().camera(camera);
        match self.images {
            Images::None => view,
            Images::Raw => view.color(),
            Images::Png => view.png(),
            Images::Jpeg => view.encoded(Encoding::Jpeg, 0),
            Images::H264 => view.encoded(Encoding::H264, 0),
        }
    }

    pub(crate) async fn stream(self, path: CameraPath, user: User) {
        let mut ledger = Ledger::new(&user, Kind::Frames);
        while ledger.needs_stream().await {
            if let Ok(Err(code)) = timeout_at(user.deadline, self.stream_once(&path, &user, &mut ledger)).await {
                ledger.broke(code).await;
            }
        }
    }

    async fn stream_once(&self, path: &CameraPath, user: &User, ledger: &mut Ledger<'_>) -> Result<(), Code> {
        let camera = |request| path.at(user.number, user.schedule.since_first(request));
        let latest = StreamOptions::latest().window(WINDOW).max_fps(f32::INFINITY).manual_acks();
        let options = if self.lockstep { StreamOptions::lockstep() } else { latest };
        let first = ledger.next;
        let opening = user.world.open_view(self.view_from(camera(first)), options);
        let (mut sender, mut receiver) = opening.await.map_err(|error| error.code())?;
        let (sent, mut cameras) = watch::channel(1);
        let send = async {
            for request in first + 1..user.schedule.requests {
                sleep_until(user.schedule.due(request)).await;
                let Ok(sequence) = sender.set_camera(camera(request)).await else { break };
                sent.send_replace(sequence);
            }
            std::future::pending().await
        };
        let receive = async {
            let request = |sequence: u64| first + sequence.saturating_sub(1);
            let mut received = 0;
            while !ledger.is_settled() {
                let waiting = (first + *cameras.borrow_and_update()).saturating_sub(ledger.next);
                if let Some(frame) = acknowledgement(received, waiting).filter(|_| !self.lockstep) {
                    receiver.ack(frame);
                }
                let next = tokio::select! {
                    next = receiver.next() => next,
                    Ok(()) = cameras.changed() => continue,
                };
                match next {
                    Ok(frame) => {
                        let frame = frame.ok_or(Code::Unavailable)?;
                        received = frame.number();
                        user.recorder.frame(&frame);
                        if frame.image_bytes() > 0 {
                            user.recorder.sighted(user.sightings.shown(user.serial, frame.revision(), Instant::now()));
                        }
                        ledger.answer(request(frame.sequence()));
                    }
                    Err(error) => ledger.refuse(request(error.refused_sequence().ok_or(error.code())?), error.code()),
                }
            }
            Ok(())
        };
        tokio::select! { ended = send => ended, ended = receive => ended }
    }
}

/// The frame to acknowledge while so many cameras wait for theirs.
///
/// Edits cause frames too. So the window is left full between cameras, which holds a viewer to its rate. A cap on the
/// frame rate would also do that, but a camera would then wait behind an edit's frame, and the server get the blame.
fn acknowledgement(received: u64, waiting: u64) -> Option<u64> {
    (waiting > 0).then(|| received.saturating_sub(u64::from(WINDOW).saturating_sub(waiting)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_has_room_for_each_waiting_camera_and_for_nothing_else() {
        let room = |waiting| acknowledgement(7, waiting).map(|frame| frame + u64::from(WINDOW) - 7);
        assert_eq!([0, 1, 2, 9].map(room), [None, Some(1), Some(2), Some(2)]);
    }
}
