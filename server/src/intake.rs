//! What is checked of every call before its messages are decoded: its deadline, and the size of each message.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::Frame;
use tokio::time::Instant;
use tonic::Status;
use tonic::body::Body;

use crate::config::{Exceeded, Limit, Limits};

/// tonic ends a late call as CANCELLED. Ending it a timer's tick sooner makes it DEADLINE_EXCEEDED.
const AHEAD_OF_TONIC: Duration = Duration::from_millis(2);

/// A message of this size is taken in only if there is memory for it.
const LARGE_MESSAGE_BYTES: u64 = 4 << 20;

/// When the client stops waiting.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline(pub Instant);

/// Notes a call's deadline in its extensions, and watches the sizes of its messages.
pub(crate) fn admit(mut request: http::Request<Body>, limits: &Arc<Limits>) -> http::Request<Body> {
    if let Some(timeout) = request.headers().get("grpc-timeout").and_then(|value| timeout(value.to_str().ok()?)) {
        request.extensions_mut().insert(Deadline(Instant::now() + timeout.saturating_sub(AHEAD_OF_TONIC)));
    }
    request.map(|body| Body::new(Measured { body, framing: Framing::default(), limits: limits.clone() }))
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

impl Framing {
    /// The largest message that `data` announces.
    fn largest_in(&mut self, mut data: &[u8]) -> u64 {
        let mut largest = 0;
        loop {
            let skipped = self.message_bytes_left.min(data.len());
            self.message_bytes_left -= skipped;
            let Some((&byte, rest)) = data[skipped..].split_first() else { return largest };
            data = rest;
            self.prefix[self.prefix_bytes] = byte;
            self.prefix_bytes = (self.prefix_bytes + 1) % self.prefix.len();
            if self.prefix_bytes == 0 {
                let [_compressed, length @ ..] = self.prefix;
                self.message_bytes_left = u32::from_be_bytes(length) as usize;
                largest = largest.max(self.message_bytes_left as u64);
            }
        }
    }
}

struct Measured {
    body: Body,
    framing: Framing,
    limits: Arc<Limits>,
}

impl Measured {
    fn measure(&mut self, data: &[u8]) -> Result<(), Exceeded> {
        let bytes = self.framing.largest_in(data);
        self.limits.check(Limit::MessageBytes, bytes)?;
        if bytes >= LARGE_MESSAGE_BYTES { self.limits.check_memory(bytes) } else { Ok(()) }
    }
}

impl http_body::Body for Measured {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context)?);
        if let Some(data) = frame.as_ref().and_then(Frame::data_ref) {
            self.measure(data)?;
        }
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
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
            let mut framing = Framing::default();
            assert_eq!(wire.chunks(piece).map(|data| framing.largest_in(data)).max(), Some(300));
            assert_eq!((framing.prefix_bytes, framing.message_bytes_left), (0, 0));
        }
    }
}
