//! What is checked of every call before its messages are decoded: its deadline, and the size of each message.

mod estimate;

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::Frame;
use tokio::time::Instant;
use tonic::Status;
use tonic::body::Body;

use self::estimate::Estimate;
use super::offload;
use crate::config::{Exceeded, Limit, Limits};
use crate::resources::reservation::Reservation;

/// tonic ends a late call as CANCELLED. Ending it a timer's tick sooner makes it DEADLINE_EXCEEDED.
const AHEAD_OF_TONIC: Duration = Duration::from_millis(2);

/// A message of this size is taken in only if there is memory for it.
const LARGE_MESSAGE_BYTES: u64 = 4 << 20;
/// A message that decodes to this size is also taken in only if there is memory for it. Tens of thousands of removals
/// stay below it, and so pass on a full server.
const LARGE_DECODED_BYTES: u64 = 16 << 20;
/// A shorter message cannot decode to a large one.
const ESTIMATED_MESSAGE_BYTES: u64 = 32 << 10;

/// Decoding this much takes about a millisecond, which is long enough to leave the network thread for.
const OFFLOADED_BYTES: u64 = 2 << 20;

/// When the client stops waiting.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline(pub Instant);

/// Notes a call's deadline in its extensions, and watches the sizes of its messages.
pub(crate) fn admit(mut request: http::Request<Body>, limits: &Arc<Limits>) -> http::Request<Body> {
    if let Some(timeout) = request.headers().get("grpc-timeout").and_then(|value| timeout(value.to_str().ok()?)) {
        request.extensions_mut().insert(Deadline(Instant::now() + timeout.saturating_sub(AHEAD_OF_TONIC)));
    }
    let (uri, limits) = (request.uri().clone(), limits.clone());
    let (framing, decoding) = (Framing::default(), Reservation::default());
    request.map(|body| Body::new(MeasuredBody { body, uri, framing, limits, estimate: None, decoding, held: None }))
}

/// Reads gRPC's `Timeout`: up to eight digits and a unit.
fn timeout(text: &str) -> Option<Duration> {
    let (digits, unit) = text.split_at_checked(text.len().checked_sub(1).filter(|&digits| digits <= 8)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    Some(unit * digits.parse::<u32>().ok()?)
}

/// Follows the five-byte prefixes of messages. tonic has a limit of its own, but its refusal cannot name ours.
#[derive(Default)]
struct Framing {
    prefix: [u8; 5],
    prefix_bytes: usize,
    message_bytes_left: usize,
}

enum Piece<'a> {
    /// A message of this length begins.
    Start(u64),
    Content {
        data: &'a [u8],
        is_last: bool,
    },
}

impl Framing {
    /// Takes the next piece off the front of `data`.
    fn next<'a>(&mut self, data: &mut &'a [u8]) -> Option<Piece<'a>> {
        if self.message_bytes_left > 0 && !data.is_empty() {
            let data = data.split_off(..self.message_bytes_left.min(data.len()))?;
            self.message_bytes_left -= data.len();
            return Some(Piece::Content { data, is_last: self.message_bytes_left == 0 });
        }
        while self.prefix_bytes < self.prefix.len() {
            self.prefix[self.prefix_bytes] = *data.split_off_first()?;
            self.prefix_bytes += 1;
        }
        let [_compressed, length @ ..] = self.prefix;
        (self.prefix_bytes, self.message_bytes_left) = (0, u32::from_be_bytes(length) as usize);
        Some(Piece::Start(self.message_bytes_left as u64))
    }
}

struct MeasuredBody {
    body: Body,
    uri: http::Uri,
    framing: Framing,
    limits: Arc<Limits>,
    /// The length of the message that is arriving, and what it decodes to.
    estimate: Option<(u64, Estimate)>,
    /// The memory for the messages that the last frame completed. tonic decodes them before it asks for another.
    decoding: Reservation,
    /// A frame that completes large messages, until the thread may block to decode them.
    held: Option<Frame<Bytes>>,
}

impl MeasuredBody {
    /// Returns what the messages that `data` completes will decode to.
    fn measure(&mut self, mut data: &[u8]) -> Result<u64, Exceeded> {
        let mut decoded_bytes = 0;
        while let Some(piece) = self.framing.next(&mut data) {
            match (piece, &mut self.estimate) {
                (Piece::Start(length), estimate) => {
                    self.limits.check(Limit::MessageBytes, length)?;
                    *estimate =
                        (length >= ESTIMATED_MESSAGE_BYTES).then(|| (length, Estimate::new(self.uri.path(), length)));
                }
                (Piece::Content { data, is_last }, Some((length, estimate))) => {
                    let left = self.framing.message_bytes_left as u64;
                    let (before, after) = (*length - left - data.len() as u64, *length - left);
                    // Nothing is reserved for bytes that a client may never send, so this asks again as they come.
                    if before / LARGE_MESSAGE_BYTES != after / LARGE_MESSAGE_BYTES {
                        self.limits.check_memory(left)?;
                    }
                    estimate.read(data);
                    if is_last {
                        self.limits.check(Limit::OpsPerEdit, estimate.ops)?;
                        decoded_bytes += estimate.bytes;
                    }
                    if is_last && estimate.bytes >= LARGE_DECODED_BYTES {
                        self.decoding.grow(estimate.bytes, &self.limits)?;
                    }
                }
                (Piece::Content { .. }, None) => {}
            }
        }
        Ok(decoded_bytes)
    }
}

impl http_body::Body for MeasuredBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        if self.held.is_none() {
            self.decoding = Reservation::default();
            let frame = ready!(Pin::new(&mut self.body).poll_frame(context)?);
            if frame.as_ref().and_then(Frame::data_ref).map_or(Ok(0), |data| self.measure(data))? < OFFLOADED_BYTES {
                return Poll::Ready(frame.map(Ok));
            }
            self.held = frame;
        }
        if offload::may_block() {
            return Poll::Ready(self.held.take().map(Ok));
        }
        context.waker().wake_by_ref();
        Poll::Pending
    }

    fn is_end_stream(&self) -> bool {
        self.held.is_none() && self.body.is_end_stream()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timeouts_are_read_in_every_unit() {
        let read = ["2H", "3M", "99999999S", "5m", "6u", "7n"].map(|text| timeout(text).unwrap().as_nanos());
        assert_eq!(read, [7_200_000_000_000, 180_000_000_000, 99_999_999_000_000_000, 5_000_000, 6000, 7]);
        for text in ["", "S", "5", "5s", "-5S", "123456789S", "5é"] {
            assert_eq!(timeout(text), None, "{text}");
        }
    }

    #[test]
    fn lengths_are_found_however_the_bytes_are_cut() {
        let message = |length: u32| [&[0], &length.to_be_bytes()[..], &vec![255; length as usize]].concat();
        let wire = [3, 0, 300, 7].map(message).concat();
        for piece in 1..=wire.len() {
            let (mut framing, mut lengths, mut content, mut ends) = (Framing::default(), Vec::new(), 0, Vec::new());
            for mut data in wire.chunks(piece) {
                while let Some(piece) = framing.next(&mut data) {
                    match piece {
                        Piece::Start(length) => lengths.push(length),
                        Piece::Content { data, is_last } => {
                            content += data.len();
                            ends.extend(is_last.then_some(content));
                        }
                    }
                }
            }
            assert_eq!((lengths, ends), (vec![3, 0, 300, 7], vec![3, 303, 310]));
            assert_eq!((framing.prefix_bytes, framing.message_bytes_left), (0, 0));
        }
    }
}
