//! Views from the page, frames to it.

use std::collections::VecDeque;

use oriel_client::{StreamOptions, World, v1};
use tokio::sync::watch;

use crate::message::{self, Failure, Outbox, ToPage};

/// The most frames that are sent and not yet painted. So a page that paints no more, as in a hidden tab, soon stops the server's drawing.
const UNPAINTED: u64 = 2;
const STAMPS_KEPT: usize = 1024;

/// The page's newest view, with the time at which it asked.
#[derive(Clone, Default)]
pub(crate) struct ViewRequest {
    pub(crate) view: v1::View,
    pub(crate) stamp: f64,
}

pub(crate) async fn relay(
    world: &World,
    options: StreamOptions,
    mut wanted: watch::Receiver<ViewRequest>,
    mut painted: watch::Receiver<u64>,
    outbox: &Outbox,
) -> Result<(), Failure> {
    wanted.changed().await?;
    let first = wanted.borrow_and_update().clone();
    let mut stream = world.stream(first.view, options).await?;
    let mut stamps = VecDeque::from([(1, first.stamp)]);
    let mut sent = 0;
    loop {
        let page_is_ready = sent < *painted.borrow_and_update() + UNPAINTED;
        tokio::select! {
            changed = wanted.changed() => {
                changed?;
                let ViewRequest { view, stamp } = wanted.borrow_and_update().clone();
                stamps.drain(..stamps.len().saturating_sub(STAMPS_KEPT));
                stamps.push_back((stream.set_view(view).await?, stamp));
            }
            changed = painted.changed() => changed?,
            frame = stream.next(), if page_is_ready => match frame {
                Ok(frame) => {
                    while stamps.pop_front_if(|(sequence, _)| *sequence < frame.sequence()).is_some() {}
                    outbox.send(message::frame(&frame, stamps.front().map_or(0.0, |(_, stamp)| *stamp))).await?;
                    sent += 1;
                }
                Err(error) if error.refused_sequence().is_some() => {
                    outbox.send(ToPage::Problem { message: error.to_string() }.into()).await?;
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
}
