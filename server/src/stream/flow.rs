//! When a stream may start its next frame: the client's window, the frame rate, and how much is already under way.

use std::time::Duration;

use tokio::time::Instant;

use crate::error::Error;

const DEFAULT_MAX_FPS: f32 = 60.0;
/// One frame is drawn while the one before is encoded and sent. A third would only grow old in a queue.
const FRAMES_UNDER_WAY: u64 = 2;
/// Timers fire late by up to this much, which the next period makes up for so that the rate is met.
const TIMER_SLACK: Duration = Duration::from_millis(2);
const LONGEST_PERIOD: Duration = Duration::from_secs(86_400);

pub(super) struct Flow {
    /// How many frames may be unacknowledged. With 0, frames are not acknowledged.
    window: u64,
    period: Duration,
    not_before: Instant,
    /// The frames that have started, and have neither failed nor been handed whole to the connection.
    under_way: u64,
    /// The frames under way that have no number yet.
    unnumbered: u64,
    numbered: u64,
    acknowledged: u64,
}

impl Flow {
    pub fn new(window: u32, max_fps: Option<f32>) -> Result<Self, Error> {
        let max_fps = max_fps.unwrap_or(DEFAULT_MAX_FPS);
        if max_fps.is_nan() || max_fps <= 0.0 {
            return Err(Error::invalid("max_fps", format_args!("must be above 0, not {max_fps}")));
        }
        let period = Duration::try_from_secs_f32(max_fps.recip()).unwrap_or(LONGEST_PERIOD).min(LONGEST_PERIOD);
        let (window, not_before) = (window.into(), Instant::now());
        Ok(Self { window, period, not_before, under_way: 0, unnumbered: 0, numbered: 0, acknowledged: 0 })
    }

    pub fn acknowledge(&mut self, frame: u64) {
        self.acknowledged = self.acknowledged.max(frame.min(self.numbered));
    }

    /// Stops waiting for acknowledgements, for a client that can no longer send them.
    pub fn open_window(&mut self) {
        self.window = 0;
    }

    /// Whether nothing but an acknowledgement can let another frame start.
    pub fn waits_for_client(&self) -> bool {
        self.window > 0 && self.numbered - self.acknowledged >= self.window
    }

    pub fn has_room(&self) -> bool {
        let unacknowledged = self.numbered + self.unnumbered - self.acknowledged;
        self.under_way < FRAMES_UNDER_WAY && (self.window == 0 || unacknowledged < self.window)
    }

    pub fn is_idle(&self) -> bool {
        self.under_way == 0
    }

    /// The frame rate allows the next frame from then on.
    pub fn not_before(&self) -> Instant {
        self.not_before
    }

    pub fn start(&mut self, now: Instant) {
        self.under_way += 1;
        self.unnumbered += 1;
        let on_time = now <= self.not_before + TIMER_SLACK.min(self.period);
        self.not_before = if on_time { self.not_before } else { now } + self.period;
    }

    pub fn fail(&mut self) {
        self.under_way -= 1;
        self.unnumbered -= 1;
    }

    pub fn number(&mut self) -> u64 {
        self.unnumbered -= 1;
        self.numbered += 1;
        self.numbered
    }

    pub fn sent(&mut self) {
        self.under_way -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn send_one(flow: &mut Flow) -> u64 {
        assert!(flow.has_room());
        flow.start(Instant::now());
        let number = flow.number();
        flow.sent();
        number
    }

    #[test]
    fn the_window_counts_frames_from_their_start_and_cannot_be_acknowledged_ahead() {
        let mut flow = Flow::new(2, None).unwrap();
        flow.acknowledge(1000);
        assert_eq!(send_one(&mut flow), 1);
        flow.start(Instant::now());
        assert!(!flow.has_room() && !flow.waits_for_client());
        flow.fail();
        assert_eq!(send_one(&mut flow), 2);
        assert!(!flow.has_room() && flow.waits_for_client());
        flow.acknowledge(1);
        flow.acknowledge(0);
        assert!(flow.has_room());
    }

    #[test]
    fn late_timers_do_not_lower_the_rate_and_a_pause_earns_no_burst() {
        let mut flow = Flow::new(0, Some(8.0)).unwrap();
        let start = flow.not_before();
        for _ in 0..8 {
            flow.start(flow.not_before() + Duration::from_millis(1));
        }
        assert_eq!(flow.not_before() - start, Duration::from_secs(1));
        flow.start(start + Duration::from_secs(5));
        assert_eq!(flow.not_before() - start, Duration::from_millis(5125));
    }

    #[test]
    fn any_rate_above_zero_will_do() {
        assert_eq!(Flow::new(0, Some(f32::INFINITY)).unwrap().period, Duration::ZERO);
        assert_eq!(Flow::new(0, Some(1e-40)).unwrap().period, LONGEST_PERIOD);
        for max_fps in [0.0, -1.0, f32::NAN] {
            assert!(Flow::new(0, Some(max_fps)).is_err());
        }
    }
}
