//! The places of `Render` calls, each held from admission until the answer has left, since it is in memory until then.
//!
//! Whether an answer leaves is up to its client. So when no place is free, a call takes one from an unread answer of a
//! connection that has more than its share, or that has stopped reading.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tonic::Status;

use crate::config::{Exceeded, Limit, Limits};

/// A client that takes no part of an answer for this long has stopped reading it.
const STALLED: Duration = Duration::from_secs(2);

/// The far end of a connection.
pub(crate) type Peer = Option<SocketAddr>;
type PartIterator<T> = Box<dyn Iterator<Item = T> + Send>;

/// The places that are taken, by calls whose answers come in parts of type `T`.
pub(crate) struct RenderQueue<T>(Mutex<Vec<Weak<RenderPermit<T>>>>);

pub(crate) struct RenderPermit<T> {
    peer: Peer,
    /// `None` until the frame is drawn, and again once the place has been taken away.
    answer: Mutex<Option<Unsent<T>>>,
}

struct Unsent<T> {
    parts: PartIterator<T>,
    last_read: Instant,
}

impl<T> RenderQueue<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// Refuses at once if no place is free and none can be taken away. It costs O(n log n) in the places.
    pub fn admit(&self, peer: Peer, now: Instant, limits: &Limits) -> Result<Arc<RenderPermit<T>>, Exceeded> {
        let mut places = self.0.lock();
        places.retain(|place| place.strong_count() > 0);
        if let Err(full) = limits.check(Limit::QueuedFrames, places.len() as u64 + 1) {
            let victim = choose_victim(&places, peer, now).ok_or(full)?;
            if let Some(place) = places.swap_remove(victim).upgrade() {
                *place.answer.lock() = None;
            }
        }
        let place = Arc::new(RenderPermit { peer, answer: Mutex::new(None) });
        places.push(Arc::downgrade(&place));
        Ok(place)
    }
}

/// Among the answers that `asker` may displace, chooses the longest unread of the connection with the most places.
fn choose_victim<T>(places: &[Weak<RenderPermit<T>>], asker: Peer, now: Instant) -> Option<usize> {
    let mut held = BTreeMap::from([(asker, 0_usize)]);
    places.iter().filter_map(Weak::upgrade).for_each(|place| *held.entry(place.peer).or_default() += 1);
    let candidates = places.iter().enumerate().filter_map(|(index, place)| {
        let place = place.upgrade().filter(|place| place.peer != asker)?;
        let unread = now.saturating_duration_since(place.answer.lock().as_ref()?.last_read);
        (held[&place.peer] > held[&asker] + 1 || unread >= STALLED).then_some((held[&place.peer], unread, index))
    });
    candidates.max().map(|(.., index)| index)
}

/// Hands out the parts of an answer. They end in an error if `place` is taken away first.
pub(crate) fn deliver<T: 'static>(
    place: Option<Arc<RenderPermit<T>>>,
    parts: impl Iterator<Item = T> + Send + 'static,
) -> PartIterator<Result<T, Status>> {
    let Some(place) = place else { return Box::new(parts.map(Ok)) };
    *place.answer.lock() = Some(Unsent { parts: Box::new(parts), last_read: Instant::now() });
    let mut place = Some(place);
    Box::new(std::iter::from_fn(move || {
        let held = place.take()?;
        let part = match held.answer.lock().as_mut() {
            Some(answer) => {
                answer.last_read = Instant::now();
                answer.parts.next()?
            }
            None => {
                let why = "the frame went unread while other calls needed its place among the queued_frames";
                return Some(Err(Status::resource_exhausted(why)));
            }
        };
        place = Some(held);
        Some(Ok(part))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admit(queue: &RenderQueue<u8>, port: u16, now: Instant) -> Result<Arc<RenderPermit<u8>>, Exceeded> {
        queue.admit(Some(([127, 0, 0, 1], port).into()), now, &Limits { queued_frames: 4, ..Limits::default() })
    }

    fn whole_answers(answers: impl IntoIterator<Item = PartIterator<Result<u8, Status>>>) -> usize {
        let read = answers.into_iter().map(|parts| parts.collect::<Result<Vec<_>, _>>());
        read.flatten().inspect(|parts| assert_eq!(*parts, [0, 1, 2])).count()
    }

    #[test]
    fn a_connection_gives_up_unread_answers_until_the_shares_are_even() {
        let (queue, now) = (RenderQueue::new(), Instant::now());
        let answers = [1; 4].map(|port| deliver(admit(&queue, port, now).ok(), 0..3));
        assert!(admit(&queue, 1, now + STALLED * 100).is_err(), "it displaces none of its own");
        let _others = [2; 2].map(|port| admit(&queue, port, now).unwrap());
        assert!(admit(&queue, 2, now).is_err());
        assert_eq!(whole_answers(answers), 2);
        assert!(admit(&queue, 2, now).is_ok(), "an answer that has left holds no place");
    }

    #[test]
    fn a_fair_share_is_taken_only_from_a_reader_that_has_stalled() {
        let (queue, now) = (RenderQueue::new(), Instant::now());
        let _drawing = [1, 2, 3].map(|port| admit(&queue, port, now).unwrap());
        let answer = deliver(admit(&queue, 4, now).ok(), 0..3);
        assert!(admit(&queue, 5, now).is_err());
        let later = Instant::now() + STALLED;
        let _fifth = admit(&queue, 5, later).unwrap();
        assert!(admit(&queue, 6, later).is_err(), "frames that are not drawn yet keep their places");
        assert_eq!(whole_answers([answer]), 0);
    }
}
