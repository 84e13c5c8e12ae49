//! A view stream that outlives its connection.

use std::collections::{BTreeSet, VecDeque};

use futures_util::FutureExt;
use oriel_proto::v1::{self, StreamViewRequest};
use tonic::Code;

use super::{BACKLOG, StreamOptions, ViewReceiver, ViewSender, ended};
use crate::retry::Link;
use crate::{Error, Frame, Result, World};

impl World {
    /// Opens a stream of frames that resumes by itself after a lost connection. This view has sequence number 1.
    pub async fn stream(&self, view: impl Into<v1::View>, options: StreamOptions) -> Result<ViewStream> {
        let view = view.into();
        let options = StreamOptions { manual_acks: false, ..options };
        let halves = self.client.retry(|| self.open_view(view.clone(), options)).await?;
        Ok(ViewStream {
            world: self.clone(),
            options,
            link: Link::new(halves, self.client.backoff()),
            shown: SentView { sequence: 0, view: view.clone() },
            unanswered: VecDeque::from([SentView { sequence: 1, view }]),
            sequence: 1,
            frames: 0,
            present: BTreeSet::new(),
            resumed: false,
        })
    }
}

/// Frames that follow a camera and the world.
///
/// After a lost connection it asks again for whatever was not answered. Frame numbers and presence events carry on as
/// if nothing had happened; the server's history, which is LOD hysteresis and work counters, starts afresh.
pub struct ViewStream {
    world: World,
    options: StreamOptions,
    link: Link<(ViewSender, ViewReceiver)>,
    /// The last view that a frame showed.
    shown: SentView,
    unanswered: VecDeque<SentView>,
    sequence: u64,
    frames: u64,
    /// What the events so far add up to.
    present: BTreeSet<String>,
    /// The next frame is the first of a new call.
    resumed: bool,
}

#[derive(Clone)]
struct SentView {
    sequence: u64,
    view: v1::View,
}

impl ViewStream {
    /// The newest view that was asked for and has not been refused.
    pub fn view(&self) -> &v1::View {
        &self.unanswered.back().unwrap_or(&self.shown).view
    }

    /// Replaces the camera, and returns the sequence number that its frame will have.
    pub async fn set_camera(&mut self, camera: impl Into<v1::Camera>) -> Result<u64> {
        let camera = Some(camera.into());
        let view = v1::View { camera: camera.clone(), ..self.view().clone() };
        self.ask(view, StreamViewRequest { camera, ..Default::default() }).await
    }

    /// Replaces the view, and returns the sequence number that its frame will have.
    pub async fn set_view(&mut self, view: impl Into<v1::View>) -> Result<u64> {
        let view = view.into();
        self.ask(view.clone(), StreamViewRequest { view: Some(view), ..Default::default() }).await
    }

    /// Asks that the next H.264 frame decode on its own.
    pub async fn request_key_frame(&mut self) {
        // A new call begins with a key frame anyway.
        if let Some((sender, _)) = self.link.up() {
            let _ = sender.request_key_frame().await;
        }
    }

    /// Replaces the camera, and waits for the frame that shows it. Frames before that one are dropped.
    pub async fn render(&mut self, camera: impl Into<v1::Camera>) -> Result<Frame> {
        let sequence = self.set_camera(camera).await?;
        self.next_where(|frame| frame.sequence() >= sequence).await
    }

    /// Drops frames until one passes the test, such as that it shows a revision, or is complete.
    pub async fn next_where(&mut self, mut wanted: impl FnMut(&Frame) -> bool) -> Result<Frame> {
        loop {
            let frame = self.next().await?;
            if wanted(&frame) {
                return Ok(frame);
            }
        }
    }

    /// Waits for the next frame. It is cancel-safe, so it can be a branch of `select!` beside the source of cameras.
    ///
    /// After an error with a [`refused_sequence`](Error::refused_sequence) the stream lives on, with its last good view.
    pub async fn next(&mut self) -> Result<Frame> {
        loop {
            self.resume().await?;
            let Some((_, receiver)) = self.link.up() else { continue };
            match receiver.next().await.and_then(|frame| frame.ok_or_else(ended)) {
                Ok(frame) => return Ok(self.accept(frame)),
                Err(error) => match error.refused_sequence() {
                    Some(refused) => {
                        self.unanswered.retain(|asked| asked.sequence != refused);
                        return Err(error);
                    }
                    None => {
                        self.resumed = true;
                        self.link.lose(error)?;
                    }
                },
            }
        }
    }

    fn is_lockstep(&self) -> bool {
        self.options.pacing == v1::Pacing::Lockstep
    }

    async fn ask(&mut self, view: v1::View, request: StreamViewRequest) -> Result<u64> {
        if self.unanswered.len() == BACKLOG {
            if self.is_lockstep() {
                return Err(Error::local(
                    Code::ResourceExhausted,
                    format!("{BACKLOG} frames are asked for and unread"),
                ));
            }
            self.unanswered.pop_front();
        }
        let sequence = self.sequence + 1;
        // If the call is lost or behind, `resume` sends this view in its turn.
        if let Some((sender, _)) = self.link.up()
            && sender.sequence() == self.sequence
        {
            let _ = sender.send_at(sequence, request).await;
        }
        self.sequence = sequence;
        self.unanswered.push_back(SentView { sequence, view });
        Ok(sequence)
    }

    /// Makes sure that there is a call, and that it has been sent every unanswered view.
    async fn resume(&mut self) -> Result<()> {
        if self.link.up().is_none() {
            let first = match (self.is_lockstep(), self.unanswered.front()) {
                (true, Some(asked)) => asked,
                // Nothing is owed, and a new call would draw a frame that nobody asked for.
                (true, None) => std::future::pending().await,
                (false, _) => self.unanswered.back().unwrap_or(&self.shown),
            };
            let open = || {
                let (world, options, SentView { sequence, view }) = (self.world.clone(), self.options, first.clone());
                async move { world.open_view_at(view, sequence, options).await }.boxed()
            };
            self.link.restore(open).await?;
        }
        if let Some((sender, _)) = self.link.up() {
            let sent = sender.sequence();
            for SentView { sequence, view } in self.unanswered.iter().filter(|asked| asked.sequence > sent) {
                let _ = sender
                    .send_at(*sequence, StreamViewRequest { view: Some(view.clone()), ..Default::default() })
                    .await;
            }
        }
        Ok(())
    }

    fn accept(&mut self, mut frame: Frame) -> Frame {
        self.link.delivered();
        while let Some(asked) = self.unanswered.pop_front_if(|asked| asked.sequence <= frame.sequence()) {
            self.shown = asked;
        }
        self.frames += 1;
        frame.header.frame = self.frames;
        if std::mem::take(&mut self.resumed) {
            frame.events = events_since(&self.present, &frame.events);
        }
        for event in &frame.events {
            match event.entered {
                true => self.present.insert(event.entity.clone()),
                false => self.present.remove(&event.entity),
            };
        }
        frame
    }
}

/// A new call's first frame enters all that is present. The caller is told only how that differs from what it knows.
fn events_since(known: &BTreeSet<String>, first_events: &[v1::PresenceEvent]) -> Vec<v1::PresenceEvent> {
    let present: BTreeSet<_> = first_events.iter().map(|event| event.entity.clone()).collect();
    let event = |entity: &String| v1::PresenceEvent { entity: entity.clone(), entered: present.contains(entity) };
    known.symmetric_difference(&present).map(event).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resumed_stream_reports_only_what_changed_meanwhile() {
        let event = |entity: &str, entered| v1::PresenceEvent { entity: entity.into(), entered };
        let known = BTreeSet::from(["gone".into(), "stays".into()]);
        let events = events_since(&known, &[event("new", true), event("stays", true)]);
        assert_eq!(events, [event("gone", false), event("new", true)]);
    }
}
